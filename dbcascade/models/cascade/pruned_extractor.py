"""A feature extractor without the units and networks that no prediction reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbcascade.models.cascade.extractor import BATCH_SIZE, FeatureExtractor, concatenate_outputs
from dbcascade.neural_network.mlp import Network
from dbcascade.neural_network.model import forward_averaged
from dbcascade.utils.arrays import Array, make_batch_slices

# Only the batches of a long table have this many rows. In float32, a network takes half as long,
# and its outputs depend on the batch in the seventh digit.
MIN_FLOAT32_ROWS = 2048


@dataclass(frozen=True)
class PrunedExtractor:
    preprocessor: Callable[[Array], Array]
    networks: list[Network]  # one without blend weight has no outputs
    unit_counts: list[list[int]]  # by network and hidden layer: the first units are the features
    allows_float32: list[bool]  # by network: whether no tree reads a value that depends on it

    @cached_property
    def _float64_networks(self) -> list[Network]:
        return [network.map_arrays(lambda array: array.astype(float)) for network in self.networks]

    def _select_networks(self, n_rows: int) -> list[tuple[Network, type]]:
        """Return each network, and the dtype in which it predicts a batch of `n_rows`."""
        return [
            (stored, np.float32) if is_allowed and n_rows >= MIN_FLOAT32_ROWS else (wide, float)
            for stored, wide, is_allowed in zip(
                self.networks, self._float64_networks, self.allows_float32, strict=True
            )
        ]

    def __call__(self, matrix: Array) -> tuple[Array, Array]:
        """Return the features of all folds, and the raw predictions of the weighted networks.

        Their shapes are (1, n_rows, n_features) and (n_networks, n_folds, n_rows, n_outputs).
        """
        networks = self._select_networks(len(matrix))
        batches = make_batch_slices(len(matrix), BATCH_SIZE)
        return concatenate_outputs(
            [self._transform_batch(matrix[batch], networks) for batch in batches]
        )

    def _transform_batch(
        self, matrix: Array, networks: list[tuple[Network, type]]
    ) -> tuple[Array, Array]:
        n_rows = len(matrix)
        inputs = self.preprocessor(matrix)
        blocks, raw_predictions = [], []
        for (network, dtype), counts in zip(networks, self.unit_counts, strict=True):
            _, *hidden_layers, outputs = forward_averaged(network, inputs.astype(dtype, copy=False))
            blocks += [
                units[..., :count]
                for units, count in zip(hidden_layers, counts, strict=True)
                if count
            ]
            if outputs.shape[-1]:
                raw_predictions.append(outputs.astype(float, copy=False))
        features = np.empty((n_rows, 0), np.float32)
        if blocks:
            by_fold = np.concatenate(blocks, axis=-1, dtype=np.float32)
            features = np.transpose(by_fold, (1, 0, 2)).reshape(n_rows, -1)
        raw = np.stack(raw_predictions) if raw_predictions else np.empty((0, 1, n_rows, 1))
        return features[None], raw


def prune_extractor(
    extractor: FeatureExtractor, is_read: Array, is_weighted: Array, allows_float32: bool
) -> tuple[PrunedExtractor | None, Array]:
    """Return the extractor, or None if nothing is read, and the new index of each read feature.

    `is_read` and the indices have the shape (n_folds, n_features). `is_weighted` marks the networks
    whose predictions are read. `allows_float32` applies to the networks without a read feature.
    """
    networks, unit_counts = [], []
    indices = np.zeros(is_read.shape, int)
    start = n_features = 0
    for network, selected, has_outputs in zip(
        extractor.networks, extractor.selected_indices, is_weighted, strict=True
    ):
        columns = slice(start, start + selected.shape[1])
        start = columns.stop
        is_unit_read = np.zeros((len(selected), sum(network.widths)), bool)
        is_unit_read[np.nonzero(is_read[:, columns])[0], selected[is_read[:, columns]]] = True
        if not (has_outputs or is_unit_read.any()):
            continue
        masks = np.split(is_unit_read, np.cumsum(network.widths)[:-1], axis=1)
        counts = [int(mask.sum(axis=1).max()) for mask in masks]
        offsets = n_features + np.cumsum([0, *counts[:-1]])
        unit_indices = [
            offset + mask.cumsum(axis=1) - 1 for offset, mask in zip(offsets, masks, strict=True)
        ]
        indices[:, columns] = np.take_along_axis(np.hstack(unit_indices), selected, axis=1)
        n_features += sum(counts)
        network = _move_units_first(network, masks)
        if not has_outputs:
            counts = np.trim_zeros(counts, "b")
            network = _truncate_network(network, len(counts), counts[-1])
        networks.append(network)
        unit_counts.append(counts)
    indices = np.where(is_read, indices + n_features * np.arange(len(indices))[:, None], 0)
    float32_mask = [allows_float32 and not any(counts) for counts in unit_counts]
    pruned = PrunedExtractor(extractor.preprocessor, networks, unit_counts, float32_mask)
    return pruned if networks else None, indices


def _move_units_first(network: Network, masks: list[Array]) -> Network:
    """Reorder each hidden layer so that the units in its mask (n_folds, n_units) come first."""
    weights, biases = list(network.weights), list(network.biases)
    for layer, mask in enumerate(masks):
        order = np.argsort(~mask, axis=1, kind="stable")
        weights[layer] = np.take_along_axis(weights[layer], order[:, None], axis=2)
        biases[layer] = np.take_along_axis(biases[layer], order[:, None], axis=2)
        weights[layer + 1] = np.take_along_axis(weights[layer + 1], order[..., None], axis=1)
    return Network(weights, biases, network.activation)


def _truncate_network(network: Network, depth: int, width: int) -> Network:
    """Keep `depth` hidden layers, `width` units of the last of them, and no outputs."""

    def truncate(arrays: list[Array]) -> list[Array]:
        last = np.ascontiguousarray(arrays[depth - 1][..., :width])
        return [*arrays[: depth - 1], last, arrays[depth][:, :width, :0]]

    return Network(truncate(network.weights), truncate(network.biases), network.activation)
