"""Tree traversal in NumPy, for few rows. Each step advances every row in every tree."""

from typing import TYPE_CHECKING

import numpy as np

from dbcascade.boosting.tree_topology import TreeTopology
from dbcascade.utils.arrays import Array

if TYPE_CHECKING:
    from dbcascade.boosting.tree_arrays import TreeArrays

_MAX_VALUE = np.float64(1e300)  # replaces infinity, which then represents a missing value


class NodeTable:
    """The nodes in an order in which a step is `left_children[node] + (value > threshold)`.

    A leaf is its own left child. A node reads one of three blocks of inputs: the columns with NaN,
    which goes left; the columns with infinity for NaN; or the result of each categorical split.
    """

    def __init__(self, trees: TreeArrays, topology: TreeTopology, n_columns: int) -> None:
        self._trees = trees
        self._linear_trees = np.flatnonzero(topology.is_linear)
        self._categorical_splits = np.flatnonzero(trees.bitset_indices >= 0)
        inputs = trees.columns + n_columns * ~trees.missing_go_to_left
        inputs[self._categorical_splits] = 2 * n_columns + np.arange(len(self._categorical_splits))
        thresholds = np.where(trees.bitset_indices >= 0, 0.5, trees.thresholds).astype(float)

        node_ids = np.append(trees.children, trees.roots).astype(np.intp)
        splits = np.maximum(node_ids, -1)  # each leaf gets the value that is appended below
        self._inputs = np.append(inputs, 0)[splits]
        self._thresholds = np.append(np.minimum(thresholds, _MAX_VALUE), np.inf)[splits]
        self._left_children = np.where(node_ids < 0, np.arange(len(node_ids)), 2 * node_ids)
        self._leaves = ~node_ids

        # With the deepest trees first, the trees that reach each level are a prefix.
        order = np.argsort(-topology.depths, kind="stable")
        self._roots = trees.children.size + order
        self._tree_ranks = np.argsort(order)
        self._tree_counts = (len(order) - np.bincount(topology.depths).cumsum()[:-1]).tolist()

    def predict(self, values: Array) -> Array:
        """Return each tree's output (n_trees, n_rows) for float32 `values` (n_columns, n_rows)."""
        trees = self._trees
        leaves = self._find_leaves(values)
        outputs = trees.leaf_values.take(leaves).astype(float)
        if len(self._linear_trees):
            leaves = leaves[self._linear_trees]
            columns = trees.coefficient_columns.take(leaves, axis=1)
            inputs = values[columns, np.arange(values.shape[1])]
            sums = outputs[self._linear_trees]
            for terms in trees.coefficients.take(leaves, axis=1) * inputs:
                sums += terms
            outputs[self._linear_trees] = sums
        return outputs

    def _find_leaves(self, values: Array) -> Array:
        """Return the leaf indices, with shape (n_trees, n_rows)."""
        n_rows = values.shape[1]
        finite_values = np.minimum(values, _MAX_VALUE)
        blocks = [finite_values, np.fmin(finite_values, np.inf)]
        if len(self._categorical_splits):
            blocks.append(self._test_categories(values))
        inputs = np.concatenate(blocks).T.ravel()
        nodes = self._roots.repeat(n_rows)
        row_offsets = None
        if n_rows > 1 and len(inputs):
            row_offsets = np.tile(
                np.arange(0, len(inputs), len(inputs) // n_rows), len(self._roots)
            )
        for n_trees in self._tree_counts:
            active = nodes[: n_trees * n_rows]
            indices = self._inputs[active]
            if row_offsets is not None:
                indices += row_offsets[: len(active)]
            goes_right = inputs[indices] > self._thresholds[active]
            np.add(self._left_children[active], goes_right, out=active)
        return self._leaves[nodes].reshape(-1, n_rows).take(self._tree_ranks, axis=0)

    def _test_categories(self, values: Array) -> Array:
        """Return whether each row goes right at each categorical split: (n_splits, n_rows)."""
        trees, splits = self._trees, self._categorical_splits
        values = values[trees.columns[splits]]
        max_code = 8 * trees.category_bitsets.shape[1] - 1
        codes = np.fmin(abs(values), max_code).astype(int)  # fmin also maps NaN to max_code
        bitset_bytes = trees.category_bitsets[trees.bitset_indices[splits, None], codes >> 3]
        is_listed = (bitset_bytes >> (codes & 7)) & 1 == 1
        return ~np.where(np.isnan(values), trees.missing_go_to_left[splits, None], is_listed)
