import shutil

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def churn_cascade(cli, churn, tmp_path_factory):
    """Write churn.csv and m.dbc, a cascade that is fitted on it once per test process."""
    churn.to_csv("churn.csv", index=False)
    cached_path = tmp_path_factory.getbasetemp() / "churn_cascade.dbc"
    if not cached_path.exists():
        cli(
            "fit",
            "churn.csv",
            "-t",
            "churned",
            "-o",
            cached_path,
            "--no-estimate",
            "--set=width=16",
        )
    shutil.copyfile(cached_path, "m.dbc")


@pytest.fixture
def regression_table():
    """Write a noiseless regression table to t.csv, with decimal commas, and return it."""
    x = np.random.default_rng(0).uniform(0, 3, (200, 2))
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.sin(x[:, 0]) + x[:, 1]})
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    return table
