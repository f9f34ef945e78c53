"""The `reproduce` command, on a toy paper, and the bundled papers' experiment files."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from dbcascade.commands.reproduce import PAPERS_DIRECTORY
from dbcascade.experiment.loading import load_experiment
from tests.paths import ROOT

OUTPUT_DIRECTORY = Path("results/reproduce/toy")
TINY_CASCADE = {"width": 4, "folds": 2, "n_layers": 1, "epochs": 2, "pretrain_epochs": 1}


@pytest.fixture
def add_experiment(tmp_path, monkeypatch):
    """Return a function that adds an experiment to the only paper, `toy`. Skip the run reports."""
    directory = tmp_path / "papers/toy"
    directory.mkdir(parents=True)
    monkeypatch.setattr("dbcascade.commands.reproduce.PAPERS_DIRECTORY", directory.parent)
    monkeypatch.setattr("dbcascade.commands.run.build_report_files", lambda *_, **__: {})

    def write_experiment(stem="1-first", **keys):
        experiment = {"name": stem, "datasets": ["iris"], "models": ["logistic"]} | keys
        (directory / f"{stem}.yaml").write_text(yaml.safe_dump(experiment))

    return write_experiment


@pytest.fixture
def run_reproduce(cli):
    """Return a function that runs the command and returns the summary page."""

    def run_command(*options, expect=0):
        cli("reproduce", "--jobs", 1, *options, expect=expect)
        return (OUTPUT_DIRECTORY / "reproduction.md").read_text()

    return run_command


def parse_table_rows(page):
    return [line[2:-2].split(" | ") for line in page.splitlines() if line.startswith("| ")]


def compute_trial_accuracies(experiment="1-first"):
    """Return each trial's accuracy in percent, computed from its stored predictions."""
    tables = map(pd.read_csv, (OUTPUT_DIRECTORY / experiment / "trials").glob("*.csv"))
    return [100 * (table["truth"] == table["prediction"]).mean() for table in tables]


def test_published_accuracy_is_compared_by_absolute_difference(add_experiment, run_reproduce):
    add_experiment()
    run_reproduce()
    [accuracy] = compute_trial_accuracies()
    for difference, expected in [
        (0.9, "yes"),
        (1.2, "no: 1.2 points lower"),
        (-20, "no: 20.0 points higher"),
    ]:
        published = {"accuracy": {"iris": float(accuracy + difference)}}
        add_experiment(models=[{"kind": "logistic", "published": published}])
        row = parse_table_rows(run_reproduce())[2]
        assert row[:4] == ["logistic", "iris", "Accuracy (%)", expected]
        assert row[5] == f"{accuracy:.2f}"


def test_published_error_is_compared_by_relative_difference(add_experiment, run_reproduce):
    """The untrained rule base has an RMSE of 0.1675 on this function."""
    params = {"rules": str(PAPERS_DIRECTORY / "brb/rules/multimodal.yaml"), "max_iter": 0}
    models = [
        {"kind": "brb", "name": name, "params": params, "published": {"rmse": {"multimodal": rmse}}}
        for name, rmse in [("near", 0.162), ("far", 0.335)]
    ]
    add_experiment(datasets=["multimodal"], protocol="in_sample", models=models)
    assert [row[3] for row in parse_table_rows(run_reproduce())[2:4]] == ["yes", "no: 50% lower"]


def test_paper_model_is_paired_only_with_the_default_model_of_the_same_name(
    add_experiment, run_reproduce
):
    published = {"accuracy": {"iris": 90}, "fit_seconds": {"iris": 12345}}
    weak_params = {"epochs": 1, "learning_rate": 1e-6}
    add_experiment(
        models=[
            {"kind": "dbn", "name": "net (paper)", "params": weak_params, "published": published},
            {"kind": "dbn", "name": "lone (paper)", "params": weak_params, "published": published},
            {"kind": "dbn", "name": "another", "params": weak_params},
            {"kind": "logistic", "name": "net"},
        ]
    )
    page = run_reproduce()
    default_scores = [row[6] for row in parse_table_rows(page)[2:4]]
    assert default_scores == [f"{max(compute_trial_accuracies()):.2f}", "–"]
    assert "12345" not in page and "time" not in page.lower()


def test_published_gain_is_compared_with_the_difference_from_the_reference(
    add_experiment, run_reproduce
):
    weak_model = {"kind": "dbn", "params": {"epochs": 1, "learning_rate": 1e-6}}
    models = ["logistic", weak_model | {"published": {"accuracy": {"gain": 5}}}]
    add_experiment(models=models, reference="logistic")
    row = parse_table_rows(run_reproduce())[2]
    assert row[:2] == ["logistic minus dbn", "mean"]
    assert row[4:] == ["5", f"{np.ptp(compute_trial_accuracies()):.2f}", "–"]


