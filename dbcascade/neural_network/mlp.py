"""The multilayer perceptron: parameters, activations, and forward and backward passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import compute_into, get_namespace


def sigmoid(preactivations: Array) -> Array:
    """Apply the logistic function in place, using tanh, which is vectorized and cannot overflow."""
    preactivations *= 0.5
    outputs = compute_into(preactivations, "tanh", preactivations)
    outputs *= 0.5
    outputs += 0.5
    return outputs


def relu(preactivations: Array) -> Array:
    """Apply the rectifier in place."""
    zeros: Array | float = 0.0
    if isinstance(preactivations, np.ndarray) and preactivations.dtype == np.float32:
        zeros = np.zeros(preactivations.shape[-2:], np.float32)  # 3 times faster than a scalar
    return compute_into(preactivations, "maximum", preactivations, zeros)


def swish(preactivations: Array) -> Array:
    # Unary plus makes a copy in every array API library.
    return preactivations * sigmoid(+preactivations)


def _compute_sigmoid_derivative(
    outputs: Array, compute_preactivations: Callable[[], Array], has_dropout: bool
) -> Array:
    if has_dropout:
        outputs = sigmoid(compute_preactivations())
    return outputs * (1 - outputs)


def _compute_relu_derivative(
    outputs: Array, compute_preactivations: Callable[[], Array], has_dropout: bool
) -> Array:
    return get_namespace(outputs).astype(outputs > 0, outputs.dtype)


def _compute_swish_derivative(
    outputs: Array, compute_preactivations: Callable[[], Array], has_dropout: bool
) -> Array:
    preactivations = compute_preactivations()
    gates = sigmoid(+preactivations)
    return gates * (1 + preactivations * (1 - gates))


class Activation(NamedTuple):
    apply: Callable[[Array], Array]
    # Takes a layer's outputs, a function that recomputes its preactivations, and whether dropout
    # has rescaled the outputs.
    compute_derivative: Callable[[Array, Callable[[], Array], bool], Array]


ACTIVATIONS = {
    "sigmoid": Activation(sigmoid, _compute_sigmoid_derivative),
    "relu": Activation(relu, _compute_relu_derivative),
    "swish": Activation(swish, _compute_swish_derivative),
}


def affine(inputs: Array, weights: Array, biases: Array) -> Array:
    """Return `inputs @ weights + biases`."""
    outputs = inputs @ weights
    outputs += biases
    return outputs


@dataclass(frozen=True)
class Network:
    """Parameters of one or more *members*: networks of one architecture that train as a batch."""

    weights: list[Array]  # For each layer: (n_members, n_inputs, n_outputs).
    biases: list[Array]  # For each layer: (n_members, 1, n_outputs).
    activation: str

    @classmethod
    def from_arrays(cls, arrays: Sequence[Array], activation: str) -> Network:
        """Build a network from `arrays`, which holds all the weights followed by all the biases."""
        n_layers = len(arrays) // 2
        return cls(list(arrays[:n_layers]), list(arrays[n_layers:]), activation)

    def map_arrays(self, function: Callable[[Array], Array]) -> Network:
        """Return a network with `function` applied to each weight and bias array."""
        arrays = [function(array) for array in self.weights + self.biases]
        return Network.from_arrays(arrays, self.activation)

    def get_member(self, index: int) -> Network:
        """Return member `index`, whose arrays have no member axis."""
        return self.map_arrays(lambda array: array[index, ...])

    @property
    def widths(self) -> list[int]:
        """Number of units in each hidden layer."""
        return [weights.shape[-1] for weights in self.weights[:-1]]

    @property
    def layer_sizes(self) -> list[int]:
        """Number of units in the input layer, each hidden layer and the output layer."""
        return [self.weights[0].shape[-2], *self.widths, self.weights[-1].shape[-1]]

    @property
    def size(self) -> int:
        """Number of parameters, summed over the members."""
        return sum(array.size for array in self.weights + self.biases)


def forward(network: Network, inputs: Array, dropout_masks: Sequence[Array] = ()) -> list[Array]:
    """Return `inputs`, the outputs of each hidden layer, and the raw predictions."""
    apply_activation = ACTIVATIONS[network.activation].apply
    layer_outputs = [inputs]
    for layer in range(len(network.weights) - 1):
        preactivations = affine(layer_outputs[-1], network.weights[layer], network.biases[layer])
        hidden = apply_activation(preactivations)
        if dropout_masks:
            hidden *= dropout_masks[layer]
        layer_outputs.append(hidden)
    return [*layer_outputs, affine(layer_outputs[-1], network.weights[-1], network.biases[-1])]


def backward(
    network: Network,
    layer_outputs: Sequence[Array],
    output_delta: Array,
    dropout_masks: Sequence[Array] = (),
) -> list[Array]:
    """Return each layer's delta: the gradient of the loss with respect to its preactivations.

    `layer_outputs` is the result of `forward`, and `output_delta` is the last layer's delta.
    """
    compute_derivative = ACTIVATIONS[network.activation].compute_derivative
    has_dropout = bool(dropout_masks)
    deltas = [output_delta]
    for layer in reversed(range(len(network.weights) - 1)):
        weights = network.weights[layer + 1].mT
        # For one output, NumPy's product does not use BLAS, and broadcasting is faster.
        delta = deltas[0] * weights if weights.shape[-2] == 1 else deltas[0] @ weights
        compute_preactivations = partial(
            affine, layer_outputs[layer], network.weights[layer], network.biases[layer]
        )
        delta *= compute_derivative(layer_outputs[layer + 1], compute_preactivations, has_dropout)
        if has_dropout:
            delta *= dropout_masks[layer]
        deltas.insert(0, delta)
    return deltas


def write_gradients(layer_outputs: Sequence[Array], deltas: Sequence[Array], out: Network) -> None:
    """Store the parameter gradients in `out`, given the results of `forward` and `backward`."""
    ones = get_namespace(deltas[0]).ones((1, deltas[0].shape[-2]), dtype=deltas[0].dtype)
    for inputs, delta, weight_gradients, bias_gradients in zip(
        layer_outputs[:-1], deltas, out.weights, out.biases, strict=True
    ):
        compute_into(weight_gradients, "matmul", inputs.mT, delta)
        compute_into(bias_gradients, "matmul", ones, delta)
