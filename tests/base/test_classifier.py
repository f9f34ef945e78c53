"""The decision rule that the base class fits for a model without out-of-fold predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, recall_score

from dbcascade import InputError, load, save
from dbcascade.models.registry import MODEL_KINDS, build_estimator


def make_fraud_data(n_rows, seed=0, strength=1.0):
    """Return the features, the labels and the true probability of fraud."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    probabilities = expit(strength * (2 * X["a"] + X["b"] - 1.5) - 1.5).to_numpy()
    return X, np.where(rng.random(n_rows) < probabilities, "fraud", "ok"), probabilities


def make_classifier(kind, **params):
    estimator = build_estimator(kind, {"random_state": 0, **params}, "classification")
    small_params = {"n_estimators": 30, "width": 8, "growth_epochs": 2, "n_clusters": 2}
    small_params |= {"epochs": 10, "pretrain_epochs": 1, "max_iter": 10}
    names = small_params.keys() & estimator.get_params().keys()
    return estimator.set_params(**{name: small_params[name] for name in names})


@pytest.mark.parametrize(
    "kind",
    [
        kind
        for kind, entry in MODEL_KINDS.items()
        if entry.classifier and not entry.optional_dependency and kind != "cascade"
    ],
)
def test_every_kind_reaches_min_recall_on_new_rows(kind):
    X, y, _ = make_fraud_data(300)
    model = make_classifier(kind, positive="fraud", min_recall=0.9).fit(X, y)
    X_test, y_test, _ = make_fraud_data(2000, seed=1)
    assert recall_score(y_test, model.predict(X_test), pos_label="fraud") > 0.75


def test_goal_leaves_probabilities_unchanged_and_no_goal_fits_once(monkeypatch):
    X, y, _ = make_fraud_data(200)
    tuned = make_classifier("random_forest", metric="macro_f1").fit(X, y)
    monkeypatch.setattr(type(tuned), "_cross_validate", pytest.fail)
    plain = make_classifier("random_forest", positive="fraud").fit(X, y)
    np.testing.assert_array_equal(tuned.predict_proba(X), plain.predict_proba(X))
    with pytest.raises(InputError, match="refit the model with min_recall"):
        plain.with_decision(min_recall=0.9)


def test_metric_rule_of_an_overconfident_model_approaches_the_optimum():
    X, y, _ = make_fraud_data(1000)
    X_test, y_test, probabilities = make_fraud_data(8000, seed=1)
    is_fraud = y_test == "fraud"
    optimum = balanced_accuracy_score(is_fraud, probabilities > is_fraud.mean())
    model = make_classifier("xgboost", metric="balanced_accuracy", learning_rate=1).fit(X, y)
    assert balanced_accuracy_score(y_test, model.predict(X_test)) > optimum - 0.07
    assert balanced_accuracy_score(y_test, model.with_decision().predict(X_test)) < optimum - 0.1


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_costs_on_noise_give_the_cheapest_constant_after_loading(class_weight):
    X, y, _ = make_fraud_data(400, strength=0)
    model = make_classifier("xgboost", costs={"fraud": {"ok": 20}}, class_weight=class_weight)
    save(model.fit(X, y), "model.dbc")
    X_test, _, _ = make_fraud_data(1000, seed=1)
    loaded = load("model.dbc")
    assert np.mean(loaded.predict(X_test) == "fraud") > 0.98
    assert np.mean(loaded.with_decision(costs={"ok": {"fraud": 2}}).predict(X_test) == "ok") > 0.98


@pytest.mark.filterwarnings("ignore::dbcascade.ShiftWarning")
@pytest.mark.parametrize("structure", ["duplicates", "groups", "identifier"])
def test_min_recall_holds_on_new_rows_although_training_rows_recur(structure):
    X, y, _ = make_fraud_data(200, strength=0)
    groups = np.repeat(np.arange(200), 4)
    X, y = X.iloc[groups].reset_index(drop=True), y[groups]
    X_test, _, _ = make_fraud_data(1000, seed=1)
    if structure != "duplicates":
        X += np.random.default_rng(0).normal(0, 1e-4, X.shape)
    if structure == "identifier":
        X["customer_id"] = [f"C{group}" for group in groups]
        X_test["customer_id"] = None
    model = make_classifier("gbdt", positive="fraud", min_recall=0.8, min_child_samples=2)
    model.fit(X, y, groups=groups if structure == "groups" else None)
    assert np.mean(model.predict(X_test) == "fraud") > 0.65


@pytest.mark.parametrize(("time_column", "is_met"), [("auto", True), (None, False)])
def test_min_recall_is_validated_forward_where_time_matters(time_column, is_met):
    rng = np.random.default_rng(0)
    days = np.arange(1500)
    is_fraud = rng.random(1500) < 0.3
    # The value that marks fraud changes every 100 days.
    centers = rng.uniform(-3, 3, 15)[days // 100]
    X = pd.DataFrame({"a": np.where(is_fraud, centers, rng.uniform(-3, 3, 1500))})
    X["a"] += rng.normal(0, 0.02, 1500)
    X["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    model = make_classifier("gbdt", positive=True, min_recall=0.8, time_column=time_column)
    model.fit(X, is_fraud)
    X_later = pd.DataFrame({"a": np.linspace(-3, 3, 200), "date": X["date"].max()})
    assert (model.predict(X_later).mean() > 0.6) == is_met


def test_threshold_does_not_depend_on_the_unit_of_the_weights():
    X, y, _ = make_fraud_data(400)
    model = make_classifier("logistic", positive="fraud", min_precision=0.6)
    rules = [model.fit(X, y, np.full(400, scale)).predictor_.decision for scale in (1e-3, 1e3)]
    assert rules[0] == rules[1]


def test_min_recall_holds_for_constant_probabilities():
    X, y, _ = make_fraud_data(100)
    model = make_classifier("gbdt", positive="fraud", min_recall=0.5, min_child_samples=100)
    assert set(model.fit(X, y).predict(X)) == {"fraud"}
