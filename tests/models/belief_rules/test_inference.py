from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbcascade import BRBRegressor
from dbcascade.models.belief_rules.inference import (
    AttributeMatch,
    combine_rules,
    convert_beliefs_to_outputs,
    predict_outputs,
)
from tests.models.belief_rules.helpers import (
    EXAMPLE_RULE_BASE,
    MULTIMODAL_RULES_PATH,
    make_multimodal_data,
    sample_example_inputs,
)


def compute_dense_activation_weights(base, row):
    """Return the activation weight of every rule, including the inactive ones."""
    exponents = base.attribute_weights / base.attribute_weights.max()
    activations = base.rule_weights.copy()
    for rule_index, value_indices in enumerate(product(*map(range, base.shape))):
        attributes = zip(row, base.reference_values, value_indices, exponents, strict=True)
        for value, reference_values, index, exponent in attributes:
            if not np.isnan(value):
                degree = np.interp(value, reference_values, np.eye(len(reference_values))[index])
                activations[rule_index] *= degree**exponent
    return activations / activations.sum()


def predict_recursively(base, row):
    """Return the expected utility from Dempster's rule, applied to one rule at a time."""
    weights = compute_dense_activation_weights(base, row)
    discounted_beliefs = base.beliefs * (~np.isnan(row)).mean()
    grade_masses = np.zeros(base.n_grades)
    residual_mass = 1  # assigned to no grade
    weight_mass = 1  # the part of `residual_mass` that is due to weights below 1
    for weight, beliefs in zip(weights, discounted_beliefs, strict=True):
        rule_masses = weight * beliefs
        rule_residual = 1 - rule_masses.sum()
        grade_masses = grade_masses * (rule_masses + rule_residual) + residual_mass * rule_masses
        residual_mass *= rule_residual
        weight_mass *= 1 - weight
    combined_beliefs = grade_masses / (grade_masses.sum() + residual_mass - weight_mass)
    midrange_utility = (base.utilities[0] + base.utilities[-1]) / 2
    return combined_beliefs @ base.utilities + (1 - combined_beliefs.sum()) * midrange_utility


def test_untrained_multimodal_rules_match_worked_example():
    model = BRBRegressor(rules=MULTIMODAL_RULES_PATH, max_iter=0, random_state=0)
    model.fit(*make_multimodal_data(20))
    assert model.predict([[1.3]]) == pytest.approx(0.780849, abs=1e-6)


def test_predict_outputs_matches_worked_example():
    outputs = predict_outputs(EXAMPLE_RULE_BASE, np.array([[3, 1.5]]))
    assert outputs == pytest.approx(8.64814, abs=1e-6)


def test_combine_rules_discounts_incomplete_match():
    matches = [
        AttributeMatch(indices=np.array([[0], [1]]), degrees=np.array([[0.5], [0.2]])),
        AttributeMatch(indices=np.array([[1], [2]]), degrees=np.array([[0.75], [0.25]])),
    ]
    beliefs = combine_rules(EXAMPLE_RULE_BASE, matches).combined_beliefs
    np.testing.assert_allclose(beliefs.ravel(), [0.234105, 0.331844, 0.268518], atol=1e-6)
    outputs = convert_beliefs_to_outputs(EXAMPLE_RULE_BASE, beliefs)
    assert outputs == pytest.approx(8.684907, abs=1e-6)


@given(st.integers(0, 2**31))
def test_predict_outputs_matches_recursive_algorithm(seed):
    X = sample_example_inputs(np.random.default_rng(seed), 10)
    expected = [predict_recursively(EXAMPLE_RULE_BASE, row) for row in X]
    np.testing.assert_allclose(predict_outputs(EXAMPLE_RULE_BASE, X)[0], expected, atol=1e-9)
