"""The ONNX implementations of the NumPy functions that cast, reshape, index and join arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dbcascade.persistence.onnx_export.graph import ROW_COUNT, ROWS, get_element_type
from dbcascade.persistence.onnx_export.tensor import Tensor, infer_shape, make_tensor, to_tensor
from dbcascade.utils.arrays import Array

MAX_CONVERTED_SIZE = 64  # a larger constant is stored in the narrower of two dtypes


def cast(values: Any, dtype: DTypeLike, copy: bool = True) -> Tensor:
    tensor, dtype = to_tensor(values), np.dtype(dtype)
    node = tensor.node
    if tensor.dtype == dtype:
        return tensor.copy()
    is_narrowing = dtype.itemsize < tensor.dtype.itemsize
    if node.constant is not None and (node.constant.size <= MAX_CONVERTED_SIZE or is_narrowing):
        return to_tensor(node.constant.astype(dtype))
    if node.operator == "Gather" and node.inputs[0].constant is not None:
        return take(cast(node.inputs[0], dtype), Tensor(node.inputs[1]), node.attributes["axis"])
    return make_tensor("Cast", [tensor], tensor.node.shape, dtype, to=get_element_type(dtype))


def view_bits(tensor: Tensor, dtype: DTypeLike) -> Tensor:
    return make_tensor("BitCast", [tensor], tensor.node.shape, dtype, to=get_element_type(dtype))


def set_shape(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """Reshape `tensor` to `shape`, in which `ROWS` marks the row axis."""
    node = tensor.node
    if node.constant is not None:
        return to_tensor(node.constant.reshape(shape))
    if tuple(shape) == tensor.node.shape:
        return tensor.copy()
    if node.operator == "Reshape":
        node = node.inputs[0]
    return make_tensor("Reshape", [node, np.array(shape, np.int64)], shape, tensor.dtype)


def reshape(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """Reshape the other axes of a tensor whose first axis is the rows."""
    first, *others = np.empty(tensor.shape, bool).reshape(shape).shape
    if tensor.node.shape[0] != ROWS or first != 1:
        raise NotImplementedError("reshape must keep the rows on the first axis")
    return set_shape(tensor, (ROWS, *others))


def transpose(tensor: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    order = [axis % tensor.ndim for axis in axes or reversed(range(tensor.ndim))]
    shape = [tensor.node.shape[axis] for axis in order]
    return make_tensor("Transpose", [tensor], shape, tensor.dtype, perm=order)


def broadcast(values: Any, shape: Sequence[int]) -> Tensor:
    """Broadcast `values` to `shape`, in which `ROWS` marks the row axis."""
    tensor = to_tensor(values)
    if tensor.node.shape == tuple(shape):
        return tensor
    lengths = [ROW_COUNT if length == ROWS else np.array([length]) for length in shape]
    shape_tensor = make_tensor("Concat", lengths, [len(shape)], np.int64, axis=0)
    return make_tensor("Expand", [tensor, shape_tensor], shape, tensor.dtype)


def concatenate(arrays: Sequence[Any], axis: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """Concatenate `arrays`. A constant among them is repeated for each row."""
    tensors = [to_tensor(array) for array in arrays]
    dtype = dtype or np.result_type(*(tensor.dtype for tensor in tensors))
    tensors = [cast(tensor, dtype) for tensor in tensors if tensor.shape[axis]]
    if len(tensors) == 1:
        return tensors[0]
    shapes = [tensor.node.shape for tensor in tensors]
    shape = list(next((shape for shape in shapes if ROWS in shape), shapes[0]))
    if shape[axis] == ROWS:
        raise NotImplementedError("concatenate cannot extend the row axis")
    parts = []
    for tensor in tensors:
        shape[axis] = tensor.shape[axis]
        parts.append(broadcast(tensor, shape))
    shape[axis] = sum(part.shape[axis] for part in parts)
    return make_tensor("Concat", parts, shape, dtype, axis=axis)


def stack(arrays: Sequence[Any], axis: int = 0) -> Tensor:
    tensors = [to_tensor(array) for array in arrays]
    axis %= tensors[0].ndim + 1
    parts = []
    while tensors:
        source = _find_unstacked_source(tensors) if axis == 0 else None
        parts.append(_insert_axis(tensors[0], axis) if source is None else source)
        del tensors[: parts[-1].shape[axis]]
    return concatenate(parts, axis)


def _find_unstacked_source(tensors: list[Tensor]) -> Tensor | None:
    """Return the tensor whose items are the first of `tensors`, which then need no nodes."""
    node = tensors[0].node
    if node.operator != "Gather" or node.inputs[0].shape[0] == ROWS:
        return None
    source = Tensor(node.inputs[0])
    if len(source) > len(tensors):
        return None
    is_equal = (item.node == tensor.node for item, tensor in zip(source, tensors, strict=False))
    return source if all(is_equal) else None


def stack_columns(arrays: Sequence[Any]) -> Tensor:
    return concatenate([array[:, None] if array.ndim == 1 else array for array in arrays], 1)


def _insert_axis(tensor: Tensor, axis: int) -> Tensor:
    shape = tensor.node.shape
    return set_shape(tensor, (*shape[:axis], 1, *shape[axis:]))


def take(values: Any, indices: Any, axis: int = 0) -> Tensor:
    tensor = to_tensor(values)
    if not isinstance(indices, Tensor) and np.array_equal(indices, range(tensor.shape[axis])):
        return tensor.copy()
    shape = infer_shape(partial(np.take, axis=axis), tensor, indices)
    return make_tensor("Gather", [tensor, cast(indices, np.int64)], shape, tensor.dtype, axis=axis)


def _slice_axis(tensor: Tensor, key: slice, axis: int) -> Tensor:
    indices = range(tensor.shape[axis])[key]
    if indices == range(tensor.shape[axis]):
        return tensor
    if tensor.node.shape[axis] == ROWS:
        raise NotImplementedError("a slice of the row axis must select all rows")
    if indices.step != 1:
        return take(tensor, list(indices), axis)
    shape = list(tensor.node.shape)
    shape[axis] = len(indices)
    inputs = [tensor, [indices.start], [indices.stop], [axis]]
    return make_tensor("Slice", inputs, shape, tensor.dtype)


def _expand_key(key: Any, ndim: int) -> list[Any]:
    """Return the items of the index `key`, with a slice for each axis that it omits."""
    items = list(key) if isinstance(key, tuple) else [key]
    position = next((index for index, item in enumerate(items) if item is ...), len(items))
    n_omitted = ndim - sum(item is not None and item is not ... for item in items)
    items[position : position + 1] = [slice(None)] * n_omitted
    return items


def get_item(tensor: Tensor, key: Any) -> Tensor:
    """Return `tensor[key]`. `key` has slices, integers, None and at most one integer array."""
    items = _expand_key(key, tensor.ndim)
    result, axis = tensor, 0
    for item in items:
        if item is None:
            result, axis = _insert_axis(result, axis), axis + 1
        elif isinstance(item, slice):
            result, axis = _slice_axis(result, item, axis), axis + 1
        else:
            result, axis = take(result, item, axis), axis + to_tensor(item).ndim
    result = result.copy()
    if all(isinstance(item, slice) for item in items):
        result.base = tensor, key
    return result


def replace_item(tensor: Tensor, key: Any, values: Any) -> Tensor:
    """Return `tensor` after `tensor[key] = values`. `key` selects a part of at most one axis."""
    values = broadcast(cast(values, tensor.dtype), get_item(tensor, key).node.shape)
    for axis, item in enumerate(_expand_key(key, tensor.ndim)):
        if np.array_equal(np.arange(tensor.shape[axis])[item], range(tensor.shape[axis])):
            continue
        parts, order = _split_assignments(tensor, axis)
        order[item] = sum(part.shape[axis] for part in parts) + np.arange(values.shape[axis])
        return take(concatenate([*parts, values], axis), order, axis)
    return values


def _split_assignments(tensor: Tensor, axis: int) -> tuple[list[Tensor], Array]:
    """Express `tensor` as indices into concatenated parts, so that assignments share one copy."""
    node = tensor.node
    if node.operator == "Gather" and node.attributes["axis"] == axis:
        source, indices = node.inputs
        is_concatenation = source.operator == "Concat" and source.attributes["axis"] == axis
        if is_concatenation and indices.constant is not None and indices.constant.ndim == 1:
            return list(map(Tensor, source.inputs)), indices.constant.copy()
    return [tensor], np.arange(tensor.shape[axis])


def delete(tensor: Tensor, index: int, axis: int) -> Tensor:
    return take(tensor, np.delete(np.arange(tensor.shape[axis]), index), axis)
