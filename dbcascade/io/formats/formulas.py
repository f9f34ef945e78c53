"""Detection of the .xlsx formulas for which a library stored a placeholder instead of a result."""

import re
import zipfile
from collections import defaultdict
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

_WORKBOOK_PART = "xl/workbook.xml"
# Libraries set this flag. A spreadsheet program calculates the formulas and removes it.
_RECALCULATION_PATTERN = re.compile(rb'fullCalcOnLoad="(1|true)"')
_FORMULA_CELL_PATTERN = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)<v>([^<]*)</v>'
)


def find_uncalculated_cells(path: Path, sheet_name: str) -> list[tuple[int, int]]:
    """Return the zero-based (row, column) of the formulas in each column where all are 0."""
    cells_by_column = defaultdict(list)
    for letters, row_number, value in _FORMULA_CELL_PATTERN.findall(
        _read_flagged_sheet(path, sheet_name)
    ):
        cells_by_column[letters].append((int(row_number) - 1, value))
    return [
        (row_index, _convert_to_column_index(letters))
        for letters, cells in cells_by_column.items()
        if all(value == b"0" for _, value in cells)
        for row_index, _ in cells
    ]


def _read_flagged_sheet(path: Path, sheet_name: str) -> bytes:
    """Return the sheet's XML if the workbook is flagged for recalculation, and otherwise b""."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        workbook = archive.read(_WORKBOOK_PART) if _WORKBOOK_PART in archive.namelist() else b""
        if not _RECALCULATION_PATTERN.search(workbook):
            return b""
        sheets = ElementTree.fromstring(workbook).iterfind(".//{*}sheet")
        [sheet] = [sheet for sheet in sheets if sheet.get("name") == sheet_name]
        [sheet_id] = [value for key, value in sheet.items() if key.endswith("}id")]
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = {item.get("Id"): item.get("Target", "") for item in relationships}[sheet_id]
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _convert_to_column_index(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1
