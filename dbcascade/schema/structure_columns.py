"""Columns that may order the rows in time or divide them into groups, judged without the target."""

import re

import numpy as np
import pandas as pd

from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.identifiers import is_identifier_name, split_name
from dbcascade.schema.schema import Column, TypedTable
from dbcascade.utils.arrays import Array, convert_to_epoch_days
from dbcascade.utils.errors import InputError, prefix_errors

MIN_TIMES = 2  # distinct values
MIN_GROUPS = 5
MIN_RECURRING_FRACTION = 0.3  # of the rows, whose identifier occurs in another row too
MIN_PRESENT_FRACTION = 0.5
# A column without an identifier's name must hold codes, in many small groups.
MAX_CHECKED_CODES = 100
MIN_CODE_GROUPS = 20
MAX_CODE_GROUP_ROWS = 100  # on average over the rows

# The date of such an event is an attribute, like an age. New rows do not follow the old ones in it.
_ATTRIBUTE_DATE_PATTERN = re.compile(
    r"birth|\bdob\b|\bborn\b|\bbuilt\b|\bbuild\b|\bblt\b|renov|remod|found|manufact|\bmodel\b"
)
_CALENDAR_NAME_PATTERN = re.compile(r"\b(year|yr|fy|season|quarter|month|week|date|period)")
_COUNTER_NAME_PATTERN = re.compile(r"period|timestamp|time (step|index)|(day|week|month) index")
# Years, optionally followed by the digits of a quarter, a month or week, or a month and day.
_YEAR_MULTIPLIERS = (1, 10, 100, 10_000)
_MIN_YEAR, _MAX_YEAR = 1800, 2200

_ENTITY_NAME_PATTERN = re.compile(
    r"(subject|patient|participant|person|individual|respondent|customer|client|user|member|"
    r"student|employee|player|speaker|author|writer|driver|household|family|animal|mouse|rat|"
    r"molecule|specimen|donor|device|machine|engine|sensor|station|site|store|shop|hospital|school|"
    r"farm|firm|company|session|batch|group)( name)?"
)
_CODE_PATTERN = re.compile(r"\D*[^\W\d][\W_]?\d+\w*")  # such as P001, cust-17 or phon_R01_S07


def convert_to_times(values: Array) -> Array:
    """Convert dates to days since 1970, and numbers to floats. Missing values become NaN."""
    if values.dtype.kind == "M":
        return convert_to_epoch_days(values)
    times = values.astype(float)
    return np.where(np.isfinite(times), times, np.nan)


def find_time_candidates(table: TypedTable) -> dict[str, Array]:
    """Return the times of each date, year or period column, by name."""
    candidates = {}
    for column, values in table.get_column_values():
        if not _is_time_like(column):
            continue
        times = convert_to_times(values)
        present = times[~np.isnan(times)]
        if len(present) < MIN_PRESENT_FRACTION * len(times) or len(np.unique(present)) < MIN_TIMES:
            continue
        is_counter = _COUNTER_NAME_PATTERN.fullmatch(split_name(column.name))
        if column.column_type == "date" or is_counter or _starts_with_year(present):
            candidates[column.name] = times
    return candidates


def _is_time_like(column: Column) -> bool:
    name = split_name(column.name)
    if column.column_type == "number":
        is_time = bool(_CALENDAR_NAME_PATTERN.search(name) or _COUNTER_NAME_PATTERN.fullmatch(name))
    else:
        is_time = column.column_type == "date"
    return is_time and not _ATTRIBUTE_DATE_PATTERN.search(name)


def _starts_with_year(numbers: Array) -> bool:
    return any(
        _MIN_YEAR * multiplier <= numbers.min() and numbers.max() < _MAX_YEAR * multiplier
        for multiplier in _YEAR_MULTIPLIERS
    )


def require_time_column(table: TypedTable, name: str) -> tuple[str, Array]:
    """Return the exact name and the times of the column that the user set as `time_column`."""
    schema = table.schema
    with prefix_errors("time_column"):
        name = ColumnLookup([*schema.names, *schema.excluded_columns]).require(name)
        if name in schema.excluded_columns:
            reason = schema.excluded_columns[name]
            raise InputError(f"the column {name!r} is excluded ({reason}); list it in keep")
        if schema.column_types[name] not in ("date", "number"):
            raise InputError(
                f"the column {name!r} has the type {schema.column_types[name]}; expected dates or "
                "numbers"
            )
        times = convert_to_times(table.get_values(name))
        if (n_times := len(np.unique(times[~np.isnan(times)]))) < MIN_TIMES:
            raise InputError(
                f"the number of distinct values in {name!r} is {n_times}; expected at least 2"
            )
    return name, times


def find_group_candidates(table: TypedTable) -> dict[str, Array]:
    """Return the group ids of each column of recurring identifiers, by name."""
    candidates = {}
    for column, values in table.get_column_values():
        is_named = is_group_name(column.name)
        if column.column_type == "category" or (column.column_type == "number" and is_named):
            group_ids = detect_group_ids(column.name, values)
            if group_ids is not None:
                candidates[column.name] = group_ids
    return candidates


def is_group_name(name: str) -> bool:
    """Return whether `name` resembles "patient_id", "speaker" or "Store"."""
    return is_identifier_name(name) or bool(_ENTITY_NAME_PATTERN.fullmatch(split_name(name)))


def detect_group_ids(name: str, values: Array) -> Array | None:
    """Return an id for each row if `values` are recurring identifiers, and otherwise None.

    Any informative category scores worse when it is held out, so a score alone cannot tell an
    identifier from an attribute. The column's name, or values that look like codes, must.
    A row with a missing value is a group of its own.
    """
    group_ids, labels = pd.factorize(values)
    if len(labels) < MIN_GROUPS:
        return None
    if values.dtype.kind == "f" and (labels % 1).any():
        return None
    is_missing = group_ids < 0
    group_ids[is_missing] = len(labels) + np.arange(is_missing.sum())
    group_sizes = np.bincount(group_ids)[group_ids]
    if (group_sizes > 1).mean() < MIN_RECURRING_FRACTION:
        return None
    has_small_groups = len(labels) >= MIN_CODE_GROUPS and group_sizes.mean() <= MAX_CODE_GROUP_ROWS
    has_codes = all(_CODE_PATTERN.fullmatch(str(label)) for label in labels[:MAX_CHECKED_CODES])
    return group_ids if is_group_name(name) or (has_small_groups and has_codes) else None
