"""The number, duration and date parsers, on files and data frames."""

import datetime
import doctest
import importlib
import pkgutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbcascade.schema import parsers
from tests.schema.helpers import (
    parse_frame_column,
    parse_from_file_and_frame,
)

NAN = float("nan")
PARSER_MODULES = [module.name for module in pkgutil.iter_modules(parsers.__path__)]
DATE_FORMATS = [
    "%Y-%m-%d %H:%M:%S",
    "%d %b %Y %I:%M:%S %p",
    "%a %b %d %H:%M:%S %Y",
    "%Y/%m/%d %X EST",
]


def test_parser_modules_are_discovered():
    assert {"affixes", "dates", "durations", "numbers"} <= set(PARSER_MODULES)


@pytest.mark.parametrize("name", PARSER_MODULES)
def test_parser_module_has_passing_doctests(name):
    results = doctest.testmod(importlib.import_module(f"{parsers.__name__}.{name}"), verbose=False)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize(
    "expected",
    [
        {"USD 12.50": 12.5, "USD 1,200.00": 1200, "-USD 3": -3, "7": 7},
        {"R$ 12,50": 12.5, "R$ 1.200,00": 1200, "R$ -3,10": -3.1},
        {"$5": 5, "($1,250.50)": -1250.5, "$1.2m": 1.2e6, "$3 bn": 3e9, "12.00-": -12},
        {"12,5 €": 12.5, "€3": 3, "4 EUR": 4, "1\u202f234,5 €": 1234.5},
        {"12.5K": 12_500, "1.2M": 1.2e6, "950": 950, "3k": 3000, "2B": 2e9},
        {"12.5 K": 12_500, "1.2 M": 1.2e6},
        {"300.5 K": 300.5, "273 K": 273},
        {"12m": 12, "3.5 m": 3.5},
        {"54 m²": 54, "120.5 m²": 120.5},
        {"<0.10": 0.1, "0.25": 0.25, ">20": 20, "10+": 10, "≥ 30": 30},
        {"1 year": 1, "2 years": 2, "10+ years": 10},
        {"12.5%": 0.125, "-3 %": -0.03, "0": 0},
        {"−1.5": -1.5, "1e3": 1000, "1'000.5": 1000.5, "１２": 12, "inf": float("inf")},
        {"TRUE": 1, "false": 0, "NA": NAN},
        {"1": 1, "2": 2, "3": 3, "Unknown": NAN, "###": NAN, "########": NAN, "#NAME?": NAN},
        {"15:17": 55_020, "0:59": 3540, "6:28:30": 23_310, "12:05 AM": 300, "1:00 pm": 46_800},
        {"45:10": 2710, "3:05": 185, "1:02:03": 3723},
        {"2:38": 158, "11:47": 707, "1:10:36": 4236},
        {"14h51": 53_460, "3pm": 54_000, "6 am": 21_600},
        {
            "1.274 €": 1274,
            "2.500 €": 2500,
            "3.001 €": 3001,
            "540 €": 540,
            "820 €": 820,
            "199 €": 199,
        },
        {"1.274": 1274, "2.500": 2500, "3.001": 3001, "540": 540, "820": 820, "199": 199},
        {"573,- €": 573, "12,50 €": 12.5, "–4,00 €": -4},
        {"$ -": 0, "$ 12.50": 12.5},
        {'="127.4"': 127.4, "'3.5": 3.5},
        {"(46.0)%": -0.46, "2.5%": 0.025},
        {"2500 sq ft": 2500, "900 sq ft": 900},
        {"1:23.5": 83.5, "0:59": 59},
        {"1 days 11:23:12": 127_392, "0 days 00:00:01.5": 1.5, "2 days, 1:00:00": 176_400},
        {"1h 30m": 5400, "45 mins": 2700, "2d": 172_800, "PT1M5S": 65, "P1DT1H": 90_000},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_formatted_numbers_are_parsed(expected):
    column_type, values = parse_from_file_and_frame(list(expected) * 2)
    assert column_type == "number"
    np.testing.assert_allclose(values, [*expected.values()] * 2)


@pytest.mark.parametrize(
    ("string", "timestamp"),
    [
        ("05/2024", "2024-05-01"),
        ("2024/5", "2024-05-01"),
        ("May-24", "2024-05-01"),
        ("May '24", "2024-05-01"),
        ("September 2024", "2024-09-01"),
        ("2024年5月6日", "2024-05-06"),
        ("06-May-70", "1970-05-06"),
        ("Monday, 6th May 2024", "2024-05-06"),
        ("May 6, 24", "2024-05-06"),
        ("Mon May  6 08:24:15 2024", "2024-05-06 08:24:15"),
        ("Wed Oct 10 20:19:24 +0000 2018", "2018-10-10 20:19:24"),
        ("Mon May 06 08:24:15 CEST 2024", "2024-05-06 08:24:15"),
        ("2024-05-06-08:24:15", "2024-05-06 08:24:15"),
        ("2024-05-06-08.24.15.250000", "2024-05-06 08:24:15.25"),
        ("20240506T082415Z", "2024-05-06 08:24:15"),
        ("10/Oct/2000:13:55:36 -0700", "2000-10-10 13:55:36"),
        ("2024-05-06 08:24:15 CET", "2024-05-06 08:24:15"),
        ("2024-05-06 08:24 Europe/Paris", "2024-05-06 08:24"),
        ("2024/05/06 08:24:15 PM GMT+2", "2024-05-06 20:24:15"),
        ("2024-01-06T09:00:00.123+01:00", "2024-01-06 09:00:00.123"),
        ("Mon May 06 2024 08:24:15 GMT+0200 (Central European Time)", "2024-05-06 08:24:15"),
        ("13.05.24 8:24", "2024-05-13 08:24"),
        ("9999-12-31", "9999-12-31"),
    ],
)
def test_formatted_dates_are_parsed(string, timestamp):
    column_type, values = parse_from_file_and_frame(
        [string, "2020-02-29", "2020-03-01", "never"] * 2
    )
    assert column_type == "date"
    expected = np.array([timestamp, "2020-02-29", "2020-03-01", "NaT"] * 2, "datetime64[us]")
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("date_format", ["%y/%m/%d", "%d/%m/%y"])
def test_position_of_two_digit_year_is_detected(date_format):
    dates = pd.date_range("2022-01-01", periods=100, freq="9D")
    _, values = parse_from_file_and_frame(dates.strftime(date_format))
    np.testing.assert_array_equal(values, dates)


@given(
    st.lists(st.datetimes(datetime.datetime(1900, 1, 1)), min_size=2, max_size=7),
    st.sampled_from(DATE_FORMATS),
)
def test_timestamps_round_trip_through_strings(timestamps, date_format):
    strings = [timestamp.strftime(date_format) for timestamp in timestamps]
    [(_, values)] = parse_frame_column(strings).get_column_values()
    assert values.tolist() == [timestamp.replace(microsecond=0) for timestamp in timestamps]
