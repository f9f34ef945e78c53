"""Parsing times of day and durations as seconds."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat, NumberNotation
from dbcascade.schema.strings import search_pattern, to_bool_mask
from dbcascade.utils.arrays import Array

_TIME_PATTERN = (
    r"^(?P<sign>-?)(?P<first>\d{1,5}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d+))?[ \x{a0}\x{202f}]?(?:(?P<meridiem>[ap])\.?m\.?)?$"
)
_SUBSTITUTIONS = [(r"^(\d\d?)h(\d\d)$", r"\1:\2"), (r"^(\d\d?) ?([ap])\.?m\.?$", r"\1:00 \2m")]
_COMPONENT = r"\d+(\.\d+)? ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|ms)"
# The str() of a pandas or Python timedelta, components such as 1h 30m, or ISO 8601.
_TIMEDELTA_PATTERN = (
    rf"^(-?\d+ days?,? \+?\d+:\d\d:\d\d(\.\d+)?|{_COMPONENT}(,? ?{_COMPONENT})*"
    r"|p(\d+d)?t(\d+h)?(\d+m)?(\d+(\.\d+)?s)?|p\d+d)$"
)


class DurationParser:
    """Parses strings as durations or times of day, in seconds.

    Examples
    --------
    >>> def parse_seconds(*strings, notation="hours"):
    ...     return DurationParser(pa.array(strings)).parse(ColumnFormat(notation=notation)).tolist()

    The notation gives the unit of the first of two fields. Three fields always start with hours,
    and two fields with a fraction always start with minutes:

    >>> parse_seconds("1:30", "1:30:00", "1:30.5")
    [5400.0, 5400.0, 90.5]
    >>> parse_seconds("1:30", "1:30:00", "1:30.5", notation="minutes")
    [90.0, 5400.0, 90.5]

    A time of day is the number of seconds since midnight:

    >>> parse_seconds("12:05 AM", "3pm", "14h51")
    [300.0, 54000.0, 53460.0]

    Durations may have units, or be in ISO 8601 format. Any other string becomes NaN:

    >>> parse_seconds("1h 30m", "1 days 02:00:00", "PT1M5S", "90")
    [5400.0, 93600.0, 65.0, nan]
    """

    def __init__(self, strings: pa.Array) -> None:
        self._strings = pc.utf8_lower(strings)
        for pattern, replacement in _SUBSTITUTIONS:
            self._strings = pc.replace_substring_regex(self._strings, pattern, replacement)
        sign, *fields, fraction, meridiem = pc.extract_regex(self._strings, _TIME_PATTERN).flatten()
        self._sign = np.where(to_bool_mask(pc.equal(sign, "-")), -1, 1)
        first_field, self._second_field, self._third_field = map(_parse_field, fields)
        self._fraction = _parse_field(pc.replace_substring_regex(fraction, r"^(\d)", r"0.\1"))
        is_pm = to_bool_mask(pc.equal(meridiem, "p"))
        self._has_meridiem = is_pm | to_bool_mask(pc.equal(meridiem, "a"))
        is_12_hour = self._has_meridiem & (first_field <= 12)
        self._first_field = np.where(is_12_hour, first_field % 12 + 12 * is_pm, first_field)

    def infer_notation(self) -> NumberNotation:
        """Infer from all the strings whether one such as 45:10 starts with hours or minutes.

        >>> DurationParser(pa.array(["15:17", "6:28"])).infer_notation()
        'hours'
        >>> DurationParser(pa.array(["45:10", "6:28"])).infer_notation()
        'minutes'
        """
        if self._has_meridiem.any():
            return "hours"
        has_three_fields = ~np.isnan(self._third_field)
        has_two_fields = ~np.isnan(self._first_field) & ~has_three_fields
        if (has_two_fields & ~np.isnan(self._fraction)).any():
            return "minutes"
        ambiguous_fields = self._first_field[has_two_fields]
        known_hours = self._first_field[has_three_fields]
        if len(known_hours):
            # If the ambiguous fields were hours, they would be of a similar size to the known ones.
            median = np.median(ambiguous_fields) if len(ambiguous_fields) else 1
            is_minutes = known_hours.max() < median
        else:
            is_minutes = 24 < ambiguous_fields.max(initial=0) < 60
        return "minutes" if is_minutes else "hours"

    def parse(self, column_format: ColumnFormat) -> Array:
        """Return seconds, with NaN for invalid strings."""
        starts_with_minutes = ~np.isnan(self._fraction) | (column_format.notation == "minutes")
        starts_with_minutes &= np.isnan(self._third_field) & ~self._has_meridiem
        leading = 60 * self._first_field + self._second_field  # in the unit of the second field
        seconds = np.where(
            starts_with_minutes, leading, 60 * leading + np.nan_to_num(self._third_field)
        )
        seconds = self._sign * (seconds + np.nan_to_num(self._fraction))
        return np.where(np.isnan(seconds), self._timedelta_seconds, seconds)

    @cached_property
    def _timedelta_seconds(self) -> Array:
        """The seconds of each string that matches `_TIMEDELTA_PATTERN`, and NaN for the others."""
        is_match = search_pattern(self._strings, _TIMEDELTA_PATTERN)
        seconds = np.full(len(is_match), np.nan)
        if is_match.any():
            # Use the unit names that pandas accepts. In ISO 8601, the unit must then be D again.
            strings = self._strings.filter(is_match).to_pandas()
            strings = strings.str.replace(r"(hr|min|sec)s\b", r"\1", regex=True)
            strings = strings.str.replace(r"(\d ?)d\b", r"\1days", regex=True)
            is_iso = strings.str.startswith("p")
            strings = strings.mask(is_iso, strings.str.upper().str.removesuffix("AYS"))
            seconds[is_match] = pd.to_timedelta(strings, errors="coerce").dt.total_seconds()
        return seconds


def _parse_field(digits: pa.Array) -> Array:
    """Convert a regex group to floats, with NaN where it is empty or did not match."""
    non_empty = pc.if_else(pc.equal(digits, ""), None, digits)
    return pc.cast(non_empty, pa.float64()).to_numpy(zero_copy_only=False)
