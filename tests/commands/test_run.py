"""The `run` command on regression data. tests/experiment covers the runner in depth."""

from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics

RUN_DIRECTORY = Path("results/study")
DATASETS = [{"path": "t.csv", "target": "y"}]

pytestmark = pytest.mark.usefixtures("regression_table")


def read_targets_and_predictions(trial):
    table = pd.read_csv(RUN_DIRECTORY / trial.predictions)
    return table["truth"], table["prediction"]


def test_regression_scores_match_the_stored_predictions(cli, experiment):
    bagging = {"kind": "brb_bagging", "params": {"n_estimators": 3, "max_iter": 20}}
    result = cli("run", experiment(datasets=DATASETS, models=["brb", bagging, "xgboost", "gbdt"]))
    assert "brb won with an RMSE" in result.out
    trials = pd.read_csv(RUN_DIRECTORY / "trials.csv")
    assert len(trials) == 4
    for trial in trials.itertuples():
        y_true, y_pred = read_targets_and_predictions(trial)
        assert trial.mse == pytest.approx(metrics.mean_squared_error(y_true, y_pred))
        assert trial.rmse == pytest.approx(metrics.root_mean_squared_error(y_true, y_pred))
        assert trial.mae == pytest.approx(metrics.mean_absolute_error(y_true, y_pred))
        assert trial.pearson == pytest.approx(pearsonr(y_true, y_pred).statistic)
    figure_names = {path.name for path in (RUN_DIRECTORY / "figures").iterdir()}
    assert {"t-fit.svg", "t-members.svg"} <= figure_names


def test_baselines_learn_a_numeric_target(cli, experiment, quick_runs):
    models = ["random_forest", "mlp", "ridge", "dbn_xgboost"]
    cli("run", experiment(datasets=DATASETS, models=models))
    trials = pd.read_csv(RUN_DIRECTORY / "trials.csv")
    assert len(trials) == len(models)
    for trial in trials.itertuples():
        assert trial.r2 == pytest.approx(metrics.r2_score(*read_targets_and_predictions(trial)))
        assert trial.r2 > 0.8


@pytest.mark.parametrize(
    ("protocol_kind", "first_test_rows"), [("holdout", [140]), ("kfold", [50, 100, 150])]
)
def test_time_order_trains_only_on_earlier_rows(
    cli, experiment, quick_runs, protocol_kind, first_test_rows
):
    protocol = {"kind": protocol_kind, "folds": 3, "time_order": True}
    cli("run", experiment(datasets=DATASETS, models=["gbdt"], protocol=protocol))
    trials = pd.read_csv(RUN_DIRECTORY / "trials.csv")
    test_rows = [pd.read_csv(RUN_DIRECTORY / path)["row"] for path in trials["predictions"]]
    assert [rows.min() for rows in test_rows] == first_test_rows
    assert trials["train_rows"].tolist() == first_test_rows


def test_run_rejects_a_model_of_the_wrong_task_before_training(cli, experiment):
    result = cli("run", experiment(datasets=DATASETS, models=["xgboost", "logistic"]), expect=2)
    assert "the task is regression, but logistic supports only classification" in result.err
    assert not RUN_DIRECTORY.exists()
    assert "needs numbers" in cli("run", experiment(models=["brb_bagging"]), expect=2).err


def test_run_reports_escaped_cells_once(cli, experiment):
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5] * 10, "y": ["=a", "=a", "b", "b"] * 10})
    table.to_csv("formulas.csv", index=False)
    datasets = [{"name": "t", "path": "formulas.csv", "target": "y"}]
    result = cli("run", experiment(datasets=datasets, models=["logistic"]))
    assert result.err.count("put an apostrophe") == 1
