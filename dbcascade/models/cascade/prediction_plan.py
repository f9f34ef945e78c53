"""A cascade's layers and networks, rearranged for fast prediction. Model files do not store this.

All learners and folds of a layer read one matrix and form one forest. The networks compute only
what a blend or a tree reads.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import dropwhile
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.boosting.tree_arrays import BoosterGroup, TreeArrays
from dbcascade.models.cascade.merged_encodings import merge_encodings
from dbcascade.models.cascade.pruned_extractor import PrunedExtractor, prune_extractor
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.utils.arrays import Array

if TYPE_CHECKING:
    from dbcascade.models.cascade.model import Cascade, FoldLearner, Layer, LayerInputs


@dataclass(frozen=True, kw_only=True)
class MergedLayer:
    """The equivalent of a `Layer`. The axis n_folds covers the folds of all its learners."""

    blend: Array | None
    encodings: list[Callable[[Array], Array]]  # of the input columns
    boosters: BoosterGroup | None  # None if no fold has trees
    reads_features: bool
    priors: Array  # (n_folds, 1, n_outputs); 0 for a fold that starts from the blend
    is_warm: Array  # (n_folds, 1, 1): 1 for such a fold, and else 0
    fold_weights: Array  # (n_learners, n_folds), for the mean over each learner's folds

    def predict(self, inputs: LayerInputs, objective: Objective) -> list[Array]:
        """Return each learner's predictions, averaged over its folds."""
        raw_predictions = self.priors
        if inputs.blended is not None:
            raw_predictions = raw_predictions + self.is_warm * inputs.blended
        elif self.boosters is None:
            raw_predictions = raw_predictions + np.zeros_like(inputs.matrix[:, :1])
        if self.boosters:
            margins = self.boosters.predict_margins(self._build_matrix(inputs, objective))
            raw_predictions = raw_predictions + objective.from_margins(margins)
        predictions = objective.apply_inverse_link(raw_predictions)
        return list(np.einsum("lf,fro->lro", self.fold_weights, predictions))

    def _build_matrix(self, inputs: LayerInputs, objective: Objective) -> Array:
        """Concatenate the blocks in the order in which `_merge_layer` numbers their columns."""
        blocks = [inputs.matrix]
        if inputs.monotonic_values is not None:
            blocks.append(inputs.monotonic_values)
        if inputs.previous_predictions is not None:
            previous = inputs.previous_predictions[..., -objective.n_margins :]
            blocks.append(np.transpose(previous, (1, 0, 2)).reshape(len(inputs.matrix), -1))
        blocks += [encoding(inputs.matrix) for encoding in self.encodings]
        if self.reads_features:
            blocks.append(inputs.features[0])
        return np.concatenate(blocks, axis=1, dtype=np.float32)


@dataclass(frozen=True)
class PredictionPlan:
    extractor: PrunedExtractor | None
    layers: list[MergedLayer]


def make_prediction_plan(
    cascade: Cascade, inputs: LayerInputs, objective: Objective
) -> PredictionPlan | None:
    """Return the plan for rows like `inputs`, or None if a learner is not a `TreeArrays`."""
    models = [fold.model for layer in cascade.layers for fold in layer.fold_learners]
    if not all(isinstance(model, TreeArrays | None) for model in models):
        return None
    extractor = cascade.extractor
    is_read = np.zeros(
        (len(extractor.selected_indices[0]), extractor.n_features) if extractor else (1, 0), bool
    )
    layers, feature_starts = [], []
    n_previous = 0
    for layer in cascade.layers:
        merged, feature_start = _merge_layer(layer, inputs, n_previous, is_read.shape, objective)
        read_columns = merged.boosters.read_columns if merged.boosters else np.arange(0)
        read_features = read_columns[read_columns >= feature_start] - feature_start
        is_read.flat[read_features] = True
        layers.append(replace(merged, reads_features=len(read_features) > 0))
        feature_starts.append(feature_start)
        n_previous = len(layer.learners)
    if extractor is None:
        return PredictionPlan(None, layers)

    is_weighted = np.array(list(map(cascade.has_blend_weight, range(len(extractor.networks)))))
    if layers[0].blend is not None and not layers[0].blend.any():
        is_weighted[0] = True  # a blend needs at least one input
    allows_float32 = not (cascade.monotonic_columns or _has_trees_after_blend(layers))
    pruned, feature_indices = prune_extractor(extractor, is_read, is_weighted, allows_float32)
    layers = [
        _remap_network_outputs(layer, start, feature_indices, is_weighted)
        for layer, start in zip(layers, feature_starts, strict=True)
    ]
    return PredictionPlan(pruned, layers)


