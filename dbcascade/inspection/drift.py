"""Drift: whether new rows and their predictions are distributed as in training.

A difference counts only if it is both statistically significant and large. The first condition
protects small files and small training sets, and the second protects large ones.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import erfc, isnan

import numpy as np

from dbcascade.inspection.drift_reference import (
    N_GROUP_BUCKETS,
    ColumnReference,
    DriftReference,
    count_group_buckets,
)
from dbcascade.metrics.definitions import format_number
from dbcascade.metrics.predictions import Predictions
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.utils.arrays import Array

MIN_ROWS = 30
SIGNIFICANCE_LEVEL = 0.01  # for a whole file, divided among its tests as by Bonferroni
MIN_EFFECT_SIZE = 0.2  # Cohen's h for a fraction, and Cohen's d for the mean prediction
MIN_TARGET_EFFECT_SIZE = 0.05  # of the mean prediction, in standard deviations of the target
MIN_RELATIVE_IMPORTANCE = 0.05  # as a fraction of the largest importance
MAX_UNCOMPARED_IMPORTANCE = 0.1  # of times and identifiers, as a fraction of the sum
MAX_NAMED_COLUMNS = 5


@dataclass(frozen=True, kw_only=True)
class ColumnDrift:
    """A column's comparison, summarized by the condition whose frequency differs the most."""

    name: str
    importance: float  # as a fraction of the sum over the columns; NaN if unknown
    is_important: bool
    has_drifted: bool
    condition: str  # such as "above 1200"
    fraction: float  # of the new rows that meet `condition`
    training_fraction: float
    reference: ColumnReference
    fractions: Array  # (2, n_conditions): of the training rows, and of the new rows

    def describe(self) -> str:
        importance = "" if isnan(self.importance) else f" ({self.importance:.0%} of the importance)"
        return (
            f"drift in the column {self.name!r}{importance}: {self.fraction:.1%} of the rows are "
            f"{self.condition}, against {self.training_fraction:.1%} in training"
        )


@dataclass(frozen=True, kw_only=True)
class PredictionDrift:
    """The mean prediction, or the mean probability of the class for which it differs the most."""

    has_drifted: bool
    mean: float
    training_mean: float
    label: str | None = None
    predicted_fraction: float | None = None  # of the new rows whose prediction is `label`

    def describe(self) -> str:
        if self.label is None:
            mean, training_mean = (format_number(x, ".5g") for x in (self.mean, self.training_mean))
            return f"the mean prediction is {mean}, against {training_mean} in training"
        return (
            f"the mean probability of {self.label!r} is {self.mean:.1%}, against "
            f"{self.training_mean:.1%} in training, and {self.predicted_fraction:.1%} of the rows "
            "get that class"
        )


@dataclass(frozen=True)
class Drift:
    columns: list[ColumnDrift]  # the drifted ones first, by importance times difference
    predictions: PredictionDrift
    compares_predictions: bool = True  # False if a difference in the predictions is not tested

    def format_messages(self) -> list[str]:
        """Report the predictions and the important columns, or else the columns that moved them."""
        drifted = [column for column in self.columns if column.has_drifted]
        named = [column for column in drifted if column.is_important]
        messages = []
        if self.predictions.has_drifted:
            messages.append(f"drift in the predictions: {self.predictions.describe()}")
            named = named or drifted
        messages += [column.describe() for column in named[:MAX_NAMED_COLUMNS]]
        if len(named) > MAX_NAMED_COLUMNS:
            messages.append(f"drift in {len(named):,} columns in all; dbcascade inspect lists them")
        return messages


