"""A stacked denoising autoencoder: an alternative to pre-training with RBMs."""

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split
from dbcascade.models.dbn.base import NetworkDiagnostics
from dbcascade.models.dbn.estimators import DBNClassifier
from dbcascade.neural_network.batches import gather_batch
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.contrastive_divergence import RBMParameters, initialize_rbm
from dbcascade.neural_network.mlp import Network, backward, forward, write_gradients
from dbcascade.neural_network.optimizers import Adam, train_epochs
from dbcascade.neural_network.pretraining import build_network
from dbcascade.neural_network.regularization import Dropout
from dbcascade.neural_network.training import fine_tune
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import copy_to_host, get_namespace

CORRUPTION_RATE = 0.25
LEARNING_RATE = 0.002


class DenoisingAutoencoderClassifier(DBNClassifier):
    """A `DBNClassifier` whose layers are pre-trained to reconstruct masked inputs."""

    def _train_network(
        self,
        inputs: Array,
        data: TrainingData,
        split: Split,
        config: TrainingConfig,
        rng: np.random.Generator,
    ) -> tuple[Network, NetworkDiagnostics]:
        autoencoders: list[Network] = []
        for width in config.widths:
            autoencoders.append(_fit_layer(inputs, autoencoders, width, split.train, config, rng))
        layers = [_get_encoder(autoencoder) for autoencoder in autoencoders]
        n_outputs = data.targets.objective.n_outputs
        initial_network = build_network(layers, n_outputs, config.activation, rng)
        network, history = fine_tune(
            initial_network, inputs, data.targets, [split], config, rng, "autoencoder"
        )
        return network, NetworkDiagnostics(history)


def _get_encoder(autoencoder: Network) -> RBMParameters:
    """Return the encoder half of `autoencoder`, in the form that `build_network` takes."""
    autoencoder = autoencoder.map_arrays(copy_to_host)
    hidden_biases, visible_biases = autoencoder.biases
    return RBMParameters(autoencoder.weights[0], visible_biases, hidden_biases)


def _fit_layer(
    inputs: Array,
    lower_layers: list[Network],
    width: int,
    train_indices: Array,
    config: TrainingConfig,
    rng: np.random.Generator,
) -> Network:
    """Train one hidden layer of `width` units and a linear decoder on the squared error."""
    xp = get_namespace(inputs)
    n_inputs = lower_layers[-1].widths[0] if lower_layers else inputs.shape[1]
    weights, visible_biases, hidden_biases = initialize_rbm(1, n_inputs, width, n_inputs**-0.5, rng)
    initial_parameters = (weights, weights.mT.copy(), hidden_biases, visible_biases)
    optimizer = Adam(
        list(map(xp.asarray, initial_parameters)), learning_rate=LEARNING_RATE, weight_decay=0
    )
    sample_mask = Dropout(CORRUPTION_RATE, xp, rng)
    network = Network.from_arrays(optimizer.parameters, config.activation)
    gradients = Network.from_arrays(optimizer.gradients, config.activation)

    def compute_gradients(batch_indices: Array) -> None:
        clean = gather_batch(inputs, batch_indices)
        for layer in lower_layers:
            clean = forward(layer, clean)[1]
        outputs = forward(network, clean * sample_mask(clean.shape))
        deltas = backward(network, outputs, (outputs[-1] - clean) / batch_indices.shape[1])
        write_gradients(outputs, deltas, gradients)

    for _ in train_epochs(
        optimizer,
        compute_gradients,
        [train_indices],
        epochs=config.pretraining.epochs,
        batch_size=config.pretraining.batch_size,
        rng=rng,
        stage=f"autoencoder {len(lower_layers) + 1}",
    ):
        pass
    return network
