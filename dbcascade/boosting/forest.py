"""Prediction with the trees of one or more boosters, by NumPy or by a compiled kernel.

Both add the same float64 values in the same order, so their results are bit-identical.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dbcascade.boosting import binned_trees
from dbcascade.boosting.node_table import NodeTable
from dbcascade.boosting.tree_topology import TreeTopology
from dbcascade.utils.arrays import Array, make_batch_slices

if TYPE_CHECKING:
    from dbcascade.boosting.tree_arrays import TreeArrays

MIN_ROWS_TO_COMPILE = 1024  # for fewer rows, loading Numba takes longer than it saves
MIN_KERNEL_ROWS = 4  # the kernel visits every split, and NumPy only those on a row's path
NUMPY_BATCH_NODES = 2**15  # rows times trees


class Forest:
    """Trees that read one matrix. Tree `i` adds to the output `output_indices[i]`."""

    def __init__(self, trees: TreeArrays, output_indices: Array, n_outputs: int) -> None:
        self._read_columns = trees.read_columns
        self._min_width = self._read_columns.max(initial=-1) + 1
        column_indices = np.zeros(self._min_width, np.intp)
        column_indices[self._read_columns] = np.arange(len(self._read_columns))
        self._trees = trees.remap_columns(column_indices)
        self._topology = TreeTopology.from_trees(trees)
        self._output_indices = output_indices
        self._n_outputs = n_outputs
        is_large = self._topology.is_large  # the kernel adds these trees last
        self._order = np.argsort(is_large, kind="stable") if is_large.any() else slice(None)

    def predict(self, matrix: Array) -> Array:
        """Return the sum of the trees of each output, with shape (n_outputs, n_rows)."""
        if matrix.shape[1] < self._min_width:
            raise IndexError(
                f"the trees read column index {self._min_width - 1}, but the matrix has width "
                f"{matrix.shape[1]}"
            )
        min_rows = MIN_KERNEL_ROWS if binned_trees.is_kernel_loaded() else MIN_ROWS_TO_COMPILE
        if len(matrix) >= min_rows:
            return self._predict_compiled(matrix)
        return self._predict_numpy(matrix)

    def _predict_numpy(self, matrix: Array) -> Array:
        batch_size = max(1, NUMPY_BATCH_NODES // len(self._output_indices))
        sums = np.empty((self._n_outputs, len(matrix)))
        for batch in make_batch_slices(len(matrix), batch_size):
            values = matrix[batch].T[self._read_columns].astype(np.float32, copy=False)
            tree_outputs = self._node_table.predict(values)[self._order]
            n_rows = values.shape[1]
            indices = self._output_indices[self._order, None] * n_rows + np.arange(n_rows)
            flat_sums = np.bincount(indices.ravel(), tree_outputs.ravel(), self._n_outputs * n_rows)
            sums[:, batch] = flat_sums.reshape(-1, n_rows)
        return sums

    def _predict_compiled(self, matrix: Array) -> Array:
        sums = np.empty((self._n_outputs, len(matrix)))
        for batch in make_batch_slices(len(matrix), binned_trees.BATCH_SIZE):
            rows = np.ascontiguousarray(matrix[batch], np.float32)
            sums[:, batch] = self._binned_trees.predict(
                rows, self._read_columns, self._output_indices, self._n_outputs
            )
        return sums

    @cached_property
    def _node_table(self) -> NodeTable:
        return NodeTable(self._trees, self._topology, len(self._read_columns))

    @cached_property
    def _binned_trees(self) -> binned_trees.BinnedTrees:
        return binned_trees.BinnedTrees(self._trees, self._topology)
