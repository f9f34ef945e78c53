import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, settings

from dbcascade.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@dataclass
class CliResult:
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """Run each test in an empty directory, without the user's datasets or network access."""

    def refuse_connection(*args, **kwargs):
        raise ConnectionRefusedError("no network in tests")

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DBCASCADE_DATA", raising=False)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", refuse_connection)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Return a function that runs the CLI in this process and checks its exit status."""

    def run_cli(*arguments, expect=0):
        monkeypatch.setattr(sys, "argv", ["dbcascade", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        result = CliResult(exit_info.value.code or 0, *capsys.readouterr())
        assert result.code == expect, result.err + result.out
        assert "Traceback" not in result.err
        return result

    return run_cli


@pytest.fixture
def experiment(tmp_path):
    """Return a function that writes an experiment file, by default one model on one dataset."""

    def write_experiment(**overrides):
        defaults = {"name": "study", "datasets": ["iris"], "models": ["logistic"]}
        path = tmp_path / "study.yaml"
        path.write_text(yaml.safe_dump(defaults | overrides, allow_unicode=True), encoding="utf-8")
        return path

    return write_experiment


@pytest.fixture
def quick_runs(monkeypatch):
    """Skip per-dataset figures and use one thread; both dominate the time of a small run."""
    monkeypatch.setattr("dbcascade.utils.threads._count_cpus", lambda: 1)
    monkeypatch.setattr("dbcascade.report.experiment_report.build_dataset_figures", lambda *_: [])
    monkeypatch.setattr("dbcascade.report.experiment_report.build_time_figures", lambda *_: [])


@pytest.fixture
def churn():
    """Return a table with an identifier, numbers, a category, a date and missing values."""
    rng = np.random.default_rng(0)
    n_rows = 240
    table = pd.DataFrame(
        {
            "customer_id": 1000 + rng.permutation(n_rows),
            "age": rng.integers(18, 80, n_rows),
            "spend": rng.gamma(2, 900, n_rows).round(2),
            "plan": rng.choice(["basic", "café", "pro"], n_rows),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
        }
    )
    table["churned"] = np.where((table["age"] > 55) | (table["plan"] == "pro"), "yes", "no")
    table.loc[::17, "spend"] = np.nan
    return table
