"""Schema inference: selecting, typing and parsing the columns of a training table."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from dbcascade.schema.column_format import PARSED_TYPES, ColumnFormat, Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.compact_dates import ZERO_DATES, find_compact_date_columns
from dbcascade.schema.counters import has_smooth_row_effect
from dbcascade.schema.frame_parsing import parse_frame
from dbcascade.schema.identifiers import (
    ROW_NUMBER_REASON,
    detect_identifier,
    find_identifier_candidates,
)
from dbcascade.schema.missing_values import DEFAULT_NA_VALUES, mask_user_na_values
from dbcascade.schema.parsers.numbers import has_more_decimals
from dbcascade.schema.schema import Column, Schema
from dbcascade.schema.short_text import can_be_short_text, has_predictive_words
from dbcascade.schema.token_columns import make_token_column_name
from dbcascade.schema.type_detection import TypeAndFormat
from dbcascade.schema.type_inference import infer_column_types
from dbcascade.utils.arrays import compute_batch_size, make_batch_slices
from dbcascade.utils.errors import InputError, format_items

# Values of `Schema.excluded_columns`. They are stored in model files.
EMPTY_REASON = "it is empty"
NESTED_REASON = "it holds lists or records"

_NESTED_SAMPLE_SIZE = 100
_THOUSANDS_GROUP_LENGTH = 3


@dataclass(frozen=True)
class InferredTable:
    schema: Schema
    values: pd.DataFrame  # as returned by `parse_frame`
    locale: Locale  # the one that the columns agree on
    # For each number or date column, the row count of each missing-value token.
    missing_token_counts: dict[str, dict[str, int]]

    def list_tokens(self, name: str) -> list[str]:
        """Return the tokens of the column `name` by descending frequency, except standard ones."""
        counts = Counter(self.missing_token_counts.get(name, {}))
        return [
            token for token, _ in counts.most_common() if token.lower() not in DEFAULT_NA_VALUES
        ]


def infer_schema(
    table: pd.DataFrame,
    *,
    user_locale: Locale,
    default_locale: Locale,
    keep: Collection[str],
    categorical: Collection[str] = (),
    text_columns: Collection[str] = (),
    na_values: tuple[str, ...] = (),
    row_names: str | None = None,
    read_target: Callable[[Locale], pd.Series] | None = None,
) -> InferredTable:
    """Infer each column's type and format, exclude the unusable columns, and parse the others.

    Parameters
    ----------
    table : DataFrame
        The training features, with string column names.
    user_locale : Locale
        The options that the user set. They take precedence over the data.
    default_locale : Locale
        Applies where neither the user nor the data determines an option.
    keep : collection of str
        Columns that are never excluded as identifiers.
    categorical, text_columns : collection of str
        Columns that have that type regardless of their values.
    na_values : tuple of str
        More values that are missing in every column, from `normalize_user_na_values`.
    row_names : str, optional
        A column without a header, which may be a row index.
    read_target : callable, optional
        Returns the target, as floats or with the categorical dtype, given the table's locale. It is
        called only for a column that counts the rows or may be short text. Without it, such a
        column may be excluded.
    """
    table = mask_user_na_values(table, na_values)
    forced_types = _find_forced_types(categorical, text_columns)
    parsers = _create_parsers(table, forced_types)
    unusable = _find_unusable_columns(parsers)
    names = [name for name in table.columns.tolist() if name not in unusable]
    if not names:
        raise InputError("the table has no usable columns: each is empty, or has lists or records")
    untyped = {
        name: parser
        for name, parser in parsers.items()
        if name not in unusable and name not in forced_types
    }
    column_types, locale = infer_column_types(
        untyped, user_locale, default_locale, allow_tokens=True
    )
    column_types |= forced_types
    default_type: TypeAndFormat = ("number", ColumnFormat(decimal=locale.decimal))
    columns = [Column(name, *column_types.get(name, default_type)) for name in names]
    values = parse_frame(columns, table, na_values, parsers)

    retyped = _find_compact_dates(columns, values)
    if read_target:
        inferred_columns = [column for column in columns if column.name in untyped]
        retyped |= _find_short_text(inferred_columns, table, values, lambda: read_target(locale))
    for name, column in retyped.items():
        values[name] = parse_frame([column], values[[name]])[name]
    keeps_all_columns = len(keep) == table.shape[1]
    identifiers = {} if keeps_all_columns else _find_identifiers(values, keep, row_names)
    if read_target and ROW_NUMBER_REASON in identifiers.values():
        identifiers = _remove_predictive_counters(identifiers, values, read_target(locale))
    columns = [
        retyped.get(column.name, column) for column in columns if column.name not in identifiers
    ]
    columns = _add_token_columns(columns, table.columns)
    for source, column in pairwise(columns):
        if column.source:
            tokens = parse_frame([source, column], table[[source.name]], parsers=parsers)
            values = values.assign(**{column.name: tokens[column.name]})
    values = values[[column.name for column in columns]]
    missing_token_counts = {
        column.name: _count_missing_tokens(parsers[column.name], column)
        for column in columns
        if column.name in parsers and column.column_type in PARSED_TYPES
    }
    schema = Schema(
        columns=_add_max_decimals(columns, values),
        excluded_columns=unusable | identifiers,
        user_locale=user_locale,
        na_values=na_values,
    )
    return InferredTable(schema, values, locale, missing_token_counts)


def _create_parsers(table: pd.DataFrame, forced_names: Collection[str]) -> dict[str, ColumnParser]:
    """Skip the numeric columns that cannot be empty, which keeps inference fast on wide tables."""
    is_numeric = np.array([dtype.kind in "iuf" for dtype in table.dtypes])
    needs_parser = ~is_numeric | table.iloc[0].isna().to_numpy() | table.columns.isin(forced_names)
    return {name: ColumnParser(column) for name, column in table.iloc[:, needs_parser].items()}


def _find_forced_types(
    categorical: Collection[str], text_columns: Collection[str]
) -> dict[str, TypeAndFormat]:
    if conflicts := sorted(set(categorical).intersection(text_columns)):
        raise InputError(f"both categorical and text_columns list {format_items(conflicts)}")
    forced_types: dict[str, TypeAndFormat] = dict.fromkeys(
        categorical, ("category", ColumnFormat())
    )
    return forced_types | dict.fromkeys(text_columns, ("text", ColumnFormat()))


def _find_compact_dates(columns: list[Column], values: pd.DataFrame) -> dict[str, Column]:
    """Return a date column for each column of plain numbers such as 202401."""
    names = set(find_compact_date_columns(values))
    return {
        column.name: Column(
            column.name,
            "date",
            ColumnFormat(
                is_compact=True,
                na_values=(*column.format.na_values, *ZERO_DATES),
                has_tokens=column.format.has_tokens,
            ),
        )
        for column in columns
        if column.name in names
        and not column.format.has_markers
        and not (column.format.unit or column.format.has_thousands_separator)
    }


def _find_short_text(
    columns: list[Column],
    table: pd.DataFrame,
    values: pd.DataFrame,
    read_target: Callable[[], pd.Series],
) -> dict[str, Column]:
    """Return a text column for each of `columns` that is categorical but has predictive words."""
    return {
        column.name: replace(column, column_type="text")
        for column in columns
        if column.column_type == "category"
        and not isinstance(table[column.name].dtype, pd.CategoricalDtype)
        and can_be_short_text(column.name, values[column.name])
        and has_predictive_words(values[column.name], read_target())
    }


def _add_token_columns(columns: list[Column], existing_names: Collection[str]) -> list[Column]:
    """Insert a token column after each column that has tokens."""
    all_columns = []
    for column in columns:
        all_columns.append(column)
        if column.format.has_tokens:
            name = make_token_column_name(column.name, existing_names)
            all_columns.append(Column(name, "category", ColumnFormat(), source=column.name))
    return all_columns


def _find_unusable_columns(parsers: Mapping[str, ColumnParser]) -> dict[str, str]:
    """Return the exclusion reason for each nested or empty column."""
    reasons = {}
    for name, parser in parsers.items():
        if _is_nested(parser.column):
            reasons[name] = NESTED_REASON
        elif _is_all_missing(parser):
            reasons[name] = EMPTY_REASON
    return reasons


def _is_nested(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.types.is_nested(column.dtype.pyarrow_dtype)
    if not pd.api.types.is_object_dtype(column.dtype):
        return False
    sample = column.dropna().iloc[:_NESTED_SAMPLE_SIZE]
    n_nested = sum(isinstance(value, list | dict | set | np.ndarray) for value in sample)
    return n_nested > len(sample) / 2


def _is_all_missing(parser: ColumnParser) -> bool:
    first_value = parser.column.iloc[0]
    if (
        isinstance(first_value, str)
        and first_value.strip().lower().lstrip("+-") not in DEFAULT_NA_VALUES
    ):
        return False
    is_categorical = isinstance(parser.column.dtype, pd.CategoricalDtype)
    can_be_numbers = not (parser.is_datetime or parser.is_timedelta or is_categorical)
    numbers = parser.get_plain_numbers() if can_be_numbers else None
    is_missing = parser.is_empty if numbers is None else np.isnan(numbers)
    return bool(is_missing.all())


def _find_identifiers(
    values: pd.DataFrame, keep: Collection[str], row_names: str | None
) -> dict[str, str]:
    """Return the exclusion reason for each identifier column. At least one column remains."""
    headers = ["" if name == row_names else name for name in values.columns]
    reasons: dict[str, str] = {}
    for index in find_identifier_candidates(values, headers):
        name = values.columns[index]
        if name in keep or len(reasons) == values.shape[1] - 1:
            continue
        if reason := detect_identifier(headers[index], values.iloc[:, index]):
            reasons[name] = reason
    return reasons


def _remove_predictive_counters(
    identifiers: dict[str, str], values: pd.DataFrame, target: pd.Series
) -> dict[str, str]:
    """Return `identifiers` without the row counters, if those have a smooth effect on `target`."""
    if not has_smooth_row_effect(target, values.drop(columns=list(identifiers))):
        return identifiers
    return {name: reason for name, reason in identifiers.items() if reason != ROW_NUMBER_REASON}


def _count_missing_tokens(parser: ColumnParser, column: Column) -> dict[str, int]:
    column_format = column.format
    if parser.has_native_dtype or (
        column.column_type == "date" and parser.iso_datetimes is not None
    ):
        return {}
    numbers = parser.get_plain_numbers(column_format.decimal)
    if numbers is not None and np.isnan(numbers).sum() == parser.text.null_count:
        return {}
    is_token = parser.find_na_tokens(column_format.na_values)
    if column_format.has_tokens:
        is_token = is_token | parser.find_tokens(column.column_type, column_format)
    return parser.encoded.count_selected_values(is_token)


def _add_max_decimals(columns: list[Column], values: pd.DataFrame) -> list[Column]:
    """Set `max_decimals` for each number column whose values have fewer than three decimals.

    In such a column, a value like 1.422 in a later file may have a thousands separator.
    """
    replace_cached = cache(replace)  # most columns share a format
    updated_columns = []
    for column, n_decimals in zip(columns, _count_decimals(values), strict=True):
        if column.column_type == "number" and n_decimals < _THOUSANDS_GROUP_LENGTH:
            column_format = replace_cached(column.format, max_decimals=n_decimals)
            column = Column(column.name, column.column_type, column_format)
        updated_columns.append(column)
    return updated_columns


def _count_decimals(values: pd.DataFrame) -> list[int]:
    """Return the largest number of decimals in each column, capped at three."""
    float_indices = np.flatnonzero([dtype.kind == "f" for dtype in values.dtypes])
    counts = np.zeros(values.shape[1], int)
    for batch_slice in make_batch_slices(len(values), compute_batch_size(values.shape[1])):
        indices = float_indices[counts[float_indices] < _THOUSANDS_GROUP_LENGTH]
        batch = values.iloc[batch_slice, indices].to_numpy(float, na_value=np.nan)
        for n_decimals in range(_THOUSANDS_GROUP_LENGTH):
            needs_more = has_more_decimals(batch, n_decimals).any(axis=0)
            indices = indices[needs_more]
            batch = batch[:, needs_more]
            counts[indices] = np.maximum(counts[indices], n_decimals + 1)
    return counts.tolist()
