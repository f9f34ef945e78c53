"""Strict JSON for stored files, in which a non-finite float is the object `{"float": NAME}`."""

import json
from typing import Any

_TAG = "float"
# There is one NaN object, so that two parsed copies of a document compare equal.
_FLOATS_BY_NAME = {name: json.loads(name) for name in ("NaN", "Infinity", "-Infinity")}


def format_json(content: Any, **options: Any) -> str:
    """Return `content` as strict JSON. `options` are passed to `json.dumps`."""
    tagged_content = json.loads(json.dumps(content), parse_constant=lambda name: {_TAG: name})
    return json.dumps(tagged_content, **options)


def parse_json(data: bytes | str) -> Any:
    """Invert `format_json`. Also accept the bare NaN and Infinity of formats 1 and 2."""
    return json.loads(data, object_hook=_decode_float)


def _decode_float(content: dict[str, Any]) -> Any:
    name = content.get(_TAG)
    if len(content) == 1 and isinstance(name, str):
        return _FLOATS_BY_NAME.get(name, content)
    return content
