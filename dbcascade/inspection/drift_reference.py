"""The training statistics with which new rows are compared to detect drift."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dbcascade.base.background import MAX_SAMPLED_ROWS, RARE_CATEGORY
from dbcascade.metrics.definitions import format_number
from dbcascade.schema.categories import UNSEEN, CategoryLookup
from dbcascade.schema.identifiers import is_identifier_name, split_name
from dbcascade.schema.schema import Column, TypedTable
from dbcascade.schema.strings import factorize_strings, normalize_string
from dbcascade.schema.structure_columns import find_group_candidates, find_time_candidates
from dbcascade.utils.arrays import Array, subsample_indices

if TYPE_CHECKING:
    from dbcascade.base.training_data import TrainingData

MIN_CATEGORY_FRACTION = 0.005
MAX_MATCHED_VALUES = 1000  # the most frequent distinct strings of a batch
N_GROUP_BUCKETS = 1024
# One month of new rows has few of the training values of such a column.
_CALENDAR_PART_PATTERN = re.compile(
    r"(\w+ )?(year|quarter|season|month|week)( (number|index|name|of (the )?\w+))?"
    r"|time|day|day of (the )?year"
)


@dataclass(frozen=True)
class ColumnReference:
    """Conditions on a column's value, and the number of training rows that meet each.

    The conditions are, in order: missing, equal to each of `categories`, below each of
    `cut_points`, and above each of `cut_points`.
    """

    categories: list[str]
    cut_points: list[float]
    counts: list[int]
    group_correlation: float = 0.0  # the intraclass correlation

    @property
    def compares_values(self) -> bool:
        """False for times, identifiers and text, of which only missing values are counted."""
        return bool(self.categories or self.cut_points)

    def describe_condition(self, index: int) -> str:
        numbers = [format_number(value, ".6g") for value in self.cut_points]
        comparisons = [f"{side} {number}" for side in ("below", "above") for number in numbers]
        return ["missing", *map(repr, self.categories), *comparisons][index]

    def count_rows(self, values: Array) -> Array:
        """Return the number of `values` that meet each condition."""
        if values.dtype.kind == "M":
            return np.array([np.isnat(values).sum()])
        if values.dtype.kind in "biuf":
            return _count_numbers(values, self.cut_points)
        return _count_strings(values, ["", *self.categories])


@dataclass(frozen=True)
class PredictionReference:
    """Moments of the predictions for the training rows. The arrays have the shape (n_outputs,)."""

    means: Array
    variances: Array
    target_variances: Array
    n_rows: int
    is_out_of_fold: bool
    group_correlation: float = 0.0


@dataclass(frozen=True, kw_only=True)
class DriftReference:
    """The distributions of the columns and of the predictions in training."""

    n_rows: int
    columns: dict[str, ColumnReference]  # empty for images and very wide tables
    predictions: PredictionReference
    # The rows of a group are correlated, which increases the sampling error.
    mean_group_size: float = 1.0  # over the rows
    group_column: str | None = None  # None if the identifier is not a feature
    group_counts: Array | None = None  # from `count_group_buckets`
    # Duplicate rows add no information, so there are `n_rows / mean_copy_count` independent ones.
    mean_copy_count: float = 1.0

    def adjust_predictions(self, before: Array, after: Array, weights: Array) -> DriftReference:
        """Follow a later change to a regressor, given the predictions of a weighted sample."""
        old_variance, new_variance = np.cov(before, after, aweights=weights).diagonal()
        predictions = replace(
            self.predictions,
            means=self.predictions.means + np.average(after - before, weights=weights),
            variances=self.predictions.variances + max(0.0, new_variance - old_variance),
        )
        return replace(self, predictions=predictions)


def count_group_buckets(identifiers: Array) -> Array:
    """Count the rows in each hash bucket of `identifiers`, so that none has to be stored."""
    codes, names = factorize_strings(identifiers)
    buckets = pd.util.hash_array(np.array(names, object), categorize=False) % N_GROUP_BUCKETS
    return np.bincount(buckets.astype(int)[codes], minlength=N_GROUP_BUCKETS)


def _count_numbers(values: Array, cut_points: list[float]) -> Array:
    # In float32, a value equals its cut point whether a file or a float32 array held it.
    with np.errstate(over="ignore"):
        sorted_values, cuts = np.sort(values.astype(np.float32)), np.array(cut_points, np.float32)
    n_present = np.searchsorted(sorted_values, np.float32(np.nan))
    n_below = np.searchsorted(sorted_values, cuts)
    n_above = n_present - np.searchsorted(sorted_values, cuts, "right")
    return np.r_[len(values) - n_present, n_below, n_above]


def _count_strings(values: Array, categories: list[str]) -> Array:
    codes, distinct_values = pd.factorize(values)
    code_counts = np.bincount(codes + 1)  # missing values have the code -1
    frequent_codes = np.argsort(-code_counts[1:], kind="stable")[:MAX_MATCHED_VALUES]
    strings = list(map(normalize_string, distinct_values[frequent_codes]))
    indices = CategoryLookup(categories).get_indices(strings)
    is_known = indices != UNSEEN
    counts = np.zeros(len(categories), int)
    counts[0] = code_counts[0]
    np.add.at(counts, indices[is_known], code_counts[1:][frequent_codes[is_known]])
    return counts


def build_drift_reference(
    data: TrainingData,
    outputs: Array,
    output_indices: Array,
    time_columns: Collection[str],
    *,
    is_out_of_fold: bool,
) -> DriftReference:
    """Summarize the rows of `data`, and the predictions for those at `output_indices`.

    `outputs` has the shape (n_predicted_rows, n_outputs). `time_columns` adds to the detected ones.
    """
    table = data.select_table_rows()
    indices = subsample_indices(np.arange(len(table)), MAX_SAMPLED_ROWS, np.random.default_rng(0))
    candidates = find_group_candidates(table) if data.background else {}
    group_column, group_ids = None, np.arange(len(table))
    if data.groups is not None:
        group_ids = pd.factorize(data.groups, use_na_sentinel=False)[0]
    elif candidates:
        group_column = max(candidates, key=lambda name: candidates[name].max())
        group_ids = candidates[group_column]

    columns = {}
    if data.background:
        table = table.take(indices)
        open_ended_names = {*time_columns, *candidates, *_find_open_ended_columns(table)}
        histograms = data.background.get_histograms(table.schema)
        for (column, values), histogram in zip(table.get_column_values(), histograms, strict=True):
            reference = ColumnReference([], [], [])
            if column.name not in open_ended_names:
                reference = _choose_conditions(column, *histogram)
            columns[column.name] = replace(
                reference,
                counts=reference.count_rows(values).tolist(),
                group_correlation=_compute_group_correlation(values, group_ids[indices]),
            )
    predictions = PredictionReference(
        means=outputs.mean(axis=0, dtype=float),
        variances=outputs.var(axis=0, dtype=float),
        target_variances=_compute_target_variances(data),
        n_rows=len(outputs),
        is_out_of_fold=is_out_of_fold,
        group_correlation=_compute_group_correlation(outputs[:, -1], group_ids[output_indices]),
    )
    return DriftReference(
        n_rows=len(indices),
        columns=columns,
        predictions=predictions,
        mean_group_size=float(np.bincount(group_ids[indices])[group_ids[indices]].mean()),
        group_column=group_column,
        group_counts=count_group_buckets(table.get_values(group_column)) if group_column else None,
        mean_copy_count=_compute_mean_copy_count(data, indices),
    )


def _compute_mean_copy_count(data: TrainingData, indices: Array) -> float:
    """Return the number of rows at `indices` per distinct row, ignoring chance duplicates."""
    if data.groups is not None:
        return 1.0  # `mean_group_size` includes the duplicates
    return len(indices) / len(np.unique(data.split_group_ids[indices]))


def _find_open_ended_columns(table: TypedTable) -> list[str]:
    """Return the times and identifiers, in which new rows are expected to differ."""
    names = [
        name
        for name in table.schema.names
        if is_identifier_name(name) or _CALENDAR_PART_PATTERN.fullmatch(split_name(name))
    ]
    return [*names, *find_time_candidates(table)]


def _choose_conditions(column: Column, bin_values: Array, bin_weights: Array) -> ColumnReference:
    """Derive a reference without counts from the column's histogram in the `Background`."""
    if column.column_type == "number":
        return ColumnReference([], bin_values[np.isfinite(bin_values)].tolist(), [])
    if column.column_type in ("date", "text"):
        return ColumnReference([], [], [])
    frequent_values = bin_values[bin_weights >= MIN_CATEGORY_FRACTION]
    categories = [value for value in frequent_values if value not in ("", RARE_CATEGORY)]
    return ColumnReference(categories, [], [])


def _compute_target_variances(data: TrainingData) -> Array:
    """Return the variance of each class's indicator, or of a numeric target in original units."""
    objective, values = data.targets.objective, data.targets.values
    if data.schema.target.classes is None:
        targets = objective.decide(values[None, :, None], None).values
        return np.array([targets.var(dtype=float)])
    fractions = np.bincount(values, minlength=objective.n_outputs) / len(values)
    return fractions * (1 - fractions)


def _compute_group_correlation(values: Array, group_ids: Array) -> float:
    """Return the fraction of the variance of the ranks of `values` that lies between groups."""
    group_sizes = np.bincount(group_ids)
    within_degrees_of_freedom = len(values) - np.count_nonzero(group_sizes)
    if not within_degrees_of_freedom:
        return 0.0
    ranks = pd.factorize(values, sort=values.dtype != object)[0]
    residuals = ranks - np.bincount(group_ids, ranks)[group_ids] / group_sizes[group_ids]
    within_variance = residuals @ residuals / within_degrees_of_freedom
    return max(0.0, float(1 - within_variance / ranks.var(ddof=1))) if np.ptp(ranks) else 0.0
