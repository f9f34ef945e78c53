"""Detection of the header among a table's first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, pairwise, zip_longest

from dbcascade.io.csv_output import FORMULA_PATTERN
from dbcascade.io.subheaders import MIN_SAMPLE_ROWS, is_second_header_row, merge_header_rows
from dbcascade.schema.column_names import (
    check_column_count,
    is_position,
    make_default_names,
    normalize_column_name,
)
from dbcascade.schema.parsers.numbers import NUMBER_PATTERN
from dbcascade.utils.errors import InputError, format_count

HEADER_SEARCH_ROWS = 30  # maximum number of candidate header rows
PREVIEW_ROWS = 200  # number of rows from which a table's layout is inferred
UNNAMED_PREFIX = "Unnamed: "
_MAX_TITLE_LENGTH = 40

_AMBIGUOUS_HEADER_MESSAGE = (
    "read the first row as data; if its numbers are column names, set header to true"
)


@dataclass(frozen=True)
class HeaderHints:
    """What the caller knows about a file's columns before the file is opened."""

    names: Sequence[str] = ()  # expected column names or positions
    has_header: bool | None = None  # None if unknown
    is_optional: bool = False  # whether the file may have no header
    # Columns that `RawTable.read_all` must leave as strings, besides the target, group and
    # categorical columns. Any other may be parsed as floats. None leaves all columns as strings.
    string_columns: Sequence[str] | None = None
    encoding: str | None = None  # as in Schema
    image_shape: tuple[int, ...] | None = None  # the shape to which image files are resized
    quantizes_images: bool = False  # as in Schema

    @cached_property
    def _normalized_names(self) -> set[str]:
        return {normalize_column_name(name) for name in self.names if not is_position(name)}

    @cached_property
    def _skips_numbers(self) -> bool:
        """Whether no name is a number, so that numeric cells need no normalization."""
        return not any(map(NUMBER_PATTERN.fullmatch, self._normalized_names))

    def count_matches(self, row: Sequence[str]) -> int:
        """Count the expected column names that occur in `row`."""
        cells = filterfalse(NUMBER_PATTERN.fullmatch, row) if self._skips_numbers else row
        return len(self._normalized_names.intersection(map(normalize_column_name, cells)))


@dataclass(frozen=True)
class Header:
    names: list[str]
    data_start: int  # index of the first data row in the preview
    is_in_file: bool  # False for the default names x1, x2, ...
    messages: Sequence[str] = ()


def find_header(preview: Sequence[Sequence[str]], n_columns: int, hints: HeaderHints) -> Header:
    """Find the header among the rows of `preview`, which may start with title rows.

    The candidate is the row with the most expected names, or else the first mostly non-empty row.
    """
    check_column_count(n_columns)
    rows = [[_unescape_formula(cell.strip()) for cell in row] for row in preview]
    candidate_indices = _find_candidate_rows(rows, n_columns)[:HEADER_SEARCH_ROWS]
    match_counts = [hints.count_matches(rows[index]) for index in candidate_indices]
    row_index = candidate_indices[match_counts.index(max(match_counts))]
    candidate = rows[row_index]
    rows_below = rows[row_index + 1 :]
    has_header = hints.has_header
    if has_header is None:
        # A number above `n_columns`, such as 2020, is a name and not a position.
        has_numeric_name = any(
            is_position(name) and int(name) > n_columns and name in candidate
            for name in hints.names
        )
        has_header = (
            max(match_counts) > 0
            or has_numeric_name
            or not hints.is_optional
            or _is_header(candidate, rows_below)
            or (row_index > 0 and is_second_header_row(rows[row_index - 1], rows[row_index:]))
        )
    if has_header:
        names = deduplicate_names(_pad_names(candidate, rows_below, n_columns))
        header = Header(names, row_index + 1, True, _describe_title_rows(rows[:row_index]))
        return _merge_with_adjacent_row(header, rows, hints) or header
    is_ambiguous = hints.has_header is None and _is_arithmetic_sequence(candidate)
    return Header(
        make_default_names(n_columns),
        data_start=row_index,
        is_in_file=False,
        messages=_describe_title_rows(rows[:row_index])
        + [_AMBIGUOUS_HEADER_MESSAGE] * is_ambiguous,
    )


def _merge_with_adjacent_row(
    header: Header, rows: Sequence[Sequence[str]], hints: HeaderHints
) -> Header | None:
    """Return a header of two rows, if `header` is one and lacks expected or unique names."""
    index = header.data_start - 1
    if is_second_header_row(rows[index], rows[index + 1 :]):
        top, is_needed = index, True
    elif index and "" in _strip_empty_cells(rows[index - 1]):
        top, is_needed = index - 1, len({"", *rows[index]}) <= len(rows[index])
    else:
        return None
    names = merge_header_rows(rows[top], rows[top + 1], len(header.names))
    if names is None:
        return None
    names = deduplicate_names(names)
    n_gained_matches = hints.count_matches(names) - hints.count_matches(header.names)
    if n_gained_matches < 0 or not (n_gained_matches or is_needed):
        return None
    messages = [*_describe_title_rows(rows[:top]), "read the column names from two header rows"]
    return Header(names, top + 2, True, messages)


