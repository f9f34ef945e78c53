"""The accuracy of the cascade's classifiers and regressors, and their handling of unusual data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from xgboost import XGBClassifier, XGBRegressor

from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor, ShiftWarning
from tests.models.cascade.helpers import force_holdout, make_classifier

EDGE_CASES = {
    "singleton_class": (np.arange(60.0).reshape(30, 2), ["a"] * 15 + ["b"] * 14 + ["c"]),
    "constant_columns": (np.ones((20, 3)), [0, 1] * 10),
    "one_column": (np.arange(40.0)[:, None], [False] * 20 + [True] * 20),
    "ten_rows": (np.eye(10), [1.5, 2.5] * 5),
    "two_rows": (np.eye(2), ["x", "y"]),
    "all_missing_column": (np.column_stack([np.arange(20), np.full(20, np.nan)]), [0, 1] * 10),
    "extreme_values": (np.array([[1e300], [np.inf], [-1e300], [0]] * 5), [0, 1] * 10),
}


def make_friedman_data(n_rows, seed):
    return make_friedman1(n_rows, n_features=6, noise=0.5, random_state=seed)


def make_fast_regressor():
    return DeepBeliefCascadeRegressor(preset="fast", max_layers=2, random_state=0)


@pytest.mark.parametrize("uses_holdout", [False, True])
def test_classifier_outperforms_xgboost_on_step_functions(monkeypatch, uses_holdout):
    if uses_holdout:
        force_holdout(monkeypatch)
    rng = np.random.default_rng(0)
    X = rng.integers(30, size=(8000, 6))
    y = rng.normal(size=(6, 30))[np.arange(6), X].sum(axis=1) + rng.logistic(size=8000) > 0
    cascade = DeepBeliefCascadeClassifier(
        width=16, folds="auto" if uses_holdout else 3, random_state=0
    )
    score, baseline_score = (
        model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:])
        for model in (cascade, XGBClassifier(n_jobs=1, random_state=0))
    )
    assert score > baseline_score


@pytest.mark.parametrize("case", EDGE_CASES)
@pytest.mark.parametrize("recipe", ["modern", "paper"])
def test_classifier_keeps_every_row_and_class_in_edge_cases(case, recipe):
    X, y = EDGE_CASES[case]
    model = make_classifier(preset="default", recipe=recipe, pretrain_epochs=2).fit(X, y)
    probabilities = model.predict_proba(X)
    assert model.classes_.tolist() == sorted(set(y))
    assert probabilities.shape == (len(y), len(set(y)))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_classifier_learns_from_mixed_column_types(churn):
    y = churn.pop("churned")
    comments = [f"called about bill {i} and was {plan}" for i, plan in enumerate(churn["plan"])]
    X = churn.assign(comment=comments)
    model = make_classifier().fit(X[:180], y[:180])
    expected_types = ["number", "number", "category", "date", "text"]
    assert list(model.schema_.column_types.values()) == expected_types
    assert list(model.set_aside_) == ["customer_id"]
    assert model.score(X[180:], y[180:]) > 0.9
    with pytest.warns(ShiftWarning):
        y_pred = model.predict(X.assign(plan="unseen", age=75, spend=np.nan))
    assert set(y_pred) == {"yes"}


def test_sample_weight_resolves_contradictory_labels():
    X = np.random.default_rng(0).normal(size=(400, 2))
    is_heavy = np.arange(400) < 200
    y = (X[:, 0] > 0) == is_heavy
    model = make_classifier().fit(X, y, sample_weight=np.where(is_heavy, 20, 1))
    assert model.score(X[is_heavy], y[is_heavy]) > 0.9


def test_regressor_outperforms_xgboost_and_stores_representative_residuals():
    X, y = make_friedman_data(500, seed=0)
    X_test, y_test = make_friedman_data(1000, seed=1)
    model = make_fast_regressor().fit(X, y)
    baseline = XGBRegressor(n_jobs=1, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > baseline.score(X_test, y_test) + 0.02

    summary = model.out_of_fold_summary()
    lower, upper = np.interp([0.1, 0.9], summary["quantile"], summary["residual"])
    residuals = pd.Series(y_test - model.predict(X_test))
    assert 0.72 < residuals.between(lower, upper).mean() < 0.92


def test_regressor_predicts_mean_of_skewed_counts():
    X, _ = make_friedman_data(1500, seed=0)
    means = np.exp(3 * X[:, 0] + 2 * X[:, 1] - 2.5)
    counts = np.random.default_rng(0).poisson(means)
    y_pred = make_fast_regressor().fit(X[:500], counts[:500]).predict(X[500:])
    assert y_pred.min() >= 0
    assert y_pred.mean() == pytest.approx(means[500:].mean(), rel=0.1)
    assert r2_score(means[500:], y_pred) > 0.85
