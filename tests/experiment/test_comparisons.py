"""The conclusions of an experiment: rankings, reference comparisons and significance."""

import re

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from dbcascade import run_experiment
from dbcascade.experiment.comparisons import compare_models
from tests.experiment.helpers import (
    RUN_DIRECTORY,
    SYNTHETIC_DATASET,
    read_report,
    read_table,
    write_synthetic_dataset,
)

pytestmark = pytest.mark.usefixtures("quick_runs")
UNDERFIT_LOGISTIC = {"kind": "logistic", "name": "weak", "params": {"C": 1e-4}}
UNDERFIT_RIDGE = {"kind": "ridge", "name": "underfit", "params": {"alpha": 500}}


@pytest.mark.parametrize("kind", ["holdout", "kfold"])
def test_repeats_of_time_ordered_split_do_not_change_p_value(experiment, kind):
    write_synthetic_dataset(lambda features, noise: features["a"] + 2 * noise)
    models = ["ridge", UNDERFIT_RIDGE]

    def compute_p_value(n_repeats):
        protocol = {"kind": kind, "folds": 3, "time_order": True, "repeats": n_repeats}
        path = experiment(datasets=[SYNTHETIC_DATASET], models=models, protocol=protocol)
        return compare_models(run_experiment(path, jobs=1))["t"][0].p_value

    assert 0 < compute_p_value(1) == pytest.approx(compute_p_value(3))


def test_model_that_never_predicts_rare_class_does_not_win(experiment):
    write_synthetic_dataset(lambda features, noise: np.where(noise > 1.6, "rare", "common"))
    estimators = {"random": DummyClassifier(strategy="uniform", random_state=0)}
    run_experiment(experiment(datasets=[SYNTHETIC_DATASET]), estimators=estimators)
    report = read_report()
    assert " won " not in report
    assert "logistic never predicted the class 'rare'" in report
    assert re.search(r"commonest class gives 9\d\.\d\d% accuracy, which no model beats", report)
    assert "ROC AUC of 0." in report
    assert "100.0% for 'common', 0.0% for 'rare'" in report
    assert "Too rarely tested to judge: the class 'rare'" in report


def test_fold_without_positive_rows_has_no_balanced_accuracy(experiment):
    write_synthetic_dataset(lambda features, noise: features.index < 3)
    models = ["logistic", UNDERFIT_LOGISTIC]
    path = experiment(
        datasets=[SYNTHETIC_DATASET], models=models, protocol="kfold", metric="balanced_accuracy"
    )
    results = run_experiment(path, jobs=1)
    assert results.trials["balanced_accuracy"].isna().sum() == 4
    assert results.get_compared_scores("t").tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("metric", "expected_winner", "expected_class_weight"),
    [("accuracy", "logistic", "None"), ("balanced_accuracy", "weighted", "balanced")],
)
def test_metric_determines_ranking_and_selection(
    cli, experiment, metric, expected_winner, expected_class_weight
):
    write_synthetic_dataset(lambda features, noise: features["a"] + noise > 1.8, n_rows=600)
    weighted = {"kind": "logistic", "name": "weighted", "params": {"class_weight": "balanced"}}
    grid = {"kind": "logistic", "name": "grid", "grid": {"class_weight": [None, "balanced"]}}
    models = ["logistic", weighted, grid | {"select": "validation"}]
    path = experiment(datasets=[SYNTHETIC_DATASET], models=models, metric=metric)
    assert f"t: {expected_winner} and grid tie" in cli("run", path, "-j", 1).out
    assert read_table("trials.csv")["selected"][2] == f"grid (class_weight={expected_class_weight})"


@pytest.mark.parametrize("metric", ["macro_f1", "mcc", "roc_auc", "pr_auc", "log_loss"])
def test_compare_models_tests_metric_from_stored_predictions(experiment, metric):
    # In a CSV file, the first label is escaped as a formula and the second resembles a null.
    write_synthetic_dataset(
        lambda features, noise: np.where(features["a"] + noise / 3 > 0.5, "=up", "None")
    )
    estimators = {"random": DummyClassifier(strategy="uniform", random_state=0)}
    path = experiment(datasets=[SYNTHETIC_DATASET], metric=metric)
    results = run_experiment(path, estimators=estimators)
    [comparison] = compare_models(results)["t"]
    assert comparison.model == "logistic"
    assert comparison.p_value < 0.01
    assert comparison.difference == pytest.approx(np.ptp(results.summary[metric]))


