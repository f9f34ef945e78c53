"""Parsing dates and timestamps in common formats."""

import re
import warnings
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.parsers.centuries import expand_year, move_to_window
from dbcascade.schema.parsers.durations import DurationParser
from dbcascade.schema.parsers.periods import PeriodParser
from dbcascade.schema.strings import DictionaryEncodedColumn, search_pattern, to_bool_mask
from dbcascade.utils.arrays import Array

NOT_A_TIME = np.datetime64("NaT", "us")
_SECONDS_PER_DAY = 24 * 3600
_SAMPLE_SIZE = 100

_ISO_PATTERN = r"^[1-9]\d{3}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_NUMERIC_DATE = r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})"
_YEAR_FIRST_DATE = r"^(\d\d)[-/.](0?[1-9]|1[0-2])[-/.](0[1-9]|[12]\d|3[01])$"
_DATE_PATTERNS = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d{4}|\d{2})",
    rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?(?:\d{{4}}|\d{{2}})",
    rf"{_MONTH}[-/ ]{_DAY},?[-/ ](?:\d{{4}}|\d{{2}})",
    rf"\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d{{1,2}})?",
    r"\d{4}-\d{2}|(?:19|20)\d\d/\d{1,2}|\d{1,2}[-/](?:19|20)\d\d",
    rf"{_MONTH}(?:,?[-/ ]\d{{4}}|(?:-| ?')\d{{2}})",
]
_TIME = r"\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)?(?: ?[ap]\.?m\b\.?)?"
_ZONE = r"(?: ?[a-z]{1,5}| [a-z]+/[a-z_/]+)?(?: ?[-+]\d{1,2}(?::?\d\d)?)?(?: [a-z]{2,5}| ?[(\[].*)?"
_WEEKDAY = r"(?:[a-z]{3,9},? )??"
_DATETIME_PATTERN = (
    rf"(?i)^{_WEEKDAY}(?P<date>{'|'.join(_DATE_PATTERNS)})"
    rf"(?:(?:,? +| at |[-T:_])(?P<time>{_TIME})(?P<zone>{_ZONE}))?$"
)
# Convert the Chinese, C ctime, DB2, compact ISO and ISO interval formats to `_DATETIME_PATTERN`.
_SUBSTITUTIONS = [
    (r"^(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3"),
    (r"^(\d{4})年(\d+)月$", r"\1/\2"),
    (rf"(?i)^{_WEEKDAY}({_MONTH}) +(\d+) ({_TIME}{_ZONE}) (\d{{4}})$", r"\1 \2 \4 \3"),
    (r"^(\d{4}-\d\d-\d\d)[-_ ](\d\d)[-.](\d\d)[-.](\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1"),
]


def parse_iso_datetimes(strings: pa.Array) -> Array | None:
    """Cast `strings` to datetime64[us], or return None unless each is null or a local ISO time.

    >>> parse_iso_datetimes(pa.array(["2024-05-06", "2024-05-06T08:24", None])).astype("M8[m]")
    array(['2024-05-06T00:00', '2024-05-06T08:24',              'NaT'],
          dtype='datetime64[m]')
    >>> parse_iso_datetimes(pa.array(["2024-05-06", "2024-02-30"])) is None
    True
    """
    for part in (strings[:_SAMPLE_SIZE], strings):
        if not pc.all(pc.match_substring_regex(part, _ISO_PATTERN), min_count=0).as_py():
            return None
    try:
        return pc.cast(strings, pa.timestamp("us")).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def expand_compact_dates(strings: pa.Array) -> pa.Array:
    """Insert the hyphens of ISO 8601, also into integers that were written as floats.

    >>> expand_compact_dates(pa.array(["202401", "20240131.0", "2024"])).to_pylist()
    ['2024-01', '2024-01-31', '2024']
    """
    strings = pc.replace_substring_regex(strings, r"^(\d{4})(\d\d)([.,]0+)?$", r"\1-\2")
    return pc.replace_substring_regex(strings, r"^(\d{4})(\d\d)(\d\d)([.,]0+)?$", r"\1-\2-\3")


