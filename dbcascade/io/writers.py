"""Writers that append batches of rows to a stream, selected by the output file's suffix."""

import csv
import gzip
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from dbcascade.io.csv_output import format_delimited
from dbcascade.io.raw_table import open_binary
from dbcascade.io.value_formatting import format_json, format_json_objects, map_columns
from dbcascade.io.workbook_output import SHEET_NAME, open_workbook_writer
from dbcascade.utils.errors import InputError

_MAX_HEADER_BYTES = 2**24

type AppendRows = Callable[[pa.Table], int]  # returns the number of cells that it escaped
type Writer = Callable[[Any], AbstractContextManager[AppendRows]]  # takes a binary stream


@contextmanager
def _open_delimited_writer(separator: str, stream: Any) -> Iterator[AppendRows]:
    is_first_batch = True

    def append_rows(table: pa.Table) -> int:
        nonlocal is_first_batch
        text, n_escaped_cells = format_delimited(table, separator, header=is_first_batch)
        stream.write(text.encode())
        is_first_batch = False
        return n_escaped_cells

    yield append_rows


@contextmanager
def _open_json_lines_writer(stream: Any) -> Iterator[AppendRows]:
    def append_rows(table: pa.Table) -> int:
        lines = format_json_objects(table.column_names, list(map_columns(format_json, table)))
        stream.write("\n".join([*lines.to_pylist(), ""]).encode())
        return 0

    yield append_rows


@contextmanager
def _open_gzip_writer(open_writer: Writer, stream: Any) -> Iterator[AppendRows]:
    with (
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as gzip_stream,
        open_writer(gzip_stream) as append_rows,
    ):
        yield append_rows


@contextmanager
def _open_parquet_writer(stream: Any) -> Iterator[AppendRows]:
    from pyarrow.parquet import ParquetWriter

    writer: ParquetWriter | None = None  # created from the schema of the first batch

    def append_rows(table: pa.Table) -> int:
        nonlocal writer
        if writer is None:
            schema = _build_parquet_schema(table.schema)
            writer = exit_stack.enter_context(ParquetWriter(stream, schema))
        writer.write_table(table.cast(writer.schema))
        return 0

    with ExitStack() as exit_stack:
        yield append_rows


def _build_parquet_schema(schema: pa.Schema) -> pa.Schema:
    """Declare integers as nullable, or pandas would round a column with a null to floats."""
    integers = {
        field.name: pd.array(np.empty(0, field.type.to_pandas_dtype()))
        for field in schema
        if pa.types.is_integer(field.type)
        and field.nullable
        and b"ARROW:extension:name" not in (field.metadata or {})
    }
    pandas_schema = pa.Schema.from_pandas(pd.DataFrame(integers), preserve_index=False)
    return schema.with_metadata(pandas_schema.metadata)


def _read_first_line(path: Path) -> str:
    with open_binary(path) as stream:
        return stream.readline(_MAX_HEADER_BYTES).decode("utf-8-sig")


def _read_delimited_names(separator: str, path: Path) -> list[str]:
    return next(csv.reader([_read_first_line(path)], delimiter=separator))


def _read_json_lines_names(path: Path) -> list[str]:
    record = json.loads(_read_first_line(path))
    return list(record) if isinstance(record, dict) else []


def _read_parquet_names(path: Path) -> list[str]:
    from pyarrow.parquet import read_schema

    return read_schema(path).names


def _read_workbook_names(path: Path) -> list[str]:
    with CalamineWorkbook.from_path(path) as workbook:
        if workbook.sheet_names != [SHEET_NAME]:
            return []
        rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python(nrows=1)
    return [str(name) for row in rows for name in row]


class OutputFormat(NamedTuple):
    open_writer: Writer
    read_header: Callable[[Path], list[str]]

    def read_column_names(self, path: Path) -> list[str]:
        """Return the column names of the file at `path`, or [] if it is not in this format."""
        try:
            return self.read_header(path)
        except OSError, ValueError, csv.Error, CalamineError:
            return []


_TEXT_FORMATS_BY_SUFFIX = {
    **{
        suffix: OutputFormat(
            partial(_open_delimited_writer, separator), partial(_read_delimited_names, separator)
        )
        for suffix, separator in [(".csv", ","), (".tsv", "\t")]
    },
    **dict.fromkeys(
        [".jsonl", ".ndjson"], OutputFormat(_open_json_lines_writer, _read_json_lines_names)
    ),
}
_FORMATS_BY_SUFFIX = {
    **_TEXT_FORMATS_BY_SUFFIX,
    **{
        f"{suffix}.gz": OutputFormat(partial(_open_gzip_writer, open_writer), read_header)
        for suffix, (open_writer, read_header) in _TEXT_FORMATS_BY_SUFFIX.items()
    },
    **dict.fromkeys([".parquet", ".pq"], OutputFormat(_open_parquet_writer, _read_parquet_names)),
    ".xlsx": OutputFormat(open_workbook_writer, _read_workbook_names),
}


def get_output_format(path: Path) -> OutputFormat:
    """Return the format for the suffix of `path`."""
    for suffix, output_format in _FORMATS_BY_SUFFIX.items():
        if path.name.lower().endswith(suffix):
            return output_format
    raise InputError(
        f"{path}: unsupported output format; end the name in .csv, .tsv or .jsonl (each "
        "optionally followed by .gz), .parquet or .xlsx"
    )
