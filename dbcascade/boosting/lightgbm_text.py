"""A parser for LightGBM's text model format, which has one line for each field of each tree."""

import re

import numpy as np

from dbcascade.boosting.tree_arrays import NO_BITSET, TreeArrays, build_category_bitsets
from dbcascade.utils.arrays import Array

# The bits of a split's decision_type.
CATEGORICAL_MASK = 1
DEFAULT_LEFT_MASK = 2
MISSING_IS_NAN_MASK = 8


def parse_lightgbm_text(text: str) -> TreeArrays:
    is_linear = "\nis_linear=1" in text
    if is_linear:
        text = "\nTree=".join(map(_add_linear_fields, text.split("\nTree=")))
    leaf_counts = _parse_field(text, "num_leaves")
    split_counts = leaf_counts - 1
    split_ends, leaf_ends = np.cumsum(split_counts), np.cumsum(leaf_counts)
    split_starts, leaf_starts = split_ends - split_counts, leaf_ends - leaf_counts

    # LightGBM numbers the nodes within each tree, and TreeArrays across all trees.
    children = np.column_stack([_parse_field(text, f"{side}_child") for side in ("left", "right")])
    tree_indices = np.arange(len(leaf_counts)).repeat(split_counts)[:, None]
    children += np.where(children >= 0, split_starts[tree_indices], -leaf_starts[tree_indices])

    decision_types = _parse_field(text, "decision_type")
    thresholds = _parse_field(text, "threshold", float)
    is_categorical = (decision_types & CATEGORICAL_MASK) > 0
    is_default_left = (decision_types & DEFAULT_LEFT_MASK) > 0
    # A split without missing values in training treats a missing value as 0.
    missing_go_to_left = np.where(
        decision_types & MISSING_IS_NAN_MASK, is_default_left, thresholds >= 0
    )
    bitset_indices = np.where(is_categorical, is_categorical.cumsum() - 1, NO_BITSET)
    leaf_field = "leaf_const" if is_linear else "leaf_value"
    coefficients, coefficient_columns = _parse_linear_terms(text, leaf_ends[-1])
    return TreeArrays(
        n_margins=int(_parse_field(text, "num_tree_per_iteration")[0]),
        roots=np.where(leaf_counts > 1, split_starts, ~leaf_starts).astype(np.int32),
        ends=split_ends.astype(np.int32),
        children=children,
        columns=_parse_field(text, "split_feature"),
        thresholds=_round_down_to_float32(thresholds),
        missing_go_to_left=missing_go_to_left & ~is_categorical,
        bitset_indices=bitset_indices.astype(np.int32),
        category_bitsets=build_category_bitsets(_parse_left_categories(text)),
        leaf_values=_parse_field(text, leaf_field, np.float32),
        coefficients=coefficients,
        coefficient_columns=coefficient_columns,
    )


def _add_linear_fields(tree_text: str) -> str:
    """Give a constant tree of a linear model the fields that LightGBM omits for it."""
    if "\nis_linear=0" not in tree_text:
        return tree_text
    (leaf_value,) = _find_field_lines(tree_text, "leaf_value")
    return f"{tree_text}\nleaf_const={leaf_value}\nnum_features=0\n"


def _find_field_lines(text: str, field: str) -> list[str]:
    return re.findall(f"\n{field}=(.*)", text)


def _parse_field(text: str, field: str, dtype: type = np.int32) -> Array:
    """Return the values of `field`, concatenated over all trees."""
    return np.array(" ".join(_find_field_lines(text, field)).split(), dtype)


def _round_down_to_float32(thresholds: Array) -> Array:
    """Round toward -inf, so that every float32 value stays on the same side of its threshold."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _parse_left_categories(text: str) -> list[Array]:
    """Return the category codes that go left at each categorical split.

    Each tree lists its bitsets as 32-bit integers, with `cat_boundaries` as offsets into the list.
    """
    left_categories: list[Array] = []
    boundary_lines = _find_field_lines(text, "cat_boundaries")
    bitset_lines = _find_field_lines(text, "cat_threshold")
    for boundary_line, bitset_line in zip(boundary_lines, bitset_lines, strict=True):
        bitset_bytes = np.array(bitset_line.split(), "<u4").view(np.uint8)
        bits = np.unpackbits(bitset_bytes, bitorder="little")
        bit_offsets = 32 * np.array(boundary_line.split(), int)[1:-1]
        left_categories += map(np.flatnonzero, np.split(bits, bit_offsets))
    return left_categories


def _parse_linear_terms(text: str, n_leaves: int) -> tuple[Array, Array]:
    """Return the coefficients and their columns, zero-padded to shape (n_terms, n_leaves)."""
    term_counts = _parse_field(text, "num_features")
    coefficients = np.zeros((n_leaves, term_counts.max(initial=0)), np.float32)
    columns = np.zeros(coefficients.shape, np.int32)
    if coefficients.size:
        is_used = np.arange(coefficients.shape[1]) < term_counts[:, None]
        coefficients[is_used] = _parse_field(text, "leaf_coeff", float)
        columns[is_used] = _parse_field(text, "leaf_features")
    return coefficients.T.copy(), columns.T.copy()
