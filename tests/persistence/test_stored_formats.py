"""Backward compatibility with the model files and run directories of earlier releases."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor

from dbcascade import InputError, load, save
from dbcascade.persistence.archive import FORMAT
from dbcascade.persistence.model_file import load_with_header
from tests.paths import STORED_FILES

FORMAT_1 = STORED_FILES / "format1"
FORMAT_2 = STORED_FILES / "format2"
TRANSFORMERS = ["extractor", "rbm"]


def parametrize_stored_files(pattern):
    paths = sorted(STORED_FILES.glob(f"format*/{pattern}"))
    ids = [f"{path.parent.name}-{path.stem}" for path in paths]
    return pytest.mark.parametrize("path", paths, ids=ids)


def get_input_path(path):
    return next(path.parent.glob(f"{path.stem}.input.*"), path.parent / "table.csv")


def assert_stored_predictions(cli, model_path, path):
    """Check the model at `model_path` against the outputs that are stored beside `path`."""
    expected = pd.read_csv(path.with_suffix(".csv"), dtype={"prediction": str})
    if path.stem in TRANSFORMERS:
        features = load(model_path).transform(pd.read_csv(get_input_path(path)))
        np.testing.assert_allclose(features, expected, atol=1e-6)
        return
    cli("predict", model_path, get_input_path(path), "-o", "out.csv")
    is_classifier = len(expected.columns) > 1
    actual = pd.read_csv("out.csv", dtype={"prediction": str if is_classifier else float})
    expected = expected if is_classifier else expected.astype(float)
    if path.stem == "tuned_metric":  # release 0.2.0 scaled these probabilities by class weights
        actual, expected = (table.filter(regex="prediction|vote") for table in (actual, expected))
    pd.testing.assert_frame_equal(actual, expected, atol=1e-6)
    interval_path = path.with_suffix(".interval.csv")
    if interval_path.exists():
        cli("predict", model_path, get_input_path(path), "-o", "out.csv", "--interval", "0.8")
        pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv(interval_path), atol=1e-6)


def tokenize_lines(text):
    """Split each line into tokens, ignoring padding and the horizontal rules of tables."""
    return [line.split() for line in text.splitlines() if line.strip("-─ ")]


@parametrize_stored_files("*.dbc")
def test_stored_model_reproduces_its_predictions(cli, path):
    assert_stored_predictions(cli, path, path)


@parametrize_stored_files("*.dbc")
def test_inspect_output_matches_the_stored_text(cli, path):
    expected = path.with_suffix(".txt").read_text(encoding="utf-8")
    assert tokenize_lines(cli("inspect", path).out) == tokenize_lines(expected)


@parametrize_stored_files("*.dbc")
def test_stored_model_can_be_saved_in_the_current_format(cli, path):
    save(load(path), "again.dbc")
    assert_stored_predictions(cli, "again.dbc", path)
    assert load_with_header(Path("again.dbc"))[1].format == FORMAT


@parametrize_stored_files("*.dbc")
def test_stored_model_can_be_refitted(path):
    model = load(path).set_params(random_state=0)
    x = np.random.default_rng(0).random((40, 64 if path.stem == "images" else 2))
    names = {"costs": ["a", "c"], "min_recall": ["no", "yes"]}.get(path.stem, ["low", "high"])
    labels = np.take(names, x[:, 0] > 0.5)  # the labels that the stored options refer to
    model.fit(x, x[:, 0] if is_regressor(model) else labels)
    assert model.n_features_in_ == x.shape[1] and not model.schema_.target.name
    output = model.transform(x) if path.stem in TRANSFORMERS else model.predict(x)
    assert len(output) == 40


FIXED_CONSTANTS = {"FORMAT", "MAX_GROUP_THRESHOLDS"}  # the second is the range of an 8-bit integer


@parametrize_stored_files("*.dbc")
def test_predictions_do_not_depend_on_module_constants(cli, monkeypatch, path):
    load(path)  # imports the model's modules
    for module_name, module in list(sys.modules.items()):
        if not module_name.startswith("dbcascade"):
            continue
        for constant, value in vars(module).items():
            if (
                constant.isupper()
                and constant not in FIXED_CONSTANTS
                and type(value) in (int, float)
            ):
                monkeypatch.setattr(module, constant, 2 * value)
    assert_stored_predictions(cli, path, path)


def test_format_1_decision_weights_do_not_affect_probabilities():
    model = load(FORMAT_1 / "tuned_metric.dbc")
    legacy_output = pd.read_csv(FORMAT_1 / "tuned_metric.csv")
    table = pd.read_csv(get_input_path(FORMAT_1 / "tuned_metric.dbc"))
    rare_probabilities = model.predict_proba(table)[:, 0]
    # Release 0.2.0 multiplied the odds by the class weights. Averaging makes the inverse inexact.
    rare_weight, common_weight = model.predictor_.decision.class_weights
    odds = legacy_output["p_01"] / legacy_output["p_no"] * common_weight / rare_weight
    assert rare_weight > 2 * common_weight
    np.testing.assert_allclose(rare_probabilities, odds / (1 + odds), atol=0.06)


def test_format_1_out_of_fold_summary_requires_a_refit():
    with pytest.raises(InputError, match="refit"):
        load(FORMAT_1 / "cascade.dbc").out_of_fold_summary()


@parametrize_stored_files("run")
def test_report_reproduces_the_summary_of_a_stored_run(cli, path):
    shutil.copytree(path, "run")
    cli("report", "run")
    expected = pd.read_csv(path.with_name("run-summary.csv"))
    summary = pd.read_csv("run/summary.csv")
    is_stored = ~summary["model"].str.endswith("(by validation)")  # earlier releases omitted these
    pd.testing.assert_frame_equal(summary[is_stored].reset_index()[list(expected)], expected)
    assert len([*Path("run").glob("models/**/*.dbc")]) == len([*path.glob("trials/*.dbc")])


def test_stored_files_cover_every_estimator_and_record_of_format_2():
    stored_fields = json.loads((FORMAT_2 / "fields.json").read_text())
    trees = "".join(
        zipfile.Path(path, "model.json").read_text("utf-8") for path in FORMAT_2.glob("*.dbc")
    )
    assert [name for name in stored_fields.pop("estimators") if f'"{name}"' not in trees] == []
    assert [name for name in stored_fields if f'{{"{name}":' not in trees] == []
