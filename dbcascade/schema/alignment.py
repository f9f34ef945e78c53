"""Selecting a Schema's columns from a file, data frame or array at prediction time."""

from collections.abc import Collection

import pandas as pd

from dbcascade.schema.column_names import (
    convert_labels_to_names,
    match_required_columns,
)
from dbcascade.schema.schema import Schema, Table
from dbcascade.utils.errors import InputError, format_count


def should_match_by_name(schema: Schema, names: Collection[str]) -> bool:
    """Return whether an input with the columns `names` is aligned by name instead of by position.

    pandas' default labels 0, 1, 2, ... count as names only if the input has them too.
    """
    if schema.has_names:
        return True
    return schema.input_names[0] == "0" and not set(schema.names).isdisjoint(names)


def assign_names_by_position(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Give the columns of a headerless file their training names.

    The target is optional, and so is the weight column of a file without a target.
    """
    training_names = schema.headerless_columns or schema.input_names
    feature_names = [name for name in training_names if name != schema.target.name]
    unweighted_names = [name for name in feature_names if name != schema.weight_column]
    for names in (unweighted_names, feature_names, training_names):
        if frame.shape[1] == len(names):
            return frame.set_axis(names, axis=1)
    raise InputError(
        f"the file has no header and {format_count(frame.shape[1], 'column')}; expected "
        f"{format_count(len(feature_names), 'feature column')}, with or without the target column"
    )


def align_columns(frame: pd.DataFrame, schema: Schema, source: str = "the file") -> pd.DataFrame:
    """Select the input of each of the Schema's columns, with their names and in their order."""
    matches = match_required_columns(frame.columns, schema.source_names, source=source)
    return frame[matches].set_axis(schema.names, axis=1)


def select_columns_by_name(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame | None:
    """Select the Schema's columns from `X`, or return None if they must be matched by position."""
    if frame.columns.tolist() == schema.source_names:
        return frame
    names = convert_labels_to_names(frame.columns) or []
    if not should_match_by_name(schema, names):
        return None
    return align_columns(frame.set_axis(names, axis=1), schema, source="X")


def select_columns_by_position(table: Table, schema: Schema) -> Table:
    """Select the Schema's columns from an `X` that has every training column, in order."""
    if schema.input_names == schema.source_names:
        return table
    indices = {name: index for index, name in enumerate(schema.input_names)}
    return table.take([indices[name] for name in schema.source_names], axis=1)
