"""Which models receive a goal, how the report says so, and which metric then ranks them."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from dbcascade import InputError, run_experiment
from tests.experiment.helpers import (
    RUN_DIRECTORY,
    SYNTHETIC_DATASET,
    read_report,
    write_synthetic_dataset,
)

pytestmark = pytest.mark.usefixtures("quick_runs")
COSTS = {"bad": {"good": 100}}
SMALL_GBDT = {"kind": "gbdt", "params": {"n_estimators": 5}}


@pytest.fixture
def write_config(experiment):
    """Return a function that writes an experiment on a table whose class "bad" is rare."""
    write_synthetic_dataset(
        lambda features, noise: np.where(features["a"] + noise > 1, "bad", "good")
    )
    return lambda **keys: experiment(datasets=[SYNTHETIC_DATASET], **keys)


def read_first_predictions(results):
    rows = pd.read_csv(RUN_DIRECTORY / results.trials["predictions"][0])
    return rows["truth"], rows["prediction"]


def test_goal_of_one_model_stays_with_that_model(cli, write_config):
    costly = {"kind": "logistic", "name": "costly", "params": {"costs": COSTS}}
    output = cli("run", write_config(models=[costly, "logistic"]), "-j", 1).out
    expected = (
        "The comparison is unequal, because the models' goals differ: for costly, the lowest mean "
        "cost (100 for 'bad' predicted as 'good'); for logistic, none."
    )
    assert expected in output
    assert expected in read_report()
    assert "logistic ranks first with" in output
    assert "which is significant" in output


def test_shared_costs_reach_all_models_and_rank_them(write_config):
    path, settings = write_config(), {"costs": COSTS}
    results = run_experiment(path, settings=settings, estimators={"bayes": GaussianNB()}, jobs=1)
    y_true, y_pred = read_first_predictions(results)
    expected = np.mean((y_true != y_pred) * np.where(y_true == "bad", 100, 1))
    assert results.metric == "mean_cost"
    assert results.trials["mean_cost"][0] == pytest.approx(expected)
    assert results.trials["baseline"][0] == pytest.approx(np.mean(y_true == "good"))
    assert (results.trials["accuracy"] < 0.6).all()
    assert "The goal of every model is the lowest mean cost" in read_report()
    retained = run_experiment(path, settings=settings, jobs=1)
    assert retained.manifest["models"] == results.manifest["models"]


def test_model_can_decline_shared_goal(write_config):
    plain = {"kind": "logistic", "name": "plain", "params": {"metric": "accuracy"}}
    results = run_experiment(
        write_config(models=[plain, "logistic"], goal={"costs": COSTS}), jobs=1
    )
    assert results.metric == "mean_cost"
    assert list(results.get_compared_scores("t").index) == ["logistic", "plain"]
    assert "for plain, none" in read_report()


def test_named_metric_only_ranks_beside_another_goal(write_config):
    results = run_experiment(write_config(), settings={"metric": "mcc", "costs": COSTS}, jobs=1)
    assert results.metric == "mcc"
    assert "The goal of every model is the lowest mean cost" in read_report()


@pytest.mark.parametrize(
    ("goal", "expected_metric", "expected_baseline"),
    [
        ({"min_recall": 0.8}, "precision", pytest.approx(0.25, abs=0.1)),
        ({"min_precision": 0.5}, "recall", 0),
        ({"min_precision": 0.1}, "recall", 1),
    ],
)
def test_minimum_ranks_by_the_other_score(write_config, goal, expected_metric, expected_baseline):
    results = run_experiment(write_config(goal=goal | {"positive": "bad"}), jobs=1)
    score = getattr(metrics, f"{expected_metric}_score")
    expected = score(*read_first_predictions(results), pos_label="bad")
    assert results.metric == expected_metric
    assert results.trials[expected_metric][0] == pytest.approx(expected)
    assert results.trials["baseline"][0] == expected_baseline


def test_report_names_models_that_miss_the_minimum(experiment):
    # The relation reverses in the last rows, which are the test rows.
    write_synthetic_dataset(lambda features, noise: (features["a"] > 0) == (features.index < 200))
    goal, protocol = {"min_recall": 0.6, "positive": True}, {"time_order": True}
    run_experiment(experiment(datasets=[SYNTHETIC_DATASET], goal=goal, protocol=protocol), jobs=1)
    assert "The test recall is below min_recall for logistic (" in read_report()


def test_named_scorer_detects_the_positive_class_of_the_goal(write_config):
    positive = "good"  # the default is the minority class
    results = run_experiment(
        write_config(), settings={"metric": "f1", "positive": positive}, jobs=1
    )
    expected = metrics.f1_score(*read_first_predictions(results), pos_label=positive)
    assert results.trials["f1"][0] == pytest.approx(expected)


def test_goal_accepts_a_scorer(write_config):
    f2 = metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="bad")
    results = run_experiment(write_config(), settings={"goal": {"metric": f2}}, jobs=1)
    expected = metrics.fbeta_score(*read_first_predictions(results), beta=2, pos_label="bad")
    assert results.trials[results.metric][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("params", "expected_metric", "score"),
    [
        ({"loss": "absolute_error"}, "mae", metrics.mean_absolute_error),
        ({"loss": "poisson"}, "poisson_deviance", metrics.mean_poisson_deviance),
        (
            {"loss": "quantile", "quantile": 0.9},
            "pinball_loss",
            lambda y_true, y_pred: metrics.mean_pinball_loss(y_true, y_pred, alpha=0.9),
        ),
    ],
)
def test_loss_of_all_models_ranks_them(experiment, params, expected_metric, score):
    write_synthetic_dataset(lambda features, noise: np.exp(features["a"] + noise / 2))
    model = {"kind": "gbdt", "params": params | {"n_estimators": 5}}
    results = run_experiment(experiment(datasets=[SYNTHETIC_DATASET], models=[model]), jobs=1)
    assert results.metric == expected_metric
    assert results.trials[expected_metric][0] == pytest.approx(
        score(*read_first_predictions(results))
    )


def test_regressor_without_the_loss_is_reported_as_unequal(experiment):
    write_synthetic_dataset(lambda features, noise: noise)
    path = experiment(datasets=[SYNTHETIC_DATASET], models=["ridge", SMALL_GBDT])
    results = run_experiment(path, settings={"loss": "quantile", "quantile": 0.9}, jobs=1)
    assert results.get_compared_scores("t").index[0] == "gbdt"
    assert "for ridge, none; for gbdt, the 0.9 quantile of the target" in read_report()


def test_model_without_a_score_on_one_split_is_not_ranked(experiment):
    # One outlying feature value makes a linear prediction negative, which has no deviance.
    x = np.r_[-50, np.linspace(0, 1, 59)]
    pd.DataFrame({"x": x, "y": 1 + x.clip(0)}).to_csv("t.csv", index=False)
    path = experiment(
        datasets=[SYNTHETIC_DATASET],
        models=[SMALL_GBDT],
        protocol="kfold",
        goal={"loss": "poisson"},
    )
    results = run_experiment(path, estimators={"linear": LinearRegression()}, jobs=1)
    assert results.trials["poisson_deviance"].isna().sum() == 1
    assert list(results.get_compared_scores("t").index) == ["gbdt"]


def test_comparison_of_runs_reports_unequal_goals(cli, write_config):
    path = write_config()
    run_experiment(path, out="A", jobs=1)
    run_experiment(path, out="B", settings={"metric": "mcc"}, jobs=1)
    output = cli("report", "A", "B").out
    assert "for A/logistic, none; for B/logistic, the highest MCC" in output
    assert "A-vs-B/report.html" in output


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"costs": COSTS}, "write it as goal: {costs: ...}"),
        ({"goal": {"cost": COSTS}}, "unknown key 'cost'; the nearest is 'costs'"),
        ({"goal": {"loss": "poisson"}}, "no model has the parameter loss"),
    ],
)
def test_invalid_goal_is_rejected(write_config, keys, message):
    with pytest.raises(InputError, match=message):
        run_experiment(write_config(**keys))
