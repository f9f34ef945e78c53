"""Estimators passed to `run_experiment`: their inputs, edits to their code, and retained trials."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from xgboost import XGBClassifier

from dbcascade import run_experiment
from tests.experiment.helpers import CHURN_DATASET, RUN_DIRECTORY, read_table

pytestmark = pytest.mark.usefixtures("quick_runs")


def test_external_estimator_appears_in_summary_and_manifest(experiment):
    results = run_experiment(experiment(), estimators={"bayes": GaussianNB()})
    assert results.summary["model"].tolist() == ["logistic", "bayes"]
    assert results.summary["accuracy"].min() > 0.85
    assert results.manifest["params"]["iris"]["bayes"] == GaussianNB().get_params()


def test_external_estimator_gets_baseline_encoding_unless_it_accepts_raw_inputs(experiment, churn):
    churn.to_csv("t.csv", index=False)
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["age"]))
    estimators = {
        "xgb": XGBClassifier(),
        "linear": {"estimator": LogisticRegression(max_iter=1000), "inputs": "encoded"},
        "svm": SVC(),
        "pipeline": make_pipeline(encoder, LogisticRegression()),
        "raw_svm": {"estimator": SVC(), "inputs": "raw"},
    }
    path = experiment(datasets=[CHURN_DATASET], models=["xgboost", "logistic"])
    trials = run_experiment(path, estimators=estimators, jobs=1).trials.set_index("model")
    for external_name, baseline_name in [("xgb", "xgboost"), ("linear", "logistic")]:
        pd.testing.assert_frame_equal(
            read_table(trials.loc[external_name, "predictions"]),
            read_table(trials.loc[baseline_name, "predictions"]),
            atol=1e-5,
        )
    assert trials.loc[["svm", "pipeline", "logistic"], "inputs"].tolist() == ["encoded", "raw", ""]
    assert trials["accuracy"].min() > 0.8
    assert trials.loc["raw_svm", "status"] == "failed"


def test_estimator_edited_in_notebook_is_rerun(experiment, monkeypatch):
    # In a notebook, the file of __main__ belongs to the installed kernel.
    monkeypatch.setattr(sys.modules["__main__"], "__file__", pytest.__file__, raising=False)

    def compute_accuracy(row_slice):
        namespace = {"GaussianNB": GaussianNB, "__name__": "__main__"}
        source = (
            "class SubsetClassifier(GaussianNB):\n"
            f"    def fit(self, x, y): return super().fit(x[{row_slice}], y[{row_slice}])"
        )
        exec(source, namespace)
        estimators = {"subset": namespace["SubsetClassifier"]()}
        return run_experiment(experiment(models=[]), estimators=estimators).summary["accuracy"][0]

    assert compute_accuracy(":20") < 0.4
    assert compute_accuracy(":") > 0.9


def test_json_files_are_strict_with_a_nan_parameter(experiment):
    estimators = {"xgb": {"estimator": XGBClassifier(n_estimators=2), "inputs": "encoded"}}
    results = run_experiment(experiment(models=[]), estimators=estimators)
    assert np.isnan(results.manifest["params"]["iris"]["xgb"]["missing"])
    for path in RUN_DIRECTORY.rglob("*.json"):
        json.loads(path.read_bytes(), parse_constant=pytest.fail)


def test_cli_retains_external_trials_and_rejects_stale_ones(cli, experiment):
    path = experiment(reference="bayes")
    original_trial = run_experiment(path, estimators={"bayes": GaussianNB()}).trials.iloc[1]
    cli("run", path, "--set", "C=0.5", "--prune")
    retained_trial = read_table("trials.csv").iloc[1]
    assert retained_trial["model"] == "bayes"
    assert retained_trial["fit_seconds"] == pytest.approx(original_trial["fit_seconds"])
    assert "bayes" in json.loads((RUN_DIRECTORY / "manifest.json").read_text())["params"]["iris"]

    summary = (RUN_DIRECTORY / "summary.csv").read_text()
    assert "Rerun from Python" in cli("run", path, "--set", "seed=1", expect=2).err
    assert (RUN_DIRECTORY / "summary.csv").read_text() == summary

    assert "trials of 'bayes' are missing" in cli("run", path, "--set", "protocol.repeats=2").err
    assert read_table("trials.csv")["status"].tolist() == ["ok", "ok", "ok", "not run"]
    assert run_experiment(experiment(), estimators={}).summary["model"].tolist() == ["logistic"]
