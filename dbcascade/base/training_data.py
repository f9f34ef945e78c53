"""The encoded training rows that `_fit_model` receives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dbcascade.base.background import Background
from dbcascade.base.monotonic import MonotonicColumns
from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import (
    compute_duplicate_ids,
    compute_split_group_ids,
    merge_group_ids,
)
from dbcascade.preprocessing.table_encoding import TableEncoder, TableEncoding
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.schema.shift import add_column_profiles
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The feature matrix and the targets of the training rows."""

    table: TypedTable  # all rows passed to `fit`
    schema: Schema
    encoding: TableEncoding
    matrix: Array  # (n_rows, n_features), with NaN for missing values
    text_columns: list[Array]  # the strings of each text column
    background: Background | None
    targets: Targets
    row_indices: Array  # among the rows passed to `fit`
    sample_weight: Array  # without class weights, for scoring
    groups: Array | None
    keep_rows: bool = False  # whether duplicate rows may fall in different folds
    monotonic_columns: MonotonicColumns | None = None

    @classmethod
    def from_table(
        cls,
        table: TypedTable,
        schema: Schema,
        targets: Targets,
        sample_weight: Array,
        groups: Any,
        *,
        use_float64: bool,
    ) -> TrainingData:
        """Encode the rows of `table` that have a positive weight in `targets`."""
        indices = np.flatnonzero(targets.weights)
        if not len(indices):
            raise InputError("sample_weight is zero for all rows; expected a positive weight")
        full_table = table
        if len(indices) < len(table):
            table = table.take(indices)
            targets = targets.take(indices)
        weights = (targets.weights / targets.weights.mean()).astype(np.float32)
        encoding = TableEncoder(use_float64=use_float64).fit(table).encoding_
        return cls(
            table=full_table,
            schema=add_column_profiles(schema, table),
            encoding=encoding,
            matrix=encoding(table),
            text_columns=table.text_columns,
            background=Background.from_table(table),
            targets=replace(targets, weights=weights),
            row_indices=indices,
            sample_weight=sample_weight[indices],
            groups=None if groups is None else np.asarray(groups)[indices],
        )

    @property
    def categorical_indices(self) -> list[int]:
        """The columns of `matrix` that hold ordinal category codes."""
        return self.encoding.categorical_indices

    @property
    def n_numeric_columns(self) -> int:
        """The number of numeric input columns, which come first in `matrix`."""
        return len(self.encoding.offsets)

    @cached_property
    def duplicate_ids(self) -> Array:
        """An id for each row, shared by identical rows."""
        return compute_duplicate_ids(self.matrix)

    @cached_property
    def split_group_ids(self) -> Array:
        """An id for each row, shared by rows that no split may separate."""
        if self.keep_rows:
            return merge_group_ids(np.arange(len(self.matrix)), self.groups)
        return compute_split_group_ids(self.matrix, self.duplicate_ids, self.groups)

    def select_table_rows(self) -> TypedTable:
        """Return the rows of `table` that `matrix` holds."""
        has_all_rows = len(self.row_indices) == len(self.table)
        return self.table if has_all_rows else self.table.take(self.row_indices)

    def hide_monotonic_columns(self) -> TrainingData:
        """Zero the constrained columns. The duplicates and groups stay as they are."""
        if not self.monotonic_columns:
            return self
        data = replace(self, matrix=self.monotonic_columns.hide(self.matrix))
        vars(data).update(duplicate_ids=self.duplicate_ids, split_group_ids=self.split_group_ids)
        return data

    def take(self, indices: Array) -> TrainingData:
        """Return the rows at `indices`."""
        return replace(
            self,
            matrix=self.matrix[indices],
            text_columns=[column[indices] for column in self.text_columns],
            targets=self.targets.take(indices),
            row_indices=self.row_indices[indices],
            sample_weight=self.sample_weight[indices],
            groups=None if self.groups is None else self.groups[indices],
        )


def check_sample_weight(sample_weight: Any, n_rows: int) -> Array:
    """Return `sample_weight` as floats of shape (n_rows,), or ones if it is None."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, str):
        raise InputError(f"sample_weight is {sample_weight!r}; expected a number for each row")
    weights = np.asarray(sample_weight, float)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}; expected ({n_rows},)")
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        index = is_valid.argmin()
        raise InputError(
            f"sample_weight[{index}] is {weights[index]}; expected a finite, non-negative number"
        )
    return weights
