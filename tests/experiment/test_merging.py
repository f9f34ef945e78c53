"""`report A B`, which compares run directories on the splits that they share."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from dbcascade import run_experiment
from dbcascade.commands.run import compare_runs
from dbcascade.experiment.comparisons import compare_models
from tests.paths import STORED_FILES

pytestmark = pytest.mark.usefixtures("quick_runs")
WEAK_LOGISTIC = {"kind": "logistic", "params": {"C": 1e-3}}


def run_study(out, models, n_repeats=1, seed=0):
    config = {"datasets": ["iris"], "models": models, "protocol": {"repeats": n_repeats}}
    return run_experiment(config | {"seed": seed}, out=out, jobs=1)


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def test_comparison_equals_one_run_on_the_shared_splits(cli):
    run_study("a", ["logistic"], n_repeats=3)
    run_study("b", [WEAK_LOGISTIC], n_repeats=2)
    original_files = read_files("a") | read_files("b")
    assert "iris: a/logistic " in cli("report", "a", "b").out
    assert "2 splits shared" in Path("a-vs-b/report.md").read_text()
    assert all(Path(path).exists() for path in pd.read_csv("a-vs-b/trials.csv")["predictions"])
    joint_run = run_study("joint", ["logistic", WEAK_LOGISTIC | {"name": "weak"}], n_repeats=2)
    [expected] = compare_models(joint_run)["iris"]
    [comparison] = compare_models(compare_runs([Path("a"), Path("b")], None, "svg", print))["iris"]
    assert (comparison.p_value, comparison.interval) == (expected.p_value, expected.interval)
    assert read_files("a") | read_files("b") == original_files


def test_comparison_rejects_different_splits_and_foreign_output_directory(cli):
    run_study("a", ["logistic"])
    run_study("b", ["logistic"], seed=1)
    assert "share no split" in cli("report", "a", "b", expect=2).err
    assert not Path("a-vs-b").exists()
    assert "neither empty nor" in cli("report", "a", "b", "--out", "b", expect=2).err


@pytest.mark.parametrize("stored_format", ["format1", "format2"])
def test_stored_run_has_the_scores_of_its_copy(stored_format):
    for name in ("a", "b"):
        shutil.copytree(STORED_FILES / stored_format / "run", name)
    summary = compare_runs([Path("a"), Path("b")], None, "svg", print).summary
    scores_a, scores_b = (summary["accuracy"][summary["model"].str[0] == name] for name in "ab")
    assert len(scores_a) > 0
    assert scores_a.tolist() == scores_b.tolist()