class FourColumnClassifier(GaussianNB):
    def fit(self, x, y):
        assert x.shape[1] == 4
        return super().fit(x, y)


def test_report_counts_reference_outcomes_and_does_not_rank_missing_scores(experiment):
    write_synthetic_dataset(lambda features, noise: features["a"] > 0.5)
    write_synthetic_dataset(lambda features, noise: features["a"] ** 2 > 0.5, path="u.csv")
    write_synthetic_dataset(lambda features, noise: noise > 1, path="v.csv")
    datasets = [
        SYNTHETIC_DATASET,
        {"path": "u.csv", "target": "y"},
        {"path": "v.csv", "target": "y", "drop": "d"},
    ]
    models = ["logistic", UNDERFIT_LOGISTIC]
    path = experiment(datasets=datasets, models=models, reference="logistic")
    results = run_experiment(path, estimators={"bayes": FourColumnClassifier()}, jobs=1)
    report = read_report()
    scores = results.summary.pivot(index="dataset", columns="model", values="accuracy")
    for model in ("weak", "bayes"):
        signs = np.sign(scores["logistic"] - scores[model]).tolist()
        assert f"| {model} | {signs.count(1)} | {signs.count(0)} | {signs.count(-1)} |" in report
    assert "The column 'a' alone predicts the target" in report
    assert "u: logistic reached" in report
    assert "significantly worse than bayes" in report
    assert "across datasets omit bayes, for missing scores" in report
    assert "It omits v, where no model beats that baseline" in report
    assert "With 2 pairs of models, Wilcoxon's test needs at least 7 datasets" in report
    mean_rank = scores.drop(columns="bayes").rank(axis=1, ascending=False)["weak"].mean()
    diagram = (RUN_DIRECTORY / "figures/critical-difference.svg").read_text()
    assert f"weak ({mean_rank:.2f})" in diagram
    assert "bayes" not in diagram


def test_summary_names_holm_adjustment_and_prints_large_scores_in_full(cli, experiment):
    write_synthetic_dataset(lambda features, noise: 10**6 * (features["a"] + noise))
    path = experiment(datasets=[SYNTHETIC_DATASET], models=["ridge", UNDERFIT_RIDGE, "gbdt"])
    assert re.search(r"with an RMSE of \d{6,7}, .*\(Holm's p ", cli("run", path, "-j", 1).out)


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_interval_matches_corrected_t_interval(experiment, metric):
    write_synthetic_dataset(lambda features, noise: features["a"] + noise)
    models = ["ridge", UNDERFIT_RIDGE]
    path = experiment(datasets=[SYNTHETIC_DATASET], models=models, protocol="kfold", metric=metric)
    results = run_experiment(path, jobs=1)
    scores = results.trials.pivot(index="split", columns="model", values=metric)
    leads = abs(scores["ridge"] - scores["underfit"])
    low, high = stats.t.interval(0.95, 4, leads.mean(), leads.std() * np.sqrt(1 / 5 + 1 / 4))
    [comparison] = compare_models(results)["t"]
    assert comparison.interval == pytest.approx((low, high))
    assert " to ".join(map(results.get_metric().format_value, (low, high))) in read_report()


def test_time_ordered_holdout_is_not_tested_if_a_column_drifts(cli, experiment):
    write_synthetic_dataset(lambda features, noise: 5 * features["a"] + noise.cumsum())
    models = ["ridge", UNDERFIT_RIDGE]
    path = experiment(datasets=[SYNTHETIC_DATASET], models=models, protocol={"time_order": True})
    output = cli("run", path, "-j", 1).out
    assert "one test period cannot show significance, as 'y' drifts" in output
    assert " won " not in output
