"""Model-agnostic Shapley values of the input columns.

A column's Shapley value is the mean change in the prediction when its background value is replaced
with the row's value, averaged over permutations of the columns. The changes along each permutation
sum to the prediction minus the background's prediction, so the Shapley values do too.

The cost grows with the number of background rows, and a few rows hold no rare value. An offset for
each column corrects that: it is the change in the mean prediction when the column follows its whole
histogram. It moves from the column's Shapley value to the base value, so the sum is unchanged.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.base.background import Background, find_quantile_bins
from dbcascade.base.predictor import Predictor
from dbcascade.inspection.coalitions import Coalitions, build_coalitions
from dbcascade.metrics.predictions import Predictions
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.progress import iter_with_progress

BACKGROUND_SIZE = 16
REDUCED_BACKGROUND_SIZE = 6
# For speed, a table with more columns than this uses the reduced background.
MAX_FULL_BACKGROUND_COLUMNS = 10
# So does a column whose bins would need more than its share of this many predictions.
HISTOGRAM_ROW_BUDGET = 3000
MIN_HISTOGRAM_ROWS = 100  # the smallest share
BATCH_CELL_COUNT = 10**6
MAX_BATCH_SIZE = 50
MAX_SUMMARIZED_COLUMNS = 300  # importances are too slow to compute by default on wider tables


@dataclass(frozen=True, eq=False)
class ShapleyExplainer:
    """Explains the predictions of `predictor`, and caches what does not depend on the rows."""

    predictor: Predictor[Any]
    schema: Schema
    n_jobs: int | None = None

    def explain(
        self, table: TypedTable, predictions: Predictions, output: int | None = None
    ) -> tuple[Array, Array]:
        """Return Shapley values (n_rows, n_columns), and base values (n_rows,).

        `predictions` are those of `predictor` for `table`. `output` is the class index to explain,
        and defaults to the predictor's choice for each row.
        """
        if output is None:
            explained_outputs = self.predictor.select_explained_outputs(predictions)
        else:
            explained_outputs = np.full(len(table), output)
        # The full coalition is the row itself, whose prediction is known.
        coalitions = Coalitions(*(field[:-1] for field in self._coalitions))
        full_payoffs = get_outputs(predictions)[np.arange(len(table)), explained_outputs]
        values = np.outer(full_payoffs, self._coalitions.weights[-1])
        batch_size = int(np.clip(BATCH_CELL_COUNT // coalitions.masks.size, 1, MAX_BATCH_SIZE))
        batches = make_batch_slices(len(table), batch_size)
        for batch_index in iter_with_progress("explaining, batch", len(batches)):
            batch = batches[batch_index]
            outputs = self.predict_outputs(
                _apply_masks(table.take(batch), self._background_rows, coalitions)
            )
            outputs = outputs.reshape(-1, len(coalitions.weights), outputs.shape[1])
            payoffs = outputs[np.arange(len(outputs)), :, explained_outputs[batch]]
            values[batch] += np.einsum("rm,mc->rc", payoffs, coalitions.weights)
        base_values, offsets = self._base_values_and_offsets
        return values - offsets.T[explained_outputs], base_values[explained_outputs]

    def compute_importances(self) -> pd.Series:
        """Return each column's mean absolute Shapley value over its histogram, largest first.

        A Shapley value is estimated as the mean of the column's contributions when it comes first
        and last, which is exact for interactions of up to two columns. A text column gets NaN.
        """
        importances = []
        for weights, predictions in self._iter_bin_predictions(BACKGROUND_SIZE):
            outputs = get_outputs(predictions)
            outputs = outputs.reshape(len(weights), -1, outputs.shape[1])
            last_contributions = outputs - np.tensordot(weights, outputs, 1)
            values = (last_contributions + last_contributions.mean(axis=1, keepdims=True)) / 2
            explained_outputs = self.predictor.select_explained_outputs(predictions)
            values = np.take_along_axis(values, explained_outputs.reshape(len(weights), -1, 1), 2)
            importances.append(weights @ abs(values).mean(axis=(1, 2)))
        is_text = [column.column_type == "text" for column in self.schema.columns]
        series = pd.Series(importances, self.schema.names).mask(is_text)
        return series.sort_values(ascending=False, kind="stable")

    def predict_outputs(self, table: TypedTable) -> Array:
        return get_outputs(self.predictor(table, self.n_jobs))

    @property
    def _background(self) -> Background:
        return self.predictor.require_background(self.schema)

    @cached_property
    def _background_rows(self) -> TypedTable:
        is_wide = len(self.schema.columns) > MAX_FULL_BACKGROUND_COLUMNS
        n_rows = REDUCED_BACKGROUND_SIZE if is_wide else BACKGROUND_SIZE
        return self._background.generate_rows(self.schema, n_rows)

    @cached_property
    def _coalitions(self) -> Coalitions:
        return build_coalitions(len(self.schema.columns), len(self._background_rows))

    @cached_property
    def _base_values_and_offsets(self) -> tuple[Array, Array]:
        """The base value of each output, and the offsets, of shape (n_columns, n_outputs)."""
        column_offsets = []
        for weights, predictions in self._iter_bin_predictions(len(self._background_rows)):
            outputs = get_outputs(predictions)
            bin_means = outputs.reshape(len(weights), -1, outputs.shape[1]).mean(axis=1)
            background_bins = find_quantile_bins(weights, len(self._background_rows))
            column_offsets.append(weights @ (bin_means - bin_means[background_bins].mean(axis=0)))
        offsets = np.array(column_offsets)
        means = self.predict_outputs(self._background_rows).mean(axis=0)
        if self.schema.target.classes is not None:
            # Probabilities saturate, so the offsets of many sparse columns can sum past 0 or 1.
            totals = offsets.sum(axis=0)
            limits = np.where(totals > 0, 1 - means, means)
            offsets *= np.divide(
                limits, abs(totals), np.ones_like(means), where=abs(totals) > limits
            )
        return means + offsets.sum(axis=0), offsets

    def _iter_bin_predictions(self, max_context_rows: int) -> Iterator[tuple[Array, Predictions]]:
        """Yield each column's bin weights, and n_bins * n_context_rows predictions.

        The column takes the value of each bin in turn, in the same synthetic context rows.
        """
        names = self.schema.names
        histograms = self._background.get_histograms(self.schema)
        get_context_rows = cache(partial(self._background.generate_rows, self.schema))
        rows_per_column = max(HISTOGRAM_ROW_BUDGET // len(names), MIN_HISTOGRAM_ROWS)
        batches = make_batch_slices(
            len(names), max(1, BATCH_CELL_COUNT // (len(names) * rows_per_column))
        )
        for batch_index in iter_with_progress("evaluating the background, batch", len(batches)):
            batch = batches[batch_index]
            tables = []
            for name, (values, _) in zip(names[batch], histograms[batch], strict=True):
                is_full_size = len(values) * max_context_rows <= rows_per_column
                n_rows = max_context_rows if is_full_size else REDUCED_BACKGROUND_SIZE
                tables.append(_vary_column(get_context_rows(n_rows), name, values))
            predictions = self.predictor(TypedTable.concatenate(tables), self.n_jobs)
            ends = np.cumsum(list(map(len, tables)))
            for (_, weights), table, end in zip(histograms[batch], tables, ends, strict=True):
                yield weights, predictions.take(np.arange(end - len(table), end))


def compute_shapley_values(
    predictor: Predictor[Any], table: TypedTable, n_jobs: int | None, output: int | None = None
) -> tuple[Array, Array]:
    """Predict `table`, and return the result of `ShapleyExplainer.explain`."""
    explainer = ShapleyExplainer(predictor, table.schema, n_jobs)
    return explainer.explain(table, predictor(table, n_jobs), output)


def summarize_importances(predictor: Any, schema: Schema) -> dict[str, float] | None:
    """Return the importances, or None for a transformer, no background or a wide table."""
    if not isinstance(predictor, Predictor) or not predictor.background:
        return None
    if len(schema.columns) > MAX_SUMMARIZED_COLUMNS:
        return None
    importances = ShapleyExplainer(predictor, schema, n_jobs=1).compute_importances()
    return {str(name): float(importance) for name, importance in importances.items()}


def get_outputs(predictions: Predictions) -> Array:
    """Return probabilities or regression predictions, of shape (n_rows, n_outputs)."""
    if predictions.probabilities is None:
        return predictions.values[:, None]
    return predictions.probabilities


def _vary_column(table: TypedTable, name: str, values: Array) -> TypedTable:
    """Return one copy of `table` for each of `values`, which fills the column `name`."""
    rows = table.take(np.tile(np.arange(len(table)), len(values)))
    rows.get_values(name)[:] = values.repeat(len(table))
    return rows


def _apply_masks(table: TypedTable, background: TypedTable, coalitions: Coalitions) -> TypedTable:
    """Return n_rows * n_coalitions rows: all coalitions of the first row, then of the second."""
    is_number = table.schema.is_number
    background = background.take(coalitions.background_indices)
    numeric_values = np.where(
        coalitions.masks[:, is_number], table.numeric_values[:, None], background.numeric_values
    )
    non_numeric_values = [
        np.where(mask, row_values[:, None], background_values).ravel()
        for mask, row_values, background_values in zip(
            coalitions.masks[:, ~is_number].T,
            table.non_numeric_values,
            background.non_numeric_values,
            strict=True,
        )
    ]
    return TypedTable(table.schema, np.concatenate(numeric_values), non_numeric_values)
