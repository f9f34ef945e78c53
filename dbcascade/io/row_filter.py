"""Removal of the rows below a header that are not data, with messages that report them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.io.headers import Header
from dbcascade.io.row_blocks import RowBlock, is_string_column
from dbcascade.io.subheaders import count_subheader_rows
from dbcascade.io.totals import TotalRows, find_total_rows, has_total_candidates, is_total_label
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.column_parser import ROW_INDEX_NAME
from dbcascade.schema.parsers.numbers import NUMBER_PATTERN
from dbcascade.schema.strings import to_bool_mask
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_count

_MAX_LISTED_ROWS = 5
_MAX_LABEL_COLUMNS = 3
_UNIT_PATTERN = re.compile(r" *\S{1,12} *")
_HORIZONTAL_RULE_PATTERN = re.compile(r"[-:+ ]*---[-:+ ]*")
_FOOTNOTE_PATTERN = re.compile(
    r"(?i)(sources?|notes?|quelle|fuente|fonte) ?:.*\S|(generated|exported|printed|created) \S.*"
    r"|(\*+ ?|© ?)\w.* .*|\(?\d+ (rows|records)( \w+)?\)?\.?|end of (report|file|data)\.?"
)


class RowError(Exception):
    """A parse error in the row after those already yielded and `n_blank_rows` blank rows.

    `message` is the predicate of a sentence whose subject is the row, such as "has 2 cells".
    """

    def __init__(self, message: str, n_blank_rows: int = 0) -> None:
        super().__init__(message)
        self.n_blank_rows = n_blank_rows


class _SkipReason(Enum):
    """The singular and plural noun for each type of skipped row."""

    EMPTY = ("empty row", "empty rows")
    HEADER = ("additional header row", "additional header rows")
    FOOTNOTE = ("footnote", "footnotes")
    HORIZONTAL_RULE = ("row of dashes", "rows of dashes")
    TOTAL = ("row of totals", "rows of totals")


class _SkippedRows:
    """The count and the first row numbers of the rows skipped for one reason."""

    def __init__(self) -> None:
        self.count = 0
        self._first_row_numbers: list[int] = []

    def add(self, row_numbers: Array) -> None:
        self.count += len(row_numbers)
        self._first_row_numbers.extend(
            row_numbers[: _MAX_LISTED_ROWS - len(self._first_row_numbers)]
        )

    def format_message(self, reason: _SkipReason) -> str:
        listed = ", ".join(map(str, self._first_row_numbers))
        if self.count > _MAX_LISTED_ROWS:
            listed += ", ..."
        noun = ROW_INDEX_NAME if self.count == 1 else f"{ROW_INDEX_NAME}s"
        return f"skipped {format_count(self.count, *reason.value)} ({noun} {listed})"


def is_footnote(row: Sequence[str]) -> bool:
    """Return whether the only non-blank cell of `row` is a remark such as "Source: ..."."""
    values = [cell.strip() for cell in row if cell.strip()]
    return len(values) == 1 and _FOOTNOTE_PATTERN.fullmatch(values[0]) is not None


class RowFilter:
    """Removes empty rows, repeated headers, subheaders, footnotes, horizontal rules and totals.

    `preview` holds the first rows of the file. `reread_tables` returns all rows below the header
    as strings, and is called only if a row may be a total. Skipped rows are reported by appending
    to `messages`.
    """

    def __init__(
        self,
        header: Header,
        preview: Sequence[Sequence[str]],
        reread_tables: Callable[[], Iterable[pa.Table]],
        messages: list[str],
        target: str | None,
    ) -> None:
        self._target_name = target and ColumnLookup(header.names).find(target)
        self._reread_tables = reread_tables
        self._messages = messages
        self._n_columns = len(header.names)
        rows_below = preview[header.data_start :]
        self._label_columns = _find_label_columns(rows_below, self._n_columns)
        self._n_subheaders = 0
        self._header_rows: list[list[str]] = []  # normalized: the header, then the subheaders
        if header.is_in_file:
            self._n_subheaders = count_subheader_rows(rows_below, self._n_columns)
            header_rows = preview[header.data_start - 1 : header.data_start + self._n_subheaders]
            self._header_rows = [_normalize_cells(row) for row in header_rows]
        self.units = _parse_units(header.names, rows_below[0]) if self._n_subheaders else {}
        messages.extend(header.messages)

    def filter_tables(self, tables: Iterable[pa.Table]) -> Iterator[RowBlock]:
        """Yield the data rows of `tables`. Messages are appended after the last block."""
        skipped: dict[_SkipReason, _SkippedRows] = defaultdict(_SkippedRows)
        blocks = chain(self._drop_layout_rows(tables, skipped), [None])
        total_rows = TotalRows()
        for block, next_block in pairwise(blocks):
            assert block is not None
            if has_total_candidates(block, self._label_columns, is_last_block=next_block is None):
                total_rows = self._total_rows
                is_total = np.isin(block.row_numbers, total_rows.confirmed)
                skipped[_SkipReason.TOTAL].add(block.row_numbers[is_total])
                block = block.drop_rows(np.flatnonzero(is_total))
                self._check_no_total_class(block, total_rows.ambiguous)
            yield block
        messages = sorted(
            rows.format_message(reason) for reason, rows in skipped.items() if rows.count
        )
        messages += [
            f"kept {ROW_INDEX_NAME} {row_number}, since its numbers are not totals of other rows"
            for row_number in total_rows.ambiguous
        ]
        # A second pass over the file must not report the same rows twice.
        self._messages.extend([message for message in messages if message not in self._messages])

    def _check_no_total_class(self, block: RowBlock, ambiguous_row_numbers: Sequence[int]) -> None:
        """Reject an ambiguous total row whose label is in the target column."""
        if not self._target_name:
            return
        for index in np.flatnonzero(np.isin(block.row_numbers, ambiguous_row_numbers)).tolist():
            label = block.table[self._target_name][index].as_py()
            if is_total_label(label):
                raise InputError(
                    f"{ROW_INDEX_NAME} {block.row_numbers[index]} is a {label!r} row, which would "
                    f"become a class of the target column {self._target_name!r}; remove the row"
                )

    @cached_property
    def _total_rows(self) -> TotalRows:
        blocks = self._drop_layout_rows(self._reread_tables(), defaultdict(_SkippedRows))
        return find_total_rows(blocks, self._label_columns)

    def _drop_layout_rows(
        self, tables: Iterable[pa.Table], skipped: dict[_SkipReason, _SkippedRows]
    ) -> Iterator[RowBlock]:
        """Yield non-empty blocks without the rows that are recognizable in isolation."""
        finders = {
            _SkipReason.EMPTY: self._find_empty_rows,
            _SkipReason.HEADER: self._find_header_rows,
            _SkipReason.FOOTNOTE: self._find_footnotes,
            _SkipReason.HORIZONTAL_RULE: self._find_horizontal_rules,
        }
        for block in _assign_row_numbers(tables):
            for reason, find_rows in finders.items():
                indices = find_rows(block)
                if len(indices):
                    skipped[reason].add(block.row_numbers[indices])
                    block = block.drop_rows(indices)
            if len(block.row_numbers):
                yield block

    def _find_empty_rows(self, block: RowBlock) -> Array:
        return block.find_blank_rows(range(self._n_columns))

    def _find_header_rows(self, block: RowBlock) -> Array:
        """Return the indices of the subheaders, and of repeats of the header or a subheader."""
        indices = set(np.flatnonzero(block.row_numbers <= self._n_subheaders))
        for index in self._find_header_candidates(block):
            values = _drop_empty(_normalize_cells(block.get_row(index)))
            if any(values == _drop_empty(header_row) for header_row in self._header_rows):
                indices.add(index)
            elif sorted(values) == sorted(_drop_empty(self._header_rows[0])):
                raise InputError(
                    f"{ROW_INDEX_NAME} {block.row_numbers[index]} repeats the header with the "
                    "columns in another order; use one column order throughout the file"
                )
        return np.array(sorted(indices), int)

    @cached_property
    def _header_key_column(self) -> int | None:
        """The index of the column that is searched for repeated headers.

        None if a data row could equal the header, because that has one name or only numbers.
        """
        names = self._header_rows[0] if self._header_rows else []
        if len(_drop_empty(names)) < 2:
            return None
        for index, name in enumerate(names):
            if name and not NUMBER_PATTERN.fullmatch(name):
                return index
        return None

    def _find_header_candidates(self, block: RowBlock) -> Array:
        """Return the indices of the rows with a header cell in `_header_key_column`."""
        key_index = self._header_key_column
        if key_index is None or not is_string_column(block.table.column(key_index)):
            return np.empty(0, int)
        header_cells = set(self._header_rows[0])
        header_cells.update(_get_cell(row, key_index) for row in self._header_rows)
        column = pc.fill_null(block.table.column(key_index), "")
        values = pc.utf8_lower(pc.utf8_trim_whitespace(column))
        return np.flatnonzero(pc.is_in(values, pa.array(header_cells, values.type)))

    def _find_horizontal_rules(self, block: RowBlock) -> Array:
        """Return the indices of the lines of dashes that SQL clients and Markdown tables have."""
        column = block.table.column(self._label_columns[0])
        if not is_string_column(column):
            return np.empty(0, int)
        has_dashes = to_bool_mask(pc.match_substring(column, "--").combine_chunks())
        indices = [
            index
            for index in np.flatnonzero(has_dashes).tolist()
            if _HORIZONTAL_RULE_PATTERN.fullmatch("".join(block.get_row(index)))
        ]
        return np.array(indices, int)

    def _find_footnotes(self, block: RowBlock) -> Array:
        if len(self._label_columns) < 2:
            return np.empty(0, int)
        first_column = self._label_columns[0]
        other_columns = (index for index in range(self._n_columns) if index != first_column)
        candidates = block.find_blank_rows(other_columns)
        return np.array([index for index in candidates if is_footnote(block.get_row(index))], int)


def _assign_row_numbers(tables: Iterable[pa.Table]) -> Iterator[RowBlock]:
    """Number the rows from 1, and convert a RowError to an InputError with its row number."""
    next_number = 1
    try:
        for table in tables:
            yield RowBlock(table, np.arange(next_number, next_number + len(table)))
            next_number += len(table)
    except RowError as error:
        raise InputError(f"{ROW_INDEX_NAME} {next_number + error.n_blank_rows} {error}") from None


def _find_label_columns(rows: Sequence[Sequence[str]], n_columns: int) -> list[int]:
    """Return the indices of the first non-blank columns, where a label such as "Total" may be.

    Worksheets often start with blank columns.
    """
    non_blank_indices = (
        index for index in range(n_columns) if any(_get_cell(row, index).strip() for row in rows)
    )
    return list(islice(non_blank_indices, _MAX_LABEL_COLUMNS)) or [0]


def _parse_units(names: Sequence[str], subheader: Sequence[str]) -> dict[str, str]:
    return {
        name: cell.strip()
        for name, cell in zip(names, subheader, strict=False)
        if _UNIT_PATTERN.fullmatch(cell)
    }


def _normalize_cells(row: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in row]


def _drop_empty(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell]


def _get_cell(row: Sequence[str], index: int) -> str:
    return row[index] if index < len(row) else ""
