"""Helpers that write input files and open them as the commands do."""

import csv
import io
from pathlib import Path

import openpyxl
import pandas as pd

from dbcascade.io.dataset import read_dataset
from dbcascade.io.dispatch import open_table
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.schema.column_names import is_position


def set_block_bytes(monkeypatch, n_bytes):
    monkeypatch.setattr("dbcascade.io.formats.delimited.BLOCK_BYTES", n_bytes)


def format_rows(rows):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def write_file(content, name="table.csv"):
    path = Path(name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_workbook(rows, merged_ranges=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell_range in merged_ranges:
        workbook.active.merge_cells(cell_range)
    workbook.save("table.xlsx")
    return Path("table.xlsx")


def read_for_fit(path, target="y", string_columns=(), **options):
    """Return the frame as `fit` reads it, before type inference, and the RawTable."""
    hints = HeaderHints([target], is_optional=is_position(target), string_columns=string_columns)
    with open_table(Path(path), ReadOptions(target=target, **options), hints) as raw_table:
        return raw_table.read_all(), raw_table


def read_for_predict(path, names=("y",)):
    """Return the concatenated blocks as `predict` reads them, and the RawTable."""
    with open_table(Path(path), ReadOptions(), HeaderHints(names)) as raw_table:
        return pd.concat(raw_table.iter_blocks()), raw_table


def load_dataset(path, target="y", **options):
    return read_dataset(Path(path), ReadOptions(target=target, **options))


def is_na_literal(path, name="y"):
    with open_table(Path(path), ReadOptions(), HeaderHints([name])) as raw_table:
        return raw_table.is_na_literal(name)