def _has_trees_after_blend(layers: list[MergedLayer]) -> bool:
    """Return whether trees read predictions that start from a blend.

    A rounding error in a network could then move a row across a threshold.
    """
    later_layers = list(dropwhile(lambda layer: layer.blend is None, layers))[1:]
    return any(layer.boosters for layer in later_layers)


def _merge_layer(
    layer: Layer,
    inputs: LayerInputs,
    n_previous: int,
    features_shape: tuple[int, ...],
    objective: Objective,
) -> tuple[MergedLayer, int]:
    """Return the merged layer, and the column index at which all folds' network features begin.

    `FoldLearner.build_matrix` is applied to inputs whose values are the merged column indices.
    """
    folds = layer.fold_learners
    n_columns = inputs.matrix.shape[1]
    n_monotonic = 0 if inputs.monotonic_values is None else inputs.monotonic_values.shape[1]
    previous = _number_columns(n_columns + n_monotonic, (n_previous, objective.n_margins))
    encodings, columns, feature_start = merge_encodings(
        [encoding for fold in folds for encoding in _get_encodings(fold)],
        n_columns + n_monotonic + previous.size,
    )
    column_indices = replace(
        inputs,
        matrix=_number_columns(0, (n_columns,)),
        monotonic_values=_number_columns(n_columns, (n_monotonic,)),
        previous_predictions=previous,
        features=_number_columns(feature_start, features_shape),
    )
    boosters = [
        _remap_trees(fold, column_indices, scaled, engineered, objective)
        for fold, scaled, engineered in zip(folds, columns[::2], columns[1::2], strict=True)
    ]
    fold_counts = np.array(list(map(len, layer.learners)))
    zeros = np.zeros(objective.n_outputs)
    merged = MergedLayer(
        blend=layer.blend,
        encodings=encodings,
        boosters=BoosterGroup(boosters) if any(boosters) else None,
        reads_features=True,
        priors=np.array([[zeros if fold.prior is None else fold.prior] for fold in folds], float),
        is_warm=np.array([[[fold.prior is None]] for fold in folds], float),
        fold_weights=np.diag(1 / fold_counts).repeat(fold_counts, axis=1),
    )
    return merged, feature_start


def _number_columns(start: int, shape: tuple[int, ...]) -> Array:
    """Return consecutive indices in `shape`, with an axis of one row before the last axis."""
    return start + np.arange(prod(shape)).reshape(*shape[:-1], 1, shape[-1])


def _get_encodings(fold: FoldLearner) -> tuple[Scaler | None, Any]:
    """Return the scaler and the engineered features of `fold`, as functions of all columns."""
    if fold.model is None:
        return None, None
    scaler = fold.scaler
    if scaler and fold.column_selection:
        scaler = replace(scaler, columns=fold.column_selection.indices[scaler.columns])
    return scaler, fold.engineered_features


def _remap_trees(
    fold: FoldLearner, inputs: LayerInputs, scaled: Array, engineered: Array, objective: Objective
) -> TreeArrays | None:
    """Return the trees of `fold`, reading the merged matrix. The arguments hold its indices."""
    if not isinstance(fold.model, TreeArrays):
        return None
    stubs: dict[str, Any] = {
        "scaler": fold.scaler and (lambda _: scaled[None]),
        "engineered_features": fold.engineered_features and (lambda _: engineered[None]),
    }
    [columns] = replace(fold, **stubs).build_matrix(inputs, slice(None), objective)
    return fold.model.remap_columns(columns.astype(np.intp))


def _remap_network_outputs(
    layer: MergedLayer, feature_start: int, feature_indices: Array, is_weighted: Array
) -> MergedLayer:
    """Make `layer` read the features and the predictions of a pruned extractor."""
    if layer.blend is not None:
        layer = replace(layer, blend=np.delete(layer.blend, np.flatnonzero(~is_weighted)))
    if not (layer.boosters and layer.reads_features):
        return layer
    columns = np.append(np.arange(feature_start), feature_start + feature_indices)
    boosters = [trees and trees.remap_columns(columns) for trees in layer.boosters.boosters]
    return replace(layer, boosters=BoosterGroup(boosters))
