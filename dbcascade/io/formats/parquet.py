"""Reader for a Parquet file, or for a directory of them with optional Hive partitioning."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from dbcascade.io.headers import HeaderHints, deduplicate_names
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.schema.column_names import check_column_count
from dbcascade.utils.arrays import compute_batch_size
from dbcascade.utils.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
_UNNAMED_INDEX_PREFIX = "__index_level_"

type _PartitionValues = dict[str, str | None]  # by column name


class _RangeIndex(NamedTuple):
    name: str
    start: int
    step: int


def list_parquet_files(directory: Path) -> list[Path]:
    """List the Parquet files under `directory`, except paths marked as non-data by "." or "_"."""
    return sorted(
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in PARQUET_SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(directory).parts)
    )


def read_parquet(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    files = list_parquet_files(path) if path.is_dir() else [path]
    file_schemas = [_open_parquet(file).schema_arrow for file in files]
    partitions = [_parse_partition_values(file, path) for file in files]
    schema = _unify_schemas(file_schemas, partitions)

    pandas_indexes = (file_schemas[0].pandas_metadata or {}).get("index_columns", [])
    index_names = [name for name in pandas_indexes if name in schema.names]
    range_index = _find_named_range_index(pandas_indexes, schema) if len(files) == 1 else None
    # An unnamed index is dropped, unless the model was fitted with it as a column.
    selected_index_names = [
        name
        for name in index_names
        if not name.startswith(_UNNAMED_INDEX_PREFIX) or hints.count_matches([name])
    ]
    fields = [schema.field(name) for name in selected_index_names]
    fields += [field for field in schema if field.name not in index_names]
    names = deduplicate_names(field.name.strip() for field in fields)
    names_by_field = {field.name: name for field, name in zip(fields, names, strict=True)}
    uniform_names = list(_find_uniform_fields(file_schemas).intersection(names_by_field))

    def iter_blocks() -> Iterator[pd.DataFrame]:
        n_rows_read = 0
        for file, partition_values in zip(files, partitions, strict=True):
            for batch in _open_parquet(file).iter_batches(compute_batch_size(len(names))):
                columns = [_convert_column(batch, field, partition_values) for field in fields]
                frame = pa.table(columns, names).to_pandas(
                    date_as_object=False, types_mapper=_get_nullable_dtype
                )
                if range_index:
                    row_indices = np.arange(n_rows_read, n_rows_read + len(frame))
                    index_values = range_index.start + range_index.step * row_indices
                    frame.insert(0, range_index.name, index_values)
                n_rows_read += len(frame)
                original_block = pa.table(batch.select(uniform_names))
                raw_table.original_block = original_block.rename_columns(
                    [names_by_field[name] for name in uniform_names]
                )
                yield frame

    if range_index:
        index_columns = [range_index.name]
    else:
        index_columns = [names_by_field[name] for name in selected_index_names]
    categorical_fields = _find_categorical_fields(file_schemas[0])
    raw_table = RawTable(
        iter_blocks(),
        categorical=[names_by_field[name] for name in categorical_fields if name in names_by_field],
        index_columns=index_columns,
        is_na_literal=lambda name: True,
    )
    return raw_table


def _open_parquet(path: Path) -> Any:
    from pyarrow import parquet

    # In nanoseconds, Spark's INT96 timestamps would overflow after the year 2262.
    return parquet.ParquetFile(path, coerce_int96_timestamp_unit="us")


def _unify_schemas(file_schemas: list[pa.Schema], partitions: list[_PartitionValues]) -> pa.Schema:
    """Return one schema for all files, with the partition columns last, as strings."""
    try:
        normalized = [pa.schema(map(_normalize_field, schema)) for schema in file_schemas]
        schema = pa.unify_schemas(normalized, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise InputError(
            f"the Parquet columns have duplicate names or incompatible types ({error})"
        ) from None
    check_column_count(len(schema))
    for name in dict.fromkeys(name for partition in partitions for name in partition):
        if name not in schema.names:
            schema = schema.append(pa.field(name, pa.large_string()))
    return schema


def _find_uniform_fields(file_schemas: list[pa.Schema]) -> set[str]:
    """Return the names of the fields that have the same type in every file."""
    fields_by_file = ({(field.name, str(field.type)) for field in file} for file in file_schemas)
    return {name for name, _ in set.intersection(*fields_by_file)}


def _normalize_field(field: pa.Field) -> pa.Field:
    """Replace dictionary types, which vary by file, and the decimal and time types pandas lacks."""
    data_type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if pa.types.is_decimal(data_type):
        data_type = pa.float64() if data_type.scale else pa.large_string()
    elif pa.types.is_time(data_type) or pa.types.is_string(data_type):
        data_type = pa.large_string()
    return pa.field(field.name, data_type)


def _parse_partition_values(file: Path, root: Path) -> _PartitionValues:
    """Parse the directory names such as year=2024 between `root` and `file`."""
    pairs = (part.split("=", 1) for part in file.relative_to(root).parent.parts if "=" in part)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def _find_named_range_index(pandas_indexes: list[Any], schema: pa.Schema) -> _RangeIndex | None:
    """Find a named RangeIndex, which pandas stores in the metadata and not as a column."""
    for index in pandas_indexes:
        if isinstance(index, dict) and index["name"] and index["name"] not in schema.names:
            return _RangeIndex(str(index["name"]), index["start"], index["step"])
    return None


def _find_categorical_fields(schema: pa.Schema) -> list[str]:
    """Return the names of the categorical fields.

    Parquet preserves dictionary types only for strings. pandas lists the others in its metadata.
    """
    pandas_categoricals = {
        column["field_name"]
        for column in (schema.pandas_metadata or {}).get("columns", [])
        if column["pandas_type"] == "categorical"
    }
    return [
        field.name
        for field in schema
        if field.name in pandas_categoricals or pa.types.is_dictionary(field.type)
    ]


def _convert_column(
    batch: pa.RecordBatch, field: pa.Field, partition_values: _PartitionValues
) -> pa.Array:
    """Return the column `field` of `batch`. An absent column is its partition value, or null."""
    if batch.schema.get_field_index(field.name) < 0:
        return pa.repeat(pa.scalar(partition_values.get(field.name)).cast(field.type), len(batch))
    column = batch.column(field.name)
    if pa.types.is_time(column.type):
        column = column.cast(pa.time32("s"), safe=False)
    elif pa.types.is_decimal(column.type):
        column = column.cast(pa.large_string())  # a direct cast may not give the nearest float
    return column.cast(field.type)


def _get_nullable_dtype(data_type: pa.DataType) -> Any:
    """Return a dtype that holds missing values without a cast to float or object, if needed."""
    if pa.types.is_nested(data_type):
        return pd.ArrowDtype(data_type)
    if pa.types.is_integer(data_type):
        return pd.UInt64Dtype() if data_type == pa.uint64() else pd.Int64Dtype()
    return pd.BooleanDtype() if pa.types.is_boolean(data_type) else None
