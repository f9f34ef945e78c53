"""Training of restricted Boltzmann machines by contrastive divergence (CD-k)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dbcascade.neural_network.config import PretrainingConfig
from dbcascade.neural_network.mlp import affine, sigmoid
from dbcascade.neural_network.optimizers import Momentum, train_epochs
from dbcascade.neural_network.regularization import UniformSampler
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import compute_into, get_namespace
from dbcascade.utils.errors import InputError

SPARSITY_PENALTY = 10  # Weight of the sparsity term in the gradient of the hidden biases.


class RBMParameters(NamedTuple):
    weights: Array  # (n_members, n_visible, n_hidden)
    visible_biases: Array  # (n_members, 1, n_visible)
    hidden_biases: Array  # (n_members, 1, n_hidden)


def compute_gaussian_rate_divisor(n_visible: int) -> float:
    """Return the divisor of the learning rate for `n_visible` Gaussian visible units.

    Gaussian reconstructions are unbounded, and many correlated columns amplify their oscillation.
    """
    return 10 * max(1, n_visible / 100)


def initialize_rbm(
    n_members: int, n_visible: int, n_hidden: int, init_std: float, rng: np.random.Generator
) -> RBMParameters:
    """Return normally distributed weights and zero biases, as float32 on the host."""
    weights = rng.standard_normal((n_members, n_visible, n_hidden), np.float32)
    return RBMParameters(
        weights=weights * np.float32(init_std),
        visible_biases=np.zeros((n_members, 1, n_visible), np.float32),
        hidden_biases=np.zeros((n_members, 1, n_hidden), np.float32),
    )


def compute_hidden_probabilities(rbm: RBMParameters, visible: Array) -> Array:
    """Return P(h = 1 | v)."""
    return sigmoid(affine(visible, rbm.weights, rbm.hidden_biases))


def compute_visible_means(rbm: RBMParameters, hidden: Array, gaussian: bool) -> Array:
    """Return E[v | h]. Gaussian visible units have unit variance."""
    preactivations = affine(hidden, rbm.weights.mT, rbm.visible_biases)
    return preactivations if gaussian else sigmoid(preactivations)


def run_gibbs_chain(
    rbm: RBMParameters, batch: Array, config: PretrainingConfig, sampler: UniformSampler
) -> tuple[Array, Array, Array]:
    """Return P(h | batch), the reconstruction, and P(h | reconstruction)."""
    xp = get_namespace(batch)
    hidden = positive_hidden = compute_hidden_probabilities(rbm, batch)
    for _ in range(config.gibbs_steps):
        hidden_states = xp.astype(sampler(hidden.shape) < hidden, hidden.dtype)
        reconstruction = compute_visible_means(rbm, hidden_states, config.gaussian)
        hidden = compute_hidden_probabilities(rbm, reconstruction)
    return positive_hidden, reconstruction, hidden


def _write_cd_gradients(
    rbm: RBMParameters,
    batch: Array,
    config: PretrainingConfig,
    sampler: UniformSampler,
    out: RBMParameters,
) -> None:
    """Store the CD-k estimate of the gradient of the negative log-likelihood in `out`.

    The estimate is the mean statistic of the negative phase minus that of the positive phase.
    """
    xp = get_namespace(batch)
    batch_size = batch.shape[1]
    positive_hidden, reconstruction, negative_hidden = run_gibbs_chain(rbm, batch, config, sampler)
    # Signed row weights let one matrix product cover both phases.
    row_weights = xp.full((1, 2 * batch_size), 1 / batch_size, dtype=batch.dtype)
    row_weights[:, batch_size:] = -1 / batch_size
    visible = xp.concat([reconstruction, batch], axis=1)
    hidden = xp.concat([negative_hidden, positive_hidden], axis=1)
    compute_into(out.visible_biases, "matmul", row_weights, visible)
    compute_into(out.hidden_biases, "matmul", row_weights, hidden)
    if config.sparsity_target is not None:
        mean_activations = row_weights[:, :batch_size] @ positive_hidden
        out.hidden_biases[...] += SPARSITY_PENALTY * (mean_activations - config.sparsity_target)
    hidden *= row_weights.mT
    compute_into(out.weights, "matmul", visible.mT, hidden)


def fit_rbm(
    initial_rbm: RBMParameters,
    load_batch: Callable[[Array], Array],
    train_indices: Sequence[Array],
    config: PretrainingConfig,
    rng: np.random.Generator,
    stage: str,
) -> RBMParameters:
    """Return a trained copy of `initial_rbm`, on the same device.

    `train_indices` holds the row indices of each member. `load_batch` maps indices of shape
    (n_members, batch_size) to visible values of shape (n_members, batch_size, n_visible).
    """
    xp = get_namespace(initial_rbm.weights)
    optimizer = Momentum(
        initial_rbm,
        learning_rate=config.learning_rate,
        momentum=config.momentum,
        weight_cost=config.weight_cost,
    )
    rbm = RBMParameters(*optimizer.parameters)
    gradients = RBMParameters(*optimizer.gradients)
    sampler = UniformSampler(xp, rng)

    def compute_gradients(batch_indices: Array) -> None:
        _write_cd_gradients(rbm, load_batch(batch_indices), config, sampler, out=gradients)

    epochs = train_epochs(
        optimizer,
        compute_gradients,
        train_indices,
        epochs=config.epochs,
        batch_size=config.batch_size,
        rng=rng,
        stage=stage,
    )
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in epochs:
            if not xp.all(xp.isfinite(rbm.weights)):
                raise InputError(
                    f"the RBM diverged with learning_rate={config.learning_rate}; "
                    "use a lower learning_rate"
                )
    return rbm
