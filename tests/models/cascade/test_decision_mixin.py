"""Recall, precision and cost constraints, on data whose true probabilities are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.metrics import precision_score, recall_score

from dbcascade import BoostingCascadeClassifier, GoalWarning, InputError, load, save
from tests.models.cascade.helpers import make_classification_data, make_classifier


def compute_fraud_probabilities(X):
    return expit(2 * X["a"] + X["b"] - 3.5).to_numpy()


def make_fraud_data(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    return X, np.where(rng.random(n_rows) < compute_fraud_probabilities(X), "fraud", "ok")


def make_boosting_cascade(**parameters):
    return BoostingCascadeClassifier(preset="fast", random_state=0, **parameters)


@pytest.fixture(scope="module")
def model():
    return make_boosting_cascade().fit(*make_fraud_data(3000))


@pytest.fixture(scope="module")
def holdout():
    return make_fraud_data(8000, seed=99)


def test_prediction_has_most_votes():
    X, y = make_classification_data(400, n_classes=3, flip_y=0.3)
    model = make_classifier(n_layers=1).fit(X[:200], y[:200])
    _, votes = model.predict_with_votes(X)
    vote_counts = (votes[..., None] == np.arange(3)).sum(axis=1)
    assert (vote_counts.sum(axis=1) == 4).all()
    assert (vote_counts.max(axis=1) < 4).any()  # the learners disagree on some rows
    assert (vote_counts[np.arange(len(X)), model.predict(X)] == vote_counts.max(axis=1)).all()


def test_class_weight_and_metric_raise_recall_of_rare_class():
    rng = np.random.default_rng(0)
    y = (rng.random(5000) < 0.05).astype(int)
    X = rng.normal(0.55 * y[:, None], size=(5000, 4))

    def compute_recall(**parameters):
        model = make_boosting_cascade(max_layers=2, **parameters).fit(X[:1500], y[:1500])
        return recall_score(y[1500:], model.predict(X[1500:]))

    default_recall = compute_recall()
    assert default_recall < 0.08
    assert compute_recall(class_weight="balanced") > default_recall + 0.1
    assert compute_recall(metric="balanced_accuracy") > default_recall + 0.1
    assert compute_recall(metric="macro_f1") > default_recall + 0.1


def test_min_recall_is_met_on_new_rows(holdout):
    X, y = holdout
    X_fraud = X[y == "fraud"]
    recalls = []
    for seed in range(5):
        model = make_boosting_cascade(positive="fraud", min_recall=0.8, max_layers=2)
        model.fit(*make_fraud_data(1200, seed))
        recalls.append(np.mean(model.predict(X_fraud) == "fraud"))
    assert 0.79 < np.mean(recalls) < 0.86
    assert min(recalls) > 0.72


def test_with_decision_meets_min_precision_and_keeps_probabilities(model, holdout):
    X, y = holdout
    default_predictions = model.predict(X)
    save(model.with_decision(positive="fraud", min_precision=0.7), "model.dbc")
    constrained = load("model.dbc")
    precision = precision_score(y, constrained.predict(X), pos_label="fraud")
    assert precision == pytest.approx(0.72, abs=0.06)
    np.testing.assert_array_equal(constrained.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(constrained.with_decision().predict(X), default_predictions)
    decision_rule = constrained.predictor_.decision
    assert constrained.with_decision(positive="fraud").predictor_.decision == decision_rule
    np.testing.assert_array_equal(model.predict(X), default_predictions)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_costs_approach_bayes_optimal_cost(holdout, class_weight):
    model = make_boosting_cascade(costs={"fraud": {"ok": 9}}, class_weight=class_weight)
    model.fit(*make_fraud_data(3000))
    X, y = holdout

    def compute_mean_cost(is_flagged):
        return np.mean(np.where(y == "fraud", 9 * ~is_flagged, is_flagged))

    optimal_cost = compute_mean_cost(compute_fraud_probabilities(X) > 0.1)
    assert compute_mean_cost(model.predict(X) == "fraud") < 1.12 * optimal_cost


def test_costs_and_min_recall_support_three_classes():
    X, y = load_iris(return_X_y=True)
    X = X[:, :1]
    model = make_boosting_cascade().fit(X, y)
    y_pred = model.with_decision(costs={2: {1: 5}, "0": {0: -1}}).predict(X)
    expected_costs = model.predict_proba(X) @ np.array([[-1, 1, 1], [1, 0, 1], [1, 5, 0]])
    np.testing.assert_array_equal(y_pred, expected_costs.argmin(axis=1))

    y_pred = model.with_decision(positive=1, min_recall=0.95).predict(X)
    assert np.mean(y_pred[y == 1] == 1) >= 0.94
    assert set(y_pred) == {0, 1, 2}


def test_infeasible_constraint_warns(model):
    with pytest.warns(GoalWarning, match="0.9 cannot be met"):
        model.with_decision(positive="fraud", min_recall=0.9, min_precision=0.9)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"min_recall": 0.8}, "need positive"),
        ({"positive": "frod"}, "nearest is 'fraud'"),
        ({"costs": {"ok": {"no": 1}}}, "costs: unknown class"),
        ({"positive": "ok", "min_recall": 0.8, "metric": "macro_f1"}, "give one"),
        ({"positive": "ok", "min_recall": 80}, "min_recall"),
    ],
)
def test_fit_rejects_invalid_constraint(parameters, message):
    with pytest.raises(InputError, match=message):
        make_boosting_cascade(**parameters).fit(*make_fraud_data(100))


def test_cli_applies_constraints_in_fit_and_predict(cli):
    X, y = make_fraud_data(600)
    X.assign(y=np.where(y == "fraud", "yes", "no")).to_csv("train.csv", index=False)
    settings = ["preset=fast", "width=8", "epochs=3", "max_layers=2"]
    settings += ["positive=yes", "min_recall=0.9", "min_precision=0.95"]
    options = [f"--set={setting}" for setting in settings]
    result = cli(
        "fit", "train.csv", "-t", "y", "-o", "model.dbc", "--set=seed=0", "--json", *options
    )
    summary = json.loads(result.out)
    assert summary["estimate"]["decisions"]["rule"]["recall"] > 0.8
    assert "cannot be met" in summary["notes"][-1]
    assert "decision rule" in result.err

    cli("predict", "model.dbc", "train.csv", "-o", "out.csv")
    output = pd.read_csv("out.csv")
    assert ((output["p_yes"] >= summary["threshold"]) == (output["prediction"] == "yes")).all()

    cli("predict", "model.dbc", "train.csv", "-o", "out.csv", "--set", "costs={yes: {no: 3}}")
    output = pd.read_csv("out.csv")
    assert ((output["p_yes"] > 0.25) == (output["prediction"] == "yes")).all()
