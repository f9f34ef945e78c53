"""Type inference for a file's feature columns, and the messages about its decisions."""

from collections.abc import Callable, Collection
from dataclasses import replace

import pandas as pd

from dbcascade.io.headers import UNNAMED_PREFIX
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.schema.column_format import Locale
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.identifiers import resolve_time_column
from dbcascade.schema.inference import EMPTY_REASON, NESTED_REASON, InferredTable, infer_schema
from dbcascade.schema.parsers.numbers import NUMBER_PATTERN
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import format_items

_MAX_EXAMPLES = 3
_MAX_CHECKED_CATEGORIES = 1000
_INDEX_REASON = "a stored index"  # stored in model files


def infer_feature_types(
    features: pd.DataFrame,
    raw_table: RawTable,
    options: ReadOptions,
    lookup: ColumnLookup,
    keep_columns: frozenset[str],
    default_locale: Locale,
    read_target: Callable[[Locale], pd.Series],
) -> InferredTable:
    """Infer the schema of `features`, excluding stored indexes and identifiers.

    `keep_columns` and a column that is named in `options.time_column` are never excluded as such.
    """
    keep_columns |= resolve_time_column(options.time_column, lookup) & set(features.columns)
    categorical = {lookup.require(name, "column in categorical") for name in options.categorical}
    text_columns = {lookup.require(name, "column in text_columns") for name in options.text_columns}
    index_columns = [
        name for name in raw_table.index_columns if name in features and name not in keep_columns
    ]
    features = features.drop(columns=index_columns)
    inferred = infer_schema(
        features,
        user_locale=options.locale,
        default_locale=default_locale,
        keep=set(features.columns if raw_table.image_shape else keep_columns),
        categorical=categorical | (set(raw_table.categorical) - text_columns),
        text_columns=text_columns,
        na_values=tuple(options.na_values),
        row_names=None if raw_table.has_header else lookup.find("1"),
        read_target=read_target,
    )
    excluded = dict.fromkeys(index_columns, _INDEX_REASON) | inferred.schema.excluded_columns
    return replace(inferred, schema=replace(inferred.schema, excluded_columns=excluded))


def format_type_messages(inferred: InferredTable, categorical: Collection[str | None]) -> list[str]:
    """Describe the columns that fit no number or date format cleanly, except for `categorical`."""
    messages = []
    for column in inferred.schema.columns:
        if column.source or column.name in categorical:
            continue
        name = column.name
        tokens = inferred.list_tokens(name)
        examples = format_items(tokens, _MAX_EXAMPLES)
        if column.format.has_markers:
            markers = format_items(_list_markers(inferred, name), _MAX_EXAMPLES)
            messages.append(
                f"read the column {name!r} as numbers, plus a category for their markers and any "
                f"other values ({markers})"
            )
        elif column.format.has_tokens:
            messages.append(
                f"read the column {name!r} as {column.column_type}s, plus a category for the other "
                f"values ({examples}); list any that mean a missing value in na_values"
            )
        elif tokens:
            messages.append(
                f"read {examples} in the {column.column_type} column {name!r} as missing"
            )
        elif column.column_type == "category" and (codes := _find_codes(inferred.values[name])):
            messages.append(
                f"read the column {name!r} as categories, since no number format fits all its "
                f"values ({format_items(codes, _MAX_EXAMPLES)})"
            )
    return messages


def _list_markers(inferred: InferredTable, name: str) -> list[str]:
    [token_column] = (column for column in inferred.schema.columns if column.source == name)
    categories = inferred.values[token_column.name].value_counts().index
    return [category for category in categories if category != "(number)"]


def _find_codes(column: pd.Series) -> list[str]:
    """Return the categories that are not plain numbers, if most categories start with a digit."""
    categories = column.cat.categories[:_MAX_CHECKED_CATEGORIES].tolist()
    if 2 * sum(category[0].isdigit() for category in categories) <= len(categories):
        return []
    return [category for category in categories if not NUMBER_PATTERN.fullmatch(category)]


def format_exclusion_messages(schema: Schema, empty_column_hint: str | None) -> list[str]:
    """Describe the excluded columns, except unnamed empty ones, which are only padding."""
    messages = []
    empty_names = []
    for name, reason in schema.excluded_columns.items():
        if reason == NESTED_REASON:
            messages.append(f"excluded the column {name!r} (nested values: lists or records)")
        elif reason != EMPTY_REASON:
            messages.append(f"excluded the column {name!r} ({reason}); list it in keep to use it")
        elif not name.startswith(UNNAMED_PREFIX):
            empty_names.append(name)
    if empty_names:
        noun = "column" if len(empty_names) == 1 else "columns"
        hint = f"; {empty_column_hint}" if empty_column_hint else ""
        messages.append(f"excluded the empty {noun} {format_items(empty_names)}{hint}")
    return messages
