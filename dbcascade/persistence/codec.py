"""Conversion between a tree of records and JSON, with arrays and boosters as binary parts.

Scalars and lists are stored as themselves, and every other value as `{tag: content}`. Decoding
instantiates only the classes in `names.STORED_TYPES`, so a file cannot execute code.
"""

import datetime
import io
import os
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from dbcascade.boosting.base import NativeBooster, get_booster_class
from dbcascade.persistence.names import get_record_class, get_record_fields, get_stored_name
from dbcascade.utils.errors import InputError

type RecordFactory = Callable[[str, dict[str, Any]], Any]  # (tag, decoded fields) -> record


class _LabelCodec(NamedTuple):
    """Converts one type of class label to and from values that JSON can hold."""

    label_type: type
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


# Keyed by tag. The first match wins, so a subclass must precede its base class.
_LABEL_CODECS = {
    "time": _LabelCodec(datetime.datetime, lambda time: time.isoformat(), pd.Timestamp),
    "date": _LabelCodec(datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time_of_day": _LabelCodec(datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": _LabelCodec(
        datetime.timedelta, lambda duration: str(pd.Timedelta(duration)), pd.Timedelta
    ),
    "interval": _LabelCodec(
        pd.Interval,
        lambda interval: [interval.left, interval.right, interval.closed],
        lambda content: pd.Interval(*content),
    ),
    "period": _LabelCodec(
        pd.Period,
        lambda period: [period.ordinal, period.freqstr],
        lambda content: pd.Period(ordinal=content[0], freq=content[1]),
    ),
    "decimal": _LabelCodec(Decimal, str, Decimal),
    "fraction": _LabelCodec(Fraction, str, Fraction),
    "uuid": _LabelCodec(UUID, str, UUID),
    "bytes": _LabelCodec(bytes, bytes.hex, bytes.fromhex),
    "set": _LabelCodec(frozenset, list, frozenset),
}
_BOOSTER_EXTENSIONS = {"xgboost": "ubj", "lightgbm": "txt"}


class _UnsupportedTypeError(InputError):
    """A value has a type that the model file cannot store."""


def require_stored_name(cls: type) -> str:
    """Return the tag under which `cls` is stored, or raise `InputError` if it has none."""
    tag = get_stored_name(cls)
    if tag is None:
        raise _make_unsupported_type_error(cls)
    return tag


def _make_unsupported_type_error(cls: type) -> InputError:
    return _UnsupportedTypeError(
        f"cannot save an object of type {cls.__name__}: a model file holds only dbcascade's own "
        "types and no pickle; use the built-in learners, or pickle the model yourself"
    )


def encode_value(value: Any, parts: dict[str, bytes]) -> Any:
    """Return the JSON form of `value`, and add its arrays and boosters to `parts`."""
    match value:
        case np.datetime64():
            return encode_value(pd.Timestamp(value), parts)
        case np.timedelta64():
            return encode_value(pd.Timedelta(value), parts)
        case np.generic():
            return encode_value(value.item(), parts)
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [encode_value(item, parts) for item in value]
        case tuple() | range():
            return {"tuple": encode_value(list(value), parts)}
        case dict():
            items = [
                [_encode_label(key, parts), encode_value(item, parts)]
                for key, item in value.items()
            ]
            return {"dict": items}
        case np.ndarray() if value.dtype.hasobject or value.dtype.kind == "T":
            return {"objects": [_encode_label(item, parts) for item in value]}
        case np.ndarray():
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": _add_part(parts, "npy", buffer.getvalue())}
        case NativeBooster():
            extension = _BOOSTER_EXTENSIONS[value.library]
            return {value.library: _add_part(parts, extension, value.to_bytes())}
        case os.PathLike():
            return os.fspath(value)
        case np.random.RandomState():
            return None  # only `fit` uses the generator
    for tag, codec in _LABEL_CODECS.items():
        if isinstance(value, codec.label_type):
            return {tag: encode_value(codec.encode(value), parts)}
    return _encode_record(value, parts)


def _add_part(parts: dict[str, bytes], extension: str, data: bytes) -> str:
    """Add `data` to `parts`, and return its member name in the archive."""
    name = f"parts/{len(parts)}.{extension}"
    parts[name] = data
    return name


def _encode_record(record: Any, parts: dict[str, bytes]) -> dict[str, Any]:
    if not is_dataclass(record):
        raise _make_unsupported_type_error(type(record))
    tag = require_stored_name(type(record))
    content = {
        key: encode_value(getattr(record, attribute), parts)
        for key, attribute in get_record_fields(tag).items()
    }
    return {tag: content}


def _encode_label(label: Any, parts: dict[str, bytes]) -> Any:
    """Encode `label`, or `str(label)` if only a pickle could store its user-defined class."""
    try:
        return encode_value(label, parts)
    except _UnsupportedTypeError:
        return str(label)


def build_record(tag: str, content: dict[str, Any]) -> Any:
    """Instantiate the record class for `tag` from `content`, keyed by stored field name."""
    attributes = get_record_fields(tag)
    if content.keys() != attributes.keys():
        raise ValueError(
            f"the record {tag!r} has the fields {sorted(content)}; expected {sorted(attributes)}"
        )
    return get_record_class(tag)(**{attributes[key]: value for key, value in content.items()})


def decode_value(
    node: Any, parts: Mapping[str, bytes], record_factory: RecordFactory = build_record
) -> Any:
    """Return the value that `encode_value` stored as `node` and `parts`."""
    if isinstance(node, list):
        return [decode_value(item, parts, record_factory) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    match tag:
        case "tuple":
            return tuple(decode_value(content, parts, record_factory))
        case "dict":
            return dict(decode_value(content, parts, record_factory))
        case "objects":
            return np.fromiter(decode_value(content, parts, record_factory), object)
        case "array":
            return np.load(io.BytesIO(parts[content]), allow_pickle=False)
        case "xgboost" | "lightgbm":
            return get_booster_class(tag).from_bytes(parts[content])
    if tag in _LABEL_CODECS:
        return _LABEL_CODECS[tag].decode(decode_value(content, parts, record_factory))
    fields = {key: decode_value(child, parts, record_factory) for key, child in content.items()}
    return record_factory(tag, fields)
