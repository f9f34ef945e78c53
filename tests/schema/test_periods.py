"""Period labels and pandas periods as date columns."""

import numpy as np
import pandas as pd
import pytest

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.schema import Column, Schema
from tests.schema.helpers import (
    fit_file,
    parse_frame_column,
    parse_from_file_and_frame,
    predict_table,
)


@pytest.mark.parametrize(
    ("frequency", "label_format"),
    [
        ("Q", "%Y Q%q"),
        ("Q", "%YQ%q"),
        ("Q", "Q%q %Y"),
        ("Q", "Q%q-%y"),
        ("Q", "%qQ%y"),
        ("Q", "FY%y Q%q"),
        ("M", "%YM%m"),
        ("M", "%Y-%m"),
        ("M", "%b %Y"),
        ("W", None),
        ("Y", "FY%Y"),
    ],
)
def test_period_label_becomes_first_day(frequency, label_format):
    periods = pd.period_range("1998-11-01", periods=30, freq=frequency)
    labels = periods.strftime(label_format) if label_format else periods.astype(str)
    column_type, values = parse_from_file_and_frame(list(labels))
    assert column_type == "date"
    np.testing.assert_array_equal(values, periods.start_time)


def test_iso_week_becomes_monday():
    mondays = pd.date_range("2020-11-02", periods=30, freq="7D")  # includes 2020-W53
    _, values = parse_from_file_and_frame(list(mondays.strftime("%G-W%V")))
    np.testing.assert_array_equal(values, mondays)


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "h"])
def test_period_dtype_becomes_start_time(frequency):
    periods = pd.Series(pd.period_range("2020-05-01", periods=5, freq=frequency)).shift()
    training_table = parse_frame_column(periods)
    for table in (training_table, training_table.schema.read(periods.to_frame())):
        np.testing.assert_array_equal(table.get_values("v"), periods.dt.start_time)


@pytest.mark.parametrize(
    "codes",
    [
        ["Q1", "Q2", "Q3", "Q4"],
        ["Q1-01", "Q2-01", "Q3-01", "Q4-01", "Q1-02"],
        ["H1-10", "H1-20", "H2-35"],
        ["Q12001", "Q12002", "Q12003"],
        ["M8-2000", "M10-2000", "M12-1900"],
        ["2019-M01", "2019-W01", "2020-W02"],
        ["2019-H1", "2019-H2", "2019-H3"],
        ["1200-H1", "2000-H1", "4711-H2"],
    ],
    ids=lambda codes: codes[-1],
)
def test_period_like_codes_are_categorical(codes):
    assert parse_from_file_and_frame(codes * 3)[0] == "category"


def test_stored_column_type_applies_to_periods():
    columns = [
        Column("quarter", "category", ColumnFormat()),
        Column("year", "number", ColumnFormat()),
    ]
    frame = pd.DataFrame({"quarter": [pd.Period("2024Q2")], "year": [pd.Period("2024")]})
    table = Schema(columns=columns).read(frame)
    assert str(table.get_values("quarter")[0]) == "2024Q2"
    assert table.get_values("year").tolist() == [2024]


def test_next_quarter_is_predicted(cli):
    quarters = pd.period_range("2023Q1", "2024Q4", freq="Q").repeat(20)
    labels = np.where(quarters.year == 2024, "late", "early")
    pd.DataFrame({"quarter": quarters, "y": labels}).to_csv("train.csv", index=False)
    fit_file(cli, "train.csv")
    predict_table(cli, pd.DataFrame({"quarter": ["2025Q1"] * 40}))
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["late"] * 40
