"""The conversion of boosted trees to ONNX's TreeEnsemble operator."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dbcascade.boosting.lightgbm_text import parse_lightgbm_text
from dbcascade.boosting.tree_arrays import NO_BITSET, BoosterGroup, TreeArrays
from dbcascade.boosting.xgboost_json import parse_xgboost_json
from dbcascade.persistence.onnx_export.graph import ROWS
from dbcascade.persistence.onnx_export.indexing import take
from dbcascade.persistence.onnx_export.tensor import make_tensor
from dbcascade.utils.arrays import Array

BRANCH_LEQ, BRANCH_MEMBER = 0, 6  # values of the attribute `nodes_modes`
_TENSOR_ATTRIBUTES = ("nodes_modes", "nodes_splits", "membership_values")  # the others are lists


@dataclass(frozen=True)
class TracedBooster:
    model: Any  # a `TreeArrays` or a `NativeBooster`

    @cached_property
    def trees(self) -> TreeArrays:
        if isinstance(self.model, TreeArrays):
            return self.model
        if self.model.library == "xgboost":
            return parse_xgboost_json(self.model.booster.save_raw("json"))
        return parse_lightgbm_text(self.model.booster.model_to_string())

    def predict_margins(self, matrix: Any) -> Any:
        margins = TracedBoosterGroup([self.trees]).predict_margins(matrix)[0]
        row = np.zeros((1, matrix.shape[1]), np.float32)
        # Only XGBoost's own booster has an intercept.
        intercepts = self.model.predict_margins(row) - self.trees.predict_margins(row)
        return margins + intercepts if intercepts.any() else margins


class TracedBoosterGroup(BoosterGroup):
    def predict_margins(self, matrix: Any) -> Any:
        matrix = matrix.astype(np.float32)
        n_outputs = len(self.boosters) * self.n_margins
        plain, linear = (
            [b if b and bool(len(b.coefficients)) == is_linear else None for b in self.boosters]
            for is_linear in (False, True)
        )
        terms = []
        if any(plain):
            trees, outputs = BoosterGroup(plain).concatenate()
            terms.append(_sum_leaves(trees, outputs, matrix, n_outputs))
        if any(linear):
            terms.append(_sum_linear_leaves(*BoosterGroup(linear).concatenate(), matrix, n_outputs))
        margins: Any = sum(terms[1:], terms[0])
        return np.transpose(margins.reshape(1, -1, self.n_margins), (1, 0, 2))


def _sum_linear_leaves(trees: TreeArrays, outputs: Array, matrix: Any, n_outputs: int) -> Any:
    """Evaluate linear leaves, which TreeEnsemble lacks. It returns each tree's leaf index."""
    # The trees of each output are adjacent, so each output is a difference of cumulative sums.
    ranks = outputs.argsort(kind="stable").argsort()
    leaf_numbers = replace(trees, leaf_values=np.arange(len(trees.leaf_values)))
    leaves = _sum_leaves(leaf_numbers, ranks, matrix, len(outputs)).astype(np.int64)
    indices = take(trees.coefficient_columns.T.astype(np.int32), leaves).reshape(1, -1)
    values = make_tensor("GatherElements", [matrix, indices], indices.node.shape, "f4", axis=1)
    terms = values.reshape(1, len(outputs), -1) * take(trees.coefficients.T, leaves)
    tree_values = terms.sum(axis=2, dtype=float) + take(trees.leaf_values, leaves)
    bounds = np.searchsorted(np.sort(outputs), np.arange(n_outputs + 1))
    sums = np.hstack([np.zeros((1, 1)), np.cumsum(tree_values, axis=1)])
    return sums[:, bounds[1:]] - sums[:, bounds[:-1]]


def _sum_leaves(trees: TreeArrays, outputs: Array, matrix: Any, n_outputs: int) -> Any:
    """Return float64 sums of shape (n_rows, n_outputs). Tree `i` adds to `outputs[i]`."""
    attributes = {
        name: array if name in _TENSOR_ATTRIBUTES else array.astype(int).tolist()
        for name, array in _list_attributes(trees, outputs).items()
        if array.size
    }
    return make_tensor(
        "TreeEnsemble",
        [matrix.astype(float)],
        (ROWS, n_outputs),
        float,
        n_targets=n_outputs,
        leaf_weights=trees.leaf_values.astype(float),
        **attributes,
    )


def _list_attributes(trees: TreeArrays, outputs: Array) -> dict[str, Array]:
    # A tree without a split gets one, whose children are both its leaf.
    is_leaf = trees.roots < 0
    padding = 0, int(is_leaf.sum())
    roots = np.where(is_leaf, len(trees.children) + is_leaf.cumsum() - 1, trees.roots)
    children = np.vstack([trees.children, trees.roots[is_leaf, None].repeat(2, axis=1)])
    split_outputs = np.r_[outputs.repeat(np.diff(trees.ends, prepend=0)), outputs[is_leaf]]
    leaf_outputs = np.zeros(len(trees.leaf_values), int)
    leaf_outputs[~children[children < 0]] = split_outputs[np.nonzero(children < 0)[0]]
    child_indices = np.where(children < 0, ~children, children)
    modes = np.where(trees.bitset_indices == NO_BITSET, BRANCH_LEQ, BRANCH_MEMBER)
    return {
        "tree_roots": roots,
        "nodes_modes": np.pad(modes, padding).astype(np.uint8),
        "nodes_featureids": np.pad(trees.columns, padding),
        "nodes_splits": np.pad(trees.thresholds, padding).astype(float),
        "nodes_missing_value_tracks_true": np.pad(trees.missing_go_to_left, padding),
        "nodes_truenodeids": child_indices[:, 0],
        "nodes_falsenodeids": child_indices[:, 1],
        "nodes_trueleafs": children[:, 0] < 0,
        "nodes_falseleafs": children[:, 1] < 0,
        "membership_values": _list_left_categories(trees),
        "leaf_targetids": leaf_outputs,
    }


def _list_left_categories(trees: TreeArrays) -> Array:
    """Return the codes that go left at each categorical split, each list followed by NaN."""
    bitsets = trees.category_bitsets[trees.bitset_indices[trees.bitset_indices != NO_BITSET]]
    is_listed = np.unpackbits(bitsets, axis=1, bitorder="little")
    is_listed[:, -1] = 1  # this bit is always 0, so it can stand for the delimiter
    codes = np.nonzero(is_listed)[1]
    return np.where(codes == is_listed.shape[1] - 1, np.nan, codes)
