"""Training of a deep belief network: RBM pre-training, then fine-tuning by backpropagation."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import Split
from dbcascade.neural_network.batches import gather_batch
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.mlp import Network, backward, forward, write_gradients
from dbcascade.neural_network.optimizers import (
    Adam,
    ConjugateGradients,
    Momentum,
    Optimizer,
    train_epochs,
)
from dbcascade.neural_network.pretraining import build_network, pretrain_rbm_stack
from dbcascade.neural_network.regularization import Dropout, RandomWarp, perturb_adversarially
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.deadlines import allocate_time_budget
from dbcascade.utils.devices import copy_to_host, gather_rows, get_namespace

PRETRAINING_TIME_FRACTION = 0.2
MAX_HISTORY_FILTERS = 36
MAX_VALIDATION_ROWS = 5000
CONJUGATE_BATCH_SIZE = 1000
MIN_LINE_SEARCHES_PER_BATCH = 3
# Small datasets have few batches. Without this minimum, a deep sigmoid network would still be on
# a plateau of the loss after its last epoch.
MIN_LINE_SEARCHES_PER_EPOCH = 40


@dataclass(frozen=True)
class TrainingHistory:
    filters: Array  # (n_units, n_inputs): weights of some first-layer units before fine-tuning.
    losses: list[float]  # Validation loss after each epoch; empty without validation rows.


def fit_network(
    inputs: Array,
    targets: Targets,
    splits: Sequence[Split],
    config: TrainingConfig,
    rng: np.random.Generator,
    network_name: str = "DBN",
) -> tuple[Network, TrainingHistory]:
    """Pre-train and fine-tune a network with one member per split, on the device of `inputs`."""
    train_indices = [split.train for split in splits]
    with allocate_time_budget(PRETRAINING_TIME_FRACTION):
        rbms = pretrain_rbm_stack(inputs, train_indices, config, rng, network_name)
    initial_network = build_network(rbms, targets.objective.n_outputs, config.activation, rng)
    return fine_tune(initial_network, inputs, targets, splits, config, rng, network_name)


def fine_tune(
    initial_network: Network,
    inputs: Array,
    targets: Targets,
    splits: Sequence[Split],
    config: TrainingConfig,
    rng: np.random.Generator,
    network_name: str,
) -> tuple[Network, TrainingHistory]:
    """Train a copy of `initial_network` on the device of `inputs`, and return it on the host.

    With `config.n_iter_no_change` and test rows in `splits`, the result is the network of the epoch
    with the lowest validation loss. Otherwise it is the network of the last epoch.
    """
    network = initial_network.map_arrays(get_namespace(inputs).asarray)
    train_indices = [split.train for split in splits]
    optimizer, batch_size = _create_optimizer(network, config, max(map(len, train_indices)))
    epochs = train_epochs(
        optimizer,
        Backpropagation(inputs, targets, optimizer, network.activation, config, rng),
        train_indices,
        epochs=config.epochs,
        batch_size=batch_size,
        rng=rng,
        stage=f"{network_name} fine-tuning",
    )
    test_indices = [subsample_indices(split.test, MAX_VALIDATION_ROWS, rng) for split in splits]
    has_validation_rows = any(map(len, test_indices))
    losses: list[float] = []
    for epoch in epochs:
        checkpoint = Network.from_arrays(optimizer.copy_parameters(), network.activation)
        if not has_validation_rows:
            network = checkpoint
            continue
        losses.append(_compute_validation_loss(checkpoint, inputs, targets, test_indices))
        epochs_since_best = epoch - np.argmin(losses)
        if config.n_iter_no_change is None or epochs_since_best == 0:
            network = checkpoint
        elif epochs_since_best >= config.n_iter_no_change:
            break
        if losses[-1] < config.target_loss:
            break
    filters = initial_network.weights[0][0, :, :MAX_HISTORY_FILTERS].T.copy()
    return network.map_arrays(copy_to_host), TrainingHistory(filters, losses)


def _create_optimizer(
    network: Network, config: TrainingConfig, n_rows: int
) -> tuple[Optimizer, int]:
    """Return the optimizer named by `config.optimizer`, and its batch size."""
    parameters = network.weights + network.biases
    if config.optimizer == "conjugate":
        n_batches = ceil(n_rows / CONJUGATE_BATCH_SIZE)
        n_searches = max(MIN_LINE_SEARCHES_PER_BATCH, ceil(MIN_LINE_SEARCHES_PER_EPOCH / n_batches))
        return ConjugateGradients(parameters, line_searches=n_searches), CONJUGATE_BATCH_SIZE
    optimizer: Optimizer
    if config.optimizer == "momentum":
        max_learning_rate = config.max_output_learning_rate / network.widths[-1]
        optimizer = Momentum(
            parameters,
            learning_rate=min(config.learning_rate, max_learning_rate),
            momentum=config.momentum,
            weight_cost=config.weight_decay,
        )
    else:
        optimizer = Adam(
            parameters, learning_rate=config.learning_rate, weight_decay=config.weight_decay
        )
    return optimizer, config.batch_size


def _compute_validation_loss(
    network: Network, inputs: Array, targets: Targets, test_indices: list[Array]
) -> float:
    """Return the loss of the pooled predictions of each member for its own `test_indices`."""
    xp = get_namespace(inputs)
    raw_predictions = []
    for member, indices in enumerate(test_indices):
        batch = gather_batch(inputs, xp.asarray(indices))
        raw_predictions.append(copy_to_host(forward(network.get_member(member), batch)[-1]))
    predictions = targets.objective.apply_inverse_link(np.concatenate(raw_predictions))
    return targets.take(np.concatenate(test_indices)).compute_loss(predictions)


class Backpropagation:
    """Writes the gradients of the regularized training loss to `optimizer.gradients`."""

    def __init__(
        self,
        inputs: Array,
        targets: Targets,
        optimizer: Optimizer,
        activation: str,
        config: TrainingConfig,
        rng: np.random.Generator,
    ) -> None:
        xp = get_namespace(inputs)
        self.inputs = inputs
        self.config = config
        self.rng = rng
        self.objective = targets.objective
        self.y = xp.asarray(targets.values)
        self.sample_weight = xp.asarray(targets.weights[:, None])
        self.network = Network.from_arrays(optimizer.parameters, activation)
        self.gradients = Network.from_arrays(optimizer.gradients, activation)
        self.dropout = Dropout(config.dropout, xp, rng) if config.dropout else None
        self.warp = RandomWarp(config.image_shape, xp, rng) if config.image_shape else None

    def __call__(self, batch_indices: Array) -> float | None:
        """Write the gradients of one batch, and return its loss if the optimizer needs the loss."""
        inputs = gather_batch(self.inputs, self._sample_augmented_indices(batch_indices))
        if self.warp:
            inputs = self.warp(inputs)
        y = gather_rows(self.y, batch_indices)
        row_weights = gather_rows(self.sample_weight, batch_indices) / batch_indices.shape[1]
        if epsilon := self.config.adversarial_epsilon:
            _, deltas = self._run_passes(inputs, y, row_weights, dropout_masks=[])
            input_gradients = deltas[0] @ self.network.weights[0].mT
            inputs = perturb_adversarially(inputs, input_gradients, epsilon)
        masks = []
        if self.dropout:
            masks = [self.dropout((*batch_indices.shape, width)) for width in self.network.widths]
        layer_outputs, deltas = self._run_passes(inputs, y, row_weights, masks)
        write_gradients(layer_outputs, deltas, out=self.gradients)
        if self.config.optimizer == "conjugate":
            return self._compute_loss(layer_outputs[-1], y, row_weights)
        return None

    def _sample_augmented_indices(self, batch_indices: Array) -> Array:
        """Return the index in `self.inputs` of a random augmented version of each row."""
        n_versions = self.config.n_augmentations
        if n_versions == 1:
            return batch_indices
        offset = int(self.rng.integers(n_versions))
        versions = (batch_indices + offset) % n_versions
        return batch_indices + versions * self.y.shape[0]

    def _compute_loss(self, raw_predictions: Array, y: Array, row_weights: Array) -> float:
        raw_predictions = np.concatenate(copy_to_host(raw_predictions)).astype(float)
        row_losses = self.objective.compute_row_losses(raw_predictions, copy_to_host(y).ravel())
        return float(row_losses @ copy_to_host(row_weights).ravel())

    def _run_passes(
        self, inputs: Array, y: Array, row_weights: Array, dropout_masks: list[Array]
    ) -> tuple[list[Array], list[Array]]:
        """Return the results of the forward and backward passes."""
        layer_outputs = forward(self.network, inputs, dropout_masks)
        output_delta = self.objective.compute_gradient(layer_outputs[-1], y)
        output_delta *= row_weights
        return layer_outputs, backward(self.network, layer_outputs, output_delta, dropout_masks)
