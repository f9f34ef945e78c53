"""A simulation of the false positive rate, the power and the coverage of the paired tests.

Each model is a linear regression on its own five synthetic columns, and both sets of columns are
equally informative. Run this module to print the rates in docs/results.md.
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from dbcascade.metrics.definitions import METRICS_BY_TASK
from dbcascade.metrics.predictions import Predictions, ScoredRows
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection.paired_tests import PairedTest
from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from dbcascade.model_selection.schemes import TimeScheme
from dbcascade.model_selection.trends import find_drifting_columns

CLASSES = np.arange(2)
POSITIVE_CLASS = 1
N_COLUMNS = 5
N_ROWS = 600
N_OFFICIAL_TRAIN_ROWS = 420
TIME_SCHEME = TimeScheme("time", np.arange(N_ROWS, dtype=float))


@dataclass(frozen=True)
class Scenario:
    protocol: dict
    metric: str = "accuracy"
    positive_fraction: float = 0.5
    group_size: int = 1  # the rows of a group are identical
    autocorrelation: float = 0.0  # between the noise of consecutive rows
    drift: str | None = None  # a key of DRIFTS
    drifts_features: bool = False  # each column drifts independently, instead of the target
    drift_scale: float = 1.0  # multiplies the drift of the columns


def draw_trend(rng, n_series):
    """Draw lines whose total change has a standard deviation of 2."""
    return np.linspace(-1, 1, N_ROWS)[:, None] * rng.normal(size=n_series)


def draw_random_walk(rng, n_series):
    """Draw random walks whose total change has a standard deviation of 2."""
    return rng.normal(scale=2 / np.sqrt(N_ROWS), size=(N_ROWS, n_series)).cumsum(axis=0)


def draw_level_shift(rng, n_series):
    """Draw one step for each series, at a random row and with a standard deviation of 2."""
    is_shifted = np.arange(N_ROWS)[:, None] >= rng.integers(N_ROWS, size=n_series)
    return is_shifted * rng.normal(scale=2, size=n_series)


DRIFTS = {"trend": draw_trend, "random walk": draw_random_walk, "level shift": draw_level_shift}
SCENARIOS = {
    "one holdout": Scenario({}),
    "10 holdouts": Scenario({"repeats": 10}),
    "5 folds": Scenario({"kind": "kfold"}),
    "5 folds, 3 times": Scenario({"kind": "kfold", "repeats": 3}),
    "official, 3 seeds": Scenario({"kind": "official", "repeats": 3}),
    "one holdout of groups": Scenario({}, group_size=6),
    "one holdout, RMSE": Scenario({}, "rmse"),
    "10 holdouts, RMSE": Scenario({"repeats": 10}, "rmse"),
    "one holdout, ROC AUC, 5% positive": Scenario({}, "roc_auc", positive_fraction=0.05),
    "one holdout, PR AUC, 5% positive": Scenario({}, "pr_auc", positive_fraction=0.05),
    "one holdout, macro F1": Scenario({}, "macro_f1"),
    "one holdout, log-loss": Scenario({}, "log_loss"),
}
ROLLING = {"kind": "rolling"}
TIME_HOLDOUT = {"time_order": True}
TIME_FOLDS = {"kind": "kfold", "time_order": True}
TIME_SCENARIOS = {
    "independent noise": Scenario(ROLLING, "rmse"),
    "autocorrelated noise": Scenario(ROLLING, "rmse", autocorrelation=0.8),
    "autocorrelated noise, accuracy": Scenario(ROLLING, autocorrelation=0.8),
    **{f"{drift} in the target": Scenario(ROLLING, "rmse", drift=drift) for drift in DRIFTS},
    **{
        f"{drift} in each column": Scenario(ROLLING, "rmse", drift=drift, drifts_features=True)
        for drift in DRIFTS
    },
    "random walk in each column, 20 folds": Scenario(
        ROLLING | {"folds": 20}, "rmse", drift="random walk", drifts_features=True
    ),
    **{
        f"trend in each column, {scale} times as steep": Scenario(
            ROLLING, "rmse", drift="trend", drifts_features=True, drift_scale=scale
        )
        for scale in (0.4, 3)
    },
    "trend in each column, 3 folds": Scenario(
        ROLLING | {"folds": 3}, "rmse", drift="trend", drifts_features=True
    ),
    "time-ordered folds, trend in each column": Scenario(
        TIME_FOLDS, "rmse", drift="trend", drifts_features=True
    ),
    "time-ordered folds, autocorrelated noise": Scenario(TIME_FOLDS, "rmse", autocorrelation=0.8),
    "time-ordered holdout": Scenario(TIME_HOLDOUT, "rmse"),
    "time-ordered holdout, autocorrelation of 0.5": Scenario(
        TIME_HOLDOUT, "rmse", autocorrelation=0.5
    ),
    "time-ordered holdout, random walk in the target": Scenario(
        TIME_HOLDOUT, "rmse", drift="random walk"
    ),
    **{
        f"time-ordered holdout, random walk of scale {scale} in each column": Scenario(
            TIME_HOLDOUT, "rmse", drift="random walk", drifts_features=True, drift_scale=scale
        )
        for scale in (0.3, 1)
    },
}


@dataclass
class DatasetStub:
    """The attributes of a Dataset that `make_protocol_splits` reads."""

    task: str
    labels: np.ndarray
    groups: np.ndarray | None
    n_train: int
    row_hashes: np.ndarray


def draw_noise(scenario, rng, *shape):
    """Draw AR(1) noise of unit variance and shape (N_ROWS, *shape), constant within a group."""
    innovations = rng.normal(size=(N_ROWS, *shape))
    series = lfilter([1], [1, -scenario.autocorrelation], innovations, axis=0)
    series *= np.sqrt(1 - scenario.autocorrelation**2)
    return series[np.arange(N_ROWS) // scenario.group_size]


def make_dataset(scenario, rng):
    task, y = "regression", draw_noise(scenario, rng)
    if scenario.metric not in METRICS_BY_TASK["regression"]:
        task = "classification"
        y = (y > np.quantile(y, 1 - scenario.positive_fraction)).astype(int)
    groups = np.arange(N_ROWS) // scenario.group_size if scenario.group_size > 1 else None
    return DatasetStub(task, y, groups, N_OFFICIAL_TRAIN_ROWS, np.arange(N_ROWS))


def fit_and_predict(X_train, y_train, X_test, task):
    coefficients = np.linalg.lstsq(np.c_[X_train, np.ones(len(X_train))], y_train)[0]
    values = np.c_[X_test, np.ones(len(X_test))] @ coefficients
    if task == "regression":
        return Predictions(values)
    probabilities = expit(5 * (values - 0.5))
    return Predictions((values > 0.5).astype(int), CLASSES, np.c_[1 - probabilities, probabilities])


def compute_scores(metric, task, y_true, predictions):
    # These two are much faster than the scorer.
    if metric == "accuracy":
        return {"accuracy": np.mean(y_true == predictions.values)}
    if metric == "rmse":
        mse = np.mean((y_true - predictions.values) ** 2)
        return {"rmse": mse**0.5, "mse": mse}
    return SCORERS[task].compute_scores(y_true, predictions, [metric], POSITIVE_CLASS)


def run_trial(dataset, X, split, metric, model_index, split_index):
    """Return a trial record, with its true values and predictions under the key "outputs"."""
    y_true = dataset.labels[split.test]
    predictions = fit_and_predict(
        X[split.train], dataset.labels[split.train], X[split.test], dataset.task
    )
    trial = {
        "key": f"{model_index}-{split_index}",
        "split": split_index,
        "train_rows": len(split.train),
        "test_rows": len(split.test),
        "wrong": np.flatnonzero(predictions.values != y_true),
        "outputs": ScoredRows(y_true, predictions),
        **compute_scores(metric, dataset.task, y_true, predictions),
    }
    if dataset.groups is not None:
        trial["units"] = pd.factorize(dataset.groups[split.test])[0]
    return trial


def simulate_comparison(scenario, seed, advantage=0.0):
    """Compare two models, where `advantage` is added to the signal strength of the first.

    Return the test's result and the difference between the mean scores.
    """
    rng = np.random.default_rng(seed)
    dataset = make_dataset(scenario, rng)
    protocol = Protocol(**scenario.protocol)
    time_scheme = TIME_SCHEME if protocol.kind == "rolling" else None
    splits = make_protocol_splits(dataset, protocol, seed, time_scheme)
    signal = dataset.labels[:, None]
    if scenario.drift and not scenario.drifts_features:  # no column explains this drift
        dataset.labels = dataset.labels + DRIFTS[scenario.drift](rng, 1)[:, 0]
    features, trials_by_model = [], []
    for model_index, strength in enumerate((0.5 + advantage, 0.5)):
        X = strength * signal + draw_noise(scenario, rng, N_COLUMNS)
        if scenario.drifts_features:
            X += scenario.drift_scale * DRIFTS[scenario.drift](rng, N_COLUMNS)
        features.append(X)
        trials = [
            run_trial(dataset, X, split, scenario.metric, model_index, split_index)
            for split_index, split in enumerate(splits)
        ]
        trials_by_model.append(trials)
    drifting_columns = []
    if protocol.is_time_ordered:
        table, target = pd.DataFrame(np.hstack(features)), pd.Series(dataset.labels, name="y")
        drifting_columns = find_drifting_columns(table, target, np.arange(N_ROWS), protocol)
    load_test_rows = itemgetter("outputs")
    test = PairedTest(
        protocol, dataset.task, scenario.metric, load_test_rows, POSITIVE_CLASS, drifting_columns
    )
    score_a, score_b = (
        np.mean([trial[scenario.metric] for trial in trials]) for trials in trials_by_model
    )
    return test(*trials_by_model), score_a - score_b


def estimate_rejection_rate(scenario, n_runs, advantage=0.0):
    """Return the fraction of `n_runs` simulations that are significant at the 5% level."""
    results = [simulate_comparison(scenario, seed, advantage)[0] for seed in range(n_runs)]
    return np.mean([result.p_value < 0.05 for result in results])


def estimate_power_and_coverage(scenario, n_runs, advantage=0.25):
    """Return the rejection rate, and the fraction of intervals that hold the mean difference."""
    results, differences = zip(
        *(simulate_comparison(scenario, seed, advantage) for seed in range(n_runs)), strict=True
    )
    table = pd.DataFrame(results)
    intervals, difference = table.dropna(), np.mean(differences)
    is_covered = (intervals["low"] <= difference) & (difference <= intervals["high"])
    return (table["p_value"] < 0.05).mean(), is_covered.mean()


if __name__ == "__main__":
    for scenarios, n_null_runs, n_runs in [(SCENARIOS, 1000, 400), (TIME_SCENARIOS, 500, 200)]:
        for name, scenario in scenarios.items():
            rate = estimate_rejection_rate(scenario, n_null_runs)
            power, coverage = estimate_power_and_coverage(scenario, n_runs)
            print(f"| {name} | {rate:.1%} | {power:.0%} | {coverage:.0%} |", flush=True)
