"""Describe the stored records. `python -m tests.persistence.stored_fields` writes fields.json."""

import json
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from dbcascade.persistence.archive import FORMAT
from dbcascade.persistence.names import (
    STORED_TYPES,
    get_record_class,
    get_record_fields,
    get_stored_name,
    is_estimator_tag,
)
from dbcascade.utils.arrays import Array
from tests.paths import STORED_FILES

FIELDS_PATH = STORED_FILES / f"format{FORMAT}" / "fields.json"


def list_record_tags():
    return sorted(tag for tag in STORED_TYPES if not is_estimator_tag(tag))


def describe_type(annotation):
    """Describe a field's type independently of any class name or module path."""
    origin = get_origin(annotation) or annotation
    if annotation == Array or origin is np.ndarray:
        return "array"
    if origin in (Union, UnionType):
        return " or ".join(sorted({describe_type(option) for option in get_args(annotation)}))
    if origin in (list, tuple, dict):
        return f"{origin.__name__} of {', '.join(map(describe_type, get_args(annotation)))}"
    if origin in (bool, int, float, str, NoneType):
        return origin.__name__
    if origin is Literal or annotation is Ellipsis:
        return "/".join(map(str, get_args(annotation))) or "any number"
    return (isinstance(origin, type) and get_stored_name(origin)) or "record"


def describe_stored_fields():
    stored_fields = {"estimators": sorted(filter(is_estimator_tag, STORED_TYPES))}
    for name in list_record_tags():
        hints = get_type_hints(get_record_class(name))
        stored_fields[name] = {
            key: describe_type(hints[field]) for key, field in get_record_fields(name).items()
        }
    return stored_fields


if __name__ == "__main__":
    FIELDS_PATH.parent.mkdir(exist_ok=True)
    FIELDS_PATH.write_text(json.dumps(describe_stored_fields(), indent=1) + "\n")
