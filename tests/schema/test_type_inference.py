"""Inference of a column's type and format."""

import datetime
from decimal import Decimal
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dbcascade import InputError
from dbcascade.preprocessing.table_encoding import TableEncoder
from dbcascade.schema.column_format import PARSED_TYPES, STRING_TYPES, ColumnType
from tests.schema.helpers import (
    parse_csv_column,
    parse_frame_column,
)

DECIMALS = [f"{number}.25" for number in range(100, 140)]


def test_each_column_type_is_either_parsed_or_string():
    assert sorted([*PARSED_TYPES, *STRING_TYPES]) == sorted(get_args(ColumnType))


@pytest.mark.parametrize(
    "categories",
    [
        [*"23456789", "10", *"JQKA"],
        ["<=50K", ">50K"],
        ["12A", "12B", "14C", "3A"],
        ["1st", "2nd", "3rd"],
        ["18-25", "26-40", "65+"],
        ["yes", "no"],
        ["2 BHK", "2 Bedroom", "3 BHK", "4 BHK", "4 Bedroom"],
        [f"{year}{term}" for year in range(1990, 2010) for term in ("SP", "FA")],
        [*map(str, range(60)), "49A"],
        ["50-", "55-", "60-", "65+"],
        [f"555-{number}" for number in range(1200, 1240)],
        ["2012-13", "2013-14", "2011-12"],
        [*map(str, range(98100, 98140)), "98115-2204"],
        [f"{1000 + number} A{chr(65 + number)}" for number in range(25)],
    ],
    ids=lambda categories: categories[-1],
)
def test_number_like_codes_are_categorical(categories):
    assert parse_csv_column(categories * 3).column_types == {"v": "category"}
    assert parse_frame_column(categories * 3).schema.column_types == {"v": "category"}


def test_missing_value_tokens_are_reported_even_if_in_majority(cli):
    parse_csv_column([*DECIMALS, *["unknown"] * 90, "refused", "?", ""])
    output = cli("init", "table.csv", "--target", "y").out
    assert "90 'unknown', 1 'refused', 1 '?', 1 empty" in output
    assert "number  decimal point" in output


@pytest.mark.parametrize(
    ("strings", "message"),
    [
        ([f"{string} kg" for string in DECIMALS] + ["500 g"] * 9, "data row 41: '500 g'.* in kg"),
        ([f"${string}" for string in DECIMALS] + ["€5"], r"data row 41: '€5'.* in \$"),
        ([f"{string}%" for string in DECIMALS] + ["37.5"] * 5, "data row 41: '37.5'.* in %"),
        (
            [f"{string} Mb/s" for string in DECIMALS] + ["2 MB/s"] * 5,
            "data row 41: '2 MB/s'.* in Mb/s",
        ),
        (DECIMALS + ["3 lb"] * 9, "data row 41: '3 lb'.* with no unit"),
        (
            DECIMALS + [string.replace(".", ",") for string in DECIMALS[:9]],
            "data row 41: .*set decimal",
        ),
        ([f"1,{number}" for number in range(100, 140)] + ["3.5"], "data row 1: .*set decimal"),
        ([f"{day}/01/2024" for day in range(1, 30)] + ["01/13/2024"], "row 30: .*set day_first"),
    ],
)
def test_inconsistent_column_raises_at_first_invalid_row(strings, message):
    with pytest.raises(InputError, match=message):
        parse_csv_column(strings)


def test_decimal_option_applies_only_to_columns_with_ambiguous_values():
    with pytest.raises(InputError, match=r"data row 3: '3\.5'"):
        parse_csv_column(["1,250", "2,500", "3.5"], decimal=",")
    assert parse_csv_column(["0.25", "3.5"], decimal=",").table["v"].tolist() == [0.25, 3.5]


@pytest.mark.parametrize(
    ("array", "expected_type", "expected_first"),
    [
        (pa.array([1.5, None, 2.0]), "number", 1.5),
        (pa.array([3, None, 2]), "number", 3),
        (pa.array([True, None, False]), "number", 1),
        (pa.array([Decimal("1.25"), None, Decimal("2.00")]), "number", 1.25),
        (pa.array(["1,5", None, "2"]), "number", 1.5),
        (pa.array([datetime.timedelta(minutes=2), None, datetime.timedelta(0)]), "number", 120),
        (pa.array([datetime.time(1, 2), None, datetime.time(3)]), "number", 3720),
        (pa.array([19_000, None, 0], pa.date32()), "date", np.datetime64("2022-01-08")),
        (pa.array([0, None, 9], pa.timestamp("s", "Asia/Tokyo")), "date", np.datetime64(9, "h")),
        (pa.array(["a", None, "b"]), "category", "a"),
        (pa.array(["7", None, "8"]).dictionary_encode(), "category", "7"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
@pytest.mark.parametrize("backend", ["arrow", "numpy"])
def test_native_dtypes_are_converted(array, expected_type, expected_first, backend):
    series = array.to_pandas(types_mapper=pd.ArrowDtype if backend == "arrow" else None)
    training_table = parse_frame_column(series)
    for table in (training_table, training_table.schema.read(series.to_frame())):
        [(column, values)] = table.get_column_values()
        assert column.column_type == expected_type
        assert values[0] == expected_first
        assert pd.isna(values[1])


@pytest.mark.parametrize("n_zeros", [1, 60, 300])
def test_large_values_stay_distinct_after_encoding(n_zeros):
    amounts = np.append(np.zeros(n_zeros), 4e9 + np.random.default_rng(0).permutation(100))
    matrix = TableEncoder().fit_transform(parse_frame_column(amounts))
    assert len(np.unique(matrix)) == 101
