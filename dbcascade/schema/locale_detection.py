"""Detecting a file's decimal separator and date order when they differ from the training data's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.schema.column_format import LOCALE_OPTIONS, ColumnFormat, Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.parsers.numbers import THOUSANDS_SEPARATORS, has_more_decimals
from dbcascade.schema.schema import Column
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_items

ColumnsByName = Mapping[str, Column]

_CHOICE_DESCRIPTIONS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    True: "the day first",
    False: "the month first",
}


def get_locale_option(column: Column) -> str | None:
    """Return the name of the Locale field that parsing `column` depends on, or None."""
    if column.column_type not in LOCALE_OPTIONS or column.format.notation != "digits":
        return None
    return LOCALE_OPTIONS[column.column_type].name


def apply_user_locale(
    columns: ColumnsByName, training_locale: Locale, user_locale: Locale
) -> ColumnsByName:
    """Override the columns' formats with each option that is set and differs from training's."""
    updated_columns = dict(columns)
    for name, column in columns.items():
        option = get_locale_option(column)
        if option is None:
            continue
        choice = getattr(user_locale, option)
        if choice is not None and choice != getattr(training_locale, option):
            updated_columns[name] = _override_locale(column, choice)
    return updated_columns


def is_locale_ambiguous(column: Column, default_decimal: str | None, user_locale: Locale) -> bool:
    """Return whether a file may be in another locale even if its values match the column's format.

    `default_decimal` is the separator that the file's format implies, or None if it implies none.
    """
    option = get_locale_option(column)
    if option is None or getattr(user_locale, option) is not None:
        return False
    column_format = column.format
    if column.column_type == "date":
        return column_format.dotted is not None
    if column_format.decimal == (default_decimal or ","):
        return False
    return not column_format.has_thousands_separator or column_format.max_decimals is not None


def check_unambiguous(column: Column, parser: ColumnParser) -> None:
    """Raise a LocaleError at an ambiguous value in a notation that the training data did not have.

    In a semicolon-separated file, that is 1,250 if training had no thousands separators, or 1.422
    if training had only integers. In any file, it is 06.02.2022 if training had slashes.
    """
    column_type, column_format = column.column_type, column.format
    if column_type == "date" and not parser.is_datetime:
        has_new_notation = parser.date_parser.is_dotted != column_format.dotted
    elif column_type == "number" and _can_have_new_notation(parser, column_format):
        has_new_notation = _find_new_number_notation(parser, column_format)
    else:
        return
    open_format = _override_locale(column, None).format
    is_ambiguous = parser.find_ambiguous_values(column_type, open_format)
    parser.raise_if_invalid(has_new_notation & is_ambiguous, column_type, open_format)


def _can_have_new_notation(parser: ColumnParser, column_format: ColumnFormat) -> bool:
    """Rule out most columns without parsing their distinct values."""
    decimal = column_format.decimal
    if not decimal:
        return False
    if parser.has_character(THOUSANDS_SEPARATORS[decimal]):
        return True
    if column_format.max_decimals is None or not parser.has_character(decimal):
        return False
    numbers = parser.get_plain_numbers(decimal)
    return numbers is None or bool(has_more_decimals(numbers, column_format.max_decimals).any())


def _find_new_number_notation(parser: ColumnParser, column_format: ColumnFormat) -> Array:
    """Mark the distinct values with a thousands separator or more decimals than training had."""
    assert column_format.decimal
    has_new_notation = np.zeros(len(parser.encoded.uniques), bool)
    if not column_format.has_thousands_separator:
        has_new_notation |= parser.number_parser.has_thousands_separator(column_format.decimal)
    if column_format.max_decimals is not None:
        numbers = parser.parse_uniques("number", column_format)
        has_new_notation |= has_more_decimals(numbers, column_format.max_decimals)
    return has_new_notation


def detect_file_locale(
    columns: ColumnsByName, batches: Iterable[pd.DataFrame], user_locale: Locale
) -> tuple[ColumnsByName, list[str]]:
    """Return the columns with the formats that parse all `batches`, and messages on the changes.

    An option that is set in `user_locale` is never changed.
    """
    valid_choices = _find_valid_choices(columns, batches, user_locale)
    evidence = _collect_evidence(columns, valid_choices)
    updated_columns = dict(columns)
    names_by_change = defaultdict(list)
    for name, choices in valid_choices.items():
        column = columns[name]
        option, training_choice = _get_locale_setting(column)
        if len(choices) == 1 and choices[0] != training_choice:
            names_by_change[option, choices[0]].append(name)
        candidates = list(evidence[option, training_choice]) if len(choices) > 1 else choices
        if candidates:
            choice = candidates[0] if len(candidates) == 1 else None
            updated_columns[name] = _override_locale(column, choice)
    messages = [
        f"read the whole file with {_CHOICE_DESCRIPTIONS[choice]}, unlike the training data, as "
        f"required by {format_items(names)}; set {option} to override this"
        for (option, choice), names in names_by_change.items()
    ]
    return updated_columns, messages


def _find_valid_choices(
    columns: ColumnsByName, batches: Iterable[pd.DataFrame], user_locale: Locale
) -> dict[str, list[Any]]:
    """Return the choices that parse every batch, for each column whose locale option is unset."""
    valid_choices = {}
    for name, column in columns.items():
        option = get_locale_option(column)
        if option and getattr(user_locale, option) is None:
            valid_choices[name] = list(LOCALE_OPTIONS[column.column_type].choices)
    for batch in batches:
        for name, choices in valid_choices.items():
            parser = ColumnParser(batch[name])
            valid_choices[name] = [
                choice
                for choice in choices
                if _can_parse(_override_locale(columns[name], choice), parser)
            ]
    return valid_choices


def _collect_evidence(
    columns: ColumnsByName, valid_choices: Mapping[str, list[Any]]
) -> defaultdict[tuple[str, Any], set[Any]]:
    """Map each (option, training choice) to the choices that the unambiguous columns require.

    An unambiguous column is evidence for the columns that had the same choice in training, or none.
    """
    evidence = defaultdict(set)
    for name, choices in valid_choices.items():
        if len(choices) == 1:
            option, training_choice = _get_locale_setting(columns[name])
            evidence[option, training_choice].add(choices[0])
            evidence[option, None].add(choices[0])
    return evidence


def _get_locale_setting(column: Column) -> tuple[str, Any]:
    """Return the name of the column's locale option, and its value in the column's format."""
    option = LOCALE_OPTIONS[column.column_type].name
    return option, column.format.get_locale_choice(column.column_type)


def _override_locale(column: Column, choice: Any) -> Column:
    """Set the column's locale option, and clear the fields that `is_locale_ambiguous` tests."""
    column_format = replace(
        column.format,
        has_thousands_separator=column.column_type == "number",
        max_decimals=None,
        dotted=None,
    )
    return replace(column, format=column_format.replace_locale_choice(column.column_type, choice))


def _can_parse(column: Column, parser: ColumnParser) -> bool:
    try:
        column.parse(parser)
    except InputError:
        return False
    if column.column_type != "date" or parser.is_datetime or column.format.year_first:
        return True
    return not parser.date_parser.is_likely_year_first()
