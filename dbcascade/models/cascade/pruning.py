"""Removal of the parts of a fitted cascade that do not affect its predictions."""

from dataclasses import replace

import numpy as np

from dbcascade.models.cascade.model import Cascade, FoldLearner, Layer
from dbcascade.utils.arrays import Array


def prune_cascade(cascade: Cascade) -> Cascade:
    """Return a cascade with the same predictions, which is faster and smaller.

    No tree of a warm-started layer may read a learner that has no weight in that layer's blend.
    """
    layers = [
        replace(layer, learners=[_merge_identical_folds(folds) for folds in layer.learners])
        for layer in cascade.layers
    ]
    for index, next_layer in enumerate(layers[1:]):
        is_warm = all(fold.prior is None for fold in next_layer.fold_learners)
        if is_warm and next_layer.blend is not None:
            layers[index] = _remove_unweighted_trees(layers[index], next_layer.blend)
    return _remove_unweighted_auxiliary_models(replace(cascade, layers=layers))


def _merge_identical_folds(folds: list[FoldLearner]) -> list[FoldLearner]:
    """Keep one fold of a warm-started learner without trees, since each returns the blend."""
    return folds[:1] if folds[0].model is None and folds[0].prior is None else folds


def _remove_unweighted_trees(layer: Layer, next_blend: Array) -> Layer:
    """Empty the learners of `layer` that have no weight in `next_blend`."""
    weights = next_blend[-len(layer.learners) :]
    learners = [
        folds if weight else [replace(folds[0], model=None, engineered_features=None)]
        for folds, weight in zip(layer.learners, weights, strict=True)
    ]
    return replace(layer, learners=learners)


def _remove_unweighted_auxiliary_models(cascade: Cascade) -> Cascade:
    n_networks = len(cascade.get_layer_sizes())
    models = dict(enumerate(cascade.auxiliary_models, start=n_networks))  # by index in a blend
    unweighted = [index for index in models if not cascade.has_blend_weight(index)]
    return replace(
        cascade,
        auxiliary_models=[model for index, model in models.items() if index not in unweighted],
        layers=[
            layer
            if layer.blend is None
            else replace(layer, blend=np.delete(layer.blend, unweighted))
            for layer in cascade.layers
        ],
    )
