import numpy as np
import pytest
from scipy.special import log_softmax

from dbcascade.neural_network.mlp import ACTIVATIONS, Network, backward, forward, write_gradients
from dbcascade.utils.arrays import softmax
from tests.neural_network.helpers import (
    assert_gradients_match_finite_differences,
    make_random_parameters,
)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_backward_matches_finite_differences(activation):
    rng = np.random.default_rng(0)
    parameters = make_random_parameters([4, 5, 3, 3], 1, rng)
    network = Network.from_arrays(parameters, activation)
    X = rng.normal(size=(2, 7, 4))
    y_one_hot = np.eye(3)[rng.integers(3, size=(2, 7))]

    def compute_loss():
        return -(y_one_hot * log_softmax(forward(network, X)[-1], axis=-1)).sum()

    gradients = [np.empty_like(array) for array in parameters]
    layer_outputs = forward(network, X)
    deltas = backward(network, layer_outputs, softmax(layer_outputs[-1]) - y_one_hot)
    write_gradients(layer_outputs, deltas, Network.from_arrays(gradients, activation))
    assert_gradients_match_finite_differences(compute_loss, parameters, gradients)
