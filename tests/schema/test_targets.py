"""Parsing targets: equivalent labels, missing labels and numeric targets."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from dbcascade import InputError, load, save
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from tests.schema.helpers import fit_file, make_classifier

NFD_CAFE = unicodedata.normalize("NFD", "café")


def write_labels(labels, filename="table.csv"):
    """Write each label ten times in the column y, with a feature v that determines it."""
    rows = [f"{index}.5,{label}\n" for index, label in enumerate(labels)]
    Path(filename).write_text("v,y\n" + "".join(rows) * 10, encoding="utf-8")
    return Path(filename)


def read_labels(labels, **options):
    return read_dataset(write_labels(labels), ReadOptions(target="y", **options))


def read_with_test_file(training_labels, test_labels):
    test_path = write_labels(test_labels, "test.csv")
    return read_dataset(write_labels(training_labels), ReadOptions(target="y"), test_path)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "1.0", "0.0", "0"], [0, 1]),
        (["1", "0.0"], [0, 1]),
        (["10", "2", "-1"], [-1, 2, 10]),
        ([">50K", ">50K.", "<=50K."], ["<=50K.", ">50K"]),
        ([NFD_CAFE, "café", "tea"], ["café", "tea"]),
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["a", "b", "#N/A"], ["a", "b"]),
        (["hi", "lo", "NA"], ["hi", "lo"]),
        (["YES", "NO", "NA"], ["NO", "YES"]),
        (["0", "1", "NA", "NaN", "?"], [0, 1]),
        (["EU", '"NA"'], ["EU", "NA"]),
        (["None", "Mild", "Severe"], ["Mild", "None", "Severe"]),
    ],
    ids=str,
)
def test_classes_merge_equivalent_labels_and_omit_missing_ones(labels, expected):
    assert read_labels(labels).classes.tolist() == expected


def test_estimator_merges_equivalent_labels():
    labels = np.array(["1", "1.0", NFD_CAFE, "café", "007", "7"] * 10)
    X = np.array([0, 0, 1, 1, 2, 3] * 10)[:, None]
    model = make_classifier().fit(X, labels)
    assert model.classes_.tolist() == ["007", "1", "7", "café"]
    assert model.score(X, labels) == 1


def test_rows_with_missing_labels_are_reported():
    assert read_labels(["hi", "lo", "NA", "#N/A", ""]).messages == [
        "excluded 10 rows with a missing target",
        "excluded 10 rows whose target is 'NA'; set na_label=keep if that is a label",
        "excluded 10 rows whose target is '#N/A'",
    ]


@pytest.mark.parametrize("other_labels", [["EU", "AS"], ["null", "ok"], ["APAC", "EMEA"]])
def test_ambiguous_na_requires_na_label(other_labels):
    labels = [*other_labels, "NA"]
    with pytest.raises(InputError, match="na_label"):
        read_labels(labels)
    assert set(read_labels(labels, na_label="keep").classes) == set(labels)
    assert set(read_labels(labels, na_label="missing").classes) == set(other_labels)


@pytest.mark.parametrize(
    ("training_labels", "test_labels", "expected"),
    [
        (["0", "1"], ["0.0", "1.", "2"], [0, 1, 2]),
        (["<=50K", ">50K"], ["<=50K.", ">50K."], ["<=50K", ">50K"]),
        (["café", "tea"], [NFD_CAFE, "tea", "NA"], ["café", "tea"]),
        (["0", "1"], ["0", "other"], ["0", "other"]),
    ],
)
def test_test_labels_are_mapped_to_training_classes(training_labels, test_labels, expected):
    dataset = read_with_test_file(training_labels, test_labels)
    assert dataset.labels[dataset.n_train :].tolist() == expected * 10
    assert set(dataset.labels[: dataset.n_train]) & set(expected)


def test_disjoint_test_labels_error_lists_both_sets():
    with pytest.raises(InputError, match=r"test\.csv.*'yes', 'no'.*0, 1"):
        read_with_test_file(["0", "1"], ["yes", "no"])


@pytest.mark.parametrize("labels", [["2", "10", "1"], ["2.0", "10.0", "1.0"]])
def test_cli_model_predicts_label_dtype_that_pandas_reads(cli, labels):
    fit_file(cli, write_labels(labels))
    model = load("m.dbc")
    table = pd.read_csv("table.csv")
    assert model.predict(table).dtype == table["y"].dtype
    assert model.score(table, table["y"]) == accuracy_score(table["y"], model.predict(table)) == 1
    assert roc_auc_score(table["y"], model.predict_proba(table), multi_class="ovr") == 1
    cli("predict", "m.dbc", "table.csv")
    assert pd.read_csv("predictions.csv", dtype=str)["prediction"].tolist() == labels * 10


@pytest.mark.parametrize("labels", [["0.0", "1.0"], ["TRUE", "FALSE"]])
def test_cli_matches_file_labels_to_python_model_classes(cli, labels):
    table = pd.read_csv(write_labels(labels))
    save(make_classifier().fit(table[["v"]], table["y"]), "m.dbc")
    assert "100.00" in cli("inspect", "m.dbc", "table.csv", "--target", "y").out


def test_numeric_target_uses_decimal_separator_of_features():
    rows = [f"{i},5;{1 + i % 9},{100 + i}\n" for i in range(40)]
    Path("table.csv").write_text("v;y\n" + "".join(rows) + "7,5;unknown\n")
    dataset = read_dataset(Path("table.csv"), ReadOptions(target="y"))
    assert dataset.labels[:2].tolist() == [1.1, 2.101]
    assert dataset.messages == ["excluded 1 row whose target is 'unknown'"]


def test_boolean_labels_round_trip(cli):
    table = pd.DataFrame({"x": np.arange(60) % 6 / 2, "y": np.arange(60) % 6 > 2})
    table.to_csv("table.csv", index=False)
    fit_file(cli, "table.csv")
    assert load("m.dbc").predict(table[["x"]]).tolist() == table["y"].tolist()
    assert "100.00" in cli("inspect", "m.dbc", "table.csv").out
    cli("predict", "m.dbc", "table.csv")
    predictions = pd.read_csv("predictions.csv", dtype=str)
    assert list(predictions) == ["prediction", "p_False", "p_True"]
    assert predictions["prediction"].tolist() == table["y"].astype(str).tolist()
