"""The `inspect` command. test_stored_formats.py compares its full output for each model kind."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from dbcascade import load
from dbcascade.persistence.archive import read_archive
from dbcascade.persistence.description import ModelDescription
from tests.paths import STORED_FILES


def test_inspect_shows_metadata_and_permutation_importances(cli, churn_cascade):
    stdout = cli("inspect", "m.dbc", "churn.csv").out
    assert "'no', 'yes'" in stdout and "Stop reason" in stdout and "-16-16-2" in stdout
    top_rows = stdout.split("Permutation importance")[1].splitlines()[3:5]
    assert {row.split()[0] for row in top_rows} == {"age", "plan"}
    assert load("m.dbc").feature_names_in_.tolist() == ["age", "spend", "plan", "joined"]


def test_stored_description_equals_that_of_the_loaded_estimator(churn_cascade):
    _, members = read_archive(Path("m.dbc"))
    model = load("m.dbc")
    stored = ModelDescription.from_bytes(members["description.json"])
    assert stored.importances == pytest.approx(model.column_importances().to_dict())
    assert replace(stored, importances=None) == ModelDescription.from_estimator(model)


def test_inspect_without_a_table_makes_no_prediction(cli, churn_cascade, monkeypatch):
    monkeypatch.delattr("dbcascade.base.predictor.Predictor._predict_batch")
    importances = json.loads(cli("inspect", "m.dbc", "--json").out)["importances"]
    assert set(list(importances)[:2]) == {"age", "plan"}


def test_inspect_does_not_mention_accuracy_for_a_regressor(cli):
    stdout = cli("inspect", STORED_FILES / "format2/skewed.dbc").out
    assert "Stop reason" in stdout and "Mean R²" in stdout
    assert "accurac" not in stdout


def test_json_keys_are_independent_of_the_terminal_labels(cli, churn_cascade):
    assert re.search("^Excluded columns: 'customer_id'$", cli("inspect", "m.dbc").out, re.MULTILINE)
    assert list(json.loads(cli("inspect", "m.dbc", "--json").out)["facts"]) == [
        "Target",
        "Classes",
        "Trained",
        "Set aside",
        "Model",
        "Features",
        "Layers",
        "Growth stopped",
        "Networks",
        "Saved with",
    ]


def test_export_reports_escaped_cells(cli):
    table = pd.DataFrame({"=x": [0.5, 1.5, 2.5, 3.5] * 5, "y": ["a", "a", "b", "b"] * 5})
    table.to_csv("table.csv", index=False)
    cli("fit", "table.csv", "-t", "y", "-o", "m.dbc", "--model=brb", "--no-estimate")
    assert "rules.csv: put an apostrophe" in cli("inspect", "m.dbc", "--export", "rules.csv").err