def _strip_empty_cells(row: Sequence[str]) -> Sequence[str]:
    """Return `row` from its first to its last non-empty cell."""
    indices = [index for index, cell in enumerate(row) if cell]
    return row[indices[0] : indices[-1] + 1] if indices else []


def _describe_title_rows(rows: Sequence[Sequence[str]]) -> list[str]:
    titles = [" ".join(filter(None, row)) for row in rows if any(row)]
    if not titles:
        return []
    example = titles[0][:_MAX_TITLE_LENGTH]
    return [
        f"skipped {format_count(len(titles), 'row')} above the table, starting with {example!r}"
    ]


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Make empty and duplicate names unique, as pandas does.

    >>> deduplicate_names(["a", "a", ""])
    ['a', 'a.1', 'Unnamed: 2']
    """
    unique_names: dict[str, None] = {}
    duplicate_counts: Counter[str] = Counter()
    for index, name in enumerate(names):
        stem = name or f"{UNNAMED_PREFIX}{index}"
        unique_name = stem
        while unique_name in unique_names:
            duplicate_counts[stem] += 1
            unique_name = f"{stem}.{duplicate_counts[stem]}"
        unique_names[unique_name] = None
    return list(unique_names)


def _unescape_formula(name: str) -> str:
    return name[1:] if name.startswith("'") and re.match("'" + FORMULA_PATTERN, name) else name


def _find_candidate_rows(rows: Sequence[Sequence[str]], n_columns: int) -> list[int]:
    """Return the indices of the mostly non-empty rows, preferring those of nearly full length."""
    non_empty_counts = [sum(map(bool, row)) for row in rows]
    # Reversed, so that a tie goes to the later rows, which are less likely to be titles.
    frequencies = Counter(count for count in reversed(non_empty_counts) if count)
    if not frequencies:
        raise InputError("the file is empty")
    modal_count = frequencies.most_common(1)[0][0]
    indices = [
        index
        for index, count in enumerate(non_empty_counts)
        if 2 * count > modal_count or count >= n_columns - 1 > 0
    ]
    return [index for index in indices if len(rows[index]) >= n_columns - 1] or indices


def _is_header(row: Sequence[str], rows_below: Sequence[Sequence[str]]) -> bool:
    """Return whether the strings of `row` do not recur below it, and its numbers are outliers."""
    columns = [column for column in zip_longest(row, *rows_below, fillvalue="") if column[0]]
    string_headed = [column for column in columns if not NUMBER_PATTERN.fullmatch(column[0])]
    number_headed = [column for column in columns if NUMBER_PATTERN.fullmatch(column[0])]
    if any(column[0] in column[1:] for column in string_headed):
        return False
    if not number_headed:
        return True
    numbers = [column[0] for column in number_headed]
    if len(set(numbers)) < len(numbers):
        return False
    if len(numbers) > 4 and numbers[:3] == ["0", "1", "2"]:
        return True  # the default column names of a DataFrame
    if not all(number.isdecimal() for number in numbers):
        return False
    n_outliers = sum(_is_outlier(int(column[0]), column[1:]) for column in number_headed)
    if _is_arithmetic_sequence(numbers):
        return n_outliers > 0
    if n_outliers < len(numbers):
        return False
    return len(numbers) > 1 or any(map(_is_named_numeric_column, string_headed))


def _is_arithmetic_sequence(values: Sequence[str]) -> bool:
    """Return whether `values` are 3 or more integers with one nonzero step, such as years."""
    if len(values) < 3 or not all(value.isdecimal() for value in values):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(values)}
    return len(steps) == 1 and steps != {0}


def _is_outlier(number: int, column: Sequence[str]) -> bool:
    """Return whether `column` has no integers, or `number` is far outside its range."""
    values = [value for value in column if value]
    if len(values) < MIN_SAMPLE_ROWS or str(number) in values:
        return False
    if not any(re.fullmatch(r"-?\d{1,18}", value) for value in values):
        return True
    numbers = [float(value) for value in values if re.fullmatch(r"-?\d+(\.\d+)?", value)]
    margin = (max(numbers) - min(numbers)) / 2
    return not min(numbers) - margin <= number <= max(numbers) + margin


def _is_named_numeric_column(column: Sequence[str]) -> bool:
    name, *values = column
    return name.isidentifier() and all(NUMBER_PATTERN.fullmatch(value) for value in values if value)


def _pad_names(names: list[str], rows: Sequence[Sequence[str]], n_columns: int) -> list[str]:
    """Pad or truncate `names` to `n_columns`, unless that would drop a non-empty name."""
    if len(names) == n_columns - 1 and any(row[-1] for row in rows if len(row) == n_columns):
        return ["", *names]  # R writes no header field for its row names
    if any(names[n_columns:]):
        return names
    return (names + [""] * n_columns)[:n_columns]
