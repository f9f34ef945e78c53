"""Columns that fit no number or date format cleanly."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError, load
from tests.schema.helpers import fit_file, make_classifier, parse_csv_column, parse_frame_column

DECIMALS = [f"{number}.25" for number in range(100, 140)]
INTEGERS = [str(number) for number in range(20, 60)]
NAN = float("nan")


def make_glucose_table():
    values = [*DECIMALS, *["LO"] * 20, *["HI"] * 20, *[None] * 20]
    labels = ["wait"] * 40 + ["sugar"] * 20 + ["insulin"] * 20 + ["retest"] * 20
    return pd.DataFrame({"glucose": values, "y": labels}).sample(frac=1, random_state=0)


def test_frequent_tokens_keep_their_identity_in_cli_and_python(cli):
    table = make_glucose_table()
    table.to_csv("train.csv", index=False)
    result = fit_file(cli, "train.csv")
    assert "'glucose' as numbers, plus a category" in result.out + result.err
    Path("next.csv").write_text("id;Glucose\n1;hi\n2;LO\n3;\n4;120,5\n")
    cli("predict", "m.dbc", "next.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["insulin", "sugar", "retest", "wait"]
    features = table[["glucose"]]
    for model in (load("m.dbc"), make_classifier().fit(features, table["y"])):
        assert model.n_features_in_ == 1
        assert model.predict(features).tolist() == table["y"].tolist()
    array = features.to_numpy(object)
    assert make_classifier().fit(array, table["y"]).score(array, table["y"]) == 1


@pytest.mark.parametrize(
    ("strings", "token"),
    [
        (["1 stop", "2 stops", "3 stops"] * 9, "non-stop"),
        (INTEGERS, "about 30"),
        (INTEGERS * 2, "25ish"),
        ([f"2024-01-{day:02}" for day in range(1, 29)], "ongoing"),
    ],
)
def test_token_differs_from_missing_value(strings, token):
    table = parse_csv_column([*strings, *[token] * 5, ""]).table
    assert table["v"].isna().tolist() == [False] * len(strings) + [True] * 6
    assert table["v (category)"].iloc[:-6].nunique() == 1
    assert table["v (category)"].iloc[-2] == token.lower()
    assert pd.isna(table["v (category)"].iloc[-1])


@pytest.mark.parametrize("token", ["12..5", "3 lb", "4O"])
@pytest.mark.parametrize("strings", [DECIMALS, INTEGERS * 3], ids=["decimals", "integers"])
def test_stray_value_is_missing_and_reported(strings, token):
    dataset = parse_csv_column([*strings, token])
    assert list(dataset.table) == ["v"]
    np.testing.assert_array_equal(dataset.table["v"], [*map(float, strings), NAN])
    assert dataset.messages == [f"read {token!r} in the number column 'v' as missing"]


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        (INTEGERS, {"21 - 28": 24.5, "30-40": 35, "1 to 2": 1.5}),
        (INTEGERS, {"30 years": 30, "45 yrs": 45, "41 Years": 41}),
        ([f"{string} kg" for string in INTEGERS], {"5 kilos": 5, "6kgs": 6}),
        ([f"${number}K-${number + 10}K" for number in range(50, 90)], {"$1K-$2K": 1500}),
    ],
)
def test_ranges_and_unit_variants_are_numbers(strings, expected):
    values = parse_csv_column([*strings, *expected]).table["v"]
    assert values.iloc[len(strings) :].tolist() == list(expected.values())


def test_column_with_tokens_still_rejects_other_unit_or_locale():
    schema = parse_frame_column([f"{string} kg" for string in DECIMALS] + ["LO"] * 5).schema

    def read_value(value):
        return schema.read(pd.DataFrame([[value, value]], columns=schema.names))

    assert read_value("ERR").non_numeric_values[0].tolist() == ["err"]
    with pytest.raises(InputError, match="expected a number in kg"):
        read_value("5 lb")
    with pytest.raises(InputError, match="decimal separator"):
        read_value("5,5 kg")


def test_error_lists_every_invalid_column():
    table = pd.DataFrame(
        {
            "mass": [f"{string} kg" for string in DECIMALS] + ["5 lb"],
            "price": [f"${string}" for string in DECIMALS] + ["€5"],
        }
    )
    with pytest.raises(InputError, match=r"(?s)2 columns.*'5 lb'.*na_values.*'€5'"):
        make_classifier().fit(table, np.arange(41) % 2)
    model = make_classifier(na_values=["5 LB", "€5"]).fit(table, np.arange(41) % 2)
    assert model.schema_.column_types == {"mass": "number", "price": "number"}


@pytest.mark.parametrize(
    ("name", "values", "expected_first"),
    [
        ("month", [202401, 202402, 202403, 0], "2024-01-01"),
        (
            "v",
            [year * 100 + month for year in (2023, 2024) for month in range(1, 13)],
            "2023-01-01",
        ),
        ("v", [20240131, 20240229, *range(20240301, 20240315)], "2024-01-31"),
        ("v", [202401, 202402, 202403], None),
        ("v", list(range(200001, 200013)), None),
        ("period", [202351, 202352, 202401], None),
        ("period", [202303, 202304, 202401], None),
        ("date", [20240131, 20240230], None),
    ],
)
def test_compact_dates_are_detected_only_if_certain(name, values, expected_first):
    table = pd.DataFrame({name: values * 2})
    schema = make_classifier().fit(table, np.arange(len(table)) % 2).schema_
    assert schema.column_types == {name: "date" if expected_first else "number"}
    for variant in (table, table.astype(float).astype(str)) if expected_first else ():
        assert schema.read(variant).get_values(name)[0] == np.datetime64(expected_first)


def test_python_fit_warns_about_stray_tokens_unless_listed(recwarn):
    table = pd.DataFrame({"v": [*DECIMALS, "12..5", "NA"]})
    with pytest.warns(UserWarning, match=r"read '12\.\.5' in the number column 'v' as missing"):
        make_classifier().fit(table, np.arange(42) % 2)
    make_classifier(na_values="12..5").fit(table, np.arange(42) % 2)
    assert not recwarn
