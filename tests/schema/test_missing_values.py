"""The sets of missing-value tokens."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade import load
from dbcascade.schema.categories import UNSEEN, CategoryLookup
from dbcascade.schema.missing_values import is_placeholder
from tests.io.helpers import load_dataset, write_file
from tests.schema.helpers import fit_file, make_classifier


@pytest.mark.parametrize("token", ["?", "NA", "N/A", "#N/A", "NaN", "NULL", "None", "<NA>"])
def test_category_na_token_matches_empty_category(token):
    assert CategoryLookup(["a", ""]).get_indices([token]).tolist() == [1]


@pytest.mark.parametrize("token", ["-", "missing", ".", "nil"])
def test_possible_category_does_not_match_empty_category(token):
    assert CategoryLookup(["a", ""]).get_indices([token]).tolist() == [UNSEEN]


@pytest.mark.parametrize(
    "token", ["", "--", "N.A.", "NULL", "Missing", "unknown", "#NAME?", "-inf"]
)
def test_is_placeholder_accepts_missing_value_tokens(token):
    assert is_placeholder(token)


@pytest.mark.parametrize("value", ["%", "$", "kg", "0", "no of rooms"])
def test_is_placeholder_rejects_units_and_values(value):
    assert not is_placeholder(value)


def test_na_values_apply_to_every_column_and_to_later_files(cli):
    rows = ["1.5,a,0", "-999,none given,1", "-999.0,a,1", "2.5,b,0", "3,a,-999"] * 10
    path = write_file("\n".join(["x,kind,y", *rows]))
    dataset = load_dataset(path, na_values=[-999, "None given"])
    np.testing.assert_array_equal(dataset.table["x"][:4], [1.5, np.nan, np.nan, 2.5])
    assert dataset.table["kind"][:4].isna().tolist() == [False, True, False, False]
    assert dataset.classes.tolist() == [0, 1]
    fit_file(cli, path, "na_values=-999,none given")
    Path("next.csv").write_text("x,kind\n-999.00,a\n1,a\noops,a\n")
    cli("predict", "m.dbc", "next.csv", "-o", "out.csv", "--set=na_values=oops")
    assert pd.read_csv("out.csv")["prediction"].tolist() == [1, 0, 1]
    assert load("m.dbc").predict(pd.DataFrame({"X": [-999, 1], "Kind": "a"})).tolist() == [1, 0]


def test_na_values_apply_to_array_without_changing_it():
    array = np.array([[1.0], [-999], [2], [-999]] * 10)
    model = make_classifier(na_values=-999).fit(array, [0, 1] * 20)
    assert model.schema_.columns[0].profile.value_range == (1, 2)
    assert np.isnan(model.schema_.read(array).numeric_values[1, 0])
    assert array[1, 0] == -999


@pytest.mark.parametrize("token", ["missing", "N.A.", "--"])
def test_token_among_numeric_labels_is_missing(token):
    path = write_file("x,y\n" + f"1,0\n2,1\n3,{token}\n" * 5)
    assert load_dataset(path).classes.tolist() == [0, 1]
