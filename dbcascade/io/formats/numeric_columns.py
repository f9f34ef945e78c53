"""A fast path that reads a delimited file's plain numeric columns as floats, not as strings.

This takes much less time and memory. It applies only to columns that convert losslessly.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.io.raw_table import NO_ROWS_MESSAGE
from dbcascade.io.row_blocks import RowBlock, is_string_column, strip_to_null
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

type NumericTypes = dict[str, pa.DataType]  # by column name

_EXACT_INTEGER_LIMIT = 2.0**53  # float64 cannot distinguish consecutive integers above this
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_INTEGER_PATTERN = re.compile(r"-?(0|[1-9]\d*)")
_FLOAT_PATTERN = re.compile(_INTEGER_PATTERN.pattern + r"(\.\d+)?([eE][-+]?\d+)?")
_AMBIGUOUS_POINT_PATTERN = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")  # may be a thousands separator


def infer_numeric_types(
    rows: Sequence[Sequence[str]], names: Sequence[str], decimal: str = "."
) -> NumericTypes:
    """Find the columns of `rows` that hold integers, or floats with an unambiguous `decimal`."""
    numeric_types = {}
    for name, column in zip(names, zip_longest(*rows, fillvalue=""), strict=False):
        values = [value for value in map(str.strip, column) if value]
        if decimal == "," and values:
            values = "\0".join(values).translate(_SWAPPED_MARKS).split("\0")
        if not values or not all(map(_FLOAT_PATTERN.fullmatch, values)):
            continue
        if all(map(_INTEGER_PATTERN.fullmatch, values)):
            numeric_types[name] = pa.int64()
        elif any(map(_has_decimal_point, values)):
            numeric_types[name] = pa.float64()
    return numeric_types


def _has_decimal_point(value: str) -> bool:
    return "." in value and not _AMBIGUOUS_POINT_PATTERN.fullmatch(value)


def read_frame(
    read_blocks: Callable[[NumericTypes, str], Iterable[RowBlock]],
    numeric_types: NumericTypes,
    estimated_n_rows: int,
    decimal: str = ".",
) -> pd.DataFrame:
    """Concatenate all blocks, with the columns in `numeric_types` as floats.

    `read_blocks` parses those columns in the blocks where it can, and returns strings in the rest.
    If a column does not convert losslessly, the file is read again with that column as strings.
    """
    numeric_names = list(numeric_types)
    buffer = np.empty((len(numeric_names), estimated_n_rows))
    string_tables = []
    row_numbers = []
    names = []
    lossy_names: set[str] = set()
    n_rows = 0
    for block in read_blocks(numeric_types, decimal):
        end = n_rows + len(block.row_numbers)
        if end > buffer.shape[1]:
            buffer = _grow_buffer(buffer, n_rows, capacity=2 * end)
        if numeric_names and end > n_rows:
            numeric_table = block.table.select(numeric_names)
            lossy_names |= _copy_as_floats(
                numeric_table, numeric_types, decimal, buffer[:, n_rows:end]
            )
        names = block.table.column_names
        string_names = [name for name in names if name not in numeric_types]
        string_tables.append(block.table.select(string_names))
        row_numbers.append(block.row_numbers)
        n_rows = end
    if n_rows == 0:
        raise InputError(NO_ROWS_MESSAGE)
    if lossy_names:
        del buffer, string_tables  # free the memory before the second pass
        lossless_types = {
            name: dtype for name, dtype in numeric_types.items() if name not in lossy_names
        }
        return read_frame(read_blocks, lossless_types, n_rows, decimal)
    string_frame = RowBlock(pa.concat_tables(string_tables), np.concatenate(row_numbers)).to_frame()
    # One 2-D block, which pandas processes quickly and can return without a copy.
    numeric_frame = pd.DataFrame(
        buffer[:, :n_rows].T, index=string_frame.index, columns=numeric_names, copy=False
    )
    return pd.concat([numeric_frame, string_frame], axis=1)[names]


def _grow_buffer(buffer: Array, n_rows: int, capacity: int) -> Array:
    """Return an array of shape (n_columns, capacity) with the first `n_rows` of each column."""
    new_buffer = np.empty((len(buffer), capacity))
    new_buffer[:, :n_rows] = buffer[:, :n_rows]
    return new_buffer


def _copy_as_floats(
    table: pa.Table, numeric_types: NumericTypes, decimal: str, out: Array
) -> set[str]:
    """Copy `table` into `out`, of shape (n_columns, n_rows), and return the lossy column names."""
    lossy_names = set()
    if is_string_column(table.column(0)):
        columns = []
        for (name, dtype), column in zip(numeric_types.items(), table.columns, strict=True):
            strings = strip_to_null(column)
            if decimal == ",":  # a point is then invalid
                strings = pc.replace_substring(pc.replace_substring(strings, ".", "_"), ",", ".")
            try:
                columns.append(strings.cast(dtype))
            except pa.ArrowInvalid:
                columns.append(pa.nulls(len(column), dtype))
                lossy_names.add(name)
        table = pa.table(columns, list(numeric_types))
    batch = table.combine_chunks().to_batches()[0]
    values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    out[:] = values
    limit = _EXACT_INTEGER_LIMIT
    is_in_range = (values.max(axis=1) < limit) & (values.min(axis=1) > -limit)
    for index in np.flatnonzero(~is_in_range).tolist():
        n_nan_or_large = np.count_nonzero(~(np.abs(values[index]) < limit))
        if n_nan_or_large > batch.column(index).null_count:  # only an empty cell may be NaN
            lossy_names.add(batch.schema.field(index).name)
    return lossy_names
