"""A symbolic array, which records the NumPy operations on it as ONNX nodes.

NumPy passes a call with a `Tensor` argument to `__array_ufunc__` or `__array_function__`, so the
records' own code builds the graph. Each result has the dtype and shape that NumPy would give it.
`len` of a row axis is 1, so batch loops run once, and arrays of that length broadcast to all rows.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from dbcascade.persistence.onnx_export.graph import ROWS, Node
from dbcascade.utils.arrays import Array

# The implementation of each NumPy function, which the module `operations` registers.
IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {}


def call_implementation(function: Any, *arguments: Any, out: Any = None, **options: Any) -> Any:
    """Trace the NumPy `function`, and store its result in `out` if that is a `Tensor`."""
    if function not in IMPLEMENTATIONS:
        raise NotImplementedError(f"{function.__name__} has no ONNX implementation")
    result = IMPLEMENTATIONS[function](*arguments, **options)
    if out is None:
        return result
    out[...] = result
    return out


class Tensor(NDArrayOperatorsMixin):
    """An array whose values are the output of an ONNX node."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.base: tuple[Tensor, Any] | None = None  # of a view: the viewed tensor, and the index

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape for one row. `node.shape` marks the row axis with `ROWS`."""
        return tuple(map(abs, self.node.shape))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.node.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Tensor:
        return call_implementation(np.transpose, self)

    @property
    def mT(self) -> Tensor:
        return call_implementation(np.transpose, self, (*range(self.ndim - 2), -1, -2))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("a Tensor has no values for Python to branch on; use np.where")

    def __array__(self, *arguments: Any, **options: Any) -> Array:
        raise TypeError("a Tensor has no values to put in an array; use np.stack or np.concatenate")

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, out: tuple[Any] = (None,)
    ) -> Any:
        if method != "__call__":
            return NotImplemented
        # For `array += tensor`, Python rebinds the name to the result.
        target = out[0] if isinstance(out[0], Tensor) else None
        return call_implementation(ufunc, *operands, out=target)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return call_implementation(function, *arguments, **options)

    def __array_namespace__(self) -> SimpleNamespace:
        """Return NumPy's namespace, in which `ones` creates a tensor that can be assigned to."""
        return SimpleNamespace(vars(np), ones=partial(call_implementation, np.ones))

    def __getitem__(self, key: Any) -> Any:
        return call_implementation(np.ndarray.__getitem__, self, key)

    def __setitem__(self, key: Any, values: Any) -> None:
        self.node = call_implementation(np.ndarray.__setitem__, self, key, values).node
        if self.base:
            viewed, view_key = self.base
            viewed[view_key] = self

    def _call_function(self, function: Any, *arguments: Any, **options: Any) -> Any:
        return call_implementation(function, self, *arguments, **options)

    argmax = partialmethod(_call_function, np.argmax)
    argmin = partialmethod(_call_function, np.argmin)
    astype = partialmethod(_call_function, np.astype)
    max = partialmethod(_call_function, np.max)
    mean = partialmethod(_call_function, np.mean)
    sum = partialmethod(_call_function, np.sum)
    take = partialmethod(_call_function, np.take)
    view = partialmethod(_call_function, np.ndarray.view)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        return call_implementation(np.clip, self, min, max, out=out)

    def copy(self) -> Tensor:
        return Tensor(self.node)

    def reshape(self, *shape: int) -> Any:
        return call_implementation(np.reshape, self, shape)


def to_tensor(values: Any) -> Tensor:
    """Return the tensor of `values`, which is a tensor, a node or a constant."""
    if isinstance(values, Tensor):
        return values
    if isinstance(values, Node):
        return Tensor(values)
    array = np.asarray(values)
    return Tensor(Node("Constant", [], array.shape, array.dtype, value=array))


def make_tensor(
    operator: str, inputs: Sequence[Any], shape: Sequence[int], dtype: DTypeLike, **attributes: Any
) -> Any:
    """Return the output of the ONNX `operator`, whose `inputs` are passed to `to_tensor`."""
    nodes = [to_tensor(operand).node for operand in inputs]
    return Tensor(Node(operator, nodes, shape, dtype, **attributes))


def infer_shape(function: Callable[..., Any], *operands: Any) -> tuple[int, ...]:
    """Return the shape of `function(*operands)`, by applying it to one row and to two rows."""

    def compute_shape(n_rows: int) -> tuple[int, ...]:
        shapes = (to_tensor(operand).node.shape for operand in operands)
        arrays = [
            np.zeros([n_rows if length == ROWS else length for length in shape], bool)
            for shape in shapes
        ]
        return np.shape(function(*arrays))

    lengths = zip(compute_shape(1), compute_shape(2), strict=True)
    return tuple(first if first == second else ROWS for first, second in lengths)
