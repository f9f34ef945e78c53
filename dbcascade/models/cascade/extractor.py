"""The fitted feature extractor: three networks, and the hidden units selected from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbcascade.neural_network.mlp import Network
from dbcascade.neural_network.model import forward_averaged
from dbcascade.neural_network.patch_features import PatchFeatureExtractor
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.utils.arrays import Array, make_batch_slices

BATCH_SIZE = 256  # small enough for the activations to stay in the CPU cache


def concatenate_outputs(batches: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Concatenate a `FeatureExtractor`'s outputs for consecutive batches of rows."""
    if len(batches) == 1:
        return batches[0]
    features, raw_predictions = zip(*batches, strict=True)
    return np.concatenate(features, axis=-2), np.concatenate(raw_predictions, axis=-2)


@dataclass(frozen=True)
class FeatureExtractor:
    """Networks with one member for each fold. Each member has its own selected units."""

    preprocessor: Scaler | PatchFeatureExtractor
    networks: list[Network]
    selected_indices: list[Array]  # for each network: (n_folds, n_selected_units)

    @property
    def n_features(self) -> int:
        return sum(indices.shape[1] for indices in self.selected_indices)

    def get_layer_sizes(self) -> list[list[int]]:
        return [network.layer_sizes for network in self.networks]

    def __call__(self, matrix: Array) -> tuple[Array, Array]:
        """Return features and raw predictions.

        Their shapes are (n_folds, n_rows, n_features) and (n_networks, n_folds, n_rows, n_outputs).
        """
        batches = make_batch_slices(len(matrix), BATCH_SIZE)
        return concatenate_outputs([self._transform_batch(matrix[batch]) for batch in batches])

    def _transform_batch(self, matrix: Array) -> tuple[Array, Array]:
        # In float32, a row's features would depend on its batch enough to cross a tree's threshold.
        inputs = self.preprocessor(matrix).astype(float)
        features = []
        raw_predictions = []
        for network, selected_indices in zip(self.networks, self.selected_indices, strict=True):
            _, *hidden_layers, outputs = forward_averaged(network, inputs)
            activations = np.concatenate(hidden_layers, axis=-1, dtype=np.float32)
            folds = zip(activations, selected_indices, strict=True)
            features.append(np.stack([units.take(indices, axis=1) for units, indices in folds]))
            raw_predictions.append(outputs)
        return np.concatenate(features, axis=-1), np.stack(raw_predictions)
