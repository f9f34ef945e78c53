"""Numba compilation. Import this module lazily: importing Numba takes half a second."""

from functools import partial
from typing import Any

from numba import njit


def compile_kernel(function: Any, *, fastmath: bool = True) -> Any:
    """Return `function` compiled to machine code that releases the GIL.

    With `fastmath`, the compiler may assume that no value is NaN.
    """
    create_decorator = partial(njit, nogil=True, fastmath=fastmath, error_model="numpy")
    try:
        return create_decorator(cache=True)(function)
    except RuntimeError:  # No cache directory is writable, as in a read-only container.
        return create_decorator()(function)
