"""Reader for workbooks: Excel's .xlsx, .xlsb and .xls, and OpenDocument's .ods."""

import datetime
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dbcascade.io.formats.formulas import find_uncalculated_cells
from dbcascade.io.headers import HEADER_SEARCH_ROWS, PREVIEW_ROWS, Header, HeaderHints, find_header
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable, check_archive_size
from dbcascade.io.row_blocks import RowBlock, build_string_table, strip_to_null
from dbcascade.io.row_filter import RowFilter
from dbcascade.schema.column_names import check_column_count
from dbcascade.utils.errors import InputError, format_count, format_items, format_unknown_name

_EMPTY_COLUMN_HINT = (
    "a possible cause is formulas with no saved values: open the workbook in a spreadsheet "
    "program and save it again"
)
_ODS_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MAX_SCORED_ROWS = 3

type _CellRange = tuple[tuple[int, int], tuple[int, int]]  # (row, column) of the first, last cell


class _MergedRange(NamedTuple):
    """Inclusive bounds of merged cells. A workbook stores their value in the top left cell only."""

    top: int
    left: int
    bottom: int
    right: int

    def fill_down(self, rows: list[list[Any]]) -> None:
        """Copy the top left value into the empty cells below it, in place."""
        for row in rows[self.top + 1 : self.bottom + 1]:
            if self.left < len(row) and row[self.left] == "":
                row[self.left] = rows[self.top][self.left]

    def fill_right(self, rows: list[list[Any]]) -> None:
        """Copy each value of the left column into the empty cells to its right, in place."""
        for row in rows[self.top : self.bottom + 1]:
            for index in range(self.left + 1, min(self.right + 1, len(row))):
                if row[index] == "":
                    row[index] = row[self.left]


