"""A parser for XGBoost's JSON model format, which numbers a tree's splits and leaves together."""

from itertools import chain
from typing import Any

import numpy as np
from pydantic_core import from_json

from dbcascade.boosting.tree_arrays import NO_BITSET, TreeArrays, build_category_bitsets
from dbcascade.utils.arrays import Array


def parse_xgboost_json(data: bytearray) -> TreeArrays:
    model = from_json(data)["learner"]["gradient_booster"]["model"]
    trees = model["trees"]

    def concatenate_field(field: str, dtype: type = np.int32) -> Array:
        return np.fromiter(chain.from_iterable(tree[field] for tree in trees), dtype)

    node_counts = np.array([len(tree["left_children"]) for tree in trees])
    tree_starts = node_counts.cumsum() - node_counts
    children = np.column_stack(
        [concatenate_field("left_children"), concatenate_field("right_children")]
    )
    is_split = children[:, 0] >= 0
    is_leaf = ~is_split
    node_ids = np.where(is_split, is_split.cumsum() - 1, -is_leaf.cumsum()).astype(np.int32)
    child_indices = children + tree_starts.repeat(node_counts)[:, None]
    children = node_ids[child_indices[is_split]]

    # XGBoost sends the listed categories right, and TreeArrays left, so swap the children.
    is_categorical = concatenate_field("split_type", bool)[is_split]
    children[is_categorical] = children[is_categorical, ::-1]
    bitset_indices = np.where(is_categorical, is_categorical.cumsum() - 1, NO_BITSET)
    categories = [codes for tree in trees for codes in _parse_split_categories(tree)]

    # This field holds the threshold of a split, and the value of a leaf.
    conditions = concatenate_field("split_conditions", np.float32)
    empty_terms_shape = 0, int(is_leaf.sum())
    return TreeArrays(
        n_margins=max(model["tree_info"]) + 1,
        roots=node_ids[tree_starts],
        ends=is_split.cumsum()[tree_starts + node_counts - 1].astype(np.int32),
        children=children,
        columns=concatenate_field("split_indices")[is_split],
        # XGBoost compares with <, and TreeArrays with <=.
        thresholds=np.nextafter(conditions[is_split], np.float32(-np.inf)),
        missing_go_to_left=concatenate_field("default_left", bool)[is_split] ^ is_categorical,
        bitset_indices=bitset_indices.astype(np.int32),
        category_bitsets=build_category_bitsets(categories),
        leaf_values=conditions[is_leaf],
        coefficients=np.zeros(empty_terms_shape, np.float32),
        coefficient_columns=np.zeros(empty_terms_shape, np.int32),
    )


def _parse_split_categories(tree: dict[str, Any]) -> list[Array]:
    """Return the category codes that each categorical split of `tree` lists."""
    starts = tree["categories_segments"]
    return np.split(np.array(tree["categories"], int), starts[1:]) if starts else []
