"""Target encoding of categories and category combinations: the mean target and the frequency."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbcascade.preprocessing.base import Encoder
from dbcascade.preprocessing.hashed_lookup import (
    HashedLookupTable,
    build_hash_multipliers,
    compute_hash_keys,
)
from dbcascade.utils.arrays import Array

SMOOTHING = 4  # the weight of the global mean in each category's mean, in rows


@dataclass(repr=False, eq=False)
class TargetMeanEncoder(Encoder[HashedLookupTable]):
    """Encode each of `column_groups` as its smoothed target means, followed by its frequency.

    `y` has shape (n_rows, n_outputs). A category with a single row is treated as unknown, so that
    no individual target is stored.
    """

    column_groups: Sequence[Sequence[int]]

    def _fit_encoding(self, X: Array, y: Array) -> HashedLookupTable:
        columns, multipliers = build_hash_multipliers(self.column_groups)
        global_means = y.mean(axis=0)
        key_blocks, value_blocks = [], []
        for row_keys in compute_hash_keys(X[:, columns], multipliers).T:
            unique_keys, codes = np.unique(row_keys, return_inverse=True)
            statistics = _compute_category_statistics(codes, y, len(unique_keys), global_means)
            is_known = statistics[:, -1] > 0
            key_blocks.append(unique_keys[is_known])
            value_blocks.append(statistics[is_known])
        keys = np.concatenate(key_blocks)
        order = np.argsort(keys)
        unknown_values = [*global_means, 0]
        values = np.vstack([np.vstack(value_blocks)[order], unknown_values], dtype=np.float32)
        return HashedLookupTable(columns, multipliers, keys[order], values)

    def fit_transform(self, X: Array, y: Any = None, **params: Any) -> Array:
        """Fit on all rows, and return the out-of-fold encoding for the keyword `splits`."""
        self.fit(X, y)
        return np.hstack(self.compute_out_of_fold(X, y, params["splits"]))

    def compute_out_of_fold(self, X: Array, y: Array, splits: Sequence[Any]) -> list[Array]:
        """Return an array of shape (n_rows, n_outputs + 1) for each column group.

        The test rows of each split are encoded with the category means of its training rows.
        """
        columns, multipliers = build_hash_multipliers(self.column_groups)
        global_means = y.mean(axis=0)
        blocks = []
        for row_keys in compute_hash_keys(X[:, columns], multipliers).T:
            unique_keys, codes = np.unique(row_keys, return_inverse=True)
            block = np.empty((len(X), y.shape[1] + 1), np.float32)
            for train, test in splits:
                statistics = _compute_category_statistics(
                    codes[train], y[train], len(unique_keys), global_means
                )
                block[test] = statistics[codes[test]]
            blocks.append(block)
        return blocks


def _compute_category_statistics(
    codes: Array, y: Array, n_categories: int, global_means: Array
) -> Array:
    """Return the smoothed means and the frequency, with shape (n_categories, n_outputs + 1)."""
    counts = np.bincount(codes, minlength=n_categories)[:, None]
    sums = np.column_stack([np.bincount(codes, output, n_categories) for output in y.T])
    smoothed_means = (sums + SMOOTHING * global_means) / (counts + SMOOTHING)
    means = np.where(counts > 1, smoothed_means, global_means)
    frequencies = np.where(counts > 1, counts / len(codes), 0)
    return np.hstack([means, frequencies], dtype=np.float32)