class DateParser:
    """Parses strings as dates, with an optional time of day and time zone.

    The three parts are dictionary-encoded separately, so each distinct date is parsed once.

    Examples
    --------
    >>> def parse_dates(*strings, day_first=True, **options):
    ...     column_format = ColumnFormat(day_first=day_first, **options)
    ...     dates = DateParser(pa.array(strings)).parse(column_format)
    ...     return np.datetime_as_string(dates, "m").tolist()

    The format decides the order of an all-numeric date. An invalid date becomes NaT, and is never
    retried in the other order:

    >>> parse_dates("01/02/2024", "01/13/2024")
    ['2024-02-01T00:00', 'NaT']
    >>> parse_dates("01/02/2024", "01/13/2024", day_first=False)
    ['2024-01-02T00:00', '2024-01-13T00:00']
    >>> parse_dates("23/07/28", year_first=True)
    ['2023-07-28T00:00']

    ISO dates and dates with month names need no order. A month becomes its first day:

    >>> parse_dates("2024-01-02", "Monday, 6th May 2024", "2024年5月6日", "05/2024")
    ['2024-01-02T00:00', '2024-05-06T00:00', '2024-05-06T00:00', '2024-05-01T00:00']

    So do the labels of `PeriodParser`, and intervals, which is how pandas writes weeks:

    >>> parse_dates("2024 Q2", "2024-05-06/2024-05-12")
    ['2024-04-01T00:00', '2024-05-06T00:00']

    Two-digit years lie in the 100 years from the format's `first_year`:

    >>> parse_dates("06-May-68", "06-May-69")
    ['2068-05-06T00:00', '1969-05-06T00:00']
    >>> parse_dates("06-May-68", "Q2-68", "06-May-2068", first_year=1920)
    ['1968-05-06T00:00', '1968-04-01T00:00', '2068-05-06T00:00']

    A time zone is ignored unless the format has `utc`:

    >>> parse_dates("2024-05-06 8:24 PM +02:00")
    ['2024-05-06T20:24']
    >>> parse_dates("2024-05-06 8:24 PM +02:00", utc=True)
    ['2024-05-06T18:24']
    """

    def __init__(self, strings: pa.Array) -> None:
        parts = pc.extract_regex(strings, _DATETIME_PATTERN)
        self.has_code_like_periods = False
        self._is_short_label = np.zeros(len(strings), bool)
        if parts.null_count:
            unmatched = pc.utf8_normalize(pc.if_else(pc.is_null(parts), strings, None), "NFKC")
            period_parser = PeriodParser(unmatched)
            self.has_code_like_periods = period_parser.has_code_like_labels()
            self._is_short_label = period_parser.find_short_years()
            unmatched = period_parser.replace_labels()
            for pattern, replacement in _SUBSTITUTIONS:
                unmatched = pc.replace_substring_regex(unmatched, pattern, replacement)
            parts = pc.coalesce(parts, pc.extract_regex(unmatched, _DATETIME_PATTERN))
        self._dates, self._times, self._zones = map(DictionaryEncodedColumn, parts.flatten())

    def parse(self, column_format: ColumnFormat) -> Array:
        """Return datetime64[us] values, with NaT for invalid strings. `day_first` must be set."""
        dates = [_normalize_date(date, column_format) for date in self._dates.uniques.to_pylist()]
        midnights = self._dates.expand_to_rows(_parse_datetimes(dates), NOT_A_TIME)
        is_short = self.has_short_year
        midnights[is_short] = move_to_window(midnights[is_short], column_format.first_year)
        local_times = midnights + self._times_of_day
        if not column_format.utc:
            return local_times
        local_epochs = [f"1970-01-01 00:00{zone}" for zone in self._zones.uniques.to_pylist()]
        utc_epochs = self._zones.expand_to_rows(_parse_datetimes(local_epochs), NOT_A_TIME)
        return local_times + (utc_epochs - np.datetime64(0, "us"))

    @cached_property
    def has_short_year(self) -> Array:
        """A mask of the strings whose date has a two-digit year."""
        is_short = ~search_pattern(self._dates.uniques, r"\d{4}")
        return self._dates.expand_to_rows(is_short, False) | self._is_short_label

    @property
    def is_dotted(self) -> Array:
        """A mask of the strings whose date has dots, as in 28.07.2023."""
        has_dot = to_bool_mask(pc.match_substring(self._dates.uniques, "."))
        return self._dates.expand_to_rows(has_dot, False)

    @property
    def can_be_year_first(self) -> Array:
        """A mask of the strings that are valid as YY/MM/DD."""
        is_match = search_pattern(self._dates.uniques, _YEAR_FIRST_DATE)
        return self._dates.expand_to_rows(is_match, False)

    def is_likely_year_first(self) -> bool:
        """Return whether the first field has a few values above 12, and the last has many values.

        >>> days = range(1, 29)
        >>> DateParser(pa.array([f"23/07/{day:02}" for day in days])).is_likely_year_first()
        True
        >>> DateParser(pa.array([f"{day:02}/07/23" for day in days])).is_likely_year_first()
        False
        """
        dates = self._dates.uniques.to_pylist()
        matches = [match for date in dates if (match := re.fullmatch(_YEAR_FIRST_DATE, date))]
        if not matches or len(matches) < len(dates) / 2:
            return False
        first_fields = {int(match[1]) for match in matches}
        last_fields = {int(match[3]) for match in matches}
        return min(first_fields) > 12 and len(last_fields) >= max(10, 2 * len(first_fields))

    @cached_property
    def _times_of_day(self) -> Array:
        times = pc.replace_substring_regex(self._times.uniques, "^$", "0:00")
        seconds = DurationParser(times).parse(ColumnFormat(notation="hours"))
        seconds[seconds > _SECONDS_PER_DAY] = np.nan
        microseconds = self._times.expand_to_rows(np.round(seconds * 1e6), np.nan)
        return microseconds.astype("timedelta64[us]")


