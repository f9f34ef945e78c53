"""Detection of columns whose distribution differs from the training data's."""

import warnings

import numpy as np
import pandas as pd
import pytest

from dbcascade import ShiftWarning, load
from dbcascade.schema.shift import add_column_profiles, warn_on_shift
from tests.schema.helpers import (
    N_ROWS,
    fit_table,
    make_table,
    parse_frame_column,
    predict_table,
    predict_with_error,
)


@pytest.mark.parametrize(
    ("name", "value", "training_summary", "new_summary"),
    [
        ("member", "Ja", "'Yes'", "'Ja'"),
        ("weight", None, "from 1.0", "missing values in 120 of 120"),
    ],
)
def test_shifted_column_stops_cli_and_warns_in_python(
    cli, name, value, training_summary, new_summary
):
    fit_table(cli, make_table())
    shifted = make_table().assign(**{name: value})
    error = predict_with_error(cli, shifted)
    assert training_summary in error
    assert new_summary in error
    assert f"allow_shift={name}" in error
    _, messages = predict_table(cli, shifted, f"allow_shift={name}")
    assert new_summary in messages
    predictions, _ = predict_table(cli, shifted[:1])  # too few rows to detect a shift
    assert len(predictions.splitlines()) == 1 + 1
    with pytest.warns(ShiftWarning, match=name):
        load("m.dbc").predict(shifted)


@pytest.mark.parametrize("name", ["weight", "day", "member"])
def test_empty_column_stops_short_file_and_warns_in_python(cli, name):
    fit_table(cli, make_table())
    shifted = make_table()[:5].assign(**{name: None})
    assert f"{name!r} has missing values in 5 of 5" in predict_with_error(cli, shifted)
    with pytest.warns(ShiftWarning, match=name):
        load("m.dbc").predict(shifted)


def test_few_missing_rows_are_no_shift_if_training_had_many(cli):
    table = make_table()
    fit_table(cli, table.assign(weight=table["weight"].where(table.index % 3 > 0)))
    predictions, _ = predict_table(cli, table[:3].assign(weight=None))
    assert len(predictions.splitlines()) == 1 + 3


def test_variation_that_training_data_also_had_is_not_shift(cli):
    def make_offset_table(offset):
        table = make_table()
        authors = [f"name {offset + i // 100 * i}{i % 110}" for i in range(N_ROWS)]
        return table.assign(
            name=[f"n{offset + i % 110}" for i in range(N_ROWS)],
            comment=[f"{author} wrote a few words" for author in authors],
            weight=table["weight"] + offset / 1e6,
            day=table["day"] + pd.Timedelta(days=offset),
            ratio=table["ratio"].where(table.index < 50 - offset),
        )

    fit_table(cli, make_offset_table(0))
    predictions, _ = predict_table(cli, make_offset_table(1000))
    assert len(predictions.splitlines()) == 1 + N_ROWS
    with warnings.catch_warnings(action="error"):
        load("m.dbc").predict(make_offset_table(1000))


def test_small_shifts_are_reported_with_counts(cli):
    table = make_table()
    fit_table(cli, table)
    table.loc[:6, ["zip", "weight"]] = ["55555", None]
    _, messages = predict_table(cli, table)
    assert "'zip' has unseen values in 7 of 120 rows ('55555')" in messages
    assert "'weight' has missing values in 7 of 120 rows" in messages


@pytest.mark.parametrize("n_rows", [20, N_ROWS])
def test_out_of_range_numbers_get_the_same_message_in_cli_and_python(cli, n_rows):
    table = make_table()
    fit_table(cli, table)
    shifted = table.assign(weight=table["weight"] * 1000)[:n_rows]
    _, messages = predict_table(cli, shifted)
    with pytest.warns(ShiftWarning, match=f"'weight' is out of range in {n_rows} of") as records:
        load("m.dbc").predict(shifted)
    assert [str(record.message) in messages for record in records] == [True]


def test_stored_text_summary_is_shown_as_free_text():
    table = parse_frame_column([f"comment number {i % 35} of many" for i in range(40)])
    schema = add_column_profiles(table.schema, table)
    assert schema.columns[0].profile.summary == "notes"
    with pytest.warns(ShiftWarning, match="the training data had free text"):
        warn_on_shift(schema.read(pd.DataFrame({"v": ["N/A"] * 40})))


@pytest.mark.parametrize(
    ("name", "template"), [("customer", "person {:c}"), ("reference", "AB-{}")]
)
def test_new_identifiers_are_predicted_without_a_warning(cli, name, template):
    def make_identifier_table(first):
        return make_table().assign(
            **{name: [template.format(first + index % 24) for index in range(N_ROWS)]}
        )

    fit_table(cli, make_identifier_table(ord("a")))
    new_table = make_identifier_table(ord("α"))
    _, messages = predict_table(cli, new_table)
    assert f"120 of 120 rows belong to new groups in the column {name!r}" in messages
    with warnings.catch_warnings(action="error"):
        load("m.dbc").predict(new_table)


def test_only_later_years_are_not_out_of_range(cli):
    table = make_table().assign(year=2020 + np.arange(N_ROWS) % 4)
    fit_table(cli, table)
    assert "out of range" not in predict_table(cli, table.assign(year=2025))[1]
    assert "'year' is out of range" in predict_table(cli, table.assign(year=25))[1]
