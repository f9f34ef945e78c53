"""The output formats, read back by other libraries."""

import csv
import datetime
import json
import math
import re
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from dbcascade import InputError
from dbcascade.io.writers import get_output_format

TEXTS = st.text(min_size=1) | st.sampled_from(["=1+1", "'=1", "007", 'a,"b"\r\n', "_x000D_", " a "])
BYTES = st.binary(min_size=1)
DATETIMES = st.datetimes(datetime.datetime(1, 1, 2), datetime.datetime(9999, 12, 30))
NANOSECONDS = st.integers(-(2**62), 2**62)
VALUES_BY_TYPE = {
    pa.null(): st.none(),
    pa.bool_(): st.booleans(),
    pa.int8(): st.integers(-128, 127),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float32(): st.floats(width=32, allow_nan=False),
    pa.float64(): st.floats(allow_nan=False),
    pa.decimal128(38, 9): st.decimals(-(10**20), 10**20, places=9),
    pa.string(): TEXTS,
    pa.large_string(): TEXTS,
    pa.dictionary(pa.int32(), pa.string()): TEXTS,
    pa.binary(): BYTES,
    pa.uuid(): st.uuids().map(lambda value: value.bytes),
    pa.date32(): st.dates(),
    pa.time64("us"): st.times(),
    pa.timestamp("ms"): DATETIMES.map(lambda value: value.replace(microsecond=0)),
    pa.timestamp("us"): DATETIMES,
    pa.timestamp("ns"): NANOSECONDS,
    pa.timestamp("us", "Europe/Berlin"): DATETIMES,
    pa.duration("ns"): NANOSECONDS,
    pa.list_(pa.int64()): st.lists(st.none() | st.integers(-(2**63), 2**63 - 1)),
    pa.struct({"a": pa.list_(pa.date32()), "b": pa.binary()}): st.fixed_dictionaries(
        {"a": st.none() | st.lists(st.dates()), "b": st.none() | BYTES}
    ),
    pa.map_(pa.string(), pa.float64()): st.lists(st.tuples(TEXTS, st.floats(-1, 1))),
}
WRITE_WORKBOOK_WITH_SIZE_LIMIT = """
import resource, sys, tempfile
import pyarrow as pa
from dbcascade.io.workbook_output import open_workbook_writer
tempfile.tempdir = "."
for limit, n_rows in [(100, 1), (20_000, 10_000)]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        with open_workbook_writer(sys.stdout.buffer) as append_rows:
            append_rows(pa.table({"x": range(n_rows)}))
    except OSError as error:
        print(error.strerror)
"""


@st.composite
def draw_columns(draw):
    data_type = draw(st.sampled_from(list(VALUES_BY_TYPE)))
    values = st.none() | VALUES_BY_TYPE[data_type] | VALUES_BY_TYPE[data_type]
    return pa.array(draw(st.lists(values, min_size=2, max_size=4)), data_type)


def write_column(path, column):
    """Write `column` as "id" in two batches."""
    table = pa.table({"id": column, "prediction": range(len(column))})
    with path.open("wb") as stream, get_output_format(path).open_writer(stream) as append_rows:
        append_rows(table[:1])
        append_rows(table[1:])


def read_cells(path):
    if path.suffix == ".jsonl":
        lines = path.read_bytes().splitlines()
        return [json.loads(line, parse_float=Decimal)["id"] for line in lines]
    if path.suffix == ".xlsx":
        rows = (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
        return [None if row[0] == "" else row[0] for row in rows[1:]]
    with path.open(newline="", encoding="utf-8") as stream:
        rows = list(csv.reader(stream, delimiter="," if path.suffix == ".csv" else "\t"))
    return [re.sub(r"^'('*[-=+@\t\r])", r"\1", row[0]) or None for row in rows[1:]]


def parse_cell(cell, data_type):
    """Return the value that `cell` represents, as the manual describes it."""
    if cell is None:
        return None
    if pa.types.is_nested(data_type):
        value = json.loads(cell) if isinstance(cell, str) else cell
        if pa.types.is_struct(data_type):
            return {field.name: parse_cell(value[field.name], field.type) for field in data_type}
        return [parse_cell(item, data_type.field(0).type) for item in value]
    parsers = {
        pa.types.is_boolean: {"True": True, "False": False}.get,
        pa.types.is_integer: lambda text: int(Decimal(text)),
        pa.types.is_floating: float,
        pa.types.is_decimal: Decimal,
        pa.types.is_binary: bytes.fromhex,
        pa.uuid().equals: lambda text: uuid.UUID(text).bytes,
        pa.types.is_date: lambda text: datetime.datetime.fromisoformat(text).date(),
        pa.types.is_time: datetime.time.fromisoformat,
        pa.timestamp("ns").equals: lambda text: np.datetime64(text, "ns").item(),
        pa.types.is_timestamp: datetime.datetime.fromisoformat,
        pa.types.is_duration: lambda text: pd.Timedelta(text).value,
    }
    parse = next((parse for is_type, parse in parsers.items() if is_type(data_type)), str)
    return parse(str(cell))


@settings(max_examples=50)
@given(column=draw_columns())
@example(column=pa.array([1234567890123456789, 1234567890123456788, None, 7]))
@example(column=pa.array([1.2345678901234567e-15, 0.1 + 0.2, -math.inf]))
@example(column=pa.array(["1850-01-02", "1900-01-01", "1900-02-28", "2024-02-29"]).cast("date32"))
@example(column=pa.array([datetime.datetime(1850, 1, 1)] * 2, pa.timestamp("us", "Europe/Berlin")))
def test_any_column_reads_back_equal_from_every_format(column):
    write_column(Path("out.parquet"), column)
    assert pq.read_table("out.parquet")["id"].to_pylist() == column.to_pylist()
    for suffix in (".csv", ".tsv", ".jsonl", ".xlsx"):
        path = Path("out" + suffix)
        write_column(path, column)
        values = [parse_cell(cell, column.type) for cell in read_cells(path)]
        assert pa.array(values, column.type).to_pylist() == column.to_pylist(), suffix


def test_value_that_does_not_fit_is_refused_by_column_name():
    with pytest.raises(InputError, match=r"the column 'id' .* 40,000 characters"):
        write_column(Path("out.xlsx"), pa.array(["a", "b" * 40_000]))


def test_pandas_reads_integers_with_nulls_exactly():
    write_column(Path("out.parquet"), pa.array([1234567890123456789, None]))
    assert pd.read_parquet("out.parquet")["id"].dropna().tolist() == [1234567890123456789]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on file sizes")
def test_failed_workbook_write_raises_os_error_and_leaves_no_files():
    """One limit is exceeded while the workbook closes, and the other while rows are written."""
    command = [sys.executable, "-B", "-c", WRITE_WORKBOOK_WITH_SIZE_LIMIT]
    result = subprocess.run(command, capture_output=True, encoding="latin-1")
    assert (result.stdout, result.stderr) == ("File too large\n" * 2, "")
    assert not list(Path().iterdir())
