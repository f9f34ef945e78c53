"""Markers: annotations of a number that are not a unit, such as H in 5.9 H and CR in 12.50 CR."""

import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.parsers.affixes import is_known_unit, parse_affixes

_SUFFIX_PATTERN = (
    r"^(?P<number>.*\d(?:\)|%| ?[^\d\s]+ )??) ?"
    r"(?P<suffix>[A-Za-z]{1,2}|[*!†‡↑↓]{1,3}|\([A-Za-z]\))$"
)
_BOUND_PATTERN = r"^(?P<bound>[<>]=?|[≤≥])"


def split_markers(strings: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return `strings` without their trailing markers, and the markers in lower case or null.

    >>> numbers, markers = split_markers(pa.array(["5.9 H", "$12.50CR", "3 kg", "2M", "7 g/l *"]))
    >>> numbers.to_pylist(), markers.to_pylist()
    (['5.9', '$12.50', '3 kg', '2M', '7 g/l'], ['h', 'cr', None, None, '*'])
    """
    numbers, suffixes = pc.extract_regex(strings, _SUFFIX_PATTERN).flatten()
    valid_suffixes = filter(_is_marker, pc.unique(suffixes).drop_null().to_pylist())
    has_marker = pc.is_in(suffixes, pa.array(valid_suffixes, suffixes.type))
    return (
        pc.if_else(has_marker, pc.ascii_rtrim_whitespace(numbers), strings),
        pc.if_else(has_marker, pc.ascii_lower(suffixes), None),
    )


def extract_bounds(strings: pa.Array) -> pa.Array:
    """Return the comparison operator of each censored value, such as < for <5, or null."""
    return pc.extract_regex(strings, _BOUND_PATTERN).flatten()[0]


def _is_marker(suffix: str) -> bool:
    """Return False for a multiplier, a currency and a unit, unless the unit is one capital."""
    affixes = parse_affixes("", f" {suffix}")
    if affixes is None or affixes.can_be_multiplier:
        return False
    is_capital = len(suffix) == 1 and suffix.isupper()
    return is_capital or not is_known_unit(affixes.get_unit(ColumnFormat()))
