"""The columns of a training file that are not features: the target, groups and identifiers."""

import pandas as pd

from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.schema import Task
from dbcascade.schema.structure_columns import detect_group_ids
from dbcascade.schema.task_inference import infer_task
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


def resolve_task(
    target_column: pd.Series, options: ReadOptions, implied_task: Task | None, lookup: ColumnLookup
) -> Task:
    if options.task:
        return options.task
    if implied_task == "regression":
        return "regression"
    if target_column.name in map(lookup.find, options.categorical):
        return "classification"
    classes_expected = implied_task == "classification" or bool(options.label_case)
    return infer_task(target_column, classes_expected=classes_expected)


def resolve_target_name(raw_table: RawTable, options: ReadOptions, lookup: ColumnLookup) -> str:
    if raw_table.target is not None and lookup.match_name(raw_table.target) is None:
        raise InputError(
            "the file has no labels; store them in the array y, or set target to an IDX label file"
        )
    if raw_table.target is None and options.target is None:
        raise InputError("set target to the name or position of the column to predict")
    return raw_table.target or lookup.require(str(options.target), "target column")


def parse_groups(column: pd.Series, noun: str = "group") -> Array:
    """Return the group of each row as a string. Raise InputError for a missing value."""
    parser = ColumnParser(column)
    if parser.is_empty.any():
        row_number = column.index[parser.is_empty.argmax()]
        raise InputError(
            f"the {noun} column {column.name!r} is empty in data row {row_number}; "
            f"assign a {noun} to every row"
        )
    return parser.text.to_numpy(zero_copy_only=False)


def find_group_ids(frame: pd.DataFrame) -> dict[str, Array]:
    """Return the group ids of each column of `frame` that holds recurring identifiers."""
    group_ids = {}
    for name in frame:
        strings = frame[name].astype(str).replace("", None).to_numpy(object)
        if (ids := detect_group_ids(name, strings)) is not None:
            group_ids[name] = ids
    return group_ids
