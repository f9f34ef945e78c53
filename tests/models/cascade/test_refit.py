"""The final fit of the networks and the first layer on all rows."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import f_classif

from dbcascade import BoostingCascadeClassifier, BoostingCascadeRegressor
from dbcascade.boosting.base import BoostingConfig
from dbcascade.models.cascade import defaults
from dbcascade.models.cascade.learners import LearnerConfig
from dbcascade.models.cascade.refit import _set_final_rounds
from tests.models.cascade.helpers import get_first_layer, make_regressor


def fit_with_and_without_refit(estimator, X, y):
    return clone(estimator).fit(X, y), estimator.set_params(without=["final_fit"]).fit(X, y)


def test_one_booster_of_all_rows_replaces_the_folds_and_is_more_accurate():
    rng = np.random.default_rng(0)
    codes = rng.integers(150, size=3000)
    X = pd.DataFrame({"shop": pd.Categorical(codes), "size": rng.normal(size=3000)})
    y = rng.normal(size=150)[codes] + np.sin(3 * X["size"]) + 0.1 * rng.normal(size=3000)
    estimator = BoostingCascadeRegressor(n_layers=1, random_state=0)
    refitted, bagged = fit_with_and_without_refit(estimator, X[:900], y[:900])
    assert [len(folds) for folds in get_first_layer(refitted)] == [1] * 4
    assert all(len(folds) > 1 for folds in get_first_layer(bagged))
    assert refitted.score(X[900:], y[900:]) > bagged.score(X[900:], y[900:])
    pd.testing.assert_frame_equal(refitted.layers_, bagged.layers_)


def test_networks_learn_the_rows_that_their_fold_held_out():
    X = np.random.default_rng(0).normal(size=(150, 6))
    y = np.sin(X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3]
    estimator = make_regressor(width=32, epochs=30)

    def compute_training_error(model):
        predictor = model.predictor_
        _, outputs = predictor.model.extractor(model._encode_input(X))
        return np.mean((outputs[..., 0] - predictor.objective.scale_targets(y)) ** 2)

    refitted, bagged = fit_with_and_without_refit(estimator, X, y)
    assert compute_training_error(refitted) < 0.8 * compute_training_error(bagged)


def test_smaller_steps_keep_the_total_step_length_within_the_round_limit():
    boosting = BoostingConfig(
        library="xgboost", params={"learning_rate": 0.2}, max_rounds=400, n_iter_no_change=8
    )
    for n_rounds, expected_rounds in [(40, 100), (200, 400), (500, 500)]:
        fixed = _set_final_rounds(LearnerConfig(method=boosting), n_rounds).method
        assert fixed.max_rounds == expected_rounds
        assert np.isclose(fixed.max_rounds * fixed.params["learning_rate"], 0.2 * n_rounds)


def test_columns_of_a_wide_table_are_selected_on_all_rows():
    X = np.random.default_rng(0).normal(size=(90, 1001))
    model = BoostingCascadeClassifier(preset="fast", n_layers=1, random_state=0).fit(X, X[:, 0] > 0)
    expected = np.argsort(-f_classif(X, X[:, 0] > 0)[0])[: defaults.N_SELECTED_COLUMNS]
    assert set(get_first_layer(model)[0][0].column_selection.indices) == set(expected)
