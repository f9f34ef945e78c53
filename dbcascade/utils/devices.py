"""Device selection, and array API operations that run on both NumPy and CuPy."""

from importlib import import_module
from typing import Any

import numpy as np

from dbcascade.utils.errors import InputError

type Namespace = Any  # NumPy, or the array API namespace of another library.


def get_device_namespace(device: str) -> Namespace:
    """Return the namespace of `device`. An unavailable GPU is an error, never a CPU fallback."""
    if device == "cpu":
        return np
    try:
        xp = import_module("array_api_compat.cupy")
        xp.zeros(1)
    except ImportError:
        raise InputError(
            "device cuda needs CuPy and an NVIDIA GPU; install dbcascade's gpu extra, or use cpu"
        ) from None
    except RuntimeError as error:
        raise InputError(f"device cuda found no usable GPU ({error}); use cpu") from None
    return xp


def get_namespace(array: Any) -> Namespace:
    if isinstance(array, np.ndarray):
        return np
    if _is_cuda_array(array):
        return import_module("array_api_compat.cupy")
    return array.__array_namespace__()


def _is_cuda_array(array: Any) -> bool:
    return hasattr(type(array), "__cuda_array_interface__")


def copy_to_host(array: Any) -> Any:
    """Return a NumPy copy of `array`, which may be on any device."""
    return array.get() if _is_cuda_array(array) else np.array(array)


def compute_into(out: Any, function_name: str, *arguments: Any) -> Any:
    """Store the result of the array API function `function_name` in `out`, and return `out`.

    The array API has no `out` parameter, which NumPy needs to avoid a temporary array.
    """
    if isinstance(out, np.ndarray):
        return getattr(np, function_name)(*arguments, out=out)
    out[...] = getattr(get_namespace(out), function_name)(*arguments)
    return out


def gather_rows(array: Any, row_indices: Any) -> Any:
    """Return `array[row_indices]` for `row_indices` of any shape."""
    xp = get_namespace(array)
    rows = xp.take(array, xp.reshape(row_indices, (-1,)), axis=0)
    return xp.reshape(rows, (*row_indices.shape, *array.shape[1:]))
