"""Experiments on a real Dask scheduler and workers, on the loopback interface."""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster, get_worker
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from dbcascade import InputError, run_experiment
from dbcascade.experiment import dask_backend
from tests.experiment.helpers import SMALL_FOREST, read_scores

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.usefixtures("quick_runs")]


def start_cluster(**options):
    return LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def scheduler_address():
    with start_cluster() as cluster:
        yield cluster.scheduler_address


def test_killed_client_resumes_with_scores_of_local_run(cli, experiment, scheduler_address):
    path = experiment(models=[SMALL_FOREST], protocol={"repeats": 6})
    arguments = ["run", path, "--out", "remote", "--scheduler", scheduler_address]
    command = [sys.executable, "-m", "dbcascade", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("[1/6]"))
        process.kill()
    assert "are already in" in cli(*arguments).err
    cli("run", path, "--out", "local")
    pd.testing.assert_frame_equal(read_scores("remote"), read_scores("local"))


def test_version_mismatch_is_rejected(cli, experiment, scheduler_address, monkeypatch):
    monkeypatch.setattr("dbcascade.utils.libraries.__version__", "99")
    result = cli("run", experiment(), "--scheduler", scheduler_address, expect=2)
    assert "this machine has 99" in result.err


def test_scheduler_without_dbcascade_is_rejected(cli, experiment, scheduler_address, monkeypatch):
    """The scheduler runs in this process, and the worker in its own."""

    def run_without_dbcascade(self, comm, **message):
        raise ModuleNotFoundError("No module named 'dbcascade'")

    monkeypatch.setattr("distributed.worker.run", run_without_dbcascade)
    result = cli("run", experiment(), "--scheduler", scheduler_address, expect=2)
    assert "the Dask scheduler cannot import this version of dbcascade" in result.err


def test_trial_is_rerun_after_its_worker_dies(experiment, scheduler_address, tmp_path):
    marker_path = tmp_path / "killed"

    def kill_worker_once(x):
        if not marker_path.exists():
            marker_path.touch()
            os._exit(1)
        return x

    estimators = {"crashing": make_pipeline(FunctionTransformer(kill_worker_once), GaussianNB())}
    path = experiment(protocol={"repeats": 2})
    results = run_experiment(path, estimators=estimators, scheduler=scheduler_address)
    assert marker_path.exists()
    assert set(results.trials["status"]) == {"ok"}


def test_unreachable_scheduler_is_reported(cli, experiment, monkeypatch):
    monkeypatch.setattr(dask_backend, "CONNECT_TIMEOUT_SECONDS", 0.1)
    with socket.socket() as reserved_socket:  # bound but not listening, so it refuses connections
        reserved_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
        result = cli("run", experiment(), "--scheduler", address, expect=2)
    assert f"cannot connect to a Dask scheduler at {address}" in result.err


def test_local_cluster_runs_from_script_without_main_guard(experiment):
    Path("script.py").write_text(
        "from dbcascade import run_experiment\n"
        "print('started')\n"
        f"results = run_experiment({str(experiment())!r}, scheduler='local', jobs=1)\n"
        "print(*results.trials['status'])\n"
    )
    output = subprocess.check_output([sys.executable, "script.py"], text=True, timeout=180)
    assert output.splitlines() == ["started", "ok"]


worker_closed = threading.Event()


def close_worker(x):
    """Close the in-process worker that runs this trial, before the trial can return."""
    worker = get_worker()

    async def close_and_notify():
        await worker.close(executor_wait=False)
        worker_closed.set()

    worker.loop.add_callback(close_and_notify)
    worker_closed.wait(timeout=60)
    return x


def test_run_stops_when_last_worker_is_lost(experiment, monkeypatch):
    monkeypatch.setattr(dask_backend, "POLL_INTERVAL_SECONDS", 0.1)
    monkeypatch.setattr(dask_backend, "WORKER_TIMEOUT_SECONDS", 0.2)
    estimators = {"closing": make_pipeline(FunctionTransformer(close_worker), GaussianNB())}
    with start_cluster(processes=False) as cluster:
        with pytest.raises(InputError, match="no worker"):
            run_experiment(
                experiment(models=[]), estimators=estimators, scheduler=cluster.scheduler_address
            )
        assert worker_closed.wait(timeout=60)
