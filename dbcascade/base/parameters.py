"""Estimator parameters: declared once as annotated fields, and validated from the annotations."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Annotated, Any, Literal, dataclass_transform, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from dbcascade.utils.errors import InputError, format_unknown_name

Auto = Literal["auto"]
RecipeName = Literal["modern", "paper"]
Device = Literal["cpu", "cuda"]
PositiveInt = Annotated[int, Field(ge=1, le=100_000)]
NonNegativeInt = Annotated[int, Field(ge=0, le=100_000)]
PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Depth = Annotated[int, Field(ge=1, le=50)]
_ImageSide = Annotated[int, Field(ge=2)]
ImageShape = tuple[_ImageSide, _ImageSide] | tuple[PositiveInt, _ImageSide, PositiveInt] | None
ClassWeight = Literal["balanced"] | dict[Any, NonNegativeFloat] | None
Seed = Annotated[int, Field(ge=0, lt=2**32)] | np.random.RandomState | None


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def estimator_dataclass[Class: type](cls: Class) -> Class:
    """Turn the annotated attributes of `cls` and its bases into keyword-only parameters."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)  # type: ignore[return-value]


def resolve_auto(value: Any, default: Any) -> Any:
    """Return `default` if `value` is "auto", and otherwise `value`."""
    return default if value == "auto" else value


@cache
def _build_validators(estimator_class: type) -> dict[str, TypeAdapter[Any]]:
    annotations = get_type_hints(estimator_class, include_extras=True)
    config = ConfigDict(arbitrary_types_allowed=True)
    names = [parameter.name for parameter in fields(estimator_class)]
    return {name: TypeAdapter(annotations[name], config=config) for name in names}


def parse_parameters(estimator_class: type, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `parameters` to their declared types, such as the YAML string "1e-3" to a float."""
    validators = _build_validators(estimator_class)
    parsed = {}
    for name, value in parameters.items():
        if name not in validators:
            raise InputError(format_unknown_name("parameter", name, validators))
        try:
            parsed[name] = validators[name].validate_python(value)
        except ValidationError as error:
            reasons = dict.fromkeys(item["msg"].removeprefix("Input ") for item in error.errors())
            raise InputError(f"{name} is {value!r}, but {', or '.join(reasons)}") from None
    return parsed


def copy_with_validated_parameters[Estimator](estimator: Estimator) -> Estimator:
    """Return a shallow copy of `estimator` whose parameters have exactly their declared types.

    Fitting reads the copy, because scikit-learn requires that `fit` leaves parameters unchanged.
    As in scikit-learn, a string is not accepted for a number, nor a float for an integer.
    """
    validated = copy(estimator)
    parameters = estimator.get_params(deep=False)  # type: ignore[attr-defined]
    for name, parsed in parse_parameters(type(estimator), parameters).items():
        value = parameters[name]
        builtin_value = value.item() if isinstance(value, np.generic) else value
        if isinstance(builtin_value, str | float) and not isinstance(builtin_value, type(parsed)):
            raise InputError(
                f"{name} is {value!r}, but should be the {type(parsed).__name__} {parsed!r}"
            )
        setattr(validated, name, parsed)
    return validated