def _normalize_date(date: str, column_format: ColumnFormat) -> str:
    """Make the field order and the century explicit, as pandas' `dayfirst` is only a hint."""
    if numeric_match := re.fullmatch(_NUMERIC_DATE, date):
        first, second, last = numeric_match.groups()
        if column_format.year_first and len(first) == len(last) == 2:
            year, month, day = first, second, last
        elif column_format.day_first:
            day, month, year = first, second, last
        else:
            month, day, year = first, second, last
        return f"{expand_year(year)}-{month:0>2}-{day:0>2}"
    if month_match := re.fullmatch(r"(\d+)[-/](\d+)", date):
        month, year = sorted(month_match.groups(), key=len)
        return f"{year}-{month:0>2}"
    if not re.search(r"\d{4}", date):  # a month name and a two-digit year, as in May '24
        before_year = date[:-2].rstrip("'")
        return f"{before_year} {expand_year(date[-2:])}".replace("- ", " ")
    return re.sub(r"^(\d{4})[/.](\d+)[/.]", r"\1-\2-", date)


def _parse_datetimes(strings: list[str]) -> Array:
    """Parse ISO 8601 strings, and strings with month names.

    Only strings with letters reach pandas' lenient parser, which may swap the day and the month.
    """
    series = pd.Series(strings, dtype="str")
    with warnings.catch_warnings(action="ignore"):
        iso_result = pd.to_datetime(series, format="ISO8601", errors="coerce", utc=True)
        datetimes = to_naive_datetimes(iso_result)
        should_retry = np.isnat(datetimes) & series.str.contains("[A-Za-z]").to_numpy(bool)
        retried = pd.to_datetime(series[should_retry], format="mixed", errors="coerce", utc=True)
    datetimes[should_retry] = to_naive_datetimes(retried)
    return datetimes


def to_naive_datetimes(datetimes: pd.Series, *, utc: bool = False) -> Array:
    """Convert to datetime64[us] without a time zone: in local time, or in UTC if `utc` is set.

    A pandas period becomes its start:

    >>> quarters = pd.Series(["2024Q1", None], dtype="period[Q-MAR]")
    >>> np.datetime_as_string(to_naive_datetimes(quarters), "D").tolist()
    ['2023-04-01', 'NaT']
    """
    if isinstance(datetimes.dtype, pd.PeriodDtype):
        datetimes = datetimes.dt.start_time
    if datetimes.dt.tz is not None:
        datetimes = datetimes.dt.tz_convert(None) if utc else datetimes.dt.tz_localize(None)
    return datetimes.to_numpy("datetime64[us]", copy=True)
