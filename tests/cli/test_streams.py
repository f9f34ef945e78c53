"""The command line in a shell pipeline."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

from dbcascade import load

FIT_OPTIONS = ["--target", "churned", "--model", "gbdt", "--no-estimate", "-j1"]


def run_in_pipeline(arguments, stdin):
    command = [sys.executable, "-m", "dbcascade", *arguments, "-o", "-"]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def test_stdout_carries_only_the_model_or_the_predictions(churn):
    csv_bytes = churn.to_csv(index=False).encode()
    Path("m.dbc").write_bytes(run_in_pipeline(["fit", "-", *FIT_OPTIONS], csv_bytes))
    output = pd.read_csv(io.BytesIO(run_in_pipeline(["predict", "m.dbc", "-"], csv_bytes)))
    assert output["prediction"].tolist() == load("m.dbc").predict(churn).tolist()


def test_fit_saves_the_model_despite_a_broken_pipe(churn):
    churn.to_csv("t.csv", index=False)
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-u", "-m", "dbcascade", "fit", "t.csv", *FIT_OPTIONS, "-o", "m.dbc"]
    exit_code = subprocess.call(command, stdout=write_end, stderr=write_end)
    os.close(write_end)
    assert exit_code == 0
    assert load("m.dbc").n_features_in_ == 4
