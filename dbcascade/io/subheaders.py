"""Detection of the rows below a header that describe the columns or complete their names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate, zip_longest

from dbcascade.schema.missing_values import is_placeholder
from dbcascade.schema.parsers.numbers import NUMBER_PATTERN

MIN_SAMPLE_ROWS = 5  # minimum number of values that are representative of a column
MAX_SUBHEADER_ROWS = 3

# A number, a date or a time in any format.
_NUMERIC_LIKE_PATTERN = re.compile(r"([A-Z]{3} |[A-Z]?[^\w\s\[{]{0,3} ?)\d[^/]*(/\d.*)?")


class _CellClass(Enum):
    """How a cell of a candidate subheader compares with the values below it."""

    TYPICAL = auto()
    INCONCLUSIVE = auto()
    STRING_ABOVE_NUMBERS = auto()
    PHRASE_ABOVE_CATEGORIES = auto()
    UNSEEN_CATEGORY = auto()


def count_subheader_rows(rows_below_header: Sequence[Sequence[str]], n_columns: int) -> int:
    """Count the leading rows that describe the columns, such as units or survey questions."""
    rows = [[cell.strip() for cell in row[:n_columns]] for row in rows_below_header]
    max_count = min(MAX_SUBHEADER_ROWS, len(rows))
    count = 0
    while count < max_count and _is_subheader(rows[count], rows[count + 1 :]):
        count += 1
    return count


def _is_subheader(row: Sequence[str], rows_below: Sequence[Sequence[str]]) -> bool:
    """Return whether no cell of `row` is typical of its column, and enough are atypical.

    One atypical cell among other non-missing cells is an anomalous value, not a subheader.
    """
    class_counts: Counter[_CellClass] = Counter()
    for _, cell_class in _classify_cells(row, rows_below):
        if cell_class is _CellClass.TYPICAL:
            return False
        class_counts[cell_class] += 1
    if not class_counts[_CellClass.STRING_ABOVE_NUMBERS]:
        return class_counts[_CellClass.PHRASE_ABOVE_CATEGORIES] >= 2
    n_atypical = class_counts.total() - class_counts[_CellClass.INCONCLUSIVE]
    return n_atypical >= 2 or (class_counts.total() == 1 and len(row) > 1)


def is_second_header_row(header_row: Sequence[str], rows_below: Sequence[Sequence[str]]) -> bool:
    """Return whether the first of `rows_below` names columns that `header_row` leaves unnamed.

    Its cells may recur below it, as survey tools write an option's name wherever it was selected.
    """
    if not rows_below:
        return False
    row, *data_rows = rows_below
    pairs = list(zip(header_row, row, strict=False))[1:]
    if not any(cell and not name for name, cell in pairs):
        return False
    n_atypical = 0
    for cell, cell_class in _classify_cells(row, data_rows):
        if cell_class is _CellClass.TYPICAL and _NUMERIC_LIKE_PATTERN.fullmatch(cell):
            return False
        n_atypical += cell_class not in (_CellClass.TYPICAL, _CellClass.INCONCLUSIVE)
    return n_atypical >= 2


def merge_header_rows(
    upper: Sequence[str], lower: Sequence[str], n_columns: int
) -> list[str] | None:
    """Return a name for each column, or None if a name is in both rows, as merged cells are.

    A name in `upper` extends over the empty cells to its right. If that gives it several columns,
    the names in `lower` are appended.

    >>> merge_header_rows(["id", "Drinks", "", "Age"], ["", "Tea", "Milk", "Response"], 4)
    ['id', 'Drinks: Tea', 'Drinks: Milk', 'Age']
    """
    upper, lower = (([*row] + [""] * n_columns)[:n_columns] for row in (upper, lower))
    if any(name and name == subname for name, subname in zip(upper, lower, strict=True)):
        return None
    groups = list(accumulate(upper, _select_latest_name))
    group_sizes = Counter(group for group, subname in zip(groups, lower, strict=True) if subname)
    return [
        ": ".join(filter(None, [group, subname]))
        if subname and (not name or group_sizes[group] > 1)
        else name
        for name, subname, group in zip(upper, lower, groups, strict=True)
    ]


def _select_latest_name(previous: str, name: str) -> str:
    return name or previous


def _classify_cells(
    row: Sequence[str], rows_below: Sequence[Sequence[str]]
) -> Iterator[tuple[str, _CellClass]]:
    """Yield each cell of `row` that is not missing, with its class."""
    for cell, *column in zip_longest(row, *rows_below, fillvalue=""):
        if not is_placeholder(cell):
            values = [value for value in column if not is_placeholder(value)]
            yield cell, _classify_cell(cell, values)


def _classify_cell(cell: str, values: Sequence[str]) -> _CellClass:
    """Compare `cell` with the non-missing `values` below it, which may start with subheaders."""
    is_numeric_like = _NUMERIC_LIKE_PATTERN.fullmatch(cell) is not None
    if len(values) < MIN_SAMPLE_ROWS:
        return _CellClass.TYPICAL if is_numeric_like else _CellClass.INCONCLUSIVE
    data_values = set(values[MAX_SUBHEADER_ROWS - 1 :])
    if cell in data_values or values[0] == cell == values[1]:
        return _CellClass.TYPICAL
    n_numeric = sum(_NUMERIC_LIKE_PATTERN.fullmatch(value) is not None for value in values)
    if n_numeric >= max(0.9 * len(values) - MAX_SUBHEADER_ROWS, len(values) / 2):
        if not is_numeric_like:
            return _CellClass.STRING_ABOVE_NUMBERS
        # Above plain numbers, "0/1" or "(1-5)" may be a unit, and "<0.1" may be a value.
        if NUMBER_PATTERN.fullmatch(values[-1]) and not NUMBER_PATTERN.fullmatch(cell):
            return _CellClass.INCONCLUSIVE
        return _CellClass.TYPICAL
    if len(data_values) > max(2, len(values) / 3):  # too many unique values to be categorical
        return _CellClass.INCONCLUSIVE
    is_phrase = re.search(r"[ ?(\[{]", cell) and len(cell) > max(map(len, data_values))
    return _CellClass.PHRASE_ABOVE_CATEGORIES if is_phrase else _CellClass.UNSEEN_CATEGORY
