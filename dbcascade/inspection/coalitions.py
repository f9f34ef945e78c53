"""The subsets of columns on which Shapley values are computed, and their weights."""

from math import comb
from typing import NamedTuple

import numpy as np

from dbcascade.utils.arrays import Array

MAX_EXACT_COLUMNS = 5


class Coalitions(NamedTuple):
    """The masked rows that explain one row, and each one's weight in each Shapley value."""

    background_indices: Array  # (n_coalitions,)
    masks: Array  # (n_coalitions, n_columns); True takes the row's value, False the background's
    weights: Array  # (n_coalitions, n_columns)


def build_coalitions(n_columns: int, n_background_rows: int) -> Coalitions:
    """Return the distinct coalitions. The last one is the full one, which is the row itself."""
    if n_columns <= MAX_EXACT_COLUMNS:
        return _merge_duplicates(_enumerate_subsets(n_columns, n_background_rows))
    return _merge_duplicates(_sample_permutations(n_columns, n_background_rows))


def _enumerate_subsets(n_columns: int, n_background_rows: int) -> Coalitions:
    """Return every subset of the columns for every background row, which is exact."""
    masks = (np.arange(2**n_columns)[:, None] >> np.arange(n_columns) & 1).astype(bool)
    n_other_columns = masks.sum(axis=1, keepdims=True) - masks
    divisors = n_columns * np.array([comb(n_columns - 1, size) for size in range(n_columns)])
    weights = np.where(masks, 1, -1) / divisors[n_other_columns] / n_background_rows
    return Coalitions(
        np.arange(n_background_rows).repeat(len(masks)),
        np.tile(masks, (n_background_rows, 1)),
        np.tile(weights, (n_background_rows, 1)),
    )


def _sample_permutations(n_columns: int, n_background_rows: int) -> Coalitions:
    """Return one permutation and its reverse for each background row.

    The estimate is exact for interactions of up to two columns.
    """
    rng = np.random.default_rng(0)
    ranks = rng.permuted(np.tile(np.arange(n_columns), (n_background_rows, 1)), axis=1)
    ranks = np.vstack([ranks, n_columns - 1 - ranks])[:, None, :]
    sizes = np.arange(n_columns + 1)[:, None]
    signs = (ranks == sizes - 1).astype(float) - (ranks == sizes)
    return Coalitions(
        np.tile(np.arange(n_background_rows), 2).repeat(n_columns + 1),
        (ranks < sizes).reshape(-1, n_columns),
        signs.reshape(-1, n_columns) / len(ranks),
    )


def _merge_duplicates(coalitions: Coalitions) -> Coalitions:
    """Sum the weights of identical coalitions, such as the full one that ends every permutation."""
    is_full = coalitions.masks.all(axis=1)
    background_indices = coalitions.background_indices.copy()
    background_indices[is_full] = background_indices.max()
    keys = np.column_stack([background_indices, np.packbits(coalitions.masks, axis=1)])
    _, first_indices, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    weights = np.zeros((len(first_indices), coalitions.weights.shape[1]))
    np.add.at(weights, inverse, coalitions.weights)
    return Coalitions(background_indices[first_indices], coalitions.masks[first_indices], weights)
