"""Stacking without leakage, the paths for large data, threads and time limits."""

import itertools

import numpy as np
import pytest
import xgboost
from sklearn.tree import DecisionTreeClassifier

from dbcascade import BoostingCascadeClassifier
from dbcascade.models.cascade import defaults, training
from tests.models.cascade.helpers import (
    force_holdout,
    get_first_layer,
    make_classification_data,
    make_classifier,
    make_xor_data,
)


def make_distinct_noise(rng):
    return rng.normal(size=(900, 8)), rng.permutation(900) % 2


def make_duplicates_with_equal_labels(rng):
    X, y = rng.normal(size=(600, 8)), rng.permutation(600) % 2
    return X.repeat(2, axis=0), y.repeat(2)


def make_duplicates_with_independent_labels(rng):
    return rng.normal(size=(300, 8)).repeat(3, axis=0), rng.permutation(900) % 2


def make_chance_duplicates(rng):
    return rng.integers(2, size=(800, 7)), rng.permutation(800) % 2


@pytest.mark.parametrize(
    "make_dataset",
    [
        make_distinct_noise,
        make_duplicates_with_equal_labels,
        make_duplicates_with_independent_labels,
        make_chance_duplicates,
    ],
)
def test_out_of_fold_accuracy_on_random_labels_is_at_chance_level(make_dataset):
    accuracies = []
    for seed in range(2):
        X, y = make_dataset(np.random.default_rng(seed))
        model = make_classifier(preset="default", n_layers=3, random_state=seed).fit(X, y)
        accuracies.append(model.layers_["mean_accuracy"])
    # Fitting the blend and stopping early on the same rows adds about 0.03.
    np.testing.assert_allclose(np.mean(accuracies, axis=0), 0.5, atol=0.06)


def test_holdout_training_learns_without_leakage(monkeypatch):
    force_holdout(monkeypatch)
    X, y = make_classification_data(6000)
    assert make_classifier().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.88
    model = make_classifier(n_layers=2).fit(X, np.random.default_rng(0).permutation(y))
    assert model.features_["fold"].max() == 1
    np.testing.assert_allclose(model.layers_["mean_accuracy"], 0.5, atol=0.05)


def test_high_cost_layer_learns(monkeypatch):
    monkeypatch.setattr(defaults, "COMPUTE_BUDGET", 1e7)
    model = make_classifier(preset="default", width=8, epochs=1, folds=2)
    model.fit(*make_xor_data(600, 210))
    assert sum(folds[0].prior is not None for folds in get_first_layer(model)) == 1
    assert model.score(*make_xor_data(600, 210, seed=1)) > 0.75


@pytest.mark.parametrize("is_linear", [True, False])
def test_only_learners_with_blend_weight_are_refitted_on_all_rows(monkeypatch, is_linear):
    row_counts = []
    fit_learner = training.fit_learner

    def record_row_count(config, data, *args):
        row_counts.append(len(data.splits[0].train))
        return fit_learner(config, data, *args)

    force_holdout(monkeypatch)
    monkeypatch.setattr(defaults, "LEARNER_SELECTION_ROWS", 1000)
    monkeypatch.setattr(defaults, "MIN_ROWS_FOR_LEARNER_SELECTION", 5 * 1000)
    monkeypatch.setattr(training, "fit_learner", record_row_count)
    X, y = make_xor_data(26_000, 8)
    if is_linear:  # the networks suffice, so no learner gets weight
        y = X.sum(axis=1) > 0
    model = make_classifier(width=8, epochs=10).fit(X[:24_000], y[:24_000])
    assert row_counts[:4] == [1000] * 4
    assert (max(row_counts) > 10_000) == (not is_linear)
    assert model.score(X[24_000:], y[24_000:]) > 0.98


def test_predictions_are_independent_of_n_jobs_and_batch():
    X, y = make_classification_data(540, n_classes=3)
    serial, threaded = (make_classifier(n_jobs=n_jobs, n_layers=2).fit(X, y) for n_jobs in (1, 4))
    probabilities = serial.predict_proba(X)
    np.testing.assert_array_equal(threaded.predict_proba(X), probabilities)
    row_by_row = np.vstack([serial.predict_proba(row[None]) for row in X[:10]])
    np.testing.assert_allclose(row_by_row, probabilities[:10], atol=1e-6)


def test_unreached_time_limit_is_not_reported():
    assert not make_classifier(time_limit=1e6).fit(*make_classification_data(100)).cut_short_


def test_time_limit_keeps_trained_layers(monkeypatch):
    X, y = make_classification_data(600)
    clock = itertools.count()  # each reading advances the time by one second
    monkeypatch.setattr("dbcascade.utils.deadlines.monotonic", lambda: next(clock))
    model = make_classifier(time_limit=600, n_jobs=1, n_layers=50).fit(X[:400], y[:400])
    assert next(clock) < 1.2 * 600
    assert model.cut_short_ and model.stop_reason_ == "time_limit"
    assert model.score(X[400:], y[400:]) > 0.75


def test_time_limit_subsamples_rows_if_binning_is_slow(monkeypatch):
    row_counts = []
    initialize_matrix = xgboost.DMatrix.__init__

    def record_row_count(self, data, *args, **kwargs):
        row_counts.append(len(data))
        initialize_matrix(self, data, *args, **kwargs)

    clock = itertools.count(step=1e6)  # binning appears to exceed the time limit
    monkeypatch.setattr("dbcascade.boosting.early_stopping.monotonic", lambda: next(clock))
    monkeypatch.setattr("dbcascade.boosting.early_stopping.BINNING_SAMPLE_ROWS", 100)
    monkeypatch.setattr(xgboost.DMatrix, "__init__", record_row_count)
    X, y = make_classification_data(900)
    model = BoostingCascadeClassifier(preset="fast", time_limit=1e5, n_layers=1, random_state=0)
    model.fit(X, y)
    assert model.cut_short_
    assert max(row_counts) == 300  # a validation fold, which is not subsampled
    assert model.score(X, y) > 0.7


def test_in_sample_stacking_leaks_random_labels_into_the_second_layer():
    X, y = make_distinct_noise(np.random.default_rng(0))
    learners = [DecisionTreeClassifier()]
    model = make_classifier(recipe="paper", pretrain_epochs=0, learners=learners, n_layers=2)
    model.set_params(stacking="in_sample").fit(X, y)
    first_accuracy, second_accuracy = model.layers_["mean_accuracy"]
    assert first_accuracy < 0.56 and second_accuracy > 0.9
