"""Permutation importance, on samples of rows that include each column's rare values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from dbcascade.base.background import MAX_SAMPLED_ROWS, MAX_UNBINNED_NUMBERS
from dbcascade.schema.schema import TypedTable
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.progress import iter_with_progress

SAMPLE_CELL_COUNT = 100_000  # rows times columns
MIN_SAMPLE_ROWS = 200
MAX_SAMPLE_ROWS = 2000
N_REPEATS = 3
MAX_COLUMNS_FOR_REPEATS = 50  # a wider table has each column permuted once


class PermutedSample(NamedTuple):
    row_indices: Array
    table: TypedTable  # the rows at `row_indices`, with one column's values from other rows
    weights: Array  # with which a mean over the sample estimates the mean over all rows


def compute_permutation_importances(
    table: TypedTable,
    compute_loss_increases: Callable[[PermutedSample], pd.Series],
    sample_weight: Array | None = None,
) -> pd.DataFrame:
    """Return the mean increase of each loss when a column is permuted: (n_columns, n_losses).

    The rows are sorted by the last loss, largest first.
    """
    rng = np.random.default_rng(0)
    names = table.schema.names
    weights = np.ones(len(table)) if sample_weight is None else sample_weight
    candidates = subsample_indices(np.flatnonzero(weights), MAX_SAMPLED_ROWS, rng)
    max_rows = int(np.clip(SAMPLE_CELL_COUNT // len(names), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
    n_repeats = N_REPEATS if len(names) <= MAX_COLUMNS_FOR_REPEATS else 1
    permutations = [rng.permutation(len(candidates)) for _ in range(n_repeats)]
    mean_increases = []
    for index in iter_with_progress("permutation importance, column", len(names)):
        values = table.get_values(names[index])[candidates]
        rarities = 1 / _count_similar_values(values)
        increases = []
        for permutation in permutations:
            selected, probabilities = _sample_rows(rarities, permutation, max_rows)
            row_indices = candidates[selected]
            rows = table.take(row_indices)
            rows.get_values(names[index])[:] = values[permutation[selected]]
            sample = PermutedSample(row_indices, rows, weights[row_indices] / probabilities)
            increases.append(compute_loss_increases(sample))
        mean_increases.append(sum(increases) / n_repeats)
    importances = pd.DataFrame(mean_increases, names)
    return importances.sort_values(importances.columns[-1], ascending=False)


def _sample_rows(rarities: Array, permutation: Array, max_rows: int) -> tuple[Array, Array]:
    """Return the indices of at most `max_rows` rows, and their probabilities of being sampled.

    A uniform sample would miss rare values, so half of the sample is drawn in proportion to the
    rarity of a row's value before and after `permutation`.
    """
    n_rows = len(rarities)
    if n_rows <= max_rows:
        return np.arange(n_rows), np.ones(n_rows)
    priorities = rarities + rarities[permutation]
    probabilities = np.minimum(max_rows * (priorities / priorities.sum() + 1 / n_rows) / 2, 1)
    # Systematic sampling, in which the random permutation also serves as the order of the rows.
    n_selected = np.floor(probabilities[permutation].cumsum() + 0.5)
    indices = permutation[np.diff(n_selected, prepend=0) > 0]
    return indices, probabilities[indices]


def _count_similar_values(values: Array) -> Array:
    """Count the rows with the same value, or with one as extreme if the column is continuous."""
    is_ordered = values.dtype != object
    codes, _ = pd.factorize(values, sort=is_ordered)
    counts = np.bincount(codes + 1)  # missing values have the code -1
    if is_ordered and len(counts) > MAX_UNBINNED_NUMBERS:
        counts[1:] = np.minimum(counts[1:].cumsum(), counts[:0:-1].cumsum()[::-1])
    return counts[codes + 1]
