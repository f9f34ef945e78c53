"""The hyperparameter search spaces, and `tune`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from dbcascade import run_experiment
from dbcascade.models.registry import (
    MODEL_KINDS,
    build_estimator,
    check_kind_parameters,
    get_estimator_classes,
    sample_hyperparameters,
)


def get_search_space(kind):
    return next(iter(get_estimator_classes(kind).values()))._search_space


@pytest.mark.parametrize("kind", [kind for kind in MODEL_KINDS if get_search_space(kind)])
def test_search_space_has_valid_values_and_distinct_samples(kind):
    if kind == "catboost":
        pytest.importorskip("catboost")
    for name, values in get_search_space(kind).items():
        for value in values:
            check_kind_parameters(kind, {name: value})
    candidates = sample_hyperparameters(kind, 8, [], seed=0)
    assert candidates[0] == {}
    assert len(set(map(str, candidates))) == 8


def test_sample_hyperparameters_skips_fixed_parameters():
    assert sample_hyperparameters("ridge", 10, ["alpha"], seed=0) == [{}]


@pytest.mark.parametrize("kind", ["xgboost", "gbdt", "random_forest"])
def test_each_tuned_parameter_changes_predictions(kind):
    X, labels = load_iris(return_X_y=True)
    y = labels + X[:, 0] ** 2

    def fit_and_predict(**params):
        params = {"n_estimators": 3, "n_jobs": 1, "random_state": 0} | params
        return build_estimator(kind, params, "regression").fit(X, y).predict(X)

    for name, values in get_search_space(kind).items():
        if name != "n_estimators":
            predictions = {fit_and_predict(**{name: value}).tobytes() for value in values}
            assert len(predictions) > 1, name


@pytest.mark.usefixtures("quick_runs")
def test_tune_lowers_error_without_using_test_rows(experiment):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 50)).round(3)).add_prefix("x")
    table["y"] = table["x0"] + 2 * rng.normal(size=200)
    table[:70].to_csv("train.csv", index=False)
    dataset = {"path": "train.csv", "test_path": "test.csv", "target": "y"}
    path = experiment(datasets=[dataset], models=["ridge", {"kind": "ridge", "name": "tuned"}])

    def run_trials(test_table):
        test_table.to_csv("test.csv", index=False)
        return run_experiment(path, settings={"tuned.tune": 10}, jobs=1).trials

    trials = run_trials(table[70:])
    relabeled_trials = run_trials(table[70:].assign(y=table["x1"] * 50))
    assert trials["rmse"][1] < 0.9 * trials["rmse"][0]
    assert trials["selected"][1] == relabeled_trials["selected"][1] != "tuned"
