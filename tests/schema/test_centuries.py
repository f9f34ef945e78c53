"""The century of two-digit years."""

import numpy as np
import pandas as pd
import pytest

from tests.schema.helpers import parse_frame_column, parse_from_file_and_frame

CURRENT_YEAR = pd.Timestamp.now().year


def read_new_values(training_values, new_values):
    schema = parse_frame_column(training_values).schema
    return schema.read(pd.DataFrame({"v": new_values})).get_values("v")


@pytest.mark.parametrize("date_format", ["%d/%m/%y", "%d-%b-%y"])
@pytest.mark.parametrize("offsets", [(-82, -28), (-82, -59), (-95, 0), (-30, 10), (-2, 28)])
def test_training_dates_keep_their_century(offsets, date_format):
    first, last = (f"{CURRENT_YEAR + offset}-01-20" for offset in offsets)
    dates = pd.date_range(first, last, periods=150).normalize()
    _, values = parse_from_file_and_frame(dates.strftime(date_format))
    np.testing.assert_array_equal(values, dates)


def test_quarter_labels_keep_their_century():
    quarters = pd.period_range("1960Q1", "1999Q4", freq="Q")
    _, values = parse_from_file_and_frame(quarters.strftime("Q%q-%y"))
    np.testing.assert_array_equal(values, quarters.start_time)


@pytest.mark.parametrize("training_format", ["%d-%b-%y", "%d-%b-%Y", "%F"])
def test_new_rows_get_the_century_nearest_to_the_training_dates(training_format):
    dates = pd.date_range("1950-01-20", "1999-01-20", periods=60).strftime(training_format)
    values = read_new_values(dates, ["01-Mar-40", "29-Feb-00", "01-Mar-2040"])
    expected = np.array(["1940-03-01", "2000-02-29", "2040-03-01"], "M8[us]")
    np.testing.assert_array_equal(values, expected)


def test_placeholder_year_does_not_decide_the_century():
    dates = [*pd.date_range("2020-01-20", periods=60).strftime("%F"), "9999-12-31"]
    assert read_new_values(dates, ["01-Mar-25"]) == np.datetime64("2025-03-01")
