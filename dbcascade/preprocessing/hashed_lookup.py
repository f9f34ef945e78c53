"""A lookup table from hashed category combinations to feature vectors.

A column group is a list of column indices, and each distinct combination of values in those
columns is a category.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dbcascade.utils.arrays import Array

_MISSING_SENTINEL = -1e30  # NaN has many bit patterns, so it cannot be hashed directly


def build_hash_multipliers(column_groups: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """Return the columns that `column_groups` use, and the multipliers for `compute_hash_keys`."""
    columns = np.unique(list(chain(*column_groups)))
    # The last row of multipliers is a constant term, which every group uses.
    is_used = [[*np.isin(columns, group), True] for group in column_groups]
    shape = len(columns) + 1, len(column_groups)
    odd_numbers = 2 * np.random.default_rng(0).integers(2**63, size=shape, dtype=np.uint64) + 1
    return columns, odd_numbers * np.transpose(is_used)


def compute_hash_keys(values: Array, multipliers: Array) -> Array:
    """Hash the values of each column group in each row. Return shape (n_rows, n_groups)."""
    values = np.where(np.isnan(values), _MISSING_SENTINEL, values).astype(np.float32)
    values += np.float32(0)  # turns -0.0 into 0.0
    bits = values.view(np.uint32).astype(np.uint64)
    mixed_bits = bits ^ (bits >> np.uint64(17))
    return mixed_bits @ multipliers[:-1] + multipliers[-1]


@dataclass(frozen=True)
class HashedLookupTable:
    columns: Array  # the indices of the columns that are hashed
    multipliers: Array  # (n_columns + 1, n_groups); 0 for a column outside the group
    keys: Array  # the sorted hashes of the categories of all groups
    values: Array  # a row for each key, and a last row for unknown categories

    def __call__(self, matrix: Array) -> Array:
        """Return the feature vectors of each row, concatenated in group order."""
        return self.values[self.get_indices(matrix)].reshape(len(matrix), -1)

    def get_indices(self, matrix: Array) -> Array:
        """Return the index into `values` of each category, with shape (n_rows, n_groups)."""
        keys = compute_hash_keys(matrix[:, self.columns], self.multipliers)
        indices = np.searchsorted(self.keys, keys)
        if len(self.keys) == 0:
            return indices  # all 0, which is the row for unknown categories
        is_known = self.keys.take(indices, mode="clip") == keys
        return np.where(is_known, indices, len(self.keys))
