"""The per-trial diagnostics that the paper reproductions tabulate and plot."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn.base import clone

from dbcascade import load, run_experiment
from dbcascade.datasets.loading import load_dataset
from dbcascade.report.inspection_plots import plot_staged_scores
from dbcascade.report.tables import build_local_models_table


@pytest.fixture(autouse=True)
def skip_reports(monkeypatch):
    monkeypatch.setattr("dbcascade.commands.run.build_report_files", lambda *_, **__: {})


def run_single_trial(dataset_name, model_kind, params):
    """Return the results, the fitted model, the training set and the test set."""
    models = [{"kind": model_kind, "params": params}]
    config = {"name": "one", "datasets": [dataset_name], "models": models, "save_models": True}
    results = run_experiment(config, jobs=1)
    [record] = results.records
    dataset = load_dataset(dataset_name)
    test_indices = pd.read_csv(results.get_predictions_path(record))["row"].to_numpy()
    train_indices = np.setdiff1d(np.arange(len(dataset.labels)), test_indices)
    model = load(results.directory.get_trial_path(record["key"], "dbc"))
    return results, model, dataset.take(train_indices), dataset.take(test_indices)


def test_cascade_training_accuracy_is_computed_on_the_training_rows():
    params = {"width": 4, "folds": 2, "n_layers": 1, "epochs": 2, "pretrain_epochs": 1}
    results, model, train, _ = run_single_trial("breast_cancer", "cascade", params)
    [record] = results.records
    assert record["training_accuracy"] == pytest.approx(model.score(train.table, train.labels))
    assert record["training_accuracy"] != record["accuracy"]


def test_depth_accuracies_equal_those_of_shallower_cascades():
    params = {"recipe": "paper", "width": 4, "folds": 2, "epochs": 2, "pretrain_epochs": 0}
    params |= {"n_layers": 2, "original_columns": "later_layers"}
    results, model, train, test = run_single_trial("breast_cancer", "cascade", params)
    [record] = results.records
    shallow_model = clone(model).set_params(n_layers=1).fit(train.table, train.labels)
    expected = [shallow_model.score(test.table, test.labels), record["accuracy"]]
    assert record["depth_accuracies"] == pytest.approx(expected) and expected[0] != expected[1]


def test_pearson_curve_matches_staged_predictions():
    params = {"n_estimators": 3, "max_iter": 2}
    results, model, _, test = run_single_trial("multimodal", "brb_bagging", params)
    [record] = results.records
    expected = [pearsonr(test.labels, y_pred)[0] for y_pred in model.staged_predict(test.table)]
    rmse_axes, pearson_axes = plot_staged_scores({"bagging": record}).axes
    np.testing.assert_allclose(pearson_axes.lines[0].get_ydata(), expected)
    assert (rmse_axes.get_ylabel(), pearson_axes.get_ylabel()) == ("RMSE", "Pearson r")
    assert len(plot_staged_scores({"format-1 record": {"stages": record["stages"]}}).axes) == 1


def test_local_model_without_test_rows_has_no_accuracy():
    results, *_ = run_single_trial("iris", "fuzzy_ensemble", {"n_clusters": 2, "epochs": 1})
    first, second = results.records[0]["local_models"]
    first |= {"own_rows": 0, "own_right": 0}
    second |= {"own_rows": 8, "own_right": 2}
    assert [row[6] for row in build_local_models_table(results).rows] == ["–", "25.00"]
