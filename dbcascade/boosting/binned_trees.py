"""Tree traversal in a compiled kernel, for many rows.

The kernel replaces each value with its rank among the thresholds, in one byte. It then applies
every split to every row without branches, so that one vector instruction handles 16 to 64 rows.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from dbcascade.boosting.tree_topology import TreeTopology
from dbcascade.utils.arrays import Array

if TYPE_CHECKING:
    from dbcascade.boosting.tree_arrays import TreeArrays

BATCH_SIZE = 2048
ROW_ALIGNMENT = 128  # a multiple of the rows in one iteration of a vectorized loop
# Bin 0 holds the missing values. A column with more thresholds is binned once for each group.
MAX_GROUP_THRESHOLDS = 254


class BinnedTrees:
    """The arrays that the kernel reads."""

    def __init__(self, trees: TreeArrays, topology: TreeTopology) -> None:
        is_numeric = trees.bitset_indices < 0
        # Each split's threshold group, or else its column, and the last bin that goes left.
        inputs, last_bins = trees.columns.astype(np.intp), np.zeros(len(is_numeric), np.uint8)
        self._groups, inputs[is_numeric], ranks = _group_thresholds(
            inputs[is_numeric], trees.thresholds[is_numeric]
        )
        last_bins[is_numeric] = ranks + 1
        # Only the trees that need wider labels than one byte get them.
        label_dtype = np.min_scalar_type(np.diff(trees.ends, prepend=0).max())
        tree_masks: list[tuple[Array, Any]] = [
            (~topology.is_large, np.uint8),
            (topology.is_large, label_dtype),
        ]
        self._passes = [
            (np.flatnonzero(mask), topology.split_labels.astype(dtype))
            for mask, dtype in tree_masks
            if mask.any()
        ]
        self._splits = (
            trees.ends.astype(np.intp),
            inputs,
            last_bins,
            (~trees.missing_go_to_left).astype(np.uint8),
            trees.bitset_indices.astype(np.intp),
            np.array(trees.category_bitsets, np.uint8, order="C"),
        )
        leaves = topology.leaves_by_label
        terms_shape = len(trees.coefficients), len(trees.leaf_values)
        self._leaves = (
            trees.leaf_values[leaves].astype(float),
            topology.is_linear,
            trees.coefficients.reshape(terms_shape).T[leaves].astype(np.float32, "C"),
            trees.coefficient_columns.reshape(terms_shape).T[leaves].astype(np.uint32, "C"),
        )

    def predict(
        self, matrix: Array, columns: Array, output_indices: Array, n_outputs: int
    ) -> Array:
        """Return the sums (n_outputs, n_rows). The trees read `columns` of the float32 `matrix`."""
        transpose_columns, bin_values, add_trees = _load_kernels()
        values = np.zeros((len(columns), len(matrix) + -len(matrix) % ROW_ALIGNMENT), np.float32)
        transpose_columns(matrix, columns, values)
        bins = bin_values(values, *self._groups)
        sums = np.zeros((n_outputs, len(matrix)))
        for trees in self._passes:
            add_trees((values, bins), (*trees, output_indices), self._splits, self._leaves, sums)
        return sums


def _group_thresholds(columns: Array, thresholds: Array) -> tuple[tuple[Array, ...], Array, Array]:
    """Return the groups for `_bin_values`, and each split's group and rank within that group."""
    distinct_thresholds, threshold_indices = np.unique(thresholds, return_inverse=True)
    n_distinct = max(1, len(distinct_thresholds))
    keys, key_indices = np.unique(columns * n_distinct + threshold_indices, return_inverse=True)
    key_columns = keys // n_distinct
    ranks_in_column = np.arange(len(keys)) - np.searchsorted(key_columns, key_columns)
    ranks = ranks_in_column % MAX_GROUP_THRESHOLDS
    group_indices = np.cumsum(ranks == 0) - 1
    group_sizes = np.bincount(group_indices)
    edges = np.full((len(group_sizes), MAX_GROUP_THRESHOLDS + 1), np.inf, np.float32)
    edges[group_indices, ranks] = distinct_thresholds[keys % n_distinct]
    first_steps = 2 ** np.log2(group_sizes).astype(np.intp)
    groups = key_columns[ranks == 0], edges, first_steps
    return groups, group_indices[key_indices], ranks[key_indices]


