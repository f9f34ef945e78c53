"""The nodes that tracing records, and their serialization as an ONNX graph."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper
from onnx.numpy_helper import from_array

from dbcascade import __version__
from dbcascade.utils.arrays import Array

ML_DOMAIN = "ai.onnx.ml"
OPSET_VERSIONS = {"": 26, ML_DOMAIN: 5}  # the first with BitCast, and the first with TreeEnsemble
ROWS = -1  # stands for the number of rows in a shape
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_TWO_OUTPUT_OPERATORS = ("StringSplit", "TopK")


class Node:
    """An ONNX operator with one output. Nodes that compute the same output are equal.

    An attribute that is a node is the output of a subgraph.
    """

    def __init__(
        self,
        operator: str,
        inputs: Sequence[Node],
        shape: Sequence[int],
        dtype: DTypeLike,
        **attributes: Any,
    ) -> None:
        self.operator = operator
        self.inputs = list(inputs)
        self.shape = tuple(shape)
        self.dtype = np.dtype(dtype)
        self.attributes = attributes
        self.depth: int = 1 + max((node.depth for node in self.prerequisites), default=0)
        content = [operator, *inputs, *attributes, *attributes.values()]
        self.digest = sha256(b"\0".join(map(_convert_to_bytes, content))).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def prerequisites(self) -> list[Node]:
        """The inputs, and the else branch of an If, so that its then branch can share nodes."""
        else_branch = self.attributes.get("else_branch")
        return [*self.inputs, else_branch] if else_branch else self.inputs

    @property
    def constant(self) -> Array | None:
        return self.attributes["value"] if self.operator == "Constant" else None

    def describe(self, name: str) -> ValueInfoProto:
        shape = ["rows" if length == ROWS else length for length in self.shape]
        return helper.make_tensor_value_info(name, get_element_type(self.dtype), shape)


def _convert_to_bytes(value: Any) -> bytes:
    if isinstance(value, Node):
        return value.digest
    if isinstance(value, np.ndarray):
        data = repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes()
        return f"{value.dtype}{value.shape}".encode() + data
    return repr(value).encode()


ROW_COUNT = Node("Shape", [], [1], np.int64, end=1)  # it is given the graph's first input


def get_element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def build_model(inputs: Mapping[str, Node], outputs: Mapping[str, Node]) -> ModelProto:
    """Return the model that computes `outputs` from `inputs`, without unused or repeated nodes."""
    writer = _GraphWriter(inputs)
    graph = helper.make_graph(
        writer.write_outputs(outputs),
        "dbcascade",
        [node.describe(name) for name, node in inputs.items()],
        [node.describe(name) for name, node in outputs.items()],
        writer.initializers,
    )
    opsets = [helper.make_opsetid(*item) for item in OPSET_VERSIONS.items()]
    return helper.make_model_gen_version(
        graph, opset_imports=opsets, producer_name="dbcascade", producer_version=__version__
    )


class _GraphWriter:
    def __init__(self, inputs: Mapping[str, Node]) -> None:
        self.initializers: list[TensorProto] = []
        self._first_input = next(iter(inputs))
        self._unused_names = (name for index in count() if (name := f"/{index}") not in inputs)
        # Each subgraph adds a scope. The constants are in the outermost one.
        self._names = ChainMap({node: name for name, node in inputs.items()})

    def write_outputs(self, outputs: Mapping[str, Node]) -> list[NodeProto]:
        """Return the nodes that `outputs` need and that no enclosing graph has, in order."""
        protos = []
        for node in self._find_unwritten_nodes(outputs.values()):
            if node in self._names:
                continue  # a constant that a subgraph has written meanwhile
            name = next(self._unused_names)
            if node.constant is None:
                protos.append(self._serialize_node(node, name))
                self._names[node] = name
            else:
                self.initializers.append(from_array(node.constant, name))
                self._names.maps[-1][node] = name
        for name, node in outputs.items():
            protos.append(helper.make_node("Identity", [self._names[node]], [name]))
        return protos

    def _find_unwritten_nodes(self, roots: Iterable[Node]) -> list[Node]:
        nodes: set[Node] = set()
        pending = list(roots)
        while pending:
            node = pending.pop()
            if node not in nodes and node not in self._names:
                nodes.add(node)
                pending += node.prerequisites
        return sorted(nodes, key=lambda node: (node.depth, node.digest))

    def _serialize_node(self, node: Node, name: str) -> NodeProto:
        inputs = [self._names[operand] for operand in node.inputs] or [self._first_input]
        attributes = {key: self._convert_attribute(value) for key, value in node.attributes.items()}
        domain = ML_DOMAIN if node.operator in _ML_OPERATORS else None
        outputs = [name, f"{name}/unused"] if node.operator in _TWO_OUTPUT_OPERATORS else [name]
        return helper.make_node(node.operator, inputs, outputs, domain=domain, **attributes)

    def _convert_attribute(self, value: Any) -> Any:
        if isinstance(value, Node):
            return self._write_subgraph(value)
        return from_array(value) if isinstance(value, np.ndarray) else value

    def _write_subgraph(self, output: Node) -> GraphProto:
        name = next(self._unused_names)
        self._names = self._names.new_child()
        nodes = self.write_outputs({name: output})
        self._names = self._names.parents
        return helper.make_graph(nodes, name, [], [output.describe(name)])
