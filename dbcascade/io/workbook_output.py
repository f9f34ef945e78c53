"""The writer of .xlsx files. A value that a typed cell would round is written as text."""

import datetime
import io
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.io.value_formatting import format_strings, is_number, map_columns
from dbcascade.utils.errors import InputError

SHEET_NAME = "predictions"
# The limits of the XLSX format.
MAX_SHEET_ROWS = 1_048_575  # besides the header
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
MAX_NUMBER_DIGITS = 15
MIN_DATE = "1900-03-01"  # Excel has no dates before 1900, and counts that year as a leap year
_DATE_CELL_PATTERN = re.compile(r"\d{4}-\d\d-\d\d( [\d:]{8}(\.\d{3})?)?")


class _ExactFloat(float):
    """A float that keeps its 17th digit, where XlsxWriter would format it with 16."""

    def __format__(self, format_spec: str) -> str:
        return float.__repr__(self)


@contextmanager
def open_workbook_writer(stream: Any) -> Iterator[Callable[[pa.Table], int]]:
    with _open_worksheet(stream) as sheet:
        row_indices = count()

        def append_rows(table: pa.Table) -> int:
            if sheet.dim_rowmax is None:
                sheet.write_row(next(row_indices), 0, table.column_names)
            if sheet.dim_rowmax + len(table) > MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS:
                raise InputError(
                    f"the output exceeds a worksheet's limit of {MAX_SHEET_ROWS:,} rows and "
                    f"{MAX_SHEET_COLUMNS:,} columns; write .csv or .parquet"
                )
            for row in zip(*map_columns(_convert_to_cells, table), strict=True):
                sheet.write_row(next(row_indices), 0, row)
            return 0

        yield append_rows


@contextmanager
def _open_worksheet(stream: Any) -> Iterator[Any]:
    """Yield a sheet, and write its workbook to `stream` unless the block fails.

    After a failed write, XlsxWriter leaves its temporary files and its ZIP file open.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    archive = io.BytesIO()
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": directory}
        workbook = Workbook(archive, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
        sheet = workbook.add_worksheet(SHEET_NAME)
        # A string is never a formula or a hyperlink.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.add_write_handler(_ExactFloat, lambda sheet, *cell: sheet.write_number(*cell))
        try:
            yield sheet
            workbook.close()
        except FileCreateError as error:
            os_error = error.args[0]
            traceback.clear_frames(os_error.__traceback__)  # closes the ZIP file
            raise os_error from None
        finally:
            for file in (sheet.row_data_fh, sheet.fh):
                with suppress(OSError):
                    file.close()
    stream.write(archive.getvalue())


def _convert_to_cells(array: pa.Array) -> list[Any]:
    """Return each value as a number, a boolean, a datetime or a string, or None if missing."""
    if pa.types.is_boolean(array.type):
        return array.to_pylist()
    strings = format_strings(array)
    length = pc.max(pc.utf8_length(strings)).as_py() or 0
    if length > MAX_CELL_LENGTH:
        raise ValueError(f"a value has {length:,} characters; a cell holds {MAX_CELL_LENGTH:,}")
    convert: Callable[[str], Any] = str
    if pa.types.is_floating(array.type):
        convert = _convert_float
    elif is_number(array):
        convert = _convert_exact_number
    elif pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        convert = _convert_date
    return [None if text is None else convert(text) for text in strings.to_pylist()]


def _convert_float(text: str) -> float | str:
    return text if text.endswith("inf") else _ExactFloat(text)


def _convert_exact_number(text: str) -> float | str:
    return float(text) if len(Decimal(text).as_tuple().digits) <= MAX_NUMBER_DIGITS else text


def _convert_date(text: str) -> datetime.datetime | str:
    """Return a datetime if a cell can hold it: with no time zone, and in whole milliseconds."""
    fits_cell = _DATE_CELL_PATTERN.fullmatch(text) and text >= MIN_DATE
    return datetime.datetime.fromisoformat(text) if fits_cell else text
