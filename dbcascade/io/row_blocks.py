"""Blocks of consecutive rows from a worksheet or a text file, held as Arrow columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.io.csv_output import FORMULA_PATTERN
from dbcascade.schema.column_parser import ROW_INDEX_NAME
from dbcascade.utils.arrays import Array, compute_batch_size

STRING_TYPE = pa.large_string()


class RowBlock(NamedTuple):
    """Rows of a table. An index is a position in the block, and a row number one in the file."""

    table: pa.Table
    row_numbers: Array  # one-based, as messages show them

    def drop_rows(self, indices: Array) -> RowBlock:
        mask = np.ones(len(self.row_numbers), bool)
        mask[indices] = False
        return RowBlock(self.table.filter(mask), self.row_numbers[mask])

    def get_row(self, index: int) -> list[str]:
        """Return the row at `index` as strings, with "" for null."""
        values = (column[int(index)].as_py() for column in self.table.itercolumns())
        return ["" if value is None else str(value) for value in values]

    def find_blank_rows(self, column_indices: Iterable[int]) -> Array:
        """Return the indices of the rows that are blank in all columns at `column_indices`."""
        row_indices = np.arange(len(self.row_numbers))
        for column_index in column_indices:
            column = self.table.column(column_index)
            if len(row_indices) < len(column):
                column = column.take(row_indices)
            row_indices = row_indices[is_blank(column)]
            if len(row_indices) == 0:
                break
        return row_indices

    def to_frame(self) -> pd.DataFrame:
        """Convert to a frame indexed by row number, undoing `escape_formula`."""
        columns = [_unescape_formulas(column) for column in self.table.columns]
        frame = pa.table(columns, self.table.column_names).to_pandas(split_blocks=True)
        index = pd.Index(self.row_numbers, name=ROW_INDEX_NAME)
        return frame.set_axis(index) if columns else pd.DataFrame(index=index)


def _unescape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_string_column(column) and pc.any(pc.starts_with(column, "'")).as_py():
        return pc.replace_substring_regex(column, f"^'({FORMULA_PATTERN})", r"\1")
    return column


def is_string_column(column: pa.ChunkedArray) -> bool:
    return column.type == STRING_TYPE


def strip_to_null(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strip surrounding whitespace, and replace the resulting empty strings with null."""
    stripped = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(stripped, ""), None, stripped)


def is_blank(column: pa.ChunkedArray) -> Array:
    """Return a mask of the values that are null, empty or only whitespace."""
    if is_string_column(column):
        column = strip_to_null(column)
    return column.is_null().to_numpy() if column.null_count else np.zeros(len(column), bool)


def build_string_table(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pa.Table:
    """Build a table of string columns from `rows`, each of length `len(names)`."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array(values, STRING_TYPE) for values in columns], list(names))


def iter_string_tables(
    rows: Iterator[Sequence[str | None]], names: Sequence[str]
) -> Iterator[pa.Table]:
    """Yield `rows` in batches, as tables of string columns."""
    batch_size = compute_batch_size(len(names))
    while batch := list(islice(rows, batch_size)):
        yield build_string_table(batch, names)
