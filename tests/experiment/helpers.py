"""Paths, readers and small datasets for the experiment tests."""

from pathlib import Path

import numpy as np
import pandas as pd

RUN_DIRECTORY = Path("results/study")
SYNTHETIC_DATASET = {"path": "t.csv", "target": "y"}
CHURN_DATASET = {"path": "t.csv", "target": "churned"}
# Fast, and its scores depend on the trial's seed.
SMALL_FOREST = {"kind": "random_forest", "params": {"n_estimators": 10}}


def write_synthetic_dataset(compute_target, n_rows=300, path="t.csv"):
    """Write the normal columns a to d, and the target y = `compute_target(features, noise)`."""
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    features.assign(y=compute_target(features, rng.normal(size=n_rows))).to_csv(path, index=False)


def read_table(name):
    return pd.read_csv(RUN_DIRECTORY / name)


def read_report():
    return (RUN_DIRECTORY / "report.md").read_text()


def read_scores(directory=RUN_DIRECTORY):
    return pd.read_csv(Path(directory, "trials.csv"))[["model", "split", "accuracy", "log_loss"]]
