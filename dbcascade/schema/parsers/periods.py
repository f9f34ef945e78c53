"""Parsing the labels of calendar periods: quarters, half years, months, weeks and fiscal years."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.parsers.centuries import expand_year, move_to_window, select_first_year
from dbcascade.schema.strings import search_pattern
from dbcascade.utils.arrays import Array

_PERIODS_PER_YEAR = {"y": 1, "h": 2, "q": 4, "m": 12}  # weeks follow ISO 8601 instead
# Labels with two-digit years must include this fraction of the periods from the first to the last.
_MIN_PRESENT_FRACTION = 0.75

# A label is a year and a subperiod, in either order.
_FULL_YEAR = r"(?:18|19|20)\d\d"
_FISCAL_YEAR = rf"fy[- ]?'?(?P<year>{_FULL_YEAR}|\d\d)(?:[-/](?:{_FULL_YEAR}|\d\d))?"
_YEARS = (rf"(?P<year>{_FULL_YEAR})", _FISCAL_YEAR)
_SUBPERIOD = r"(?P<unit>q|qtr|quarter|h|half|w|wk|week) ?(?P<number>\d\d?)"
_MONTH = r"(?P<unit>m)(?P<number>\d\d?)"  # only after the year, as M12-2000 is a part number
_REVERSED_SUBPERIOD = r"(?P<number>\d)(?P<unit>[qh])"
_SEPARATOR = r"(?:[-_/.: ]|, | - )"
_LABEL_PATTERNS = [
    _FISCAL_YEAR,
    *(f"{year}{_SEPARATOR}?{part}" for year in _YEARS for part in (_SUBPERIOD, _MONTH)),
    *(f"{_REVERSED_SUBPERIOD}{_SEPARATOR}?{year}" for year in _YEARS),
    f"{_SUBPERIOD}{_SEPARATOR}{_YEARS[0]}",  # Q12024 is more likely a serial number
    f"{_SUBPERIOD}{_SEPARATOR}?{_FISCAL_YEAR}",
    r"(?P<unit>[qh])(?P<number>\d)(?:[-/ ]| ?')(?P<year>\d\d)",
    _REVERSED_SUBPERIOD + r"[- ]?'?(?P<year>\d\d)",
]
_ANY_LABEL_PATTERN = re.sub(r"\?P<\w+>", "?:", f"(?i)^(?:{'|'.join(_LABEL_PATTERNS)})$")
# Rules out most columns of codes, and is much faster to compile than `_ANY_LABEL_PATTERN`.
_LABEL_START_PATTERN = rf"(?i)^(?:fy|\d?[qhw]|{_FULL_YEAR})"


class _Period(NamedTuple):
    start: datetime.date
    unit: str  # "w" or a key of _PERIODS_PER_YEAR
    has_short_year: bool


class PeriodParser:
    """Converts period labels to the ISO dates of their first days.

    Examples
    --------
    >>> def convert_labels(*strings):
    ...     return PeriodParser(pa.array(strings)).replace_labels().to_pylist()

    The year may come first or last, in any letter case:

    >>> convert_labels("1990 Q1", "2025q2", "Q3 2025", "4Q2025", "Quarter 2, 2025")
    ['1990-01-01', '2025-04-01', '2025-07-01', '2025-10-01', '2025-04-01']
    >>> convert_labels("2024-H2", "2024M03")
    ['2024-07-01', '2024-03-01']

    An ISO week starts on a Monday, which may be in the previous year:

    >>> convert_labels("2024-W07", "Week 1 2025")
    ['2024-02-12', '2024-12-30']

    Quarters and half years may have a two-digit year:

    >>> convert_labels("Q1-25", "Q2'99", "2H24")
    ['2025-01-01', '1999-04-01', '2024-07-01']

    A label does not say when a fiscal year starts, so the first year that it names is used:

    >>> convert_labels("FY2024", "FY24/25", "Q2 FY24")
    ['2024-01-01', '2024-01-01', '2024-04-01']

    Other strings, and periods that do not exist, are unchanged:

    >>> convert_labels("Q1", "2024Q5", "2024-W53", "4711-H2", "M12-2000")
    ['Q1', '2024Q5', '2024-W53', '4711-H2', 'M12-2000']
    """

    def __init__(self, strings: pa.Array) -> None:
        self._strings = strings
        self._is_label = search_pattern(strings, _LABEL_START_PATTERN)
        if self._is_label.any():
            self._is_label = search_pattern(strings, _ANY_LABEL_PATTERN)
        self._labels = strings.filter(self._is_label).to_pylist()
        self._periods = [_parse_label(label) for label in self._labels]

    def replace_labels(self) -> pa.Array:
        """Return the strings, with each valid label replaced by its first day."""
        if not self._labels:
            return self._strings
        replacements = [
            period.start.isoformat() if period else label
            for label, period in zip(self._labels, self._periods, strict=True)
        ]
        return pc.replace_with_mask(
            self._strings, self._is_label, pa.array(replacements, self._strings.type)
        )

    def find_short_years(self) -> Array:
        """Return a mask of the strings that are labels with a two-digit year."""
        mask = np.zeros(len(self._strings), bool)
        mask[self._is_label] = [bool(period and period.has_short_year) for period in self._periods]
        return mask

    def has_code_like_labels(self) -> bool:
        """Return whether most strings are labels, but together are more likely to be codes.

        >>> def is_code_like(*strings):
        ...     return PeriodParser(pa.array(strings)).has_code_like_labels()

        The periods of one column have one unit:

        >>> is_code_like("2024-W01", "2024-W30"), is_code_like("2024-W01", "2024-M01")
        (False, True)

        With two-digit years, they have few gaps, and do not count from 00 or 01 as items do:

        >>> is_code_like("Q4-24", "Q1-25"), is_code_like("Q4-10", "Q1-25")
        (False, True)
        >>> is_code_like("Q1-01", "Q2-01")
        True
        """
        periods = [period for period in self._periods if period]
        if len(periods) <= len(self._strings) / 2:
            return False
        if len({period.unit for period in periods}) > 1:
            return True
        if not all(period.has_short_year for period in periods):
            return False
        starts = np.unique(np.array([period.start for period in periods], "M8[D]"))
        starts = move_to_window(starts, select_first_year(starts, has_short_year=True))
        n_years = np.ptp(starts).astype(int) / 365.25
        n_spanned = round(n_years * _PERIODS_PER_YEAR.get(periods[0].unit, 52)) + 1
        first_year = starts.min().item().year
        return first_year in (2000, 2001) or len(starts) < _MIN_PRESENT_FRACTION * n_spanned


def _parse_label(label: str) -> _Period | None:
    """Return the period that `label` names, or None if its number is out of range."""
    matches = (re.fullmatch(pattern, label, re.IGNORECASE) for pattern in _LABEL_PATTERNS)
    fields = {"unit": "y", "number": "1"} | next(filter(None, matches)).groupdict()
    year = int(expand_year(fields["year"]))
    unit = fields["unit"][0].lower()
    number = int(fields["number"])
    try:
        if unit == "w":
            start = datetime.date.fromisocalendar(year, number, 1)
        else:
            start = datetime.date(year, 1 + (number - 1) * 12 // _PERIODS_PER_YEAR[unit], 1)
    except ValueError:
        return None
    return _Period(start, unit, has_short_year=len(fields["year"]) == 2)
