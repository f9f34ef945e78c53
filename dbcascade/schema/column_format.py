"""Column types, locales, and the formats of number and date columns."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

ColumnType = Literal["number", "date", "category", "text"]
# Every column type belongs to exactly one of these two sets.
PARSED_TYPES: frozenset[ColumnType] = frozenset({"number", "date"})  # converted by a ColumnParser
STRING_TYPES: frozenset[ColumnType] = frozenset({"category", "text"})  # kept as strings

# "flag" is a boolean. Times of day and durations are parsed as seconds, and their notation gives
# the unit of the first field of a value such as 3:45.
NumberNotation = Literal["digits", "flag", "hours", "minutes"]

DEFAULT_FIRST_YEAR = 1969  # as in POSIX


class LocaleOption(NamedTuple):
    """A field of both `Locale` and `ColumnFormat`, and its two possible values."""

    name: str
    choices: tuple[Any, Any]


# The column types whose parsing depends on the locale.
LOCALE_OPTIONS: dict[ColumnType, LocaleOption] = {
    "number": LocaleOption("decimal", (".", ",")),
    "date": LocaleOption("day_first", (True, False)),
}

_DECIMAL_DESCRIPTIONS = {".": "decimal point", ",": "decimal comma"}
_DATE_ORDER_DESCRIPTIONS = {True: "day first", False: "month first", None: ""}
_NOTATION_DESCRIPTIONS = {
    "flag": "true or false",
    "hours": "h:mm or h:mm:ss, as seconds",
    "minutes": "m:ss or h:mm:ss, as seconds",
}


@dataclass(frozen=True)
class Locale:
    """A table's decimal separator and date order. None means unknown."""

    decimal: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnFormat:
    """The format of a number or date column.

    If `decimal` or `day_first` is None, only unambiguous values are parsed.
    """

    na_values: tuple[str, ...] = ()  # in addition to DEFAULT_NA_VALUES
    # Whether any other value is a token, which is missing here and a category in a second column.
    has_tokens: bool = False
    # Numbers
    notation: NumberNotation = "digits"
    decimal: str | None = "."
    has_thousands_separator: bool = False
    max_decimals: int | None = None  # in the training data; None if three or more
    unit: str | None = ""  # such as kg, % or USD; None accepts any unit
    has_multipliers: bool = False  # k, m and b are multipliers in any case and spacing
    has_ranges: bool = False  # a range such as 10 - 20 is its midpoint
    # Whether the token column also holds markers, such as H of 5.9 H and < of <5.
    has_markers: bool = False
    # Dates
    is_compact: bool = False  # 202401 and 20240131 are dates
    day_first: bool | None = None
    year_first: bool = False  # applies to dates such as 23/07/28
    first_year: int = DEFAULT_FIRST_YEAR  # of the 100 years in which two-digit years lie
    # Whether the training dates were separated by dots, as in 28.07.2023. None if they were mixed,
    # or if none depended on `day_first`.
    dotted: bool | None = None
    utc: bool = False  # convert times with a time zone to UTC instead of keeping the local time

    @property
    def is_duration(self) -> bool:
        return self.notation in ("hours", "minutes")

    @property
    def accepts_unitless_numbers(self) -> bool:
        """False where 37.5 is ambiguous: 37.5% or 3750%, and seconds or hours."""
        return self.unit != "%" and not self.is_duration

    def get_locale_choice(self, column_type: ColumnType) -> Any:
        """Return `decimal` for a number column and `day_first` for a date column."""
        return getattr(self, LOCALE_OPTIONS[column_type].name)

    def replace_locale_choice(self, column_type: ColumnType, choice: Any) -> ColumnFormat:
        """Return a copy with `decimal` or `day_first`, depending on `column_type`, replaced."""
        return replace(self, **{LOCALE_OPTIONS[column_type].name: choice})

    def describe(self, column_type: ColumnType) -> str:
        """Return a phrase such as "decimal comma, in EUR", or "" if the type has no format."""
        if self.is_compact:
            return "YYYYMM or YYYYMMDD"
        if column_type == "date":
            return "year first" if self.year_first else _DATE_ORDER_DESCRIPTIONS[self.day_first]
        if column_type != "number":
            return ""
        if self.notation != "digits":
            return _NOTATION_DESCRIPTIONS[self.notation]
        parts = []
        if self.decimal:
            parts.append(_DECIMAL_DESCRIPTIONS[self.decimal])
        if self.has_thousands_separator:
            parts.append("thousands separators")
        if self.has_multipliers:
            parts.append("K, M and B multiply")
        if self.has_ranges:
            parts.append("ranges as midpoints")
        if self.unit:
            parts.append(f"in {self.unit}")
        return ", ".join(parts)
