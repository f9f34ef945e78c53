"""Reading of a file in batches with a schema that was inferred from the training file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dbcascade.io.dispatch import open_table
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.schema.alignment import align_columns, assign_names_by_position, should_match_by_name
from dbcascade.schema.column_format import Locale
from dbcascade.schema.column_names import ColumnLookup, normalize_column_name
from dbcascade.schema.column_parser import ColumnParser, LocaleError
from dbcascade.schema.locale_detection import (
    ColumnsByName,
    apply_user_locale,
    check_unambiguous,
    detect_file_locale,
    get_locale_option,
    is_locale_ambiguous,
)
from dbcascade.schema.missing_values import mask_user_na_values
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError


@dataclass(frozen=True)
class InputBatch:
    """Consecutive unparsed rows of a file, aligned with a schema."""

    schema: Schema  # with the column formats of this file
    raw_columns: pd.DataFrame  # the schema's columns
    extra_columns: pd.DataFrame  # the requested extra columns, then the format's ID columns
    raw_weights: pd.Series | None = None  # the schema's weight column, if the file has it
    raw_target: pd.Series | None = None  # the target column, if the file has it
    original_block: pa.Table | None = None  # as in RawTable

    @property
    def locale(self) -> Locale:
        """The locale with the decimal mark that all numeric columns share, if they share one."""
        decimal_marks = {
            column.format.decimal
            for column in self.schema.columns
            if get_locale_option(column) == "decimal"
        }
        return Locale(decimal_marks.pop() if len(decimal_marks) == 1 else None)


def read_with_schema[Result](
    schema: Schema,
    path: Path,
    options: ReadOptions,
    consume_batches: Callable[[Iterator[InputBatch]], Result],
    extra_names: Sequence[str] = (),
) -> tuple[Result, list[str]]:
    """Pass the batches of `path` to `consume_batches`, and return its result and user messages.

    If a value raises LocaleError and another locale fits the whole file, `consume_batches` is
    called again from the first row. `extra_names` selects `InputBatch.extra_columns`.
    """
    schema = replace(schema, na_values=(*schema.na_values, *options.na_values))
    reader = _SchemaReader(schema, path, options, extra_names)
    training_columns = {column.name: column for column in schema.columns}
    columns = apply_user_locale(training_columns, schema.user_locale, options.locale)
    try:
        return reader.read(columns, consume_batches)
    except LocaleError:
        if not reader.can_reopen:
            raise
        detected_columns, locale_messages = reader.detect_locale(columns)
        if detected_columns == columns:
            raise
    result, messages = reader.read(detected_columns, consume_batches)
    return result, messages + locale_messages


class _SchemaReader:
    """Makes passes over one file, aligning each block with `schema`."""

    def __init__(
        self, schema: Schema, path: Path, options: ReadOptions, extra_names: Sequence[str]
    ) -> None:
        self._schema = schema
        self._path = path
        self._options = options
        self._extra_names = extra_names
        day_first = schema.user_locale.day_first if options.day_first is None else options.day_first
        self._user_locale = Locale(options.decimal or schema.user_locale.decimal, day_first)
        self.can_reopen = False  # set by `read`

    def read[Result](
        self, columns: ColumnsByName, consume_batches: Callable[[Iterator[InputBatch]], Result]
    ) -> tuple[Result, list[str]]:
        with self._open_table() as raw_table:
            self.can_reopen = raw_table.can_reopen
            return consume_batches(self._iter_batches(raw_table, columns)), raw_table.messages

    def detect_locale(self, columns: ColumnsByName) -> tuple[ColumnsByName, list[str]]:
        """Return `columns` with the formats that fit the whole file, and messages on changes."""
        with self._open_table() as raw_table:
            blocks = (batch.raw_columns for batch in self._iter_aligned_blocks(raw_table))
            return detect_file_locale(columns, blocks, self._user_locale)

    def _open_table(self) -> AbstractContextManager[RawTable]:
        schema = self._schema
        hints = HeaderHints(
            schema.source_names,
            is_optional=bool(schema.headerless_columns) or not schema.has_names,
            encoding=schema.encoding,
            image_shape=schema.image_shape,
            quantizes_images=schema.quantizes_images,
        )
        return open_table(self._path, self._options, hints)

    def _iter_batches(self, raw_table: RawTable, columns: ColumnsByName) -> Iterator[InputBatch]:
        _check_units(self._schema, raw_table.units)
        schema = replace(self._schema, columns=list(columns.values()))
        ambiguous_columns = [
            column
            for column in columns.values()
            if is_locale_ambiguous(column, raw_table.decimal, self._user_locale)
        ]
        for batch in self._iter_aligned_blocks(raw_table):
            for column in ambiguous_columns:
                check_unambiguous(column, ColumnParser(batch.raw_columns[column.name]))
            yield replace(batch, schema=schema, original_block=raw_table.original_block)

    def _iter_aligned_blocks(self, raw_table: RawTable) -> Iterator[InputBatch]:
        """Yield each block as a batch with the training schema."""
        schema = self._schema
        for block in raw_table.iter_blocks():
            if schema.headerless_columns and not raw_table.has_header:
                block = assign_names_by_position(block, schema)
            lookup = ColumnLookup(block.columns)
            extra_names = [*_resolve_names(self._extra_names, lookup), *raw_table.id_columns]
            extra_columns = block[list(dict.fromkeys(extra_names))]
            raw_target = None
            if target_name := lookup.find(self._options.target or schema.target.name):
                extra_columns = _mask_target(extra_columns, target_name, schema.na_values)
                raw_target = mask_user_na_values(block[[target_name]], schema.na_values).iloc[:, 0]
            weight_name = schema.weight_column and lookup.match_name(schema.weight_column)
            raw_weights = block[weight_name] if weight_name else None
            if not should_match_by_name(schema, block.columns):
                features = block.drop(columns=[raw_table.target, *extra_names], errors="ignore")
                block = assign_names_by_position(features, schema)
            raw_columns = mask_user_na_values(align_columns(block, schema), schema.na_values)
            yield InputBatch(schema, raw_columns, extra_columns, raw_weights, raw_target)


def _mask_target(columns: pd.DataFrame, name: str, na_values: Sequence[str]) -> pd.DataFrame:
    if not na_values or name not in columns:
        return columns
    return columns.assign(**{name: mask_user_na_values(columns[[name]], na_values)[name]})


def _resolve_names(names: Sequence[str], lookup: ColumnLookup) -> Iterator[str]:
    """Yield the columns that `names` select. A name such as "a,b" may be a list of columns."""
    for name in names:
        parts = [part.strip() for part in name.split(",")]
        is_list = not lookup.find(name) and any(map(lookup.find, parts))
        yield from map(lookup.require, filter(None, parts) if is_list else [name])


def _check_units(schema: Schema, file_units: dict[str, str]) -> None:
    """Reject a numeric column whose unit in `file_units` differs from its unit in training."""
    lookup = ColumnLookup(file_units)
    for name, expected_unit in schema.units.items():
        unit = file_units.get(lookup.match_name(name) or "", expected_unit)
        is_same_unit = normalize_column_name(unit) == normalize_column_name(expected_unit)
        if not is_same_unit and schema.column_types.get(name) == "number":
            raise InputError(
                f"the row of units has {unit!r} for the column {name!r}; expected "
                f"{expected_unit!r}, as in training; convert the column and correct that row"
            )
