"""Boosted trees as flat arrays, which predict without XGBoost or LightGBM.

A cascade holds dozens of small boosters. In this form they load immediately, predict a single row
without a library's call overhead, and predict a batch several times faster.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dbcascade.boosting.forest import Forest
from dbcascade.utils.arrays import Array
from dbcascade.utils.caches import CacheFreePickling

NO_BITSET = -1


@dataclass(frozen=True, kw_only=True)
class TreeArrays(CacheFreePickling):
    """A tree ensemble. A node id is a split index, or the bitwise complement of a leaf index.

    The splits of a tree are consecutive, and each precedes its children. Tree `i` contributes to
    margin `i % n_margins`.
    """

    n_margins: int
    roots: Array  # (n_trees,) node ids
    ends: Array  # (n_trees,): one past the last split index of each tree
    children: Array  # (n_splits, 2) node ids: left and right
    columns: Array  # (n_splits,)
    thresholds: Array  # (n_splits,) float32; a value goes left if it is <= the threshold
    missing_go_to_left: Array  # (n_splits,)
    bitset_indices: Array  # (n_splits,): a row of `category_bitsets`, or NO_BITSET if numeric
    # (n_bitsets, n_bytes): a little-endian bit for each category code that goes left. The last bit
    # is 0, and stands for every greater code.
    category_bitsets: Array
    leaf_values: Array  # (n_leaves,) float32
    coefficients: Array  # (n_terms, n_leaves) for linear leaves, whose columns must have no NaN
    coefficient_columns: Array  # (n_terms, n_leaves)

    def __post_init__(self) -> None:
        """Validate the arrays, which may come from a file: the kernel has no bounds checks."""
        n_splits = len(self.children)
        n_bitsets = len(self.category_bitsets)
        split_arrays = self.columns, self.thresholds, self.missing_go_to_left, self.bitset_indices
        has_valid_shapes = (
            self.n_margins > 0
            and self.children.shape == (n_splits, 2)
            and all(array.shape == (n_splits,) for array in split_arrays)
            and self.ends.shape == self.roots.shape
            and self.category_bitsets.shape[1] > 0
            and self.leaf_values.ndim == 1
            and self.leaf_values.size > 0
            and self.coefficients.shape == self.coefficient_columns.shape
            and (
                not len(self.coefficients) or self.coefficients.shape[1:] == self.leaf_values.shape
            )
        )
        if not has_valid_shapes:
            raise ValueError("invalid tree arrays: their shapes are inconsistent")
        node_ids = np.append(self.roots, self.children)
        has_valid_indices = (
            np.all(np.diff(self.ends, prepend=0, append=n_splits) >= 0)
            and np.all((node_ids >= -len(self.leaf_values)) & (node_ids < n_splits))
            and np.all(np.bincount(node_ids + len(self.leaf_values)) <= 1)
            and np.all((self.children < 0) | (self.children > np.arange(n_splits)[:, None]))
            and np.all((self.bitset_indices >= NO_BITSET) & (self.bitset_indices < n_bitsets))
            and np.all(self.columns >= 0)
            and np.all(self.coefficient_columns >= 0)
        )
        if not has_valid_indices:
            raise ValueError("invalid tree arrays: a node, bitset or column index is out of range")

    def predict_margins(self, matrix: Array) -> Array:
        """Return the sum of the trees' outputs, with shape (n_rows, n_margins)."""
        return self._forest.predict(matrix).T

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self, np.arange(len(self.roots)) % self.n_margins, self.n_margins)

    @property
    def read_columns(self) -> Array:
        """The sorted indices of the columns that a split or a linear leaf reads."""
        return np.union1d(self.columns, self.coefficient_columns).astype(np.intp)

    def remap_columns(self, column_indices: Array) -> TreeArrays:
        """Return the trees that read column `column_indices[i]` in place of column `i`."""
        return replace(
            self,
            columns=column_indices[self.columns],
            coefficient_columns=column_indices[self.coefficient_columns],
        )


@dataclass(frozen=True)
class BoosterGroup:
    """Boosters that read the same matrix, and predict as one forest."""

    boosters: Sequence[TreeArrays | None]  # None has margins of 0; at least one is not None

    @cached_property
    def n_margins(self) -> int:
        return next(trees.n_margins for trees in self.boosters if trees)

    @property
    def read_columns(self) -> Array:
        return np.unique(np.concatenate([trees.read_columns for trees in self.boosters if trees]))

    def concatenate(self) -> tuple[TreeArrays, Array]:
        """Return all trees, and each one's index into the flattened (n_boosters, n_margins)."""
        output_indices = [
            index * self.n_margins + np.arange(len(trees.roots)) % self.n_margins
            for index, trees in enumerate(self.boosters)
            if trees
        ]
        return _concatenate_trees(list(filter(None, self.boosters))), np.concatenate(output_indices)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(*self.concatenate(), len(self.boosters) * self.n_margins)

    def predict_margins(self, matrix: Array) -> Array:
        """Return margins of shape (n_boosters, n_rows, n_margins)."""
        return self._forest.predict(matrix).reshape(len(self.boosters), self.n_margins, -1).mT


def _concatenate_trees(boosters: Sequence[TreeArrays]) -> TreeArrays:
    n_terms = max(len(trees.coefficients) for trees in boosters)
    n_bytes = max(trees.category_bitsets.shape[1] for trees in boosters)
    parts = []
    n_splits = n_leaves = n_bitsets = 0
    for trees in boosters:
        is_numeric = trees.bitset_indices < 0
        bitsets = trees.category_bitsets
        parts.append(
            {
                "roots": trees.roots + np.where(trees.roots < 0, -n_leaves, n_splits),
                "ends": trees.ends + n_splits,
                "children": trees.children + np.where(trees.children < 0, -n_leaves, n_splits),
                "columns": trees.columns,
                "thresholds": trees.thresholds,
                "missing_go_to_left": trees.missing_go_to_left,
                "bitset_indices": np.where(is_numeric, NO_BITSET, trees.bitset_indices + n_bitsets),
                "category_bitsets": np.pad(bitsets, [(0, 0), (0, n_bytes - bitsets.shape[1])]),
                "leaf_values": trees.leaf_values,
            }
            | _pad_terms(trees, n_terms)
        )
        n_splits += len(trees.children)
        n_leaves += len(trees.leaf_values)
        n_bitsets += len(bitsets)
    arrays = {
        name: np.concatenate([part[name] for part in parts], int(name.startswith("coefficient")))
        for name in parts[0]
    }
    return TreeArrays(n_margins=1, **arrays)


def _pad_terms(trees: TreeArrays, n_terms: int) -> dict[str, Array]:
    """Return the linear terms, followed by terms of 0 times a column that has no NaN."""
    coefficients = np.zeros((n_terms, len(trees.leaf_values)), np.float32)
    columns = np.zeros(coefficients.shape, np.intp)
    if n_own_terms := len(trees.coefficients):
        coefficients[:n_own_terms] = trees.coefficients
        columns[:n_own_terms] = trees.coefficient_columns
        columns[n_own_terms:] = trees.coefficient_columns[0]
    return {"coefficients": coefficients, "coefficient_columns": columns}


def build_category_bitsets(left_categories: list[Array]) -> Array:
    """Pack the category codes that go left at each split into `TreeArrays.category_bitsets`."""
    max_code = max((int(codes.max(initial=0)) for codes in left_categories), default=0)
    goes_left = np.zeros((len(left_categories), max_code + 2), bool)
    for row, codes in zip(goes_left, left_categories, strict=True):
        row[codes] = True
    return np.packbits(goes_left, axis=1, bitorder="little")
