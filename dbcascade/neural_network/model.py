"""The fitted model that predicts with one network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.predictor import Model
from dbcascade.neural_network.mlp import Network, forward
from dbcascade.utils.arrays import Array


def forward_averaged(network: Network, inputs: Array) -> list[Array]:
    """Return the result of `forward`, averaged over the versions of each row if there are several.

    `inputs` has the shape (n_rows, n_inputs) or (n_versions, n_rows, n_inputs).
    """
    if inputs.ndim == 2:
        return forward(network, inputs)
    results = [forward(network, version) for version in inputs]
    return [np.stack(outputs).mean(axis=0) for outputs in zip(*results, strict=True)]


@dataclass(frozen=True)
class NetworkModel(Model):
    preprocessor: Callable[[Array], Array]  # A record, such as a Scaler, that computes the inputs.
    network: Network

    def compute_layer_outputs(self, matrix: Array) -> list[Array]:
        """Run the forward pass in float64, so that a row's outputs do not depend on its batch."""
        return forward_averaged(self.network, self.preprocessor(matrix).astype(float))

    def predict(self, matrix: Array, objective: Objective) -> Array:
        return objective.apply_inverse_link(self.compute_layer_outputs(matrix)[-1])[None]

    def get_layer_sizes(self) -> list[list[int]]:
        return [self.network.layer_sizes]