def test_page_starts_with_the_source_and_has_no_bold_beside_a_grid(
    add_experiment, run_reproduce, tmp_path
):
    (tmp_path / "papers/toy/source.txt").write_text("A citation\nin two lines.\n\nTable 3.\n")
    grid_model = {"kind": "dbn", "select": "none", "grid": {"epochs": [1, 2]}}
    add_experiment(models=["logistic", {"kind": "logistic", "name": "copy"}, grid_model])
    page = run_reproduce()
    assert "paper\n\nA citation in two lines.\n\nTable 3.\n" in page and "**" not in page


def test_unavailable_dataset_is_reported_and_suppresses_the_mean(add_experiment, run_reproduce):
    published = {"accuracy": {"arrhythmia": 70, "mean": 90}}
    add_experiment(
        datasets=["iris", "arrhythmia"], models=[{"kind": "logistic", "published": published}]
    )
    add_experiment("2-leaks", datasets=["oil_pipeline"], models=["brb"])
    page = run_reproduce()
    assert [row[3] for row in parse_table_rows(page)[2:4]] == ["not run", "not run"]
    assert "arrhythmia could not be fetched" in page
    assert re.search("Not run: .*oil_pipeline is not bundled", page)
    assert str(Path.cwd()) not in page


def test_page_is_written_when_no_dataset_is_available(add_experiment, run_reproduce):
    add_experiment(datasets=["oil_pipeline"], models=["brb"])
    assert "oil_pipeline is not bundled" in run_reproduce()


def test_full_protocol_reuses_the_trials_of_the_shortened_one(add_experiment, run_reproduce):
    add_experiment(full={"protocol.repeats": 3})
    assert "a shortened protocol" in run_reproduce()
    [first_trial] = (OUTPUT_DIRECTORY / "1-first/trials").glob("*.csv")
    modification_time = first_trial.stat().st_mtime_ns
    page = run_reproduce("toy", "--full")
    assert "FULL=1, with the full protocol" in page and "3 times" in page
    assert f"{np.mean(compute_trial_accuracies()):.2f} ± " in page
    assert len(compute_trial_accuracies()) == 3
    assert first_trial.stat().st_mtime_ns == modification_time


def test_failed_trial_sets_the_exit_code_and_has_no_score(
    add_experiment, run_reproduce, monkeypatch
):
    def raise_memory_error(*args):
        raise MemoryError

    monkeypatch.setattr("dbcascade.experiment.trial.fit_on_dataset", raise_memory_error)
    add_experiment(models=[{"kind": "logistic", "published": {"accuracy": {"iris": 90}}}])
    assert parse_table_rows(run_reproduce(expect=1))[2][3:6] == ["not run", "90", "–"]


def test_unknown_paper_is_rejected_with_the_closest_name(cli):
    assert "fuzzy_network" in cli("reproduce", "fuzzy_netwrok", expect=2).err


def test_gather_copies_the_page_and_figures_and_deletes_stale_files(add_experiment, run_reproduce):
    add_experiment(models=[{"kind": "cascade", "params": TINY_CASCADE}], reference="cascade")
    page = run_reproduce()
    docs_directory = Path("docs/reproduction/toy")
    docs_directory.mkdir(parents=True)
    (docs_directory / "stale.svg").touch()
    runpy.run_path(str(ROOT / "benchmarks/gather.py"))
    figure = "figures/1-first-cascade-training-and-test.svg"
    assert f"]({figure})" in page and "Training rows" in (docs_directory / figure).read_text()
    assert (docs_directory / "reproduction.md").read_text() == page
    assert not (docs_directory / "stale.svg").exists()


@pytest.mark.parametrize(
    "path", sorted(PAPERS_DIRECTORY.glob("fuzzy_ensemble/*.yaml")), ids=lambda path: path.stem
)
def test_fuzzy_ensemble_experiments_cover_exactly_the_published_datasets(path):
    experiment = load_experiment(path, {})
    datasets = {entry.title for entry in experiment.datasets}
    ensemble, single = (model for model in experiment.models if model.published)
    for model in (ensemble, single):
        assert set(model.by_dataset) == set(model.published["accuracy"]) == datasets
        assert model.title.removesuffix(" (paper)") in [other.title for other in experiment.models]