class DriftDetector:
    """Compares new rows with `reference`, one batch at a time and in constant memory.

    `importances` has a value for each column, or is None for equal weights. The values of
    `structure_columns` are expected to change, so only their missing values are compared.
    """

    def __init__(
        self,
        reference: DriftReference,
        schema: Schema,
        importances: Mapping[str, float] | None,
        structure_columns: Collection[str] = (),
    ) -> None:
        self._reference = reference
        self._schema = schema
        self._structure_columns = structure_columns
        self._columns = {
            name: _drop_value_conditions(column) if name in structure_columns else column
            for name, column in reference.columns.items()
        }
        values = np.array([(importances or {}).get(name, np.nan) for name in self._columns])
        self._importances = dict(zip(self._columns, values / (np.nansum(values) or 1), strict=True))
        self._n_rows = 0
        self._counts = {
            name: np.zeros(len(column.counts), int) for name, column in self._columns.items()
        }
        self._group_counts = np.zeros(N_GROUP_BUCKETS, int)
        # For each output: the sums of the deviations from the training mean, and of their squares.
        self._deviation_sums = np.zeros((2, len(reference.predictions.means)))
        self._class_counts = np.zeros(len(reference.predictions.means), int)

    def update(self, table: TypedTable, predictions: Predictions) -> None:
        """Add a batch of rows, with the output of the `Predictor` for them."""
        self._n_rows += len(table)
        for column, values in table.get_column_values() if self._columns else []:
            self._counts[column.name] += self._columns[column.name].count_rows(values)
        if group_column := self._reference.group_column:
            self._group_counts += count_group_buckets(table.get_values(group_column))
        outputs = predictions.values[:, None]
        if predictions.probabilities is not None:
            outputs = predictions.probabilities
            self._class_counts += np.bincount(predictions.values, minlength=outputs.shape[1])
        deviations = outputs - self._reference.predictions.means
        self._deviation_sums += [deviations.sum(axis=0), (deviations**2).sum(axis=0)]

    def compute_drift(self) -> Drift | None:
        """Return the comparison of all batches, or None if they have under `MIN_ROWS` rows."""
        if self._n_rows < MIN_ROWS:
            return None
        compared = [name for name, column in self._columns.items() if column.compares_values]
        largest = np.nanmax([0, *(self._importances[name] for name in compared)])
        min_importance = MIN_RELATIVE_IMPORTANCE * largest
        columns = [self._compare_column(name, min_importance) for name in self._columns]
        columns.sort(key=_rank_column, reverse=True)
        predictions = self._compare_predictions()
        if not any(column.has_drifted for column in columns):
            # Without a drifted column, a difference may be due to overfitting or to later times.
            others = self._columns.keys() - compared
            other_importance = np.nansum([self._importances[name] for name in others])
            follows_time = self._structure_columns or other_importance > MAX_UNCOMPARED_IMPORTANCE
            if follows_time or not self._reference.predictions.is_out_of_fold:
                predictions = replace(predictions, has_drifted=False)
                return Drift(columns, predictions, compares_predictions=False)
        return Drift(columns, predictions)

    def _compare_column(self, name: str, min_importance: float) -> ColumnDrift:
        reference = self._columns[name]
        counts = np.array([reference.counts, self._counts[name]])
        sizes = np.array([[self._reference.n_rows], [self._n_rows]])
        fractions = counts / sizes
        design_effect = self._compute_design_effect(reference.group_correlation)
        is_significant = self._test_significance(
            _compute_g_statistics(counts, sizes) / design_effect
        )
        effect_sizes = 2 * np.ptp(np.arcsin(np.sqrt(fractions)), axis=0)
        is_drifted = is_significant & (effect_sizes >= MIN_EFFECT_SIZE)
        index = _select_difference(fractions[1] - fractions[0], is_drifted)
        if not fractions[:, index].any():  # all fractions are equal, so show a value that occurs
            index = int(fractions[0].argmax())
        return ColumnDrift(
            name=name,
            importance=float(self._importances[name]),
            is_important=not self._importances[name] < min_importance,  # also true for NaN
            has_drifted=bool(is_drifted[index]),
            condition=reference.describe_condition(index),
            fraction=float(fractions[1, index]),
            training_fraction=float(fractions[0, index]),
            reference=reference,
            fractions=fractions,
        )

    def _compare_predictions(self) -> PredictionDrift:
        reference = self._reference.predictions
        differences, mean_squares = self._deviation_sums / self._n_rows
        # The mean prediction of a fitted model is as uncertain as the mean of its targets.
        variances = np.maximum(reference.target_variances, reference.variances) / reference.n_rows
        variances += np.maximum(reference.variances, mean_squares - differences**2) / self._n_rows
        variances *= self._compute_design_effect(reference.group_correlation)
        is_significant = self._test_significance(differences**2 / np.where(variances, variances, 1))
        min_differences = np.maximum(
            MIN_EFFECT_SIZE * np.sqrt(reference.variances),
            MIN_TARGET_EFFECT_SIZE * np.sqrt(reference.target_variances),
        )
        is_drifted = is_significant & (abs(differences) > min_differences)
        index = _select_difference(differences, is_drifted)
        drift = PredictionDrift(
            has_drifted=bool(is_drifted[index]),
            mean=float(reference.means[index] + differences[index]),
            training_mean=float(reference.means[index]),
        )
        if (classes := self._schema.target.classes) is None:
            return drift
        predicted_fraction = float(self._class_counts[index] / self._n_rows)
        return replace(drift, label=str(classes[index]), predicted_fraction=predicted_fraction)

    def _test_significance(self, statistics: Array) -> Array:
        """Test one column's `statistics`, each of which is chi-squared with 1 degree of freedom."""
        n_tests = len(statistics) * (len(self._columns) + 1)
        p_values = np.array([erfc(root) for root in np.sqrt(statistics.clip(0) / 2)])
        return p_values < SIGNIFICANCE_LEVEL / n_tests

    def _compute_design_effect(self, group_correlation: float) -> float:
        """Return the factor by which groups or duplicates increase the variance of a difference."""
        reference = self._reference
        group_effect = reference.mean_group_size  # if all groups are new
        if reference.group_counts is not None:
            # The effects of groups cancel to the extent that both tables have the same ones.
            weights = reference.group_counts / reference.n_rows - self._group_counts / self._n_rows
            group_effect = float(weights @ weights) / (1 / reference.n_rows + 1 / self._n_rows)
        training_variance_fraction = self._n_rows / (self._n_rows + reference.n_rows)
        duplicate_effect = training_variance_fraction * (reference.mean_copy_count - 1)
        return 1 + max(group_correlation * (group_effect - 1), duplicate_effect)


def _drop_value_conditions(reference: ColumnReference) -> ColumnReference:
    return replace(reference, categories=[], cut_points=[], counts=reference.counts[:1])


def _compute_g_statistics(counts: Array, sizes: Array) -> Array:
    """Compare two fractions for each condition. `counts` is (2, n_conditions), `sizes` (2, 1)."""
    observed = np.stack([counts, sizes - counts])
    expected = observed.sum(axis=1, keepdims=True) * (sizes / sizes.sum())
    ratios = np.divide(observed, expected, np.ones(observed.shape), where=observed > 0)
    return 2 * (observed * np.log(ratios)).sum(axis=(0, 1))


def _select_difference(differences: Array, is_drifted: Array) -> int:
    """Return the index of the largest drifted difference, or of any if none has drifted.

    A decrease counts half, because the matching increase is easier to read.
    """
    sizes = np.maximum(differences, -differences / 2)
    return int(np.where(is_drifted | ~is_drifted.any(), sizes, -1).argmax())


def _rank_column(column: ColumnDrift) -> tuple[bool, float, float]:
    difference = abs(column.fraction - column.training_fraction)
    importance = 0 if isnan(column.importance) else column.importance
    return column.has_drifted, importance * (difference if column.has_drifted else 1), difference
