import numpy as np
import pytest

from dbcascade import BRBRegressor
from tests.models.belief_rules.helpers import MULTIMODAL_RULES_PATH, make_multimodal_data


def fit_multimodal_rules(**params):
    model = BRBRegressor(rules=MULTIMODAL_RULES_PATH, random_state=0, **params)
    return model.fit(*make_multimodal_data(200))


@pytest.mark.parametrize(
    ("trainer", "max_iter", "max_rmse"),
    [
        ("lbfgs", 200, 0.01),
        ("slsqp", 200, 0.01),
        ("paper", 200, 0.1),
        ("differential_evolution", 30, 0.1),
        ("particle_swarm", 30, 0.1),
    ],
)
def test_training_reduces_error_within_constraints(trainer, max_iter, max_rmse):
    model = fit_multimodal_rules(trainer=trainer, max_iter=max_iter)

    X, y = make_multimodal_data(500)
    assert np.sqrt(np.mean((model.predict(X) - y) ** 2)) < max_rmse
    [base] = model.bases_
    np.testing.assert_allclose(base.beliefs.sum(axis=1), 1)
    for values in (base.beliefs, base.rule_weights):
        assert 0 <= values.min() <= values.max() <= 1
    for values in (base.utilities, base.reference_values[0]):
        assert (np.diff(values) > 0).all()
    assert base.reference_values[0][[0, -1]].tolist() == [-5, 5]


def test_frozen_parameter_groups_are_unchanged():
    [initial_base] = fit_multimodal_rules(max_iter=0).bases_
    [trained_base] = fit_multimodal_rules(freeze=["reference_values", "beliefs"]).bases_
    np.testing.assert_array_equal(trained_base.reference_values, initial_base.reference_values)
    np.testing.assert_array_equal(trained_base.beliefs, initial_base.beliefs)
    assert (trained_base.rule_weights != initial_base.rule_weights).any()


def test_training_is_skipped_if_all_parameter_groups_are_frozen():
    freeze = ["beliefs", "rule_weights", "attribute_weights", "reference_values", "utilities"]
    assert fit_multimodal_rules(freeze=freeze).n_iter_ == 0


def test_constant_input_predicts_weighted_mean():
    X = np.zeros((2, 1))
    model = BRBRegressor(random_state=0).fit(X, [0, 10], sample_weight=[1, 3])
    assert model.predict(X) == pytest.approx(7.5, abs=0.01)
