"""Training one learner of a layer on every fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.boosting.base import BoosterData, BoostingConfig
from dbcascade.boosting.early_stopping import fit_boosters
from dbcascade.boosting.fixed_rounds import fit_trees
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.model_selection.splits import (
    Split,
    concatenate_in_row_order,
    map_duplicates_to_validation_rows,
)
from dbcascade.models.cascade.custom_learners import fit_custom_learner
from dbcascade.models.cascade.engineered_features import EngineeredFeatures
from dbcascade.models.cascade.learners import LearnerConfig
from dbcascade.models.cascade.model import CustomLearner, FoldLearner, LayerInputs
from dbcascade.models.cascade.unit_selection import MAX_SELECTION_ROWS
from dbcascade.preprocessing.feature_selection import FeatureSelection, FeatureSelector
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.deadlines import allocate_time_budget


@dataclass(frozen=True, kw_only=True)
class FoldData:
    """The rows that learners train on, and their splits."""

    inputs: LayerInputs
    targets: Targets
    splits: Sequence[Split]
    duplicate_ids: Array
    categorical_indices: list[int]
    # Each of these two is empty, or has one item for each split.
    column_selections: Sequence[FeatureSelection] = ()
    engineered_features: Sequence[dict[str, EngineeredFeatures]] = ()

    def select_columns(
        self, n_columns: int, excluded_indices: list[int], rng: np.random.Generator
    ) -> FoldData:
        """Select `n_columns` columns for each split, on that split's training rows."""
        selections = []
        for split in self.splits:
            indices = subsample_indices(split.train, MAX_SELECTION_ROWS, rng)
            selector = FeatureSelector(n_columns, self.categorical_indices, excluded_indices)
            selector.fit(self.inputs.matrix[indices], self.targets.take(indices).strata)
            selections.append(selector.encoding_)
        return replace(self, column_selections=selections)

    def subsample(self, n_rows: int, rng: np.random.Generator) -> FoldData:
        """Reduce the training rows of the only split to `n_rows`."""
        [split] = self.splits
        sample = subsample_indices(np.arange(len(split.train)), n_rows, rng)
        engineered_features = [
            {name: features.take(sample) for name, features in fold.items()}
            for fold in self.engineered_features
        ]
        splits = [Split(split.train[sample], split.test)]
        return replace(self, splits=splits, engineered_features=engineered_features)


class LearnerFit(NamedTuple):
    folds: list[FoldLearner]
    out_of_fold: Array  # (n_validation_rows, n_outputs), in row order


def fit_learner(
    config: LearnerConfig, data: FoldData, device: str, rng: np.random.Generator, stage: str
) -> LearnerFit:
    """Fit the learner `config` on each split of `data`. `stage` labels its progress."""
    unfitted = [_build_fold_learner(config, data, fold) for fold in range(len(data.splits))]
    folds = [partial(_build_booster_data, config, learner, data) for learner in unfitted]
    models: Sequence[TreeArrays | CustomLearner | None]
    if isinstance(config.method, BoostingConfig):
        categorical_indices = _get_categorical_indices(config, data)
        with allocate_time_budget(0.8):  # the rest is for the out-of-fold predictions
            models = fit_boosters(config.method, folds, categorical_indices, device, rng, stage)
    else:
        models = [fit_custom_learner(config.method, build_fold()[0], rng) for build_fold in folds]
    fitted = [
        replace(learner, model=model) for learner, model in zip(unfitted, models, strict=True)
    ]
    predictions = [
        learner.predict(data.inputs, split.test, data.targets.objective)
        for learner, split in zip(fitted, data.splits, strict=True)
    ]
    return LearnerFit(fitted, concatenate_in_row_order(data.splits, predictions))


def refit_learner(
    config: LearnerConfig, data: FoldData, device: str, rng: np.random.Generator
) -> FoldLearner:
    """Fit the booster `config` for all its rounds on the only split of `data`."""
    learner = _build_fold_learner(config, data, 0)
    trees = fit_trees(
        config.method.params | {"seed": int(rng.integers(2**30))},
        config.method.max_rounds,
        _build_training_data(config, learner, data, data.inputs),
        _get_categorical_indices(config, data),
        library=config.method.library,
        device=device,
    )
    return replace(learner, model=trees)


def _get_categorical_indices(config: LearnerConfig, data: FoldData) -> list[int]:
    """Return the columns that a booster treats as categories. A selection puts them first."""
    if not config.splits_on_categories:
        return []
    if config.n_selected_columns:
        return list(range(len(data.categorical_indices)))
    return data.categorical_indices


def _get_engineered_features(
    config: LearnerConfig, data: FoldData, fold: int
) -> EngineeredFeatures | None:
    if not data.engineered_features or not config.engineered_features:
        return None
    return data.engineered_features[fold].get(config.engineered_features)


def _build_fold_learner(config: LearnerConfig, data: FoldData, fold: int) -> FoldLearner:
    """Return the learner of split `fold` with its preprocessing fitted, but without a model."""
    train_indices = data.splits[fold].train
    engineered_features = _get_engineered_features(config, data, fold)
    n_features = data.inputs.features.shape[2]
    return FoldLearner(
        fold=fold,
        reads_columns=config.reads_columns,
        column_selection=data.column_selections[fold] if config.n_selected_columns else None,
        scaler=None,
        engineered_features=engineered_features.encoding if engineered_features else None,
        feature_indices=np.arange(n_features)[config.feature_slice or slice(0)],
        prior=None if config.warm_start else data.targets.take(train_indices).compute_raw_prior(),
    )


def _build_booster_data(
    config: LearnerConfig, learner: FoldLearner, data: FoldData
) -> tuple[BoosterData, BoosterData]:
    """Return the training and validation data of `learner`'s split."""
    split = data.splits[learner.fold]
    source_indices = map_duplicates_to_validation_rows(data.duplicate_ids, split.test)
    inputs = data.inputs.take_predictions(source_indices)
    train = _build_training_data(config, learner, data, inputs)
    return train, _select_rows(learner, inputs, data.targets, split.test)


def _select_rows(
    learner: FoldLearner, inputs: LayerInputs, targets: Targets, indices: Array
) -> BoosterData:
    return BoosterData(
        learner.build_matrix(inputs, indices, targets.objective),
        targets.take(indices),
        learner.get_initial_predictions(inputs, indices),
    )


def _build_training_data(
    config: LearnerConfig, learner: FoldLearner, data: FoldData, inputs: LayerInputs
) -> BoosterData:
    train = _select_rows(learner, inputs, data.targets, data.splits[learner.fold].train)
    # Target means are the last columns. Training rows get cross-fitted ones, to prevent leakage.
    engineered_features = _get_engineered_features(config, data, learner.fold)
    if engineered_features and engineered_features.cross_fitted is not None:
        n_columns = engineered_features.cross_fitted.shape[1]
        train.matrix[:, -n_columns:] = engineered_features.cross_fitted
    if inputs.monotonic_values is not None:
        blocks = learner.build_blocks(inputs, slice(1), data.targets.objective)
        signs = [np.full(block.shape[1], int(is_monotonic)) for block, is_monotonic in blocks]
        train = replace(train, monotonic_signs=np.concatenate(signs))
    return train
