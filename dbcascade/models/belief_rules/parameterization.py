"""The trainable parameters of a rule base as one vector with only box constraints.

Beliefs are represented as fractions of their rule's total, and an ascending sequence as the
fractions of its intervals between fixed endpoints. Every point in the box is thus a valid base.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from dbcascade.models.belief_rules.defaults import (
    MAX_UNSCALED_RULES,
    MIN_BELIEF,
    MIN_INTERVAL_FRACTION,
    MIN_WEIGHT,
    SHARED_PARAMETER_SCALES,
)
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.utils.arrays import Array


class _MaskTransform:
    """The identity for weights. A weight of 0 disables its rule or attribute, and stays 0."""

    lower_bound = MIN_WEIGHT

    def __init__(self, values: Array) -> None:
        self.initial_values = values
        self._is_enabled = values > 0

    def forward(self, raw_values: Array) -> Array:
        return raw_values * self._is_enabled

    def backward(self, raw_values: Array, grad_output: Array) -> Array:
        return grad_output * self._is_enabled


class _SimplexTransform:
    """Normalization along the last axis to the total of the initial values."""

    lower_bound = MIN_BELIEF

    def __init__(self, values: Array) -> None:
        self._total = values.sum(axis=-1, keepdims=True)
        self.initial_values = values / np.maximum(self._total, 1e-300)

    def forward(self, raw_values: Array) -> Array:
        return self._total * raw_values / raw_values.sum(axis=-1, keepdims=True)

    def backward(self, raw_values: Array, grad_output: Array) -> Array:
        raw_total = raw_values.sum(axis=-1, keepdims=True)
        mean_gradient = (grad_output * raw_values).sum(axis=-1, keepdims=True) / raw_total
        return self._total * (grad_output - mean_gradient) / raw_total


class _OrderedTransform(_SimplexTransform):
    """The cumulative sum of normalized intervals, between the initial endpoints."""

    lower_bound = MIN_INTERVAL_FRACTION

    def __init__(self, values: Array) -> None:
        super().__init__(np.diff(values))
        self._endpoints = values[[0, -1]]

    def forward(self, raw_values: Array) -> Array:
        interior = self._endpoints[0] + super().forward(raw_values)[:-1].cumsum()
        return np.concatenate([self._endpoints[:1], interior, self._endpoints[1:]])

    def backward(self, raw_values: Array, grad_output: Array) -> Array:
        # An interval shifts every interior value that follows it; none follows the last.
        grad_intervals = np.append(grad_output[-2:0:-1].cumsum()[::-1], 0)
        return super().backward(raw_values, grad_intervals)


type _Transform = _MaskTransform | _SimplexTransform

# The fields of `RuleBase` that hold one array each. The reference values follow in the vector.
_ARRAY_FIELDS = ("beliefs", "rule_weights", "attribute_weights", "utilities")


def _list_arrays(base: RuleBase) -> list[Array]:
    """Return the parameter arrays in vector order. A classifier's utilities are None."""
    return [*(getattr(base, name) for name in _ARRAY_FIELDS), *base.reference_values]


def _make_transform(field_name: str, values: Array | None) -> _Transform | None:
    """Return the transform of one parameter array, or None if the array has nothing to train."""
    if values is None:
        return None
    if field_name == "beliefs":
        return _SimplexTransform(values)
    if field_name in ("rule_weights", "attribute_weights"):
        return _MaskTransform(values)
    return _OrderedTransform(values) if len(values) > 2 else None


class Parameterization:
    """The map from a vector between `lower_bounds` and 1 to a rule base.

    The fields of `base` that are named in `freeze` are not part of the vector.
    """

    def __init__(self, base: RuleBase, freeze: Collection[str]) -> None:
        self._base = base
        self._transforms: dict[int, _Transform] = {}  # by index into `_list_arrays(base)`
        field_names = [*_ARRAY_FIELDS, *["reference_values"] * len(base.reference_values)]
        for index, (name, values) in enumerate(zip(field_names, _list_arrays(base), strict=True)):
            if name not in freeze and (transform := _make_transform(name, values)):
                self._transforms[index] = transform
        transforms = self._transforms.values()
        segments = [transform.initial_values.ravel() for transform in transforms]
        sizes = [len(segment) for segment in segments]
        self.lower_bounds = np.repeat([transform.lower_bound for transform in transforms], sizes)
        scales = SHARED_PARAMETER_SCALES if len(base.beliefs) > MAX_UNSCALED_RULES else {}
        segment_scales = [scales.get(field_names[index], 1.0) for index in self._transforms]
        self.scales = np.repeat(segment_scales, sizes)
        vector = np.concatenate(segments) if segments else np.empty(0)
        self.initial_vector = np.clip(vector, self.lower_bounds, 1)

    def _split_vector(self, vector: Array) -> Iterator[tuple[int, _Transform, Array]]:
        """Yield the array index, the transform and the raw values of each segment of `vector`."""
        start = 0
        for index, transform in self._transforms.items():
            stop = start + transform.initial_values.size
            yield index, transform, vector[start:stop].reshape(transform.initial_values.shape)
            start = stop

    def build_rule_base(self, vector: Array) -> RuleBase:
        arrays = _list_arrays(self._base)
        for index, transform, raw_values in self._split_vector(vector):
            arrays[index] = transform.forward(raw_values)
        beliefs, rule_weights, attribute_weights, utilities, *reference_values = arrays
        return replace(
            self._base,
            beliefs=beliefs,
            rule_weights=rule_weights,
            attribute_weights=attribute_weights,
            utilities=utilities,
            reference_values=reference_values,
        )

    def backpropagate_gradient(self, vector: Array, gradient: RuleBase) -> Array:
        """Convert the `gradient` for the rule base at `vector` to the gradient for `vector`."""
        arrays = _list_arrays(gradient)
        segments = [
            transform.backward(raw_values, arrays[index]).ravel()
            for index, transform, raw_values in self._split_vector(vector)
        ]
        return np.concatenate(segments)
