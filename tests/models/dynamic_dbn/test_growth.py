"""The weight distance and the energy, against their definitions."""

import numpy as np
import pytest

from dbcascade.models.dynamic_dbn.growth import compute_mean_energy, compute_weight_distances
from dbcascade.neural_network.contrastive_divergence import RBMParameters


def test_weight_distances_are_norms_of_weight_updates():
    rng = np.random.default_rng(0)
    v0, v1 = rng.random((2, 5, 4))
    h0, h1 = rng.random((2, 5, 3))
    updates = v0[:, :, None] * h0[:, None] - v1[:, :, None] * h1[:, None]
    expected = np.linalg.norm(updates, axis=1)
    np.testing.assert_allclose(compute_weight_distances(v0, h0, v1, h1), expected)


def test_mean_energy_matches_bernoulli_rbm_energy():
    rng = np.random.default_rng(0)
    visible = rng.random((5, 4))
    rbm = RBMParameters(rng.normal(size=(4, 3)), rng.normal(size=4), rng.normal(size=3))
    hidden = 1 / (1 + np.exp(-visible @ rbm.weights - rbm.hidden_biases))
    energies = [
        -rbm.visible_biases @ v - rbm.hidden_biases @ h - v @ rbm.weights @ h
        for v, h in zip(visible, hidden, strict=True)
    ]
    assert compute_mean_energy(rbm, visible, gaussian=False) == pytest.approx(np.mean(energies))
