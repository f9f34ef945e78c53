"""The Schema, which has the type and format of each column and of the target, and TypedTable.

A Schema is inferred once, from the training data, and stored with the model. The CLI and the
estimators both parse later input with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from dbcascade.schema.column_format import STRING_TYPES, ColumnFormat, ColumnType, Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.missing_values import find_na_numbers, mask_user_na_values
from dbcascade.schema.token_columns import read_tokens
from dbcascade.utils.arrays import Array

type Table = pd.DataFrame | Array  # an array has a numeric dtype
Task = Literal["classification", "regression"]


@dataclass(frozen=True, kw_only=True)
class ColumnProfile:
    """A column's training statistics, for the detection of distribution shift."""

    missing_fraction: float
    summary: str  # for messages, such as "numbers from 1 to 9"
    value_range: tuple[float, float] | None = None  # of a number column
    categories: list[str] | None = None  # of a categorical column
    # The fraction of non-missing values that occur only once or are not in `categories`.
    rare_fraction: float = 0.0


@dataclass(frozen=True)
class Column:
    name: str
    column_type: ColumnType
    format: ColumnFormat
    profile: ColumnProfile | None = None  # None before `fit`, and in a model from a format-1 file
    source: str | None = None  # of a token column: the number or date column whose tokens it holds

    @property
    def accepts_numeric_dtype(self) -> bool:
        """Whether input with a numeric dtype can be used without parsing."""
        return self.column_type == "number" and self.format.accepts_unitless_numbers

    def parse(self, parser: ColumnParser) -> Array:
        """Return the parser's rows in this column's type, which must be in `PARSED_TYPES`."""
        return parser.read(self.column_type, self.format)


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str = ""  # empty for a model that was fitted in Python
    classes: Array | None = None  # sorted; None for regression
    label_case: str | None = None
    format: ColumnFormat | None = None  # of a numeric target that was read from a file


@dataclass(frozen=True, kw_only=True)
class Schema:
    columns: list[Column]  # the features that the model uses
    excluded_columns: dict[str, str] = field(default_factory=dict)  # name -> reason
    units: dict[str, str] = field(default_factory=dict)  # from a row below the file's header
    user_locale: Locale = field(default_factory=Locale)  # the options that were set for `fit`
    has_names: bool = True  # False if the names are generated, so that columns match by position
    input_columns: list[str] | None = None  # every column of X in order, if any was excluded
    headerless_columns: list[str] | None = None  # every column of a headerless file, in order
    image_shape: tuple[int, ...] | None = None  # set if image files can be read into the columns
    quantizes_images: bool = True  # whether 16-bit, 32-bit and float images are reduced to 8 bits
    target: Target = Target()
    na_values: tuple[str, ...] = ()  # the option of that name, normalized
    encoding: str | None = None  # of the training file, unless it was ASCII, UTF or not text
    weight_column: str | None = None  # the column of row weights, which is not a feature

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def source_names(self) -> list[str]:
        """The input column from which each of `columns` is parsed."""
        return [column.source or column.name for column in self.columns]

    @property
    def input_names(self) -> list[str]:
        return self.input_columns or list(dict.fromkeys(self.source_names))

    @cached_property
    def column_types(self) -> dict[str, ColumnType]:
        return {column.name: column.column_type for column in self.columns}

    @cached_property
    def is_number(self) -> Array:
        """A mask of the number columns."""
        return np.array([column.column_type == "number" for column in self.columns])

    @cached_property
    def _is_string(self) -> Array:
        return np.array([column.column_type in STRING_TYPES for column in self.columns])

    @cached_property
    def _accepts_numeric_dtype(self) -> Array:
        return np.array([column.accepts_numeric_dtype for column in self.columns])

    def read(self, table: Table) -> TypedTable:
        """Parse `table`, which must have exactly the columns in `source_names`, in order."""
        if isinstance(table, np.ndarray):
            if self._accepts_numeric_dtype.all() and not self.na_values:
                return TypedTable(self, table, [])
            table = pd.DataFrame(table, columns=self.source_names)
        table = mask_user_na_values(table, self.na_values)
        is_numeric, numbers, strings = _extract_blocks(table, self)
        values_by_index = {
            index: self.columns[index].parse(ColumnParser(table.iloc[:, index]))
            for index in np.flatnonzero(~is_numeric & ~self._is_string).tolist()
        }
        string_indices = np.flatnonzero(self._is_string).tolist()
        values_by_index.update(zip(string_indices, strings.T, strict=True))
        parsed_indices = np.flatnonzero(self.is_number & ~is_numeric).tolist()
        if parsed_indices:
            parsed_numbers = np.transpose([values_by_index.pop(index) for index in parsed_indices])
            numbers = _interleave_columns(numbers, parsed_numbers, is_numeric[self.is_number])
            if self.na_values:
                numbers[find_na_numbers(numbers, self.na_values)] = np.nan
        for index, column in enumerate(self.columns if string_indices else []):
            if column.source:
                source = self.columns[self.names.index(column.source)]
                parser = ColumnParser(table.iloc[:, index])
                tokens = read_tokens(parser, source.column_type, source.format)
                values_by_index[index] = tokens.to_numpy(zero_copy_only=False)
        non_numeric_values = [values_by_index[index] for index in sorted(values_by_index)]
        return TypedTable(self, numbers, non_numeric_values)


