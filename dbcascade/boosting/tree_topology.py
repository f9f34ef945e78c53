"""The properties of trees that follow from their parent-child links."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dbcascade.utils.arrays import Array

if TYPE_CHECKING:
    from dbcascade.boosting.tree_arrays import TreeArrays


class TreeTopology(NamedTuple):
    """Depths and node labels.

    The root has the label 0, a left child has its parent's label, and the right child of a tree's
    k-th split has the label k. The leaves of a tree with n splits thus have the labels 0 to n.
    """

    depths: Array  # (n_trees,)
    split_labels: Array  # (n_splits,)
    leaves_by_label: Array  # (n_splits + n_trees,): the leaf indices, tree by tree
    is_linear: Array  # (n_trees,): whether any leaf has a nonzero coefficient
    is_large: Array  # (n_trees,): whether the labels exceed one byte

    @classmethod
    def from_trees(cls, trees: TreeArrays) -> TreeTopology:
        """Visit the nodes of all trees, one level at a time."""
        n_trees, n_splits = len(trees.roots), len(trees.children)
        starts = np.append(0, trees.ends[:-1])
        first_positions = starts + np.arange(n_trees)
        depths = np.zeros(n_trees, int)
        split_labels = np.zeros(n_splits, int)
        leaves_by_label = np.zeros(n_splits + n_trees, int)
        nodes, tree_indices, labels = trees.roots, np.arange(n_trees), np.zeros(n_trees, int)
        while len(nodes):
            is_leaf = nodes < 0
            leaves_by_label[(first_positions[tree_indices] + labels)[is_leaf]] = ~nodes[is_leaf]
            splits, tree_indices, labels = nodes[~is_leaf], tree_indices[~is_leaf], labels[~is_leaf]
            depths[tree_indices] += 1
            split_labels[splits] = labels
            nodes = trees.children[splits].T.ravel()
            labels = np.concatenate([labels, splits - starts[tree_indices] + 1])
            tree_indices = np.concatenate([tree_indices, tree_indices])
        has_terms = trees.coefficients.reshape(-1, len(trees.leaf_values)).any(axis=0)
        is_linear = np.logical_or.reduceat(has_terms[leaves_by_label], first_positions)
        return cls(depths, split_labels, leaves_by_label, is_linear, trees.ends - starts > 255)
