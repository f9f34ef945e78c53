from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from dbcascade import RBM, InputError


def compute_exact_log_likelihood(rbm, X, gaussian):
    """Return the mean log-likelihood of `X`, by enumerating all hidden states."""
    hidden_states = np.array(list(product([0.0, 1.0], repeat=len(rbm.components_))))
    hidden_terms = hidden_states @ rbm.intercept_hidden_
    visible_inputs = rbm.intercept_visible_ + hidden_states @ rbm.components_
    negative_energies = X @ visible_inputs.T + hidden_terms
    if gaussian:
        negative_energies -= (X**2).sum(axis=1, keepdims=True) / 2
        log_normalizers = visible_inputs**2 / 2 + np.log(2 * np.pi) / 2
    else:
        log_normalizers = np.logaddexp(0, visible_inputs)
    log_partition = logsumexp(log_normalizers.sum(axis=1) + hidden_terms)
    return logsumexp(negative_energies, axis=1).mean() - log_partition


@pytest.mark.parametrize("gibbs_steps", [1, 3])
def test_bernoulli_rbm_training_increases_log_likelihood(gibbs_steps):
    rng = np.random.default_rng(0)
    prototypes = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])[rng.integers(2, size=400)]
    X = (prototypes ^ (rng.random(prototypes.shape) < 0.05)).astype(float)
    log_likelihoods = {}
    for epochs in (0, 8, 60):
        rbm = RBM(3, epochs=epochs, gibbs_steps=gibbs_steps, batch_size=20, random_state=0).fit(X)
        log_likelihoods[epochs] = compute_exact_log_likelihood(rbm, X, gaussian=False)
    assert log_likelihoods[0] == pytest.approx(-6 * np.log(2), abs=0.01)
    assert log_likelihoods[0] < log_likelihoods[8] < log_likelihoods[60]
    assert log_likelihoods[60] > -2.3  # The entropy of the data distribution is 1.88.


def test_gaussian_rbm_training_increases_log_likelihood():
    rng = np.random.default_rng(0)
    X = rng.normal(rng.integers(2, size=(600, 1)) * 6.0, size=(600, 8)) ** 3
    log_likelihoods = {}
    for epochs in (0, 60):
        rbm = RBM(4, epochs=epochs, batch_size=20, random_state=0).fit(X)
        X_scaled = rbm.predictor_.model.scaler(X.astype(np.float32))
        log_likelihoods[epochs] = compute_exact_log_likelihood(rbm, X_scaled, gaussian=True)
    assert log_likelihoods[60] > log_likelihoods[0] + 0.1


def test_rbm_divergence_raises_input_error():
    X = np.random.default_rng(0).normal(size=(200, 30))
    with pytest.raises(InputError, match="diverged with learning_rate=10000"):
        RBM(learning_rate=1e4, epochs=40, random_state=0).fit(X)