def _transpose_columns(matrix: Array, columns: Array, out: Array) -> None:
    for start in range(0, len(matrix), 16):  # 16 values fill a cache line of `out`
        rows = matrix[start : start + 16]
        for index in range(len(columns)):
            column = np.uint64(columns[index])
            for row in range(len(rows)):
                out[index, np.uint64(start + row)] = rows[row, column]


def _bin_values(values: Array, columns: Array, edges: Array, first_steps: Array) -> Array:
    """Return 1 plus the number of each group's `edges` below each value, or 0 for NaN."""
    n_rows = values.shape[1]
    bins = np.empty((len(columns), n_rows), np.uint8)
    counts = np.empty(n_rows, np.uint32)
    for group in range(len(columns)):
        column, group_edges, step = values[columns[group]], edges[group], first_steps[group]
        first_edge = group_edges[step - 1]
        for row in range(n_rows):
            counts[row] = step if first_edge < column[row] else 0
        while step := step // 2:  # a binary search
            candidates = group_edges[step - 1 :]
            for row in range(n_rows):
                counts[row] += step * (candidates[counts[row]] < column[row])
        for row in range(n_rows):
            bins[group, row] = 0 if np.isnan(column[row]) else counts[row] + 1
    return bins


def _add_trees(rows: Any, trees: Any, splits: Any, leaves: Any, sums: Array) -> None:
    """Add each tree's outputs to its row of `sums`. `TreeTopology` defines the node labels."""
    values, bins = rows
    tree_indices, split_labels, output_indices = trees
    ends, inputs, last_bins, missing_go_to_right, bitset_indices, bitsets = splits
    leaf_values, is_linear, coefficients, coefficient_columns = leaves
    n_rows, n_padded_rows = sums.shape[1], values.shape[1]
    max_code = 8 * bitsets.shape[1] - 1
    labels = np.empty(n_padded_rows, split_labels.dtype)
    to_label = labels.dtype.type
    for tree in tree_indices:
        start = ends[tree - 1] if tree else 0
        labels[:] = 0
        for split in range(start, ends[tree]):
            label, right_label = split_labels[split], to_label(split - start + 1)
            source, shift = np.uint64(inputs[split]), missing_go_to_right[split]
            if bitset_indices[split] < 0:
                last_bin = np.uint8(last_bins[split] - shift)  # a shift wraps bin 0 around to 255
                for row in range(n_padded_rows):
                    is_right = np.uint8(bins[source, row] - shift) > last_bin
                    moves = is_right & (labels[row] == label)
                    # `right_label` exceeds every label so far. A maximum avoids masked stores.
                    labels[row] = max(labels[row], to_label(right_label * moves))
                continue
            bitset = bitsets[bitset_indices[split]]
            for row in range(n_rows):
                if labels[row] == label and np.isnan(values[source, row]):
                    labels[row] = right_label if shift else label
                elif labels[row] == label:
                    code = int(min(abs(values[source, row]), max_code))
                    labels[row] = label if (bitset[code // 8] >> (code % 8)) & 1 else right_label
        first_leaf = np.uint64(start + tree)
        output = sums[output_indices[tree]]
        if not is_linear[tree]:
            tree_values = leaf_values[first_leaf:]
            for row in range(n_rows):
                output[row] += tree_values[labels[row]]
            continue
        for row in range(n_rows):
            leaf = first_leaf + labels[row]
            total = leaf_values[leaf]
            for term in range(coefficients.shape[1]):
                total += coefficients[leaf, term] * values[coefficient_columns[leaf, term], row]
            output[row] += total


@cache
def _load_kernels() -> list[Callable[..., Any]]:
    from dbcascade.utils.jit import compile_kernel

    functions = _transpose_columns, _bin_values, _add_trees
    return [compile_kernel(function, fastmath=False) for function in functions]


def is_kernel_loaded() -> bool:
    return _load_kernels.cache_info().currsize > 0