def read_workbook(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    """Read the worksheet `options.sheet`, or else the visible one that best matches `hints`."""
    sheet, messages = _load_sheet(path, options.sheet, hints)
    merged_ranges = _read_merged_ranges(path, sheet)
    values = sheet.to_python(preserve_errors=True)  # from the first non-empty row and column
    messages += _clear_placeholders(path, sheet, values)
    for merged in merged_ranges:
        merged.fill_down(values)
    header = _find_sheet_header(values, merged_ranges, hints)
    for merged in merged_ranges:
        # A range that starts in the first column is a caption or a label, not several values.
        if merged.top >= header.data_start and merged.left > 0:
            merged.fill_right(values)
    rows = _format_rows(values)
    while len(rows) > header.data_start and not any(rows[-1]):
        rows.pop()
    error_codes = [cell.value for row in values for cell in row if isinstance(cell, CellError)]
    if error_codes:
        messages.append(
            f"read {format_count(len(error_codes), 'cell')} with an error "
            f"({format_items(dict.fromkeys(error_codes))}) as missing"
        )
    tables = [build_string_table(rows[header.data_start :], header.names)]
    row_filter = RowFilter(header, rows[:PREVIEW_ROWS], lambda: tables, messages, options.target)
    data_values = values[header.data_start :]
    blocks = row_filter.filter_tables(tables)
    return RawTable(
        (_restore_float_columns(block, data_values).to_frame() for block in blocks),
        has_header=header.is_in_file,
        messages=messages,
        units=row_filter.units,
        empty_column_hint=_EMPTY_COLUMN_HINT,
    )


def _clear_placeholders(path: Path, sheet: CalamineSheet, values: list[list[Any]]) -> list[str]:
    """Empty the cells of `values` in which a 0 stands for no value, and return messages."""
    first_row, first_column = sheet.start or (0, 0)
    formula_cells = find_uncalculated_cells(path, sheet.name)
    for row_index, column_index in formula_cells:
        values[row_index - first_row][column_index - first_column] = ""
    zero_dates = _find_zero_dates(values)
    for row_index, column_index in zero_dates:
        values[row_index][column_index] = ""
    messages = []
    if formula_cells:
        messages.append(
            f"read {format_count(len(formula_cells), 'formula')} with no calculated value as "
            "missing; open the workbook in a spreadsheet program and save it again"
        )
    if zero_dates:
        messages.append(f"read {format_count(len(zero_dates), 'zero date')} as missing")
    return messages


def _find_zero_dates(values: list[list[Any]]) -> list[tuple[int, int]]:
    """Return the (row, column) of each date 0, which is read as midnight, in a column of dates."""
    midnight = datetime.time()
    cells = []
    for column_index, column in enumerate(zip(*values, strict=True)):
        if midnight in column and any(isinstance(value, datetime.date) for value in column):
            cells += [
                (index, column_index) for index, value in enumerate(column) if value == midnight
            ]
    return cells


def _is_ods(path: Path) -> bool:
    return path.suffix.lower() == ".ods"


def _load_sheet(
    path: Path, sheet_name: str | None, hints: HeaderHints
) -> tuple[CalamineSheet, list[str]]:
    """Return the worksheet to read, and a message if it was selected from several."""
    if zipfile.is_zipfile(path):
        check_archive_size(path)
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            names = _list_candidate_sheets(workbook, sheet_name)
            candidates = (
                workbook.get_sheet_by_name(name, load_merged_cells=not _is_ods(path))
                for name in names
            )
            sheet = max(candidates, key=lambda candidate: _score_sheet(candidate, hints))
    except PasswordError:
        raise InputError("the workbook has a password; save a copy without one") from None
    except CalamineError as error:
        raise ValueError(error) from None
    check_column_count(sheet.width)
    if len(names) == 1:
        return sheet, []
    return sheet, [f"read the sheet {sheet.name!r} of {format_items(names)}; set sheet for another"]


def _list_candidate_sheets(workbook: CalamineWorkbook, sheet_name: str | None) -> list[str]:
    """Return `[sheet_name]`, which may be hidden, or else the names of the visible worksheets."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if sheet_name is not None:
        if sheet_name not in names:
            raise InputError(format_unknown_name("sheet", sheet_name, names))
        return [sheet_name]
    visible_names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not visible_names:
        raise InputError(
            f"the workbook has no visible sheet; set sheet to one of {format_items(names)}"
        )
    return visible_names


def _score_sheet(sheet: CalamineSheet, hints: HeaderHints) -> tuple[int, int]:
    """Score the first rows by their matching names, then by how many have several values."""
    rows = _format_rows(sheet.to_python(nrows=HEADER_SEARCH_ROWS))
    n_matched_names = max(map(hints.count_matches, rows), default=0)
    n_tabular_rows = sum(sum(map(bool, row)) > 1 for row in rows)
    return n_matched_names, min(_MAX_SCORED_ROWS, n_tabular_rows)


def _read_merged_ranges(path: Path, sheet: CalamineSheet) -> list[_MergedRange]:
    """Return the merged ranges, relative to the first non-empty row and column of `sheet`."""
    ranges = _read_ods_ranges(path, sheet.name) if _is_ods(path) else sheet.merged_cell_ranges
    first_row, first_column = sheet.start or (0, 0)
    return [
        _MergedRange(top - first_row, left - first_column, bottom - first_row, right - first_column)
        for (top, left), (bottom, right) in ranges
        if top >= first_row and left >= first_column
    ]


def _read_ods_ranges(path: Path, sheet_name: str) -> list[_CellRange]:
    """Parse the merged ranges from the XML, since Calamine reports them only for Excel formats."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return []
    namespace = _ODS_TABLE_NAMESPACE
    sheets = ElementTree.fromstring(content).iter(f"{namespace}table")
    sheet = next(sheet for sheet in sheets if sheet.get(f"{namespace}name") == sheet_name)
    ranges = []
    top = 0
    for row in sheet.iter(f"{namespace}table-row"):
        left = 0
        for cell in row:
            height = _get_ods_count(cell, "rows-spanned")
            width = _get_ods_count(cell, "columns-spanned")
            if height * width > 1:
                ranges.append(((top, left), (top + height - 1, left + width - 1)))
            left += _get_ods_count(cell, "columns-repeated")
        top += _get_ods_count(row, "rows-repeated")
    return ranges


def _get_ods_count(element: ElementTree.Element, attribute: str) -> int:
    return max(1, int(element.get(f"{_ODS_TABLE_NAMESPACE}number-{attribute}", 1)))


def _find_sheet_header(
    values: list[list[Any]], merged_ranges: list[_MergedRange], hints: HeaderHints
) -> Header:
    """Find the header. If its cells span several rows, use the lowest, which names each column."""
    n_columns = len(values[0]) if values else 0
    preview = _format_rows(values[:PREVIEW_ROWS])
    header = find_header(preview, n_columns, hints)
    bottom_indices = [
        merged.bottom for merged in merged_ranges if merged.top < header.data_start <= merged.bottom
    ]
    if not header.is_in_file or not bottom_indices:
        return header
    header_index = min(*bottom_indices, len(preview) - 1)
    blank_rows = [[""] * n_columns] * header_index
    lowest = find_header(blank_rows + preview[header_index:], n_columns, hints)
    return replace(lowest, messages=header.messages)


def _restore_float_columns(block: RowBlock, data_values: list[list[Any]]) -> RowBlock:
    """Cast columns of non-integer numeric cells to float, since "1.234" is ambiguous as a string.

    `data_values` holds the typed cell values of all rows below the header.
    """
    rows = [data_values[row_number - 1] for row_number in block.row_numbers]
    columns = block.table.columns
    for index, column in enumerate(columns):
        values = (row[index] for row in rows if row[index] != "")
        is_numeric = all(type(value) in (int, float, CellError) for value in values)
        if is_numeric and pc.any(pc.match_substring(column, ".")).as_py():
            columns[index] = strip_to_null(column).cast(pa.float64())
    return RowBlock(pa.table(columns, block.table.column_names), block.row_numbers)


def _format_rows(values: list[list[Any]]) -> list[list[str]]:
    return [list(map(_format_cell, row)) for row in values]


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return _format_duration(value)
    return "" if isinstance(value, CellError) else str(value).strip()


def _format_duration(duration: datetime.timedelta) -> str:
    """Format `duration` as H:MM:SS with optional milliseconds. The hours may exceed 24."""
    minutes, seconds = divmod(round(abs(duration.total_seconds()), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    sign = "-" if duration.total_seconds() < 0 else ""
    return f"{sign}{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
