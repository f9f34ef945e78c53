"""Detection of a delimited file's separator and header from its first lines."""

import csv
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from dbcascade.io.formats.decoding import TextFile
from dbcascade.io.formats.quotes import MAX_CELL_BYTES, QuoteScanner
from dbcascade.io.headers import HEADER_SEARCH_ROWS, PREVIEW_ROWS, Header, HeaderHints, find_header
from dbcascade.io.row_filter import RowError
from dbcascade.schema.column_names import check_column_count
from dbcascade.utils.errors import InputError

_SEPARATORS = (",", ";", "\t", "|")  # the first is the default
_MAX_PREVIEW_CHARACTERS = 2**23
_MIN_CONSISTENCY = 0.5
# Commas also occur in numbers and text, so another separator that fits equally is more likely.
_COMMA_PENALTY = 0.2


@dataclass(frozen=True)
class Dialect:
    separator: str  # " " means any run of spaces and tabs
    header: Header
    preview: list[list[str]]  # the first rows of the file
    n_header_lines: int  # all lines before the first data row, including titles
    mean_line_length: float  # in characters, over the preview


class _SeparatorScore(NamedTuple):
    """Compared lexicographically; higher is better."""

    is_plausible: bool
    n_matched_names: int
    penalized_consistency: float


@dataclass(frozen=True)
class _Preview:
    """The first rows of a file, as split by one candidate separator."""

    separator: str
    rows: list[list[str]]
    line_offsets: list[int]  # the number of lines before each row, then the total
    n_columns: int  # the most frequent row length
    consistency: float  # the fraction of non-blank rows with `n_columns` cells

    @classmethod
    def from_lines(cls, lines: list[str], separator: str) -> _Preview:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = []
        line_offsets = [0]
        for row in reader:
            rows.append(row)
            line_offsets.append(reader.line_num)
        row_lengths = [len(row) for row in rows if any(map(str.strip, row))]
        if not row_lengths:
            return cls(separator, rows, line_offsets, n_columns=0, consistency=0.0)
        n_columns, frequency = Counter(reversed(row_lengths)).most_common(1)[0]
        return cls(separator, rows, line_offsets, n_columns, frequency / len(row_lengths))

    def score_separator(self, hints: HeaderHints) -> _SeparatorScore:
        n_matched_names = max(map(hints.count_matches, self.rows[:HEADER_SEARCH_ROWS]), default=0)
        is_tabular = self.n_columns > 1 and self.consistency >= _MIN_CONSISTENCY
        penalty = _COMMA_PENALTY if self.separator == "," else 0.0
        return _SeparatorScore(
            n_matched_names > 1 or is_tabular, n_matched_names, self.consistency - penalty
        )


def detect_dialect(text_file: TextFile, hints: HeaderHints) -> Dialect:
    lines = _read_preview_lines(text_file)
    n_characters = sum(map(len, lines))
    csv.field_size_limit(MAX_CELL_BYTES)
    preview = _select_preview(lines, hints)
    last_line = next((line for line in reversed(lines) if line.strip()), "")
    if preview.n_columns == 1 and hints.is_optional and len(last_line.split()) > 1:
        lines = [" ".join(line.split()) + "\n" for line in lines]
        preview = _Preview.from_lines(lines, " ")
    header = find_header(preview.rows, preview.n_columns, hints)
    check_column_count(len(header.names))
    n_header_lines = preview.line_offsets[header.data_start]
    _check_header_quotes(lines[:n_header_lines], preview.separator, len(header.names))
    mean_line_length = n_characters / len(lines)
    return Dialect(preview.separator, header, preview.rows, n_header_lines, mean_line_length)


def _read_preview_lines(text_file: TextFile) -> list[str]:
    lines = []
    n_characters = 0
    for line in islice(text_file.iter_lines(), PREVIEW_ROWS):
        lines.append(line + "\n")
        n_characters += len(line) + 1
        if n_characters > _MAX_PREVIEW_CHARACTERS and len(lines) > 2:
            break
    return lines


def _select_preview(lines: list[str], hints: HeaderHints) -> _Preview:
    """Split `lines` by the best separator, or by the default one if none is plausible."""
    previews = [_Preview.from_lines(lines, separator) for separator in _SEPARATORS]
    best_preview = max(previews, key=lambda preview: preview.score_separator(hints))
    return best_preview if best_preview.score_separator(hints).is_plausible else previews[0]


def _check_header_quotes(header_lines: list[str], separator: str, n_columns: int) -> None:
    scanner = QuoteScanner(separator, n_columns)
    try:
        list(scanner.align_chunks_to_rows(["".join(header_lines).encode()]))
    except RowError as error:
        raise InputError(f"the header, or a line above it, {error}") from None
