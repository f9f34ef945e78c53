"""Parsing a table into a data frame with one dtype for each column type."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from dbcascade.schema.column_format import PARSED_TYPES
from dbcascade.schema.column_parser import ColumnParser, LocaleError
from dbcascade.schema.missing_values import mask_user_na_values
from dbcascade.schema.schema import Column
from dbcascade.schema.token_columns import read_tokens
from dbcascade.utils.errors import InputError

_MAX_LISTED_ERRORS = 20


def parse_frame(
    columns: Sequence[Column],
    table: pd.DataFrame,
    na_values: Sequence[str] = (),
    parsers: Mapping[str, ColumnParser] | None = None,
) -> pd.DataFrame:
    """Convert `columns` of `table` to numeric, datetime, categorical and string dtypes.

    `na_values` must be masked in `table` already, and is applied again to the parsed numbers.
    `parsers` supplies existing parsers by column name, so that their caches are reused. Raise one
    InputError for all invalid columns.
    """
    parsers = parsers or {}
    dtypes = table.dtypes.to_dict()
    columns_by_name = {column.name: column for column in columns}
    converted = {}
    errors = []
    for column in columns:
        source = columns_by_name[column.source or column.name]
        if column.accepts_numeric_dtype and dtypes[source.name].kind in "biuf":
            continue
        parser = parsers.get(source.name) or ColumnParser(table[source.name])
        try:
            converted[column.name] = _parse_column(column, source, parser)
        except InputError as error:
            errors.append(error)
    if errors:
        raise _merge_errors(errors)
    if converted:
        parsed = mask_user_na_values(pd.DataFrame(converted, table.index, copy=False), na_values)
        table = pd.concat([table.drop(columns=list(converted), errors="ignore"), parsed], axis=1)
    return table[list(columns_by_name)]


def _parse_column(column: Column, source: Column, parser: ColumnParser) -> Any:
    """Return the values of `column`. Only for a token column does `source` differ from it."""
    if column.column_type in PARSED_TYPES:
        return column.parse(parser)
    if column.column_type == "text":
        return parser.text.to_pandas().array
    strings = (
        read_tokens(parser, source.column_type, source.format) if column.source else parser.text
    )
    return pc.dictionary_encode(strings).to_pandas().array


def _merge_errors(errors: list[InputError]) -> InputError:
    if len(errors) == 1:
        return errors[0]
    lines = [
        f"{len(errors):,} columns have invalid values:",
        *map(str, errors[:_MAX_LISTED_ERRORS]),
    ]
    if len(errors) > _MAX_LISTED_ERRORS:
        lines.append("...")
    has_locale_error = any(isinstance(error, LocaleError) for error in errors)
    return (LocaleError if has_locale_error else InputError)("\n  ".join(lines))
