"""Schema inference for the `X` and `y` that are passed to an estimator's `fit`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from dbcascade.schema.column_format import Locale
from dbcascade.schema.column_names import (
    ColumnLookup,
    check_column_count,
    convert_labels_to_names,
    make_default_names,
)
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.identifiers import resolve_time_column
from dbcascade.schema.inference import InferredTable, infer_schema
from dbcascade.schema.missing_values import normalize_user_na_values
from dbcascade.schema.schema import Table, TypedTable
from dbcascade.schema.type_inference import infer_column_type
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_items, prefix_errors
from dbcascade.utils.user_warnings import warn_at_caller

type ColumnSelection = Sequence[str | int] | str | None

_DEFAULT_LOCALE = Locale(decimal=".")


def read_training_frame(
    table: Table,
    is_frame: bool,
    keep: ColumnSelection,
    time_column: str | None = None,
    read_target: Callable[[Locale], pd.Series] | None = None,
    *,
    text_columns: ColumnSelection = None,
    na_values: object = None,
) -> TypedTable:
    """Infer a Schema from `table` and parse the table with it.

    `is_frame` is False if the user passed an array, whose columns get default names. The columns in
    `keep`, given by name or 0-based index, are never excluded as identifiers, and neither is
    `time_column`. The other parameters are as in `infer_schema`.
    """
    with prefix_errors("X"):
        check_column_count(table.shape[1])
    frame = pd.DataFrame(table, copy=False)
    user_names = convert_labels_to_names(frame.columns) if is_frame else None
    names = user_names or make_default_names(frame.shape[1])
    has_default_labels = frame.columns.tolist() == list(range(len(names)))
    lookup = ColumnLookup(names)
    inferred = infer_schema(
        frame.set_axis(names, axis=1),
        user_locale=Locale(),
        default_locale=_DEFAULT_LOCALE,
        keep=_resolve_columns("keep", keep, lookup) | resolve_time_column(time_column, lookup),
        text_columns=_resolve_columns("text_columns", text_columns, lookup),
        na_values=normalize_user_na_values(na_values),
        read_target=read_target,
    )
    _warn_on_missing_tokens(inferred)
    schema = replace(
        inferred.schema,
        has_names=user_names is not None and not has_default_labels,
        input_columns=names if inferred.schema.excluded_columns else None,
    )
    return TypedTable.from_frame(schema, inferred.values)


def _warn_on_missing_tokens(inferred: InferredTable) -> None:
    """Warn once about all tokens that become missing values and have no token column."""
    descriptions = [
        f"{format_items(tokens)} in the {column.column_type} column {column.name!r}"
        for column in inferred.schema.columns
        if not column.format.has_tokens and (tokens := inferred.list_tokens(column.name))
    ]
    if descriptions:
        warn_at_caller(
            f"X: read {'; '.join(descriptions)} as missing. Correct the values, or list them in "
            "na_values",
            UserWarning,
        )


def _resolve_columns(parameter: str, selection: ColumnSelection, lookup: ColumnLookup) -> set[str]:
    columns = [selection] if isinstance(selection, str) else selection or []
    with prefix_errors(parameter):
        return {lookup.require_name_or_index(column) for column in columns}


def convert_target(y: Array, is_numeric: bool) -> pd.Series:
    """Return `y` as floats if `is_numeric`, and otherwise with the categorical dtype."""
    if not is_numeric:
        return pd.Series(pd.factorize(y)[0], dtype="category")
    return pd.Series(y if y.dtype.kind in "biuf" else parse_numeric_target(y), dtype=float)


def parse_numeric_target(y: Array) -> Array:
    """Convert `y` to floats as the CLI would: durations to seconds, and "$1,200" to 1200."""
    parser = ColumnParser(pd.Series(y, name="y"))
    column_type, column_format, _ = infer_column_type(parser, Locale(), _DEFAULT_LOCALE)
    if column_type != "number":
        raise InputError(f"y has the type {column_type!r}, but a regressor needs numbers")
    return parser.read(column_type, column_format)
