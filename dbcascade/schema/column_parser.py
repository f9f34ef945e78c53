"""Parsing a column with a ColumnFormat.

Files and data frames are both parsed here, so they give the same values. The result for a row
depends only on that row's value and the format.
"""

from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from dbcascade.schema.column_format import LOCALE_OPTIONS, ColumnFormat, ColumnType
from dbcascade.schema.missing_values import DEFAULT_NA_VALUES, mask_na_values, normalize_na_tokens
from dbcascade.schema.parsers.affixes import is_known_unit
from dbcascade.schema.parsers.dates import (
    NOT_A_TIME,
    DateParser,
    expand_compact_dates,
    parse_iso_datetimes,
    to_naive_datetimes,
)
from dbcascade.schema.parsers.durations import DurationParser
from dbcascade.schema.parsers.markers import split_markers
from dbcascade.schema.parsers.numbers import NumberParser, parse_plain_numbers
from dbcascade.schema.strings import DictionaryEncodedColumn, to_bool_mask, to_string_array
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

# The index name of a frame that was read from a file. Row 1 is the first row below the header.
ROW_INDEX_NAME = "data row"
_SAMPLE_SIZE = 100
_MISSING_VALUE_BY_TYPE = {"number": np.nan, "date": NOT_A_TIME}
_FIELDS_UNUSED_IN_PARSING: dict[str, Any] = {
    "na_values": (),
    "has_tokens": False,
    "has_thousands_separator": False,
    "max_decimals": None,
    "dotted": None,
}


class LocaleError(InputError):
    """A value can be parsed only with a different, or an explicit, `decimal` or `day_first`."""


