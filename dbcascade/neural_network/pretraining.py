"""Greedy layer-wise pre-training: each RBM trains on the hidden probabilities of the one below."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from dbcascade.neural_network.batches import gather_batch
from dbcascade.neural_network.config import PretrainingConfig, TrainingConfig
from dbcascade.neural_network.contrastive_divergence import (
    RBMParameters,
    compute_gaussian_rate_divisor,
    compute_hidden_probabilities,
    fit_rbm,
    initialize_rbm,
)
from dbcascade.neural_network.mlp import Network
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.devices import copy_to_host, get_namespace

RECTIFIER_WEIGHT_NORM = 0.7
OUTPUT_INIT_STD = 0.01


def propagate_batch(inputs: Array, rbms: Sequence[RBMParameters], batch_indices: Array) -> Array:
    """Return the rows `batch_indices` of `inputs`, transformed by each of `rbms` in order."""
    activations = gather_batch(inputs, batch_indices)
    for rbm in rbms:
        activations = compute_hidden_probabilities(rbm, activations)
    return activations


def adapt_to_inputs(config: PretrainingConfig, inputs: Array) -> PretrainingConfig:
    """Return `config`, adapted to Gaussian visible units unless all `inputs` are in [0, 1]."""
    xp = get_namespace(inputs)
    if float(xp.min(inputs)) >= 0 and float(xp.max(inputs)) <= 1:
        return config
    divisor = compute_gaussian_rate_divisor(inputs.shape[1])
    return replace(config, learning_rate=config.learning_rate / divisor, gaussian=True)


def pretrain_rbm_stack(
    inputs: Array,
    train_indices: Sequence[Array],
    config: TrainingConfig,
    rng: np.random.Generator,
    network_name: str,
) -> list[RBMParameters]:
    """Train one RBM per hidden layer on the device of `inputs`, and return them on the host.

    `train_indices` holds the row indices of each member.
    """
    xp = get_namespace(inputs)
    if max_rows := config.pretraining.max_rows:
        train_indices = [subsample_indices(indices, max_rows, rng) for indices in train_indices]
    rbms: list[RBMParameters] = []
    for n_visible, n_hidden in pairwise((inputs.shape[1], *config.widths)):
        init_std = config.init_std or n_visible**-0.5
        initial_rbm = initialize_rbm(len(train_indices), n_visible, n_hidden, init_std, rng)
        rbm = fit_rbm(
            RBMParameters(*map(xp.asarray, initial_rbm)),
            partial(propagate_batch, inputs, tuple(rbms)),
            train_indices,
            config.pretraining if rbms else adapt_to_inputs(config.pretraining, inputs),
            rng,
            f"{network_name} RBM {len(rbms) + 1}",
        )
        rbms.append(rbm)
    return [RBMParameters(*map(copy_to_host, rbm)) for rbm in rbms]


def build_network(
    rbms: Sequence[RBMParameters], n_outputs: int, activation: str, rng: np.random.Generator
) -> Network:
    """Return a network with `rbms` as its hidden layers and a random output layer."""
    weights, biases = [], []
    for rbm in rbms:
        # Rectifiers do not saturate, so each unit keeps its direction but is rescaled.
        norms = np.linalg.norm(rbm.weights, axis=1, keepdims=True)
        gain = 1 if activation == "sigmoid" else RECTIFIER_WEIGHT_NORM / norms
        weights.append(rbm.weights * gain)
        biases.append(rbm.hidden_biases * gain)
    n_members, _, n_hidden = rbms[-1].weights.shape
    output_layer = initialize_rbm(n_members, n_hidden, n_outputs, OUTPUT_INIT_STD, rng)
    weights.append(output_layer.weights)
    biases.append(output_layer.hidden_biases)
    return Network(weights, biases, activation)
