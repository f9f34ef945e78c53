"""Inference of each column's type and format from the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dbcascade.schema.column_format import LOCALE_OPTIONS, ColumnFormat, ColumnType, Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.marker_detection import detect_type_with_markers
from dbcascade.schema.parsers.centuries import select_first_year
from dbcascade.schema.parsers.numbers import THOUSANDS_SEPARATORS
from dbcascade.schema.strings import search_pattern
from dbcascade.schema.type_detection import MAX_LOW_CARDINALITY, detect_parsed_type

# A text column exceeds one of these two means.
_MIN_TEXT_SPACES = 2
_MIN_TEXT_BYTES = 40
_SAMPLE_SIZE = 20  # rows that are searched before the whole column

_DEFAULT_FORMAT = ColumnFormat()


@dataclass(frozen=True)
class _InferredType:
    column_type: ColumnType
    format: ColumnFormat = _DEFAULT_FORMAT
    # The choices of the type's locale option that parse the most rows. Empty if the column's own
    # values conflict.
    locale_choices: tuple[Any, ...] = (".", ",")


def infer_column_types(
    parsers: Mapping[Any, ColumnParser],
    user_locale: Locale,
    default_locale: Locale,
    *,
    allow_tokens: bool = False,
) -> tuple[dict[Any, tuple[ColumnType, ColumnFormat]], Locale]:
    """Return each column's type and format, and the locale for columns that do not imply one.

    Each option of that locale comes from `user_locale` if it is set there, otherwise from the
    columns if they agree, and otherwise from `default_locale`. `allow_tokens` is as in
    `detect_parsed_type`.
    """
    inferred_types = {name: _infer_type(parser, allow_tokens) for name, parser in parsers.items()}
    locale = _infer_table_locale(list(inferred_types.values()), user_locale, default_locale)
    column_types = {
        name: (inferred.column_type, _resolve_format(parsers[name], inferred, user_locale, locale))
        for name, inferred in inferred_types.items()
    }
    return column_types, locale


def infer_column_type(
    parser: ColumnParser, user_locale: Locale, default_locale: Locale
) -> tuple[ColumnType, ColumnFormat, Locale]:
    """Apply `infer_column_types` to a single column."""
    column_types, locale = infer_column_types({0: parser}, user_locale, default_locale)
    return *column_types[0], locale


def _infer_table_locale(
    inferred_types: list[_InferredType], user_locale: Locale, default_locale: Locale
) -> Locale:
    options = {}
    for column_type, option in LOCALE_OPTIONS.items():
        implied_choices = {
            inferred.locale_choices[0]
            for inferred in inferred_types
            if inferred.column_type == column_type and len(inferred.locale_choices) == 1
        }
        if getattr(user_locale, option.name) is not None:
            options[option.name] = getattr(user_locale, option.name)
        elif len(implied_choices) == 1:
            options[option.name] = implied_choices.pop()
        else:
            options[option.name] = getattr(default_locale, option.name)
    return Locale(**options)


def _resolve_format(
    parser: ColumnParser, inferred: _InferredType, user_locale: Locale, table_locale: Locale
) -> ColumnFormat:
    """Complete the inferred format with its locale choice, its century and its separators."""
    column_type, column_format = inferred.column_type, inferred.format
    if column_type not in LOCALE_OPTIONS or column_format.is_duration:
        return column_format
    choice = _resolve_locale_choice(parser, inferred, user_locale, table_locale)
    column_format = column_format.replace_locale_choice(column_type, choice)
    if column_type == "date":
        column_format = replace(column_format, first_year=_infer_first_year(parser, column_format))
    if choice is None:
        return column_format
    if column_type == "number" and parser.has_character(THOUSANDS_SEPARATORS[choice]):
        has_separator = parser.number_parser.has_thousands_separator(choice)
        return replace(column_format, has_thousands_separator=bool(has_separator.any()))
    if column_type == "date" and not parser.is_datetime and parser.iso_datetimes is None:
        day_first, month_first = parser.parse_in_each_locale(column_type, inferred.format)
        depends_on_order = (day_first != month_first) & ~(
            np.isnat(day_first) & np.isnat(month_first)
        )
        dotted = set(parser.date_parser.is_dotted[depends_on_order].tolist())
        return replace(column_format, dotted=dotted.pop() if len(dotted) == 1 else None)
    return column_format


def _infer_first_year(parser: ColumnParser, column_format: ColumnFormat) -> int:
    """Choose the window for two-digit years, which new rows may have even if these have none."""
    if parser.is_datetime or parser.iso_datetimes is not None:
        return select_first_year(parser.read("date", column_format))
    dates = parser.parse_uniques("date", column_format)
    return select_first_year(dates, parser.date_parser.has_short_year)


def _resolve_locale_choice(
    parser: ColumnParser, inferred: _InferredType, user_locale: Locale, table_locale: Locale
) -> Any:
    option = LOCALE_OPTIONS[inferred.column_type].name
    table_choice = getattr(table_locale, option)
    is_set_by_user = getattr(user_locale, option) is not None
    if not inferred.locale_choices and not is_set_by_user:
        return None
    if len(inferred.locale_choices) != 1 or table_choice in inferred.locale_choices:
        return table_choice
    # The user's option decides every ambiguous value, but does not apply to a column without any.
    if is_set_by_user and parser.find_ambiguous_values(inferred.column_type, inferred.format).any():
        return table_choice
    return inferred.locale_choices[0]


def _infer_type(parser: ColumnParser, allow_tokens: bool) -> _InferredType:
    if isinstance(parser.column.dtype, pd.CategoricalDtype):
        return _InferredType("category")
    if parser.is_datetime:
        return _InferredType("date", locale_choices=(True, False))
    if parser.is_timedelta:
        return _InferredType("number", ColumnFormat(notation="hours"))
    if parser.column.dtype.kind == "b":
        return _InferredType("number", ColumnFormat(notation="flag"))
    if parser.get_plain_numbers(".") is not None:
        if _has_unambiguous_decimal(parser, "."):
            return _InferredType("number", locale_choices=(".",))
        if _has_thousands_points(parser):
            return _InferredType("number", locale_choices=(",",))
        return _InferredType("number")
    if parser.get_plain_numbers(",") is not None and _has_unambiguous_decimal(parser, ","):
        return _InferredType("number", locale_choices=(",",))
    if parser.iso_datetimes is not None:
        return _InferredType("date", locale_choices=(True, False))
    if allow_tokens:
        detected = detect_type_with_markers(parser)
    else:
        detected = detect_parsed_type(parser, allow_tokens=False)
    if detected:
        return _InferredType(*detected, _infer_locale_choices(parser, *detected))
    return _InferredType("text" if _is_free_text(parser) else "category")


def _has_unambiguous_decimal(parser: ColumnParser, decimal: str) -> bool:
    """Return whether a plain number has `decimal` where it cannot be a thousands separator."""
    if not parser.has_character(decimal):
        return False
    if parser.column.dtype == object and pd.api.types.infer_dtype(parser.column) != "string":
        return decimal == "."  # the values are number objects
    pattern = (
        rf"[{decimal}]\d*[eE]|\d[{decimal}]\d{{0,2}}$|[{decimal}]\d{{4}}"
        rf"|^[-+]?(0\d*|\d{{4,}})?[{decimal}]\d"
    )
    return any(
        pc.any(pc.match_substring_regex(strings, pattern)).as_py()
        for strings in (parser.text[:_SAMPLE_SIZE], parser.text)
    )


def _has_thousands_points(parser: ColumnParser) -> bool:
    """Return whether values such as 1.274 occur beside several such as 540, as thousands would."""
    if not parser.has_character("."):
        return False
    has_point = search_pattern(parser.encoded.uniques, r"\d\.\d{3}")
    has_three_or_four_digits = search_pattern(parser.encoded.uniques, r"^\D*[1-9]\d\d?\d\D*$")
    return bool(has_point.sum() >= 3 and has_three_or_four_digits.sum() >= 3)


def _is_free_text(parser: ColumnParser) -> bool:
    """Return whether the strings are long and mostly distinct, unlike categories."""
    strings = parser.text
    mean_spaces = pc.mean(pc.count_substring(strings, " ")).as_py()
    mean_bytes = pc.mean(pc.binary_length(strings)).as_py()
    is_long = mean_spaces >= _MIN_TEXT_SPACES or mean_bytes > _MIN_TEXT_BYTES
    return is_long and len(parser.encoded.uniques) > max(MAX_LOW_CARDINALITY, len(strings) / 10)


def _infer_locale_choices(
    parser: ColumnParser, column_type: ColumnType, column_format: ColumnFormat
) -> tuple[Any, ...]:
    """Return the choices of the type's locale option that parse the most rows."""
    results = parser.parse_in_each_locale(column_type, column_format)
    row_counts = [parser.encoded.counts[~np.isnan(values)].sum() for values in results]
    choices = tuple(
        choice
        for choice, count in zip(LOCALE_OPTIONS[column_type].choices, row_counts, strict=True)
        if count == max(row_counts)
    )
    if column_type != "number" or column_format.is_duration:
        return choices
    if max(row_counts) - min(row_counts) == 1:
        # One value such as 3.5 is too little evidence to read many such as 1,250 as thousands.
        is_ambiguous = parser.find_ambiguous_values(column_type, column_format)
        has_separator = parser.number_parser.has_thousands_separator(choices[0])
        if (is_ambiguous & has_separator).sum() > 5:
            return ()
    return (",",) if len(choices) == 2 and _has_thousands_points(parser) else choices
