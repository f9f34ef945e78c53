"""Interrupted, changed, failing and concurrent runs."""

import errno
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from dbcascade import run_experiment
from dbcascade.experiment.execution import MIN_TRIALS_FOR_PROCESS_POOL
from dbcascade.experiment.run_directory import RunDirectory
from tests.experiment.helpers import (
    CHURN_DATASET,
    RUN_DIRECTORY,
    SMALL_FOREST,
    read_report,
    read_scores,
)

pytestmark = pytest.mark.usefixtures("quick_runs")


@pytest.mark.skipif(sys.platform == "win32", reason="requires process groups")
@pytest.mark.parametrize(("signal_name", "n_jobs"), [("SIGINT", 2), ("SIGKILL", 2), ("SIGTERM", 1)])
def test_interrupted_run_resumes_with_same_scores(cli, experiment, signal_name, n_jobs):
    path = experiment(models=[SMALL_FOREST], protocol={"repeats": MIN_TRIALS_FOR_PROCESS_POOL})
    command = [sys.executable, "-m", "dbcascade", "run", path, "--jobs", str(n_jobs)]
    # A shell's background job ignores SIGINT, and its children would inherit that.
    original_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0)
    signal.signal(signal.SIGINT, original_handler)
    with process:
        next(line for line in process.stderr if line.startswith("[3/"))
        # A terminal signals the process group. After SIGKILL, the workers must exit on their own.
        send_signal = os.kill if signal_name == "SIGKILL" else os.killpg
        send_signal(process.pid, getattr(signal, signal_name))
        assert "Traceback" not in process.stderr.read()
    assert not (RUN_DIRECTORY / "summary.csv").exists()
    assert "are already in" in cli("run", path, "--jobs", 1).err
    cli("run", path, "--out", "uninterrupted", "--jobs", 1)
    pd.testing.assert_frame_equal(read_scores(), read_scores("uninterrupted"))


def test_run_resumes_after_disk_is_full(cli, experiment, monkeypatch):
    path = experiment(protocol={"repeats": 2})
    n_writes_left = 5  # two manifests, both files of the first trial and one of the second

    def fsync_until_full(file_descriptor):
        nonlocal n_writes_left
        if n_writes_left == 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        n_writes_left -= 1

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fsync_until_full)
        assert "No space" in cli("run", path, expect=1).err
    assert "1 of 2 trials" in cli("run", path).err
    cli("run", path, "--out", "uninterrupted")
    pd.testing.assert_frame_equal(read_scores(), read_scores("uninterrupted"))


def test_change_reruns_only_affected_trials(cli, experiment, churn, monkeypatch):
    churn.to_csv("t.csv", index=False)
    gbdt = {"kind": "gbdt", "params": {"n_estimators": 2}}
    path = experiment(datasets=["iris", CHURN_DATASET], models=["logistic", gbdt])

    def run_and_list_trials(*options):
        log = cli("run", path, *options).err
        return set(re.findall(r"^\[\d+/\d+\] (.+?) / split", log, re.MULTILINE))

    assert len(run_and_list_trials()) == 4
    assert run_and_list_trials() == set()
    assert run_and_list_trials("--set", "logistic.C=0.01") == {"iris / logistic", "t / logistic"}
    churn[1:].to_csv("t.csv", index=False)
    assert run_and_list_trials() == {"t / logistic", "t / gbdt"}
    monkeypatch.setattr("dbcascade.utils.libraries.__version__", "99")
    assert len(run_and_list_trials()) == 4
    cli("run", experiment())
    assert len(read_scores()) == len(list(RUN_DIRECTORY.glob("predictions/*"))) == 1


class FailingClassifier(GaussianNB):
    def fit(self, x, y):
        if Path("should_fail").exists():
            raise MemoryError("too large")
        return super().fit(x, y)


def test_failed_trial_is_recorded_and_retried(experiment):
    estimators = {"failing": FailingClassifier()}
    Path("should_fail").touch()
    first_results = run_experiment(experiment(), estimators=estimators)
    assert first_results.trials["status"].tolist() == ["ok", "failed"]
    assert [record["model"] for record in first_results.failures] == ["failing"]
    assert "MemoryError: too large" in read_report()
    Path("should_fail").unlink()
    second_results = run_experiment(experiment(), estimators=estimators)
    assert second_results.trials["status"].tolist() == ["ok", "ok"]
    assert second_results.trials["fit_seconds"][0] == first_results.trials["fit_seconds"][0]


def test_failed_trial_sets_exit_code_1(cli, experiment):
    path = experiment(models=[{"kind": "gbdt", "params": {"num_leaves": 1}}, "logistic"])
    assert "failed" in cli("run", path, expect=1).out


def test_concurrent_run_in_same_directory_is_rejected(cli, experiment):
    with RunDirectory(RUN_DIRECTORY).lock():
        assert "another run" in cli("run", experiment(), expect=2).err


def test_unavailable_dataset_is_listed_and_other_datasets_run(cli, experiment):
    result = cli("run", experiment(datasets=["arrhythmia", "iris"]))
    assert "iris: logistic reached" in result.out
    assert "DBCASCADE_DATA" in result.out
    assert "Not run: arrhythmia" in read_report()