@dataclass(frozen=True)
class TypedTable:
    """Rows that have been parsed with a Schema."""

    schema: Schema
    numeric_values: Array  # (n_rows, n_number_columns)
    non_numeric_values: list[Array]  # one (n_rows,) array for each other column, in Schema order

    @classmethod
    def from_frame(cls, schema: Schema, frame: pd.DataFrame) -> TypedTable:
        """Create a table from a frame whose numbers and dates are already parsed."""
        non_numeric_indices = np.flatnonzero(~schema.is_number).tolist()
        non_numeric_values = [frame.iloc[:, index].to_numpy() for index in non_numeric_indices]
        return cls(schema, _extract_numbers(frame, schema.is_number), non_numeric_values)

    @classmethod
    def concatenate(cls, tables: Sequence[TypedTable]) -> TypedTable:
        """Concatenate the rows of tables that have the same columns."""
        numeric_values = np.concatenate([table.numeric_values for table in tables])
        column_parts = zip(*(table.non_numeric_values for table in tables), strict=True)
        non_numeric_values = [np.concatenate(parts) for parts in column_parts]
        return cls(tables[0].schema, numeric_values, non_numeric_values)

    def __len__(self) -> int:
        return len(self.numeric_values)

    def take(self, row_indices: Array | slice) -> TypedTable:
        return TypedTable(
            self.schema,
            self.numeric_values[row_indices],
            [values[row_indices] for values in self.non_numeric_values],
        )

    @property
    def text_columns(self) -> list[Array]:
        """The values of each text column."""
        if not self.non_numeric_values:
            return []
        return [
            values for column, values in self.get_column_values() if column.column_type == "text"
        ]

    def get_column_values(self) -> list[tuple[Column, Array]]:
        """Return (column, values) for each of the Schema's columns, in order."""
        numeric = iter(self.numeric_values.T)
        non_numeric = iter(self.non_numeric_values)
        return [
            (column, next(numeric if column.column_type == "number" else non_numeric))
            for column in self.schema.columns
        ]

    def get_values(self, name: str) -> Array:
        """Return the values of the column `name`."""
        index = self._get_block_index(self.schema.names.index(name))
        if self.schema.column_types[name] == "number":
            return self.numeric_values[:, index]
        return self.non_numeric_values[index]

    def drop_column(self, name: str) -> TypedTable:
        """Return a table without the column `name`."""
        index = self._get_block_index(self.schema.names.index(name))
        columns = [column for column in self.schema.columns if column.name != name]
        numeric_values = self.numeric_values
        non_numeric_values = list(self.non_numeric_values)
        if self.schema.column_types[name] == "number":
            numeric_values = np.delete(numeric_values, index, axis=1)
        else:
            del non_numeric_values[index]
        return TypedTable(replace(self.schema, columns=columns), numeric_values, non_numeric_values)

    def _get_block_index(self, column_index: int) -> int:
        """Return the column's index among the numeric columns, or among the non-numeric ones."""
        is_number = self.schema.is_number
        return int(np.count_nonzero(is_number[:column_index] == is_number[column_index]))


def _extract_blocks(table: pd.DataFrame, schema: Schema) -> tuple[Array, Array, Array]:
    """Return a mask of the numbers that need no parsing, those columns, and the string columns.

    They are extracted in blocks, as pandas is slow to return columns one by one.
    """
    if len(table) == 1 and schema._is_string.any() and hasattr(table, "_iter_column_arrays"):
        return _extract_row(list(table._iter_column_arrays()), schema)
    is_numeric = schema._accepts_numeric_dtype & [dtype.kind in "biuf" for dtype in table.dtypes]
    strings = np.empty((len(table), 0), object)
    if schema._is_string.any():
        strings = table.take(np.flatnonzero(schema._is_string), axis=1).to_numpy(object)
    return is_numeric, _extract_numbers(table, is_numeric), strings


def _extract_row(arrays: list[Any], schema: Schema) -> tuple[Array, Array, Array]:
    """Return `_extract_blocks` of one row. The public accessors are several times slower."""
    is_numeric = schema._accepts_numeric_dtype & [array.dtype.kind in "biuf" for array in arrays]
    values = [array[0] for array in arrays]
    numbers = [np.nan if value is pd.NA else value for value in compress(values, is_numeric)]
    # As in `to_numpy(object)`, a float32 becomes a Python float, which has another string.
    strings = (
        float(value) if isinstance(value, np.floating) else value
        for value in compress(values, schema._is_string)
    )
    return is_numeric, np.array([numbers], float), np.fromiter(strings, object)[None]


def _extract_numbers(table: pd.DataFrame, column_mask: Array) -> Array:
    """Return the masked columns, without a float64 copy if they share a dtype, as pixels do."""
    selected = table if column_mask.all() else table.take(np.flatnonzero(column_mask), axis=1)
    dtypes = set(selected.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return selected.to_numpy()
    return selected.to_numpy(float, na_value=np.nan)


def _interleave_columns(first: Array, second: Array, is_from_first: Array) -> Array:
    """Merge two matrices into one whose columns come from `first` where `is_from_first` is True."""
    merged = np.empty((len(first), len(is_from_first)))
    merged[:, is_from_first] = first
    merged[:, ~is_from_first] = second
    return merged
