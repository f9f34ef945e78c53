"""Parsing the KEY=VALUE assignments of `--set`."""

from collections.abc import Mapping, Sequence
from typing import Any

from dbcascade.io.options import PredictOptions, ReadOptions
from dbcascade.utils.errors import InputError, prefix_errors
from dbcascade.utils.yaml_loader import parse_yaml, validate_config

_LIST_KEYS = ("drop", "keep", "categorical", "text_columns", "na_values", "allow_shift")
_STRING_KEYS = ("target", "group", "weight_column", "sheet", "decimal", "positive")


def parse_settings(assignments: Sequence[str]) -> dict[str, Any]:
    """Parse each value as YAML, except for the keys that take a name or a list of strings.

    A name is kept verbatim. A list may be written `a,b`, and accumulates if its key is repeated.
    """
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, separator, value = map(str.strip, assignment.partition("="))
        unqualified_key = key.rpartition(".")[2]
        with prefix_errors(f"--set {assignment}"):
            if not separator or not key:
                raise InputError("expected KEY=VALUE")
            if unqualified_key in _LIST_KEYS and not value.startswith("["):
                names = [name.strip() for name in value.split(",") if name.strip()]
                settings[key] = [*settings.get(key, []), *names]
            elif unqualified_key in _STRING_KEYS:
                settings[key] = value
            else:
                settings[key] = parse_yaml(value)
    return settings


def build_read_options(settings: Mapping[str, Any], target: str | None) -> ReadOptions:
    """Validate `settings`. A `target` from `--target` overrides the setting of that name."""
    if target:
        settings = {**settings, "target": target}
    with prefix_errors("--set"):
        return validate_config(ReadOptions, dict(settings))


def parse_read_options(assignments: Sequence[str], target: str | None = None) -> ReadOptions:
    return build_read_options(parse_settings(assignments), target)


def parse_predict_options(assignments: Sequence[str]) -> PredictOptions:
    settings = parse_settings(assignments)
    with prefix_errors("--set"):
        return validate_config(PredictOptions, settings)
