import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from dbcascade import BRBAdaBoostRegressor, BRBBaggingRegressor, BRBRegressor
from dbcascade.models.belief_rules import ensembles
from dbcascade.models.belief_rules.inference import predict_outputs
from tests.models.belief_rules.helpers import MULTIMODAL_RULES_PATH, make_multimodal_data


def test_adaboost_predicts_weighted_mean_and_outperforms_one_rule_base():
    X, y = make_multimodal_data(400)
    params = {"rules": MULTIMODAL_RULES_PATH, "random_state": 0}
    model = BRBAdaBoostRegressor(n_estimators=8, **params).fit(X, y)
    member_predictions = [predict_outputs(base, X)[0] for base in model.bases_]
    expected = np.average(member_predictions, axis=0, weights=model.member_weights_)
    np.testing.assert_allclose(model.predict(X), expected)
    assert model.score(X, y) > BRBRegressor(**params).fit(X, y).score(X, y)


def test_bagging_averages_members_on_attribute_subsets():
    X, y = make_friedman1(500, 15, random_state=0)
    model = BRBBaggingRegressor(n_estimators=6, max_iter=20, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.6
    member_predictions = [predict_outputs(base, X)[0] for base in model.bases_]
    np.testing.assert_allclose(model.predict(X), np.mean(member_predictions, axis=0))


@pytest.mark.parametrize(
    ("trainer", "expected_max_iters"), [("lbfgs", [8, 8, 8]), ("paper", [16, 16, 16])]
)
def test_bagged_members_are_independent_on_small_data(trainer, expected_max_iters, monkeypatch):
    initial_bases, max_iters = [], []
    train_rule_base = ensembles.train_rule_base

    def record_call(base, matrix, targets, config, rng):
        initial_bases.append(base)
        max_iters.append(config.max_iter)
        return train_rule_base(base, matrix, targets, config, rng)

    monkeypatch.setattr(ensembles, "train_rule_base", record_call)
    model = BRBBaggingRegressor(n_estimators=3, max_iter=16, trainer=trainer, random_state=0)
    model.fit(*make_multimodal_data(100))
    assert max_iters == expected_max_iters
    assert initial_bases[2] is initial_bases[0]
