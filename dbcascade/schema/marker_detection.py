"""Detection of number columns whose markers, as in 5.9 H and <5, need a categorical column."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.parsers.affixes import is_currency
from dbcascade.schema.parsers.markers import extract_bounds, split_markers
from dbcascade.schema.strings import search_pattern, to_bool_mask
from dbcascade.schema.type_detection import (
    MAX_LOW_CARDINALITY,
    MIN_FREQUENT_ROWS,
    TypeAndFormat,
    detect_parsed_type,
)

_MAX_MARKERS = 6  # with more, the letters after the digits are part of a code
_MAX_MEAN_BYTES = 60  # longer strings are text, which is slow to search
_CODE_PATTERN = r"^[^.,]*\d[A-Za-z]+$"  # 49A and 1995SP, but neither 49 H nor 12.50CR


def detect_type_with_markers(parser: ColumnParser) -> TypeAndFormat | None:
    """Apply `detect_parsed_type` with tokens, and set `has_markers` if the column has any."""
    if column_format := _detect_suffix_format(parser):
        return "number", column_format
    detected = detect_parsed_type(parser, allow_tokens=True)
    if detected and _is_number(detected) and _has_overlapping_bounds(parser, detected[1]):
        return "number", _enable_markers(parser, detected[1]) or detected[1]
    return detected


def _is_number(detected: TypeAndFormat) -> bool:
    return detected[0] == "number" and detected[1].notation == "digits"


def _detect_suffix_format(parser: ColumnParser) -> ColumnFormat | None:
    """Return the format of a column of numbers that differ in their trailing markers, or None."""
    strings = parser.encoded.uniques
    if len(strings) <= MAX_LOW_CARDINALITY or strings.nbytes > _MAX_MEAN_BYTES * len(strings):
        return None
    numbers, markers = split_markers(strings)
    # A suffix that every number has is a unit.
    number_markers = markers.filter(search_pattern(strings, r"\d"))
    if not 2 <= len(pc.unique(number_markers)) <= _MAX_MARKERS + 1:
        return None
    has_marker = to_bool_mask(markers.is_valid())
    if search_pattern(strings.filter(has_marker), _CODE_PATTERN).mean() > 0.5:
        return None
    rows = numbers.take(parser.encoded.codes[~parser.is_empty])
    number_parser = ColumnParser(rows.to_pandas())
    detected = detect_parsed_type(number_parser, allow_tokens=True)
    if not (detected and _is_number(detected)):
        return None
    unit = detected[1].unit
    # In a column of minutes, the H of 2 H is a conflicting unit.
    lacks_unit = search_pattern(numbers.filter(has_marker), r"\d$").any()
    if unit and lacks_unit and not is_currency(unit):
        return None
    return _enable_markers(number_parser, detected[1])


def _has_overlapping_bounds(parser: ColumnParser, column_format: ColumnFormat) -> bool:
    """Return whether censored values are within the range of exact ones, as <5 is beside 5."""
    is_bound = to_bool_mask(extract_bounds(parser.encoded.uniques).is_valid())
    if not is_bound.any():
        return False
    values = np.fmin(*parser.parse_in_each_locale("number", column_format))
    exact_values = values[~is_bound & ~np.isnan(values)]
    low, high = exact_values.min(initial=np.inf), exact_values.max(initial=-np.inf)
    is_overlapping = is_bound & (low <= values) & (values <= high)
    return bool(parser.encoded.counts[is_overlapping].sum() >= MIN_FREQUENT_ROWS)


def _enable_markers(parser: ColumnParser, column_format: ColumnFormat) -> ColumnFormat | None:
    """Return `column_format` with markers, or None if it must still reject conflicting units."""
    if not column_format.has_tokens and parser.find_tokens("number", column_format).any():
        return None
    return replace(column_format, has_markers=True, has_tokens=True, na_values=())