class ColumnParser:
    """Parses one column, and caches the result for each format that is tried."""

    def __init__(self, column: pd.Series) -> None:
        self.column = _convert_arrow_dtype(column)
        self.is_numeric = is_numeric_dtype(self.column.dtype)
        is_period = isinstance(self.column.dtype, pd.PeriodDtype)
        self.is_datetime = self.column.dtype.kind == "M" or is_period
        self.is_timedelta = self.column.dtype.kind == "m"
        self.has_native_dtype = self.is_numeric or self.is_datetime or self.is_timedelta
        self._parse_cache: dict[tuple[ColumnType, ColumnFormat], Array] = {}

    # Results of shape (n_rows,)

    @cached_property
    def text(self) -> pa.Array:
        return to_string_array(self.column)

    @property
    def is_empty(self) -> Array:
        """A mask of the null and blank rows. Tokens such as "NA" do not count."""
        if self.has_native_dtype:
            return self.column.isna().to_numpy()
        return to_bool_mask(pc.is_null(self.text))

    def get_plain_numbers(self, decimal: str | None = ".") -> Array | None:
        """Return the column as floats if every value is missing or a float literal, else None.

        This is the fast path. With `decimal=","`, a comma takes the place of the decimal point.
        """
        return self._decimal_comma_numbers if decimal == "," else self._decimal_point_numbers

    @cached_property
    def _decimal_point_numbers(self) -> Array | None:
        if self.is_numeric:
            return self.column.to_numpy(float, na_value=np.nan)
        return None if self.has_character(",") else _parse_plain_numbers_with_na(self.text)

    @cached_property
    def _decimal_comma_numbers(self) -> Array | None:
        if self.has_character("."):
            return None
        if not self.has_character(","):
            return self._decimal_point_numbers
        return _parse_plain_numbers_with_na(pc.replace_substring(self.text, ",", "."))

    @cached_property
    def iso_datetimes(self) -> Array | None:
        """The column as datetimes if every value is empty or in ISO 8601: the fast path."""
        return parse_iso_datetimes(self.text)

    def has_character(self, character: str) -> bool:
        """Return whether any string contains `character`, with one search of the data buffer."""
        return not self.is_numeric and character.encode() in self._data_buffer

    @cached_property
    def _data_buffer(self) -> bytes:
        _, offset_buffer, data = self.text.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64)[self.text.offset :]
        return data[int(offsets[0]) : int(offsets[len(self.text)])].to_pybytes() if data else b""

    def read(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        """Return the rows as floats or datetimes. Raise InputError at the first invalid value."""
        values = self._try_fast_path(column_type, column_format)
        if values is not None:
            return values
        if column_type == "number" and column_format.decimal != ".":
            is_number_object = self._find_number_objects()
            if is_number_object.any():
                return self._read_mixed_numbers(is_number_object, column_format)
        unique_values = self.parse_uniques(column_type, column_format)
        is_invalid = np.isnan(unique_values) & ~self.find_na_tokens(column_format.na_values)
        if column_format.has_tokens:
            is_invalid &= ~self.find_tokens(column_type, column_format)
        self.raise_if_invalid(is_invalid, column_type, column_format)
        return self.encoded.expand_to_rows(unique_values, _MISSING_VALUE_BY_TYPE[column_type])

    def _try_fast_path(self, column_type: ColumnType, column_format: ColumnFormat) -> Array | None:
        """Convert a column that has a native dtype or only plain numbers, or return None."""
        if column_type == "date":
            if self.is_datetime:
                return to_naive_datetimes(self.column, utc=column_format.utc)
            return self.iso_datetimes
        if self.is_timedelta and (column_format.is_duration or column_format.unit is None):
            return self.column.dt.total_seconds().to_numpy()
        if not column_format.accepts_unitless_numbers:
            return None
        if column_format.decimal is None and self.has_character("."):
            return None
        return self.get_plain_numbers(column_format.decimal)

    def _find_number_objects(self) -> Array:
        """Return a mask of the rows of an object column that are numbers instead of strings."""
        if self.column.dtype != object:
            return np.zeros(len(self.column), bool)
        return np.array([isinstance(value, Real) for value in self.column]) & ~self.is_empty

    def _read_mixed_numbers(self, is_number_object: Array, column_format: ColumnFormat) -> Array:
        """Parse the strings and the numbers separately, as `decimal` applies only to strings."""
        strings = self.column.mask(is_number_object)
        values = ColumnParser(strings).read("number", column_format).copy()
        numbers = self.column[is_number_object].astype(float)
        values[is_number_object] = ColumnParser(numbers).read("number", column_format)
        return values

    # Results of shape (n_uniques,), for the distinct strings in `encoded.uniques`

    @cached_property
    def encoded(self) -> DictionaryEncodedColumn:
        return DictionaryEncodedColumn(self.text)

    @cached_property
    def number_parser(self) -> NumberParser:
        return NumberParser(self.encoded.uniques)

    @cached_property
    def _unmarked_number_parser(self) -> NumberParser:
        return NumberParser(split_markers(self.encoded.uniques)[0])

    @cached_property
    def duration_parser(self) -> DurationParser:
        return DurationParser(self.encoded.uniques)

    @cached_property
    def date_parser(self) -> DateParser:
        return DateParser(self.encoded.uniques)

    @cached_property
    def normalized_uniques(self) -> pa.Array:
        return normalize_na_tokens(self.encoded.uniques)

    def find_na_tokens(self, na_values: tuple[str, ...] = ()) -> Array:
        """Return a mask of the distinct strings that are in `DEFAULT_NA_VALUES` or `na_values`."""
        tokens = pa.array([*DEFAULT_NA_VALUES, *na_values])
        return to_bool_mask(pc.is_in(self.normalized_uniques, tokens))

    def find_tokens(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        """Return a mask of the distinct strings that are neither missing nor numbers or dates.

        A value in another locale is no token, and neither is a number whose unit conflicts with the
        format's.
        """
        is_parsed = self.find_parsed_in_any_locale(column_type, column_format)
        is_token = ~is_parsed & ~self.find_na_tokens(column_format.na_values)
        if not (is_token.any() and is_known_unit(column_format.unit or "")):
            return is_token
        is_number = self.find_parsed_in_any_locale(column_type, replace(column_format, unit=None))
        has_conflict = self.number_parser.find_measurements(column_format)
        has_conflict |= self.number_parser.find_unitless(column_format)
        return is_token & ~(is_number & has_conflict)

    def find_parsed_in_any_locale(
        self, column_type: ColumnType, column_format: ColumnFormat
    ) -> Array:
        first, second = self.parse_in_each_locale(column_type, column_format)
        return ~(np.isnan(first) & np.isnan(second))

    def parse_uniques(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        """Parse the distinct strings, with NaN or NaT for those that do not match the format."""
        # Formats that differ only in fields that do not affect parsing share a result.
        column_format = replace(column_format, **_FIELDS_UNUSED_IN_PARSING)
        key = (column_type, column_format)
        if key not in self._parse_cache:
            self._parse_cache[key] = self._parse_uncached(column_type, column_format)
        return self._parse_cache[key]

    def parse_in_each_locale(
        self, column_type: ColumnType, column_format: ColumnFormat
    ) -> list[Array]:
        """Parse the distinct strings with each of the two choices of the type's locale option."""
        formats = [
            column_format.replace_locale_choice(column_type, choice)
            for choice in LOCALE_OPTIONS[column_type].choices
        ]
        return [self.parse_uniques(column_type, candidate) for candidate in formats]

    def find_ambiguous_values(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        """Return a mask of the distinct strings that parse to different values in each locale."""
        first, second = self.parse_in_each_locale(column_type, column_format)
        return (first != second) & ~np.isnan(first) & ~np.isnan(second)

    def _parse_uncached(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        if column_format.is_duration:
            return self.duration_parser.parse(column_format)
        if column_format.is_compact:
            expanded = ColumnParser(expand_compact_dates(self.encoded.uniques).to_pandas())
            values = expanded.parse_uniques(column_type, replace(column_format, is_compact=False))
            return expanded.encoded.expand_to_rows(values, NOT_A_TIME)
        if column_format.get_locale_choice(column_type) is not None:
            if column_format.has_markers:
                return self._unmarked_number_parser.parse(column_format)
            parser = self.date_parser if column_type == "date" else self.number_parser
            return parser.parse(column_format)
        # The locale is unknown, so only unambiguous strings get a value.
        first, second = self.parse_in_each_locale(column_type, column_format)
        values = np.where(np.isnan(first), second, first)
        is_ambiguous = self.find_ambiguous_values(column_type, column_format)
        values[is_ambiguous] = _MISSING_VALUE_BY_TYPE[column_type]
        if column_type == "date" and not (column_format.year_first or column_format.utc):
            values[self.date_parser.can_be_year_first] = NOT_A_TIME
        return values

    # Error reporting

    def raise_if_invalid(
        self, is_invalid: Array, column_type: ColumnType, column_format: ColumnFormat
    ) -> None:
        """Raise an InputError for the first row whose distinct string is marked in `is_invalid`."""
        if not is_invalid.any():
            return
        code = int(is_invalid.argmax())  # the distinct strings are in order of first appearance
        value = self.encoded.uniques[code].as_py()
        index = self.column.index
        row_label = index[int((self.encoded.codes == code).argmax())]
        subject = f"column {self.column.name!r}, {index.name or 'index'} {row_label}: {value!r}"
        if self.find_parsed_in_any_locale(column_type, column_format)[code]:
            is_from_file = index.name == ROW_INDEX_NAME
            problem = _describe_locale_error(column_type, column_format, is_from_file)
            raise LocaleError(f"{subject} {problem}")
        remedy = "add it to na_values, or fit with the column as categorical"
        if column_type == "number" and not column_format.is_duration:
            any_unit = replace(column_format, unit=None)
            if self.find_parsed_in_any_locale(column_type, any_unit)[code]:
                expected = f"in {column_format.unit}" if column_format.unit else "with no unit"
                raise InputError(
                    f"{subject} is not in the column's unit; expected a number {expected}. "
                    f"Convert the value, {remedy}"
                )
        if (
            column_type == "date"
            and value.replace(".", "").isdecimal()
            and not column_format.is_compact
        ):
            raise InputError(f"{subject} is a number, not a date; format the column as dates")
        expected = "time or duration" if column_format.is_duration else column_type
        raise InputError(f"{subject} is not a {expected}; correct or clear the value, {remedy}")


def _describe_locale_error(
    column_type: ColumnType, column_format: ColumnFormat, is_from_file: bool
) -> str:
    """Return the problem and its remedy. `decimal` and `day_first` can be set only for files."""
    if column_type == "number":
        ambiguity = "may have a decimal separator or a thousands separator"
        mismatch = f"does not have the column's decimal separator, {column_format.decimal!r}"
        remedy = "set decimal to '.' or ','"
    else:
        ambiguity = "may have the day or the month first"
        mismatch = f"does not have the column's date order, {column_format.describe(column_type)}"
        remedy = "set day_first to true or false"
    if not is_from_file:
        remedy = f"convert the column to {column_type}s first"
    if column_format.get_locale_choice(column_type) is None:
        return f"{ambiguity}; {remedy}"
    return f"{mismatch}; correct the value, or {remedy}"


def _parse_plain_numbers_with_na(strings: pa.Array) -> Array | None:
    numbers = parse_plain_numbers(strings)
    if numbers is not None or parse_plain_numbers(mask_na_values(strings[:_SAMPLE_SIZE])) is None:
        return numbers
    return parse_plain_numbers(mask_na_values(strings))


def _convert_arrow_dtype(column: pd.Series) -> pd.Series:
    """Convert an ArrowDtype to pandas' default dtype, unless it is numeric or nested."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    if pa.types.is_nested(column.dtype.pyarrow_dtype) or is_numeric_dtype(column.dtype):
        return column
    converted = pa.chunked_array(pa.array(column.array)).to_pandas(date_as_object=False)
    return converted.set_axis(column.index).rename(column.name)
