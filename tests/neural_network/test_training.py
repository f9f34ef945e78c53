from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import poisson
from sklearn.datasets import load_digits

from dbcascade import DBNClassifier
from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.regression_objectives import PoissonObjective, SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.mlp import ACTIVATIONS
from dbcascade.neural_network.training import Backpropagation
from tests.neural_network.helpers import (
    assert_gradients_match_finite_differences,
    make_random_parameters,
)

REFERENCE_ACTIVATIONS = {
    "sigmoid": expit,
    "relu": lambda x: x.clip(0),
    "swish": lambda x: x * expit(x),
}


def compute_cross_entropy(raw_predictions, y):
    true_class_logits = np.take_along_axis(raw_predictions, y[..., None], -1)[..., 0]
    return logsumexp(raw_predictions, axis=-1) - true_class_logits


def compute_half_squared_error(raw_predictions, y):
    return (raw_predictions[..., 0] - y) ** 2 / 2


def compute_poisson_loss(raw_predictions, y):
    return -poisson.logpmf(y, np.exp(raw_predictions[..., 0]))


@pytest.mark.parametrize(
    ("objective", "compute_row_losses"),
    [
        (SoftmaxObjective(3), compute_cross_entropy),
        (SquaredErrorObjective(), compute_half_squared_error),
        (PoissonObjective(), compute_poisson_loss),
    ],
)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_backpropagation_with_dropout_and_sample_weight_matches_finite_differences(
    objective, compute_row_losses, activation
):
    rng = np.random.default_rng(0)
    widths = (5, 3)
    parameters = make_random_parameters([4, *widths, objective.n_outputs], 0.5, rng)
    weights, biases = parameters[:3], parameters[3:]
    X = rng.normal(size=(12, 4))
    y = rng.integers(3, size=12)
    sample_weight = rng.gamma(2, size=12)
    batch_indices = rng.permutation(12).reshape(2, 6)
    masks = {width: (rng.random((2, 6, width)) > 0.4) / 0.6 for width in widths}

    def compute_loss():
        hidden = X[batch_indices]
        for layer, width in enumerate(widths):
            preactivations = hidden @ weights[layer] + biases[layer]
            hidden = REFERENCE_ACTIVATIONS[activation](preactivations) * masks[width]
        row_losses = compute_row_losses(hidden @ weights[-1] + biases[-1], y[batch_indices])
        return (row_losses * sample_weight[batch_indices]).mean(axis=1).sum()

    gradients = [np.empty_like(array) for array in parameters]
    optimizer = SimpleNamespace(parameters=parameters, gradients=gradients)
    config = TrainingConfig(
        widths=widths, pretraining=None, epochs=1, learning_rate=1, batch_size=6
    )
    targets = Targets(objective, y, sample_weight)
    backpropagation = Backpropagation(X, targets, optimizer, activation, config, rng)
    backpropagation.dropout = lambda shape: masks[shape[-1]]
    backpropagation(batch_indices)
    assert_gradients_match_finite_differences(compute_loss, parameters, gradients)


@pytest.mark.parametrize(
    ("params", "min_accuracy"),
    [
        ({"depth": 1, "epochs": 15}, 0.93),
        ({"depth": 4, "epochs": 20}, 0.9),
        ({"augment": True, "image_shape": (8, 8), "width": 32, "epochs": 6}, 0.9),
        ({"recipe": "paper", "width": 64, "pretrain_epochs": 20, "epochs": 30}, 0.7),
    ],
)
def test_dbn_classifier_learns_digits(params, min_accuracy):
    X, y = load_digits(return_X_y=True)
    model = DBNClassifier(random_state=0, **params).fit(X[::2], y[::2])
    assert len(model.network_.widths) == params.get("depth", 2)
    assert model.score(X[1::2], y[1::2]) > min_accuracy
