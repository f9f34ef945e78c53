"""CSV formatting, with escaping of text that a spreadsheet would evaluate as a formula."""

import csv
import io
import re
from functools import partial
from math import ceil

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.io.value_formatting import convert_frame, format_strings, is_number, map_columns
from dbcascade.utils.arrays import make_batch_slices
from dbcascade.utils.errors import format_count

# The start of a formula. Leading apostrophes also match, which makes escaping reversible.
FORMULA_PATTERN = r"'*[=+\-@\t\r]"
_SIGN_OR_NUMBER_PATTERN = r"[+-]|[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_MAX_CELLS_PER_JOIN = 10**6  # an Arrow string array holds at most 2 GB


def escape_formula(value: object) -> object:
    """Prefix `value` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    if not isinstance(value, str) or not re.match(FORMULA_PATTERN, value):
        return value
    return value if re.fullmatch(_SIGN_OR_NUMBER_PATTERN, value) else f"'{value}"


def count_escaped_cells(text: str) -> int:
    """Return the number of cells that `escape_formula` changed in the CSV `text`."""
    pattern = re.compile("'" + FORMULA_PATTERN)
    if not pattern.search(text):
        return 0
    rows = csv.reader(io.StringIO(text, newline=""))
    return sum(pattern.match(cell) is not None for row in rows for cell in row)


def format_escape_message(n_escaped_cells: int) -> str:
    return (
        f"put an apostrophe before {format_count(n_escaped_cells, 'cell')} that a spreadsheet "
        "would evaluate as a formula"
    )


def format_csv(frame: pd.DataFrame) -> str:
    """Format `frame` as CSV with formulas escaped, several times faster than `to_csv`."""
    return format_delimited(convert_frame(frame), ",", header=True)[0]


def format_delimited(table: pa.Table, separator: str, *, header: bool) -> tuple[str, int]:
    """Return `table` as delimited text, and the number of cells that were escaped."""
    lines = []
    n_escaped_cells = 0
    if header:
        names, n_escaped_cells = _format_fields(
            pa.array(table.column_names, pa.string()), separator
        )
        lines.append(separator.join(names.to_pylist()))
    columns = []
    for fields, n_escaped in map_columns(partial(_format_fields, separator=separator), table):
        columns.append(fields)
        n_escaped_cells += n_escaped
    if len(columns) == 1:  # quote empty values, since readers skip blank lines
        columns = [pc.if_else(pc.equal(columns[0], ""), '""', columns[0])]
    if columns:
        batch_size = ceil(_MAX_CELLS_PER_JOIN / len(columns))
        for batch in make_batch_slices(len(table), batch_size):
            batch_columns = [column[batch] for column in columns]
            lines += pc.binary_join_element_wise(*batch_columns, separator).to_pylist()
    return "\n".join([*lines, ""]), n_escaped_cells


def _format_fields(array: pa.Array, separator: str) -> tuple[pa.Array, int]:
    """Return one field for each value, empty for a missing one, and the number of escaped ones."""
    strings = format_strings(array).fill_null("")
    if is_number(array):
        return strings, 0
    encoded = strings.dictionary_encode()
    values = encoded.dictionary.to_pylist()
    escaped_values = pa.array(map(escape_formula, values), pa.string())
    is_escaped = pc.not_equal(escaped_values, encoded.dictionary)
    fields = _quote(escaped_values, separator).take(encoded.indices)
    return fields, is_escaped.take(encoded.indices).true_count


def _quote(strings: pa.Array, separator: str) -> pa.Array:
    needs_quotes = pc.match_substring_regex(strings, f'[{separator}"\n\r]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(strings, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, strings)
