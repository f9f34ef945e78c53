"""Background data for Shapley values: the distribution of each column, but no training row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.schema.strings import factorize_strings
from dbcascade.utils.arrays import Array, subsample_indices

MAX_EXPLAINED_COLUMNS = 1000
MAX_SAMPLED_ROWS = 100_000
N_QUANTILES = 16
TAIL_BIN_RATIO = 3  # of the row counts of adjacent bins in a tail
N_MODES = 3
N_GAPS = 3
MAX_UNBINNED_NUMBERS = 32
MAX_UNBINNED_CATEGORIES = 200
MIN_VALUE_COUNT = 3  # a rarer value could identify a row
RARE_CATEGORY = "(rare category)"  # replaces such a category; the model reads it as unseen


def can_explain(schema: Schema) -> bool:
    return len(schema.columns) <= MAX_EXPLAINED_COLUMNS and not schema.image_shape


@dataclass(frozen=True)
class Background:
    """A histogram of each column. Columns are sorted separately, so no row is kept.

    A bin is stored as its median and its fraction of the rows. A column with fewer than `n_bins`
    bins is padded with bins of weight 0.
    """

    numeric_values: Array  # (n_bins, n_numeric_columns)
    non_numeric_values: list[Array]
    weights: Array | None = None  # (n_bins, n_columns); None if all are equal

    @classmethod
    def from_table(cls, table: TypedTable) -> Background | None:
        """Return the background of `table`, or None if its schema cannot be explained."""
        if not can_explain(table.schema):
            return None
        rng = np.random.default_rng(0)
        row_indices = subsample_indices(np.arange(len(table)), MAX_SAMPLED_ROWS, rng)
        histograms = [
            _compute_histogram(values[row_indices], column.column_type)
            for column, values in table.get_column_values()
        ]
        n_bins = max(len(counts) for _, counts in histograms)
        columns = [np.resize(values, n_bins) for values, _ in histograms]
        counts = np.transpose(
            [np.pad(counts, (0, n_bins - len(counts))) for _, counts in histograms]
        )
        bins = _build_table(table.schema, columns)
        return cls(bins.numeric_values, bins.non_numeric_values, counts / len(row_indices))

    def get_histograms(self, schema: Schema) -> list[tuple[Array, Array]]:
        """Return the values and the weights of the bins of each column, without the padding."""
        bins = TypedTable(schema, self.numeric_values, self.non_numeric_values)
        all_weights = self.weights
        if all_weights is None:
            all_weights = np.full((len(bins), len(schema.columns)), 1 / len(bins))
        return [
            (values[weights > 0], weights[weights > 0])
            for (_, values), weights in zip(bins.get_column_values(), all_weights.T, strict=True)
        ]

    def generate_rows(self, schema: Schema, n_rows: int) -> TypedTable:
        """Return synthetic rows that combine evenly spaced quantiles of the columns at random."""
        columns = [
            values[find_quantile_bins(weights, n_rows)]
            for values, weights in self.get_histograms(schema)
        ]
        quantiles = _build_table(schema, columns)
        rng = np.random.default_rng(0)
        numeric_values = rng.permuted(quantiles.numeric_values, axis=0)
        non_numeric_values = [rng.permutation(values) for values in quantiles.non_numeric_values]
        return TypedTable(schema, numeric_values, non_numeric_values)


def find_quantile_bins(weights: Array, n_quantiles: int) -> Array:
    """Return the index of the bin of each evenly spaced quantile. `weights` sum to 1."""
    quantiles = (np.arange(n_quantiles) + 0.5) / n_quantiles
    return np.searchsorted(weights.cumsum(), quantiles, "right")


def _build_table(schema: Schema, columns: list[Array]) -> TypedTable:
    numbers = [columns[index] for index in np.flatnonzero(schema.is_number)]
    numeric_values = np.array(numbers, float).reshape(len(numbers), len(columns[0])).T
    non_numeric_values = [columns[index] for index in np.flatnonzero(~schema.is_number)]
    return TypedTable(schema, numeric_values, non_numeric_values)


def _compute_histogram(values: Array, column_type: str) -> tuple[Array, Array]:
    """Return the median and the row count of each bin. Text is replaced with the empty string."""
    if column_type == "text":
        return np.array([""], object), np.array([len(values)])
    if column_type in ("number", "date"):
        # All missing values become one distinct value, which is sorted last.
        distinct_values, counts = np.unique(values, return_counts=True)
        edges = _find_numeric_edges(distinct_values, counts)
    else:
        distinct_values, counts = _count_categories(values)
        edges = np.r_[np.arange(MAX_UNBINNED_CATEGORIES), _find_quantile_edges(counts)]
    edges = np.union1d(edges.clip(0, len(counts)), [0, len(counts)])
    ranks = np.r_[0, counts.cumsum()]
    medians = np.searchsorted(ranks, (ranks[edges[:-1]] + ranks[edges[1:]]) // 2, "right") - 1
    return distinct_values[medians], np.diff(ranks[edges])


def _count_categories(values: Array) -> tuple[Array, Array]:
    """Return the categories and their counts, most frequent first, with the rare ones merged."""
    codes, categories = factorize_strings(values)
    code_counts = np.bincount(codes % len(categories), minlength=len(categories))
    counts = pd.Series(code_counts).groupby(np.array(categories, object)).sum()
    is_stored = (counts >= MIN_VALUE_COUNT) | (counts.index == "")
    counts = counts.groupby(counts.index.where(is_stored, RARE_CATEGORY)).sum()
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    return counts.index.to_numpy(object), counts.to_numpy()


def _find_numeric_edges(distinct_values: Array, counts: Array) -> Array:
    """Return the indices of the sorted `distinct_values` at which a bin starts.

    Missing values and the most frequent values get a bin each, and no bin spans one of the largest
    gaps, so that a sentinel or a cluster of outliers keeps its true weight.
    """
    if len(counts) <= MAX_UNBINNED_NUMBERS:
        return np.arange(len(counts))
    n_present = np.count_nonzero(~np.isnan(distinct_values))
    counts = counts[:n_present]
    modes = np.argpartition(-counts, N_MODES)[:N_MODES]
    modes = modes[counts[modes] >= MIN_VALUE_COUNT]
    n_rows_below = counts.cumsum()[:-1]
    is_inner = np.minimum(n_rows_below, counts.sum() - n_rows_below) >= MIN_VALUE_COUNT
    gaps = np.where(is_inner, np.diff(distinct_values[:n_present].astype(float)), 0)
    gap_edges = np.argpartition(-gaps, N_GAPS)[:N_GAPS] + 1
    return np.r_[_find_quantile_edges(counts), modes, modes + 1, gap_edges, n_present]


def _find_quantile_edges(counts: Array) -> Array:
    """Return the start indices of bins with equal row counts, which shrink toward both tails."""
    n_rows = counts.sum()
    tail_ranks = n_rows / N_QUANTILES / TAIL_BIN_RATIO ** np.arange(1, 12)
    tail_ranks = tail_ranks[tail_ranks >= MIN_VALUE_COUNT]
    body_ranks = np.linspace(0, n_rows, N_QUANTILES + 1)
    ranks: Array = np.concatenate([body_ranks, tail_ranks, n_rows - tail_ranks])
    return np.searchsorted(counts.cumsum(), ranks, "right")
