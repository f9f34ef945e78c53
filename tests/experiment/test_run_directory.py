"""Finished results survive reruns, interruptions and other experiments."""

import shutil
from pathlib import Path

import pytest

from tests.experiment.helpers import RUN_DIRECTORY, read_table
from tests.paths import STORED_FILES

pytestmark = pytest.mark.usefixtures("quick_runs")


def read_files(directory=RUN_DIRECTORY):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_output_files():
    return {name: data for name, data in read_files().items() if not name.startswith("trials/")}


def raise_keyboard_interrupt(*args, **kwargs):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    "interrupted_function", ["experiment.execution.run_trial", "report.build.render_markdown"]
)
def test_interrupted_rerun_preserves_outputs(cli, experiment, monkeypatch, interrupted_function):
    cli("run", experiment(models=["gbdt"]), "--save-models")
    original_outputs = read_output_files()
    assert "models/iris-gbdt-0.dbc" in original_outputs
    monkeypatch.setattr("dbcascade.utils.libraries.__version__", "99")
    with monkeypatch.context() as patch:
        patch.setattr(f"dbcascade.{interrupted_function}", raise_keyboard_interrupt)
        cli("run", "study.yaml", "--prune", expect=130)
    assert read_output_files() == original_outputs
    cli("report", RUN_DIRECTORY)
    assert read_output_files() == original_outputs


def test_only_prune_removes_superseded_files(cli, experiment):
    cli("run", experiment(models=["gbdt", "xgboost"]), "--save-models")
    original_outputs = read_output_files()
    del original_outputs[".dbcascade.lock"]
    result = cli("run", "study.yaml", "--set", "models=[gbdt]", "--set", "seed=1", "--save-models")
    assert "superseded" in result.err
    model_name = "models/iris-xgboost-0.dbc"
    unreplaced_model = {model_name: (RUN_DIRECTORY / model_name).read_bytes()}
    assert read_files(RUN_DIRECTORY / "superseded/1") | unreplaced_model == original_outputs
    assert len(list(RUN_DIRECTORY.glob("trials/*.dbc"))) == 3

    cli("run", experiment(models=["gbdt"], seed=1), "--prune")
    assert [path.name for path in RUN_DIRECTORY.glob("models/*")] == ["iris-gbdt-0.dbc"]
    assert len(list(RUN_DIRECTORY.glob("trials/*.dbc"))) == 1
    assert not (RUN_DIRECTORY / "superseded").exists()
    assert "1 of 1 trials are already" in cli("run", "study.yaml").err


def test_run_with_failed_trials_prunes_nothing(cli, experiment):
    cli("run", experiment(models=["gbdt"]))
    summary = (RUN_DIRECTORY / "summary.csv").read_bytes()
    result = cli("run", "study.yaml", "--set", "num_leaves=1", "--prune", expect=1)
    assert "nothing was pruned" in result.err
    assert (RUN_DIRECTORY / "superseded/1/summary.csv").read_bytes() == summary


def test_format1_directory_accepts_only_its_own_experiment(cli, experiment):
    shutil.copytree(STORED_FILES / "format1/run", RUN_DIRECTORY)
    cli("report", RUN_DIRECTORY)
    original_files = read_files()
    assert "'format1'" in cli("run", experiment(), expect=2).err
    assert read_files() == original_files
    cli("run", experiment(name="format1"), "--out", RUN_DIRECTORY)
    assert read_files()["superseded/1/summary.csv"] == original_files["summary.csv"]
    assert read_table("summary.csv")["model"].tolist() == ["logistic"]


def test_directory_with_unrelated_files_is_rejected(cli, experiment):
    directory = Path("documents")
    directory.mkdir()
    (directory / "report.md").write_text("unrelated")
    assert "--out" in cli("run", experiment(), "--out", directory, expect=2).err
    assert read_files(directory) == {"report.md": b"unrelated"}


@pytest.mark.parametrize("name", ["features.csv", "predictions/input.csv", "trials/input.csv"])
def test_input_at_reserved_path_is_rejected(cli, experiment, churn, name):
    cli("run", experiment())
    churn.to_csv(RUN_DIRECTORY / name, index=False)
    original_files = read_files()
    path = experiment(datasets=[{"path": str(RUN_DIRECTORY / name), "target": "churned"}])
    assert "is an input" in cli("run", path, "--prune", expect=2).err
    assert read_files() == original_files
