"""Scorers by name, callable metrics, and row weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.svm import SVC

from dbcascade import InputError, run_experiment
from dbcascade.experiment.comparisons import compare_models
from tests.experiment.helpers import (
    RUN_DIRECTORY,
    SYNTHETIC_DATASET,
    read_report,
    read_table,
    write_synthetic_dataset,
)

pytestmark = pytest.mark.usefixtures("quick_runs")


def run_study(metric, models, estimators=None, **dataset_options):
    datasets = [SYNTHETIC_DATASET | dataset_options]
    config = {"name": "study", "datasets": datasets, "models": models, "metric": metric}
    return run_experiment(config, estimators=estimators, jobs=1)


def write_labels():
    write_synthetic_dataset(lambda features, noise: np.where(features["a"] + noise > 1, "a", "b"))


def test_named_scorer_rescores_stored_trials_with_minority_class_positive():
    write_labels()
    first = run_study("accuracy", ["logistic"], {"svm": SVC()})
    results = run_study("f1", ["logistic"], {"svm": SVC()})
    assert results.trials["fit_seconds"].tolist() == first.trials["fit_seconds"].tolist()
    for trial in results.trials.itertuples():
        table = read_table(trial.predictions)
        expected = metrics.f1_score(table["truth"], table["prediction"], pos_label="a")
        assert trial.f1 == pytest.approx(expected)
    assert "takes 'a' as the positive class" in read_report()
    scores = run_study("average_precision", ["logistic"], {"svm": SVC()}).summary
    np.testing.assert_allclose(scores["average_precision"], [scores["pr_auc"][0], np.nan])


def compute_negative_mae(estimator, X, y):
    return -abs(estimator.predict(X) - y).mean()


@pytest.mark.parametrize(
    ("metric", "sign"),
    [("neg_mean_absolute_error", -1), (compute_negative_mae, -1), (metrics.mean_absolute_error, 1)],
)
def test_custom_metric_ranks_selects_and_tests_as_the_built_in_one(cli, metric, sign):
    write_synthetic_dataset(lambda features, noise: features["a"] + noise)
    grid = {"kind": "ridge", "name": "grid", "grid": {"alpha": [1e4, 1]}, "select": "validation"}
    models = [{"kind": "ridge", "params": {"alpha": 500}}, grid]
    [expected] = compare_models(run_study("mae", models))["t"]
    results = run_study(metric, models)
    np.testing.assert_allclose(results.summary[results.metric], sign * results.summary["mae"])
    [comparison] = compare_models(results)["t"]
    assert comparison.model == "grid"
    assert comparison.interval == pytest.approx(expected.interval)
    assert "t: grid won" in cli("report", RUN_DIRECTORY).out


@pytest.mark.parametrize(
    ("metric", "expected_message"),
    [
        ("neg_mean_squared_eror", "nearest is 'neg_mean_squared_error'"),
        ("f1_macro", "'f1_macro' cannot score this regression dataset"),
        (lambda y_true, y_pred: 1.0, "state its direction"),
        (lambda estimator, X, y: estimator.predict(X + 1).sum(), "only unchanged rows"),
    ],
)
def test_unusable_metric_is_rejected_before_training(metric, expected_message):
    write_synthetic_dataset(lambda features, noise: noise)
    with pytest.raises(InputError, match=expected_message):
        run_study(metric, ["ridge"])
    assert not RUN_DIRECTORY.exists()


def test_weight_column_weights_fits_and_scores():
    write_synthetic_dataset(lambda features, noise: (features["a"] + noise > 0).astype(int))
    table = pd.read_csv("t.csv")
    table.assign(w=1 + 19 * table["y"]).to_csv("t.csv", index=False)
    results = run_study("f1", ["logistic"], weight_column="w")
    [trial] = results.trials.itertuples()
    predictions = read_table(trial.predictions)
    labels = predictions["truth"], predictions["prediction"]
    weights = 1 + 19 * predictions["truth"]
    assert predictions["weight"].tolist() == weights.tolist()
    assert predictions["prediction"].mean() > 0.8
    assert trial.accuracy == pytest.approx(metrics.accuracy_score(*labels, sample_weight=weights))
    assert trial.f1 == pytest.approx(metrics.f1_score(*labels, sample_weight=weights))
    assert results.f1["f1"][1] == pytest.approx(trial.f1)
    assert trial.baseline > 0.9
