"""Splitting of delimited text at row boundaries, with detection of unclosed quotes."""

import re
from collections.abc import Iterable, Iterator
from statistics import mean
from typing import NamedTuple

from dbcascade.io.row_filter import RowError
from dbcascade.io.subheaders import MIN_SAMPLE_ROWS
from dbcascade.schema.parsers.numbers import NUMBER_PATTERN

MAX_CELL_BYTES = 2**24
_MAX_EXCERPT_BYTES = 30
_QUOTED_CONTENT = rb'[^"]*+(?:""[^"]*+)*+'


class _ScanResult(NamedTuple):
    rows_end: int  # the offset after the last complete, valid row
    quote_offset: int | None = None  # the offset of an unclosed quote after `rows_end`
    is_invalid: bool = False  # False if the next chunk may close that quote


class QuoteScanner:
    """Finds row boundaries for one separator. A quote is special only at the start of a cell."""

    def __init__(self, separator: str, n_columns: int) -> None:
        self._separator = separator
        self._n_columns = n_columns
        terminators = re.escape(separator.encode()) + rb"\n"
        cell_start = rb"(?<![^%b])" % terminators
        single_line_cell = cell_start + rb'"[^"\n]*+(?:""[^"\n]*+)*+"'
        self._single_line_cells_pattern = re.compile(
            rb'(?:[^"]++|%b|(?<=[^%b])")*+' % (single_line_cell, terminators)
        )
        self._quoted_cell_pattern = re.compile(rb'"%b"' % _QUOTED_CONTENT)
        self._cell_end_pattern = re.compile(rb" *[%b]" % terminators)
        self._padded_cell_pattern = re.compile(cell_start + rb' *+("%b"?)' % _QUOTED_CONTENT)

    def align_chunks_to_rows(self, line_chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Regroup chunks of complete lines into chunks of complete rows.

        Blank lines at the end of the input are dropped. An unclosed quote raises RowError after
        all rows before it are yielded.
        """
        remainder = b""
        quote_offset = None
        for chunk in line_chunks:
            data = self._strip_padding(remainder + chunk)
            end, quote_offset, is_invalid = self._scan_rows(data)
            while end == 1 or data.endswith(b"\n\n", 0, end):
                end -= 1  # defer blank lines until a row follows them
            if end:
                yield data[:end]
            remainder = data[end:]
            if quote_offset is not None and (is_invalid or len(remainder) > MAX_CELL_BYTES):
                break
        if quote_offset is not None:
            excerpt = data[quote_offset : quote_offset + _MAX_EXCERPT_BYTES].split(b"\n")[0]
            raise RowError(
                f"has an unclosed quote at {excerpt.decode(errors='ignore')!r}; close or remove "
                "the quote, and double any quote inside a quoted cell",
                n_blank_rows=len(remainder) - len(remainder.lstrip(b"\n")),
            )

    def _strip_padding(self, data: bytes) -> bytes:
        """Remove the spaces that some programs write between a separator and a quote."""
        has_padding = b'"' in data and b' "' in data  # the one-byte search is much faster
        return self._padded_cell_pattern.sub(rb"\1", data) if has_padding else data

    def _scan_rows(self, data: bytes) -> _ScanResult:
        """Scan `data` from one multi-line quoted cell to the next, up to an unclosed quote."""
        if b'"' not in data:
            return _ScanResult(len(data))
        offset = 0
        row_start = 0
        while True:
            single_line_cells = self._single_line_cells_pattern.match(data, offset)
            quote_offset = single_line_cells.end() if single_line_cells else offset
            if quote_offset == len(data):
                return _ScanResult(len(data))
            newline_offset = data.rfind(b"\n", offset, quote_offset)
            if newline_offset >= 0:
                row_start = newline_offset + 1
            quoted_cell = self._quoted_cell_pattern.match(data, quote_offset)
            if quoted_cell is None:
                return _ScanResult(row_start, quote_offset)
            offset = quoted_cell.end()
            lines = data[row_start : data.find(b"\n", offset)].split(b"\n")
            if not self._cell_end_pattern.match(data, offset) or self._is_tabular(lines):
                return _ScanResult(row_start, quote_offset, is_invalid=True)

    def _is_tabular(self, lines: list[bytes]) -> bool:
        """Return whether the `lines` of a quoted cell are table rows between unmatched quotes."""
        rows = [line.decode().split(self._separator) for line in lines if line.strip()]
        has_many_rows = len(rows) > MIN_SAMPLE_ROWS
        if has_many_rows:
            rows = rows[1:]  # the cell with the unmatched quote may contain separators
        if self._n_columns < 2 or any(len(row) != self._n_columns for row in rows):
            return False
        columns = [[cell.strip() for cell in column] for column in zip(*rows, strict=True)]
        numeric_fractions = [
            mean(bool(NUMBER_PATTERN.fullmatch(cell)) for cell in column) for column in columns
        ]
        if has_many_rows:
            has_categorical_column = any(
                all(column) and 2 * len(set(column)) < len(rows) for column in columns
            )
            return has_categorical_column or max(numeric_fractions) > 0.5
        if any(0 < fraction < 1 for fraction in numeric_fractions):
            return False
        if self._n_columns == 2:  # a line of prose may end in "1,000", so ignore the last column
            return numeric_fractions[0] == 1
        return 1 in numeric_fractions
