"""Aligning records, which are a dict for each row, with a Schema at prediction time."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError, format_items


def is_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X)


def align_records(records: Sequence[Mapping[Any, Any]], schema: Schema) -> pd.DataFrame:
    """Return the Schema's input columns. The keys of each record are matched on their own."""
    names = list(dict.fromkeys(schema.source_names))
    matches_by_keys: dict[tuple[Any, ...], list[Any]] = {}
    rows = []
    for index, record in enumerate(records):
        keys = tuple(record)
        if keys not in matches_by_keys:
            matches_by_keys[keys] = _match_keys(keys, names, schema, index)
        rows.append([None if key is None else record[key] for key in matches_by_keys[keys]])
    return pd.DataFrame(rows, columns=names)


def _match_keys(keys: Sequence[Any], names: list[str], schema: Schema, index: int) -> list[Any]:
    """Return the key for each of `names`, or None if the record at `index` omits it."""
    keys_by_name = {str(key): key for key in keys}
    other_names = keys_by_name.keys() - names
    lookup = ColumnLookup(other_names)
    matches = {name: name if name in keys_by_name else lookup.match_name(name) for name in names}
    if omitted_names := [name for name, match in matches.items() if match is None]:
        _check_omitted_names(omitted_names, other_names - set(matches.values()), schema, index)
    return [None if match is None else keys_by_name[match] for match in matches.values()]


def _check_omitted_names(
    omitted_names: list[str], unused_keys: set[str], schema: Schema, index: int
) -> None:
    """Raise InputError unless each column had missing values and no key can be its misspelling."""
    known_names = {*schema.input_names, *schema.excluded_columns}
    unknown_keys = sorted(unused_keys - known_names - {schema.target.name, schema.weight_column})
    optional_names = {
        column.name
        for column in schema.columns
        if column.profile and column.profile.missing_fraction and not unknown_keys
    }
    if required_names := [name for name in omitted_names if name not in optional_names]:
        cause = "which the training data had"
        if unknown_keys:
            cause = f"and has the unknown {format_items(unknown_keys)}"
        raise InputError(
            f"the record at index {index} lacks {format_items(required_names)}, {cause}; "
            "pass None for a missing value"
        )
