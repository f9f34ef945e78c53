"""The ONNX implementations of NumPy's arithmetic, and the table of all traceable functions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dbcascade.persistence.onnx_export import indexing
from dbcascade.persistence.onnx_export.graph import ROWS
from dbcascade.persistence.onnx_export.indexing import broadcast, cast
from dbcascade.persistence.onnx_export.tensor import (
    IMPLEMENTATIONS,
    Tensor,
    infer_shape,
    make_tensor,
    to_tensor,
)
from dbcascade.utils.arrays import Array

MIN_TRANSPOSED_SIZE = 2048

_OPERATORS_BY_UFUNC: dict[np.ufunc, str] = {
    np.absolute: "Abs",
    np.add: "Add",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.bitwise_xor: "BitwiseXor",
    np.cos: "Cos",
    np.divide: "Div",
    np.equal: "Equal",
    np.exp: "Exp",
    np.floor: "Floor",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.invert: "Not",
    np.isnan: "IsNaN",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.log: "Log",
    np.minimum: "Min",
    np.multiply: "Mul",
    np.negative: "Neg",
    np.sin: "Sin",
    np.sqrt: "Sqrt",
    np.subtract: "Sub",
    np.tanh: "Tanh",
}


def _apply_operator(ufunc: np.ufunc, operator: str, *operands: Any, **attributes: Any) -> Tensor:
    """Apply the ONNX `operator` in the dtypes that NumPy would use for `ufunc`."""
    operand_types = [
        type(operand) if type(operand) in (int, float) else to_tensor(operand).dtype
        for operand in operands
    ]
    *input_dtypes, dtype = ufunc.resolve_dtypes((*operand_types, None))
    inputs = list(map(cast, operands, input_dtypes, strict=True))
    shape = infer_shape(np.matmul if ufunc is np.matmul else _broadcast_arrays, *inputs)
    return make_tensor(operator, inputs, shape, dtype, **attributes)


def _broadcast_arrays(*arrays: Array) -> Array:
    return np.broadcast_arrays(*arrays)[0]


def _multiply_matrices(left: Any, right: Any) -> Any:
    """Multiply, with large float64 weights on the left.

    ONNX Runtime repacks a float64 right operand in each call, which dominates the time for one row.
    """
    is_large_constant = isinstance(right, np.ndarray) and right.size >= MIN_TRANSPOSED_SIZE
    if is_large_constant and left.dtype == float and min(left.ndim, right.ndim) > 1:
        return _apply_operator(np.matmul, "MatMul", right.mT, left.mT).mT
    return _apply_operator(np.matmul, "MatMul", left, right)


def _is_scalar(operand: Any, value: float) -> bool:
    return isinstance(operand, int | float) and operand == value


def _compute_maximum(values: Any, other: Any) -> Tensor:
    if isinstance(values, Tensor) and values.dtype.kind == "f" and _is_scalar(other, 0):
        return make_tensor("Relu", [values], values.node.shape, values.dtype)  # faster than Max
    return _apply_operator(np.maximum, "Max", values, other)


def _raise_to_power(base: Any, exponent: Any) -> Any:
    if _is_scalar(exponent, 2):
        return base * base
    return _apply_operator(np.power, "Pow", base, exponent)


def _compute_remainder(dividend: Any, divisor: Any) -> Any:
    """Return the remainder of floats, with the sign of the positive `divisor`."""
    remainder: Any = _apply_operator(np.remainder, "Mod", dividend, divisor, fmod=1)
    return np.where(remainder < 0, remainder + divisor, remainder)


def _select_values(condition: Any, if_true: Any, if_false: Any) -> Tensor:
    choices = if_true, if_false
    dtype = np.result_type(*(getattr(choice, "dtype", choice) for choice in choices))
    inputs = [condition, *(cast(choice, dtype) for choice in choices)]
    return make_tensor("Where", inputs, infer_shape(_broadcast_arrays, *inputs), dtype)


def _copy_values(destination: Tensor, values: Any, where: Any) -> None:
    destination[...] = _select_values(where, values, destination)


def _clip_values(values: Any, lower: Any, upper: Any) -> Any:
    """Clip with Max and Min, which keep NaN. The specification of Clip leaves that open."""
    if lower is not None and lower > -np.inf:
        values = np.maximum(values, lower)
    return values.copy() if upper is None or upper == np.inf else np.minimum(values, upper)


def _replace_nans(values: Any, nan: float = 0.0) -> Any:
    largest = np.finfo(values.dtype).max
    return np.where(np.isnan(values), nan, values.clip(-largest, largest))


def _reduce_axis(
    operator: str, tensor: Tensor, axis: int, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Tensor:
    tensor = cast(tensor, dtype or (np.int64 if tensor.dtype == bool else tensor.dtype))
    shape = infer_shape(partial(np.sum, axis=axis, keepdims=keepdims), tensor)
    if tensor.node.shape[axis] == 1:
        return indexing.set_shape(tensor, shape)
    inputs = [tensor, [axis % tensor.ndim]]
    return make_tensor(operator, inputs, shape, tensor.dtype, keepdims=keepdims)


def _compute_cumulative_sum(tensor: Tensor, axis: int) -> Tensor:
    return make_tensor("CumSum", [tensor, axis], tensor.node.shape, tensor.dtype)


def _find_extreme_index(operator: str, tensor: Tensor, axis: int) -> Tensor:
    shape = infer_shape(partial(np.sum, axis=axis), tensor)
    return make_tensor(operator, [tensor], shape, np.int64, axis=axis % tensor.ndim, keepdims=0)


def _compute_einsum(equation: str, *operands: Any) -> Tensor:
    dtype = np.result_type(*(operand.dtype for operand in operands))
    inputs = [cast(operand, dtype) for operand in operands]
    shape = infer_shape(partial(np.einsum, equation), *inputs)
    return make_tensor("Einsum", inputs, shape, dtype, equation=equation)


def _search_sorted(sorted_values: Any, values: Any) -> Any:
    return (values[..., None] > sorted_values).sum(axis=-1)


def _interpolate(values: Any, knots: Array, knot_values: Array) -> Any:
    """Interpolate linearly, as a sum of one clipped ramp for each pair of adjacent `knots`."""
    if len(knots) == 1:
        return np.zeros_like(values, float) + knot_values[0]
    knots = knots.astype(float)
    fractions = ((values[..., None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    return knot_values[0] + fractions @ np.diff(knot_values)


def _test_membership(values: Any, members: Array) -> Any:
    members = np.unique(members[~np.isnan(members)]).astype(float)
    return look_up(cast(values, float), members, np.ones(len(members), np.int64), 0) > 0


def look_up(keys: Any, known_keys: Array, values: Array, default: int) -> Any:
    """Return the integer in `values` for each of `keys` among `known_keys`, or else `default`."""
    if not len(known_keys):
        return broadcast(default, keys.node.shape)
    return make_tensor(
        "LabelEncoder",
        [keys],
        keys.node.shape,
        np.int64,
        keys_tensor=known_keys,
        values_tensor=values.astype(np.int64),
        default_tensor=np.array([default], np.int64),
    )


def select_rows(mask: Any, selected: Any, others: Any) -> Any:
    """Return the rows of `selected` where `mask` is True, and the rows of `others` elsewhere.

    The graph computes `selected` only for a batch in which `mask` has a True.
    """
    merged: Any = np.where(mask[:, None], selected, others)
    is_any_selected = mask.sum(axis=0) > 0
    branches = {"then_branch": merged.node, "else_branch": others.node}
    return make_tensor("If", [is_any_selected], others.node.shape, others.dtype, **branches)


def _create_ones(shape: Sequence[int], dtype: DTypeLike) -> Tensor:
    """Return ones, with the rows on the first axis."""
    return broadcast(np.ones((), dtype), (ROWS, *shape[1:]))


def _create_zeros_like(tensor: Tensor, dtype: DTypeLike | None = None) -> Tensor:
    return broadcast(np.zeros((), dtype or tensor.dtype), tensor.node.shape)


IMPLEMENTATIONS.update(
    {ufunc: partial(_apply_operator, ufunc, name) for ufunc, name in _OPERATORS_BY_UFUNC.items()}
    | {
        np.argmax: partial(_find_extreme_index, "ArgMax"),
        np.argmin: partial(_find_extreme_index, "ArgMin"),
        np.astype: cast,
        np.clip: _clip_values,
        np.column_stack: indexing.stack_columns,
        np.concatenate: indexing.concatenate,
        np.copyto: _copy_values,
        np.cumsum: _compute_cumulative_sum,
        np.delete: indexing.delete,
        np.einsum: _compute_einsum,
        np.hstack: partial(indexing.concatenate, axis=1),
        np.interp: _interpolate,
        np.isfinite: lambda values: abs(values) < np.inf,
        np.isin: _test_membership,
        np.matmul: _multiply_matrices,
        np.max: partial(_reduce_axis, "ReduceMax"),
        np.maximum: _compute_maximum,
        np.mean: partial(_reduce_axis, "ReduceMean"),
        np.nan_to_num: _replace_nans,
        np.ndarray.__getitem__: indexing.get_item,
        np.ndarray.__setitem__: indexing.replace_item,
        np.ndarray.view: indexing.view_bits,
        np.ones: _create_ones,
        np.positive: Tensor.copy,
        np.power: _raise_to_power,
        np.remainder: _compute_remainder,
        np.reshape: indexing.reshape,
        np.right_shift: partial(_apply_operator, np.right_shift, "BitShift", direction="RIGHT"),
        np.searchsorted: _search_sorted,
        np.stack: indexing.stack,
        np.sum: partial(_reduce_axis, "ReduceSum"),
        np.take: indexing.take,
        np.transpose: indexing.transpose,
        np.vecdot: lambda first, second: (first * second).sum(axis=-1),
        np.vstack: indexing.concatenate,
        np.where: _select_values,
        np.zeros_like: _create_zeros_like,
    }
)
