"""The `init` command."""

import re
from pathlib import PureWindowsPath

import pandas as pd
import pytest

from dbcascade.commands.init import _make_relative_path

RUN_ONCE = ["run", "experiment.yaml", "--set", "protocol.repeats=1", "--set", "n_layers=1"]


def test_init_writes_a_runnable_classification_experiment(cli, churn, quick_runs):
    churn.to_csv("my churn.csv", index=False)
    result = cli("init", "my churn.csv", "--target", "Churned")
    assert re.search(r"joined +date", result.out) and "customer_id" in result.err
    assert "already exists" in cli("init", "my churn.csv", "--target", "churned", expect=2).err
    stdout = cli(*RUN_ONCE, "--set", "width=8", "--set", "epochs=2", "--set", "folds=2").out
    assert "cascade" in stdout and "xgboost" in stdout


def test_init_writes_a_runnable_regression_experiment(cli, regression_table, quick_runs):
    cli("init", "t.csv", "-t", "y")
    cli(*RUN_ONCE, "--set", "preset=fast")
    rmse = pd.read_csv("results/t/trials.csv").set_index("model")["rmse"]
    assert rmse["cascade"] < rmse["ridge"] / 2


@pytest.mark.parametrize(
    ("data_path", "expected"), [("C:/data/t.csv", "../data/t.csv"), ("D:/t.csv", "D:/t.csv")]
)
def test_data_path_is_relative_only_on_the_same_windows_drive(data_path, expected):
    path = _make_relative_path(PureWindowsPath("C:/work"), PureWindowsPath(data_path))
    assert path.as_posix() == expected
