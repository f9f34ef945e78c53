"""Evidential reasoning, evaluated for the activated rules only.

For activation weights w_k and beliefs b_kn of rule k in grade n, the combined belief is

    (P_n - R) / (sum_n (P_n - R) + R - Q)

where r_k = 1 - w_k sum_n b_kn, P_n = prod_k (w_k b_kn + r_k), R = prod_k r_k and
Q = prod_k (1 - w_k). Rows are the last axis of every intermediate array and of every result.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.utils.arrays import Array, make_batch_slices

MAX_BATCH_ELEMENTS = 2**18  # grades times activated rules times rows, to fit the CPU cache
MIN_BATCH_ROWS = 16


class AttributeMatch(NamedTuple):
    """The reference values of one attribute that each row matches."""

    indices: Array  # (n_matched, n_rows)
    degrees: Array  # (n_matched, n_rows)
    is_observed: bool = True  # False if the attribute is missing in these rows


class InferenceResult(NamedTuple):
    """The activated rules of a batch, and their combined beliefs."""

    rule_indices: Array  # (n_activated, n_rows)
    activation_weights: Array  # (n_activated, n_rows): w_k, which sum to 1
    combined_beliefs: Array  # (n_grades, n_rows)


def match_attribute(values: Array, reference_values: Array) -> AttributeMatch:
    """Split each value linearly between its neighboring `reference_values`, clipped to their range.

    Either all `values` are missing or none is. A missing value matches every reference value.
    """
    is_missing = bool(np.isnan(values[0]))
    if is_missing or len(reference_values) == 1:
        indices = np.arange(len(reference_values))[:, None].repeat(len(values), axis=1)
        return AttributeMatch(indices, np.ones(indices.shape), is_observed=not is_missing)
    lower_indices = reference_values[1:-1].searchsorted(values, "right")
    offsets = values - reference_values[lower_indices]
    upper_degrees = np.clip(offsets / np.diff(reference_values)[lower_indices], 0, 1)
    return AttributeMatch(
        np.array([lower_indices, lower_indices + 1]), np.array([1 - upper_degrees, upper_degrees])
    )


def match_attributes(base: RuleBase, values: Array) -> list[AttributeMatch]:
    """Match each column of `values`, a batch of shape (n_rows, n_attributes)."""
    return list(map(match_attribute, values.T, base.reference_values, strict=True))


def _activate_rules(base: RuleBase, matches: Sequence[AttributeMatch]) -> tuple[Array, Array]:
    """Return the indices and normalized weights of the activated rules: (n_activated, n_rows)."""
    n_rows = matches[0].indices.shape[1]
    rule_indices = np.zeros((1, n_rows), int)
    activations = np.ones((1, n_rows))
    exponents = base.attribute_weights / base.attribute_weights.max()
    for match, n_values, exponent in zip(matches, base.shape, exponents, strict=True):
        rule_indices = (rule_indices[:, None] * n_values + match.indices).reshape(-1, n_rows)
        # A positive exponent keeps a degree of 0 at 0 when the attribute weight is 0.
        weighted_degrees = match.degrees ** max(exponent, 1e-12)
        activations = (activations[:, None] * weighted_degrees).reshape(-1, n_rows)
    activations *= base.rule_weights[rule_indices]
    return rule_indices, activations / np.maximum(activations.sum(axis=0), 1e-300)


def combine_rules(base: RuleBase, matches: Sequence[AttributeMatch]) -> InferenceResult:
    """Combine the beliefs of the rules that `matches` activate."""
    rule_indices, weights = _activate_rules(base, matches)
    matched_fractions = [match.degrees.sum(axis=0) * match.is_observed for match in matches]
    completeness = np.mean(matched_fractions, axis=0)
    discounted_weights = completeness * weights
    belief_totals = base.beliefs.sum(axis=1).take(rule_indices)
    residual_masses = np.maximum(1 - discounted_weights * belief_totals, 0)
    grade_factors = base.beliefs.T.take(rule_indices, axis=1)
    grade_factors *= discounted_weights
    grade_factors += residual_masses
    residual_product = residual_masses.prod(axis=0)
    grade_masses = grade_factors.prod(axis=1) - residual_product
    total_mass = grade_masses.sum(axis=0) + residual_product - (1 - weights).prod(axis=0)
    return InferenceResult(rule_indices, weights, grade_masses / np.maximum(total_mass, 1e-300))


def iter_batch_indices(base: RuleBase, values: Array) -> Iterator[Array]:
    """Yield row indices of `values` in batches whose rows have the same missing attributes."""
    missing_bitmasks = np.isnan(values) @ 2.0 ** np.arange(values.shape[1])
    for bitmask in np.unique(missing_bitmasks) if missing_bitmasks.any() else [0]:
        row_indices = np.flatnonzero(missing_bitmasks == bitmask)
        missing_mask = np.isnan(values[row_indices[0]])
        n_activated = prod(
            n_values if is_missing else min(n_values, 2)
            for n_values, is_missing in zip(base.shape, missing_mask, strict=True)
        )
        batch_size = max(MIN_BATCH_ROWS, MAX_BATCH_ELEMENTS // (n_activated * base.n_grades))
        for batch in make_batch_slices(len(row_indices), batch_size):
            yield row_indices[batch]


def iter_inference_results(
    base: RuleBase, matrix: Array
) -> Iterator[tuple[Array, InferenceResult]]:
    """Yield the row indices and the result of each batch of the encoded `matrix`."""
    values = matrix[:, base.columns]
    for row_indices in iter_batch_indices(base, values):
        yield row_indices, combine_rules(base, match_attributes(base, values[row_indices]))


def convert_beliefs_to_outputs(base: RuleBase, combined_beliefs: Array) -> Array:
    """Return expected utilities, (1, n_rows), or class probabilities, (n_classes, n_rows).

    Unassigned belief gets the midrange of the utilities, or is divided equally among the classes.
    """
    unassigned = 1 - combined_beliefs.sum(axis=0, keepdims=True)
    if base.utilities is None:
        return combined_beliefs + unassigned / len(combined_beliefs)
    return base.utilities @ combined_beliefs + unassigned * base.utilities[[0, -1]].mean()


def predict_outputs(base: RuleBase, matrix: Array) -> Array:
    """Return the outputs of `base` for the encoded `matrix`, with shape (n_outputs, n_rows)."""
    combined_beliefs = np.empty((base.n_grades, len(matrix)))
    for row_indices, result in iter_inference_results(base, matrix):
        combined_beliefs[:, row_indices] = result.combined_beliefs
    return convert_beliefs_to_outputs(base, combined_beliefs)
