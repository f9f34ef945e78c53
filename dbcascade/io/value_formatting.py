"""Lossless conversion of Arrow columns to text and to JSON, for the output formats."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

_TIME_UNITS = ("D", "s", "ms", "us", "ns")
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def convert_frame(frame: pd.DataFrame) -> pa.Table:
    """Convert `frame` to Arrow. The values of an object column, of any types, become strings."""
    fields, arrays = [], []
    for name, column in frame.items():
        array = pa.array(column.astype("str") if column.dtype == object else column)
        is_numpy_integer = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu"
        fields.append(pa.field(str(name), array.type, nullable=not is_numpy_integer))
        arrays.append(array)
    return pa.table(arrays, schema=pa.schema(fields))


def map_columns[Result](
    function: Callable[[pa.Array], Result], table: pa.Table
) -> Iterator[Result]:
    """Yield `function(column)` for each column, or raise an InputError that names the column."""
    for field, column in zip(table.schema, table.columns, strict=True):
        try:
            yield function(_decode(column.combine_chunks(), field.metadata or {}))
        except (ValueError, OverflowError, pa.ArrowException) as error:
            raise InputError(
                f"the column {field.name!r} cannot be written in this format ({error}); "
                "write .parquet"
            ) from None


def _decode(array: pa.Array, metadata: dict[bytes, bytes]) -> pa.Array:
    """Replace a dictionary or extension array, other than one of JSON text, by its values.

    An extension type that is not registered with Arrow appears only in the field's `metadata`.
    """
    name = metadata.get(b"ARROW:extension:name")
    parameters = metadata.get(b"ARROW:extension:metadata", b"")
    if isinstance(array.type, pa.ExtensionType):
        name = array.type.extension_name.encode()
        parameters = array.type.__arrow_ext_serialize__()
    if array.type == pa.json_():
        return array
    if array.type == pa.uuid():
        return _map_values(str, array)
    if isinstance(array.type, pa.BaseExtensionType):
        array = array.storage
    if name == b"pandas.period":
        frequency = json.loads(parameters)["freq"]
        return _map_values(lambda ordinal: str(pd.Period(ordinal=ordinal, freq=frequency)), array)
    return _decode(array.dictionary_decode(), {}) if pa.types.is_dictionary(array.type) else array


def is_number(array: pa.Array) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(check(array.type) for check in checks)


def format_strings(array: pa.Array) -> pa.Array:
    """Return a string for each value, and null for a missing value or NaN."""
    data_type = array.type
    if pa.types.is_floating(data_type):
        return _format_floats(array)
    if pa.types.is_boolean(data_type):
        return pc.if_else(array, "True", "False")
    if pa.types.is_timestamp(data_type) or pa.types.is_date(data_type):
        return _format_timestamps(array)
    if pa.types.is_duration(data_type):
        return pa.array(array.to_pandas().astype("str"), pa.string())
    if data_type in _BINARY_TYPES or pa.types.is_fixed_size_binary(data_type):
        return _map_values(bytes.hex, array)
    if pa.types.is_nested(data_type):
        return pc.if_else(array.is_valid(), format_json(array), None)
    return array.cast(pa.string())


def format_json(array: pa.Array) -> pa.Array:
    """Return the JSON text of each value. A value that JSON has no type for becomes a string."""
    array = _decode(array, {})
    data_type = array.type
    if data_type == pa.json_():
        texts = pc.replace_substring_regex(array.storage, "[\r\n]", " ")
    elif pa.types.is_struct(data_type):
        members = format_json_objects(data_type.names, list(map(format_json, array.flatten())))
        texts = pc.if_else(array.is_valid(), members, None)
    elif pa.types.is_nested(data_type):
        texts = _format_json_lists(array)
    elif pa.types.is_boolean(data_type):
        texts = array.cast(pa.string())
    elif is_number(array):
        texts = format_strings(array)
        if pc.ends_with(texts, "inf").true_count:
            texts = pc.replace_substring_regex(texts, "(-?)inf", r'"\1Infinity"')
    elif pa.types.is_duration(data_type):
        durations = array.to_pandas().map(pd.Timedelta.isoformat, na_action="ignore")
        return format_json(pa.array(durations.astype("str")))
    elif pa.types.is_timestamp(data_type):
        return format_json(pc.replace_substring(format_strings(array), " ", "T"))
    else:
        strings = format_strings(array).dictionary_encode()
        texts = _map_values(_encode_json, strings.dictionary).take(strings.indices)
    return texts.fill_null("null")


def format_json_objects(names: list[str], json_columns: list[pa.Array]) -> pa.Array:
    """Return one JSON object for each row of `json_columns`, which hold JSON text."""
    parts: list[pa.Array | str] = []
    for name, column in zip(names, json_columns, strict=True):
        parts += [("," if parts else "") + _encode_json(name) + ":", column]
    return _concatenate("{", *parts, "}")


def _format_json_lists(array: pa.Array) -> pa.Array:
    """Format lists, or maps as lists of objects with a key and a value."""
    if pa.types.is_map(array.type):
        array = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    offsets = pa.array(np.append(0, lengths.cumsum()), pa.int32())
    items = pa.ListArray.from_arrays(offsets, format_json(array.flatten()), mask=array.is_null())
    return _concatenate("[", pc.binary_join(items, ","), "]")


def _format_floats(array: pa.Array) -> pa.Array:
    """Return the shortest text that identifies each value, with ".0" after a whole number."""
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    strings = pc.if_else(pc.is_nan(array), None, array.cast(pa.string()))
    is_integer = pc.ascii_is_decimal(pc.ascii_ltrim(strings, "-"))
    return _concatenate(strings, pc.if_else(is_integer, ".0", ""))


def _format_timestamps(array: pa.Array) -> pa.Array:
    """Return ISO 8601 dates, with a space before the time and the UTC offset if there are any."""
    times = array.to_numpy(zero_copy_only=False)
    if not getattr(array.type, "tz", None):
        return _format_naive_times(times, _TIME_UNITS)
    local_times = array.to_pandas().dt.tz_localize(None).to_numpy()
    offsets = pa.array((local_times - times) / np.timedelta64(1, "s"), from_pandas=True)
    encoded_offsets = offsets.dictionary_encode()
    suffixes = _map_values(_format_utc_offset, encoded_offsets.dictionary)
    local_strings = _format_naive_times(local_times, _TIME_UNITS[1:])
    return _concatenate(local_strings, suffixes.take(encoded_offsets.indices))


def _format_naive_times(times: Array, units: tuple[str, ...]) -> pa.Array:
    """Format `times` in the first of `units` that rounds none of them."""
    is_missing = np.isnat(times)
    present = times[~is_missing]
    unit: Any = next(unit for unit in units if (present.astype(f"M8[{unit}]") == present).all())
    strings = pa.array(np.datetime_as_string(times, unit), pa.string(), mask=is_missing)
    return pc.replace_substring(strings, "T", " ")


def _format_utc_offset(offset_seconds: float) -> str:
    minutes, seconds = divmod(abs(int(offset_seconds)), 60)
    text = f"{'-' if offset_seconds < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text


def _map_values(function: Callable[[Any], str], array: pa.Array) -> pa.Array:
    values = array.to_pylist()
    return pa.array([None if value is None else function(value) for value in values], pa.string())


def _concatenate(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
