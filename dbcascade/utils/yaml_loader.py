"""Safe YAML loading with size limits, and pydantic validation with one-line error messages."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from dbcascade.utils.errors import InputError, format_unknown_name

MAX_FILE_BYTES = 2**20
MAX_NODES = 100_000
_SCALAR_PATTERNS = {
    "bool": "true|True|false|False",
    "null": "null|~|",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": "<<",
}


class StrictModel(BaseModel):
    """An immutable pydantic model that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class _Loader(yaml.SafeLoader):
    """A loader that keeps `no`, `on`, `01` and `2024-01-01` as strings, as they are often names."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern in _SCALAR_PATTERNS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_yaml(path: Path) -> Any:
    n_bytes = path.stat().st_size
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(
            f"the YAML file has {n_bytes:,} bytes; expected at most {MAX_FILE_BYTES // 2**20} MB"
        )
    return parse_yaml(path.read_bytes())


def parse_yaml(text: str | bytes) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        location = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{location}the text is not valid YAML ({error.problem})") from None
    except yaml.YAMLError:
        raise InputError("the input is not YAML text; save it as UTF-8") from None
    except RecursionError:
        raise InputError("the YAML is nested too deeply") from None


def _check_nodes(root: yaml.Node) -> None:
    """Reject duplicate keys, and documents whose aliases expand to more than `MAX_NODES` nodes."""
    stack = [root]
    n_visited = 0
    while stack:
        node = stack.pop()
        n_visited += 1
        if n_visited + len(stack) > MAX_NODES:
            raise InputError(
                f"the YAML has more than {MAX_NODES:,} values with its aliases expanded"
            )
        if isinstance(node, yaml.SequenceNode):
            stack.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            _check_unique_keys(node)
            for key, value in node.value:
                stack.extend((key, value))


def _check_unique_keys(mapping: yaml.MappingNode) -> None:
    names = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in names:
            raise InputError(f"line {key.start_mark.line + 1}: duplicate key {key.value!r}")
        names.add(key.value)


def validate_config[Model: BaseModel](model_class: type[Model], data: Any) -> Model:
    """Validate `data` as `model_class`, raising `InputError` for the first invalid key."""
    try:
        return model_class.model_validate(data)
    except ValidationError as error:
        # A misspelled key is reported as both unknown and missing; the former is more useful.
        details = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise InputError(_format_validation_error(model_class, details)) from None


def _format_validation_error(model_class: type[BaseModel], error: Mapping[str, Any]) -> str:
    *parent_path, key = error["loc"] or [""]
    if error["type"] == "extra_forbidden":
        path = parent_path
        message = format_unknown_name("key", key, _get_field_names(model_class, parent_path))
    elif error["type"] == "missing":
        path = parent_path
        message = f"the key {key!r} is required"
    elif error["type"] == "model_type":
        path = error["loc"]
        message = f"expected a mapping of keys and values, got {error['input']!r:.60}"
    else:
        path = error["loc"]
        message = error["msg"].removeprefix("Value error, ")
        if message.startswith("Input "):
            message = f"{error['input']!r:.60} {message.removeprefix('Input ')}"
    return f"{'.'.join(map(str, path))}: {message}" if path else message


def _get_field_names(model_class: type[BaseModel], path: Iterable[str | int]) -> list[str]:
    """Return the field names of the model that is nested at `path` in `model_class`."""
    for key in path:
        if isinstance(key, str):  # an integer is a list index
            model_class = _find_model_class(model_class.model_fields[key].annotation)
    return list(model_class.model_fields)


def _find_model_class(annotation: Any) -> Any:
    """Return the first pydantic model in a type such as `list[Model] | None`, or None."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_find_model_class, get_args(annotation))), None)
