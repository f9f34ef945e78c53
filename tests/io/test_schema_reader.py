"""Reading a file for prediction with the training data's Schema."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError, load, save
from dbcascade.base.predictor import Predictor
from dbcascade.models.baselines.boosters import XGBoostBaseline
from tests.schema.helpers import (
    GERMAN_CSV,
    N_ROWS,
    US_CSV,
    fit_file,
    fit_table,
    make_table,
    predict_table,
    predict_with_error,
)


@pytest.mark.parametrize("block_bytes", [300, 10**6])
@pytest.mark.parametrize(
    ("training_options", "new_options"), [(US_CSV, GERMAN_CSV), (GERMAN_CSV, US_CSV)]
)
def test_file_in_other_locale_is_reread_from_first_row(
    cli, monkeypatch, training_options, new_options, block_bytes
):
    # The first rows, and the whole weight column, are also valid in the training locale.
    table = make_table()
    table.loc[:40, "ratio"] += 1
    table.loc[:40, "day"] = pd.Timestamp("2023-11-02")
    expected = fit_table(cli, table, csv_options=training_options)
    monkeypatch.setattr("dbcascade.io.formats.delimited.BLOCK_BYTES", block_bytes)
    predictions, messages = predict_table(cli, table, csv_options=new_options)
    assert predictions == expected
    assert "read the whole file with a decimal" in messages
    assert "set day_first" in messages


def test_locale_set_at_fit_is_changed_only_explicitly(cli):
    table = make_table()
    expected = fit_table(cli, table, "decimal=,", "day_first=true", csv_options=GERMAN_CSV)
    assert "data row 1" in predict_with_error(cli, table)
    predictions, _ = predict_table(cli, table, "decimal=.", "day_first=false")
    assert predictions == expected


def test_locale_set_at_predict_is_not_overridden(cli):
    table = make_table()
    fit_table(cli, table)
    assert "set decimal" in predict_with_error(cli, table, "decimal=.", csv_options=GERMAN_CSV)


def test_pipe_is_not_reread(cli, monkeypatch):
    table = make_table()
    fit_table(cli, table)
    stream = io.BytesIO(table.to_csv(**GERMAN_CSV).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert "set decimal" in cli("predict", "m.dbc", "/dev/stdin", expect=2).err


def test_ambiguous_separator_requires_decimal_option(cli):
    table = make_table().drop(columns="ratio")
    expected = fit_table(cli, table)
    assert "set decimal" in predict_with_error(cli, table, csv_options=GERMAN_CSV)
    predictions, _ = predict_table(cli, table, "decimal=,", csv_options=GERMAN_CSV)
    assert predictions == expected


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("ratio", "0,5", "decimal"),
        ("day", "13/01/2023", "day_first"),
        ("ratio", "x", "categorical"),
    ],
)
def test_invalid_value_error_names_row_and_remedy(cli, name, value, remedy):
    fit_table(cli, make_table())
    table = pd.read_csv("train.csv", dtype=str)
    table.loc[99, name] = value
    error = predict_with_error(cli, table)
    assert f"column {name!r}, data row 100: {value!r}" in error
    assert remedy in error


@pytest.mark.parametrize(
    ("training_template", "new_template"),
    [("{} kg", "{} lb"), ("{}%", "{}"), ("{}", "{}%"), ("${}", "€{}")],
)
def test_changed_unit_is_rejected(cli, training_template, new_template):
    table = make_table()
    fit_table(cli, table.assign(ratio=table["ratio"].map(training_template.format)))
    new_table = table.assign(ratio=table["ratio"].map(new_template.format))
    assert "is not in the column's unit" in predict_with_error(cli, new_table)
    with pytest.raises(InputError, match="unit"):
        load("m.dbc").predict(pd.read_csv("new.csv"))


def test_changed_unit_row_is_rejected(cli):
    def make_table_with_unit_row(weight_unit):
        unit_row = pd.DataFrame([{"weight": weight_unit, "ratio": "ppm"}])
        return pd.concat([unit_row, make_table().astype(str)])

    expected = fit_table(cli, make_table_with_unit_row("kg"))
    assert "'lb' for the column 'weight'" in predict_with_error(cli, make_table_with_unit_row("lb"))
    predictions, _ = predict_table(cli, make_table_with_unit_row("KG"))
    assert predictions == expected


@pytest.mark.parametrize(
    ("training_format", "new_format"),
    [("%m/%d/%Y", "%d.%m.%Y"), ("%d.%m.%Y", "%m/%d/%Y"), ("%F", "%y-%m-%d")],
)
def test_ambiguous_dates_in_new_format_require_day_first(cli, training_format, new_format):
    table = make_table()
    fit_table(cli, table, csv_options=US_CSV | {"date_format": training_format})
    ambiguous_rows = table[table["day"].dt.day <= 12]
    csv_options = US_CSV | {"date_format": new_format}
    assert "day_first" in predict_with_error(cli, ambiguous_rows, csv_options=csv_options)


def test_only_training_na_tokens_are_accepted(cli):
    def make_table_with_token(token):
        table = make_table()
        return table.assign(ratio=table["ratio"].astype(str).mask(table.index < 9, token))

    expected = fit_table(cli, make_table_with_token("unknown"))
    assert "'refused' is not a number" in predict_with_error(cli, make_table_with_token("refused"))
    for token in ("UNKNOWN", ""):
        predictions, _ = predict_table(cli, make_table_with_token(token))
        assert predictions == expected


def test_skipped_empty_row_is_reported(cli):
    fit_table(cli, make_table())
    header, *rows = Path("train.csv").read_text().splitlines()
    Path("new.csv").write_text("\n".join([header, rows[0], ",,,,,", rows[1]]))
    result = cli("predict", "m.dbc", "new.csv")
    assert "Wrote 2 predictions" in result.out
    assert "1 empty row (data row 2)" in result.err


def test_batch_size_accounts_for_class_count(cli, monkeypatch):
    table = pd.DataFrame({"v": np.arange(1000) % 20})
    save(XGBoostBaseline(n_estimators=1, random_state=0).fit(table, table["v"]), "m.dbc")
    table.to_csv("new.csv", index=False)
    batch_sizes = []
    original_call = Predictor.__call__

    def record_batch_size(predictor, batch, *args, **kwargs):
        batch_sizes.append(len(batch))
        return original_call(predictor, batch, *args, **kwargs)

    monkeypatch.setattr("dbcascade.utils.arrays.BATCH_CELL_COUNT", 4000)
    monkeypatch.setattr(Predictor, "__call__", record_batch_size)
    cli("predict", "m.dbc", "new.csv")
    assert batch_sizes == [200] * 5


@pytest.mark.parametrize("training_template", ["{:,}", "{}", "{:,.2f}"])
@pytest.mark.parametrize("is_german", [False, True])
def test_thousands_in_other_locale_are_not_parsed_as_decimals(cli, training_template, is_german):
    areas = np.random.default_rng(0).integers(0, 4000, N_ROWS)

    def write_areas(path, template, ratio, *, use_german):
        table = pd.DataFrame({"area": [template.format(area) for area in areas], "ratio": ratio})
        if use_german:
            table = table.map(lambda string: string.translate(str.maketrans(",.", ".,")))
        table["y"] = np.where(areas > 2000, "hi", "lo")
        table.to_csv(path, sep=";" if use_german else ",", index=False)

    write_areas("train.csv", training_template, "0.5", use_german=is_german)
    fit_file(cli, "train.csv")
    expected = cli("predict", "m.dbc", "train.csv", "-o", "-").out

    write_areas("unambiguous.csv", "{:,}", "0.5", use_german=not is_german)
    assert cli("predict", "m.dbc", "unambiguous.csv", "-o", "-").out == expected

    write_areas("ambiguous.csv", "{:,}", "1", use_german=not is_german)
    assert "or a thousands separator" in cli("predict", "m.dbc", "ambiguous.csv", expect=2).err
    setting = "--set=decimal=." if is_german else "--set=decimal=,"
    assert cli("predict", "m.dbc", "ambiguous.csv", "-o", "-", setting).out == expected


def test_third_decimal_is_accepted_if_file_determines_separator(cli):
    rooms = np.arange(N_ROWS) % 7
    pd.DataFrame({"rooms": rooms, "y": rooms > 2}).to_csv("train.csv", index=False)
    fit_file(cli, "train.csv")
    Path("commas.csv").write_text("rooms,y\n1.125,False\n5,True\n")
    Path("tabs.tsv").write_text("rooms\ty\n1.125\tFalse\n5.5\tTrue\n")
    for path in ("commas.csv", "tabs.tsv"):
        cli("predict", "m.dbc", path, "-o", "out.csv")
        assert pd.read_csv("out.csv")["prediction"].tolist() == [False, True]
