"""Conversion of a specification from `read_rules` to a `RuleBase` on a dataset's columns."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.models.belief_rules.rule_base import RuleBase, check_rule_count
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.strings import normalize_string
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_count, format_items

BELIEF_SUM_TOLERANCE = 1e-6


def find_attribute_index(name: str, feature_names: list[str]) -> int:
    """Return the index of the encoded column `name`, or raise with the nearest name."""
    return feature_names.index(ColumnLookup(feature_names).require(name, "attribute"))


def build_expert_rule_base(
    spec: Mapping[str, Any], feature_names: list[str], classes: Array | None
) -> RuleBase:
    """Build the rule base that `spec` describes. `classes` is None for a numeric target.

    A combination of reference values that has no rule in `spec` gets a rule of weight 0.
    """
    columns = [find_attribute_index(name, feature_names) for name in spec["attributes"]]
    if classes is None:
        grade_indices, utilities = _sort_utilities(spec)
        n_grades = len(utilities)
    else:
        grade_indices, utilities = _find_class_indices(spec, classes), None
        n_grades = len(classes)
    rules = spec["rules"]
    for number, rule in enumerate(rules, start=1):
        _check_rule(rule, number, len(columns), len(grade_indices))
    reference_values, rule_indices = _index_antecedents(rules)
    n_rules = prod(map(len, reference_values))

    rule_weights = np.zeros(n_rules)
    rule_weights[rule_indices] = [rule["weight"] for rule in rules]
    expert_beliefs = np.array([rule["beliefs"] for rule in rules], float)
    expert_beliefs /= np.maximum(expert_beliefs.sum(axis=1, keepdims=True), 1)
    beliefs = np.zeros((n_rules, n_grades))
    beliefs[rule_indices[:, None], grade_indices] = expert_beliefs
    return RuleBase(
        columns=np.array(columns),
        reference_values=reference_values,
        attribute_weights=_parse_attribute_weights(spec),
        rule_weights=rule_weights,
        beliefs=beliefs,
        utilities=utilities,
    )


def _find_class_indices(spec: Mapping[str, Any], classes: Array) -> Array:
    """Return the index in `classes` of each grade of `spec`."""
    class_names = list(map(normalize_string, classes))
    grade_names = spec["classes"] or []
    if not grade_names or not set(grade_names) <= set(class_names):
        raise InputError(
            f"the grade names are [{format_items(grade_names)}]; expected names of the classes "
            f"{format_items(class_names)}"
        )
    return np.array([class_names.index(name) for name in grade_names])


def _sort_utilities(spec: Mapping[str, Any]) -> tuple[Array, Array]:
    """Return the rank of each grade of `spec`, and the ascending utilities.

    Without explicit utilities, the grade names are parsed as numbers.
    """
    raw_utilities = spec["utilities"] or spec["classes"] or []
    utilities = pd.to_numeric(pd.Series(raw_utilities), errors="coerce")
    if utilities.empty or utilities.isna().any() or utilities.duplicated().any():
        raise InputError(
            f"the utilities are [{format_items(raw_utilities)}]; expected a different number for "
            "each grade, in a CSV row named utility or under the YAML key utilities"
        )
    return utilities.argsort().argsort().to_numpy(), np.sort(utilities.to_numpy(float))


def _check_rule(rule: Mapping[str, Any], number: int, n_attributes: int, n_grades: int) -> None:
    n_values, n_beliefs = len(rule["when"]), len(rule["beliefs"])
    if (n_values, n_beliefs) != (n_attributes, n_grades):
        raise InputError(
            f"rule {number} has {format_count(n_values, 'reference value')} and "
            f"{format_count(n_beliefs, 'belief')}; expected {n_attributes} and {n_grades}"
        )
    belief_sum = sum(rule["beliefs"])
    if belief_sum > 1 + BELIEF_SUM_TOLERANCE:
        raise InputError(f"the beliefs of rule {number} sum to {belief_sum:g}; expected at most 1")


def _index_antecedents(rules: Sequence[Mapping[str, Any]]) -> tuple[list[Array], Array]:
    """Return each attribute's reference values, and the index of each rule in their grid."""
    antecedents = np.array([rule["when"] for rule in rules], float)
    reference_values, value_indices = zip(
        *(np.unique(values, return_inverse=True) for values in antecedents.T), strict=True
    )
    shape = list(map(len, reference_values))
    check_rule_count(shape)
    rule_indices = np.asarray(np.ravel_multi_index(value_indices, shape))
    is_duplicate = pd.Series(rule_indices).duplicated()
    if is_duplicate.any():
        raise InputError(
            f"rule {is_duplicate.argmax() + 1} has the same conditions as an earlier rule"
        )
    return list(reference_values), rule_indices


def _parse_attribute_weights(spec: Mapping[str, Any]) -> Array:
    n_attributes = len(spec["attributes"])
    weights = spec["attribute_weights"] or [1.0] * n_attributes
    if len(weights) != n_attributes or not any(weights):
        raise InputError(
            f"attribute_weights is {weights}; expected {format_count(n_attributes, 'number')}, "
            "of which at least one is positive"
        )
    return np.array(weights, float)
