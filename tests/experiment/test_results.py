"""The tables and prediction files that a run writes."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from dbcascade import load
from tests.experiment.helpers import (
    CHURN_DATASET,
    RUN_DIRECTORY,
    SMALL_FOREST,
    read_report,
    read_table,
)


def assert_scores_match_predictions(trial, predictions):
    y_true, y_pred = predictions["truth"], predictions["prediction"]
    probabilities = predictions.filter(regex="^p_")
    assert trial.accuracy == pytest.approx(metrics.accuracy_score(y_true, y_pred))
    assert trial.macro_f1 == pytest.approx(metrics.f1_score(y_true, y_pred, average="macro"))
    assert trial.log_loss == pytest.approx(metrics.log_loss(y_true, probabilities), abs=1e-6)
    expected_auc = metrics.roc_auc_score(y_true, probabilities, multi_class="ovr")
    assert trial.roc_auc == pytest.approx(expected_auc)


def test_tables_match_scores_recomputed_from_predictions(cli, experiment):
    models = [
        {"kind": "cascade", "params": {"width": 8, "epochs": 5}},
        {"kind": "dbn", "params": {"width": 8, "epochs": 5}},
        {"kind": "dbn_xgboost", "params": {"width": 8, "epochs": 5}},
        {"kind": "xgboost", "params": {"n_estimators": 5}},
        {"kind": "gbdt", "params": {"n_estimators": 5}},
        {"kind": "mlp", "params": {"max_iter": 20}},
        SMALL_FOREST,
    ]
    path = experiment(models=models, protocol={"repeats": 2})
    result = cli("run", path, "--jobs", 1, "--save-models")
    assert "cascade layer 1" in result.err
    assert "Accuracy" in result.out

    trials = read_table("trials.csv")
    class_scores = read_table("f1.csv").set_index("model")[["precision", "recall", "f1", "support"]]
    for model, model_trials in trials.groupby("model"):
        prediction_tables = [read_table(name) for name in model_trials["predictions"]]
        for trial, predictions in zip(model_trials.itertuples(), prediction_tables, strict=True):
            assert_scores_match_predictions(trial, predictions)
        pooled = pd.concat(prediction_tables)
        expected = metrics.precision_recall_fscore_support(
            pooled["truth"], pooled["prediction"], average=None, zero_division=0
        )
        np.testing.assert_allclose(class_scores.loc[model].T, expected)

    test_sets = {tuple(read_table(name)["row"]) for name in trials["predictions"]}
    assert len(test_sets) == 2  # all models share the splits
    assert {"accuracy_4", "variance", "kept", "stop_reason"} <= set(read_table("layers.csv"))
    assert read_table("features.csv")["selected"].mean() == 0.5
    assert "vote_4" in read_table("predictions/iris-cascade-0.csv")
    assert load(RUN_DIRECTORY / "models/iris-cascade-1.dbc").width == 8
    manifest = json.loads((RUN_DIRECTORY / "manifest.json").read_text())
    assert len(manifest["datasets"]["iris"]["sha256"]) == 64


@pytest.mark.usefixtures("quick_runs")
@pytest.mark.parametrize("protocol", [{"kind": "kfold", "folds": 3}, {"repeats": 3}])
def test_test_sets_contain_whole_groups(cli, experiment, churn, protocol):
    group_size = 6
    churn.assign(family=churn.index // group_size).to_csv("t.csv", index=False)
    cli("run", experiment(datasets=[CHURN_DATASET | {"group": "family"}], protocol=protocol))
    test_sets = [read_table(name)["row"] for name in read_table("trials.csv")["predictions"]]
    for row_indices in test_sets:
        assert set((row_indices // group_size).value_counts()) == {group_size}
    if "folds" in protocol:
        assert sorted(pd.concat(test_sets)) == list(range(len(churn)))


@pytest.mark.usefixtures("quick_runs")
def test_fixed_test_set_is_predicted_and_its_overlap_is_reported(cli, experiment, churn):
    churn[:200].to_csv("train.csv", index=False)
    churn[190:].iloc[:, ::-1].to_csv("test.csv", index=False, sep=";")
    dataset = {"path": "train.csv", "test_path": "test.csv", "target": "churned"}
    cli("run", experiment(datasets=[dataset]))
    y_true = read_table("predictions/train-logistic-0.csv")["truth"]
    assert y_true.tolist() == churn["churned"][190:].tolist()
    assert "10 of 50" in read_report()
