"""The training plan: every automatic choice of one cascade fit, made before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.models.cascade import defaults
from dbcascade.models.cascade.auxiliary_models import AuxiliaryPlan, plan_auxiliary_models
from dbcascade.models.cascade.depth import DepthRule
from dbcascade.models.cascade.extractor_training import ExtractorPlan, plan_extractor
from dbcascade.models.cascade.folds import FoldPlan, plan_folds
from dbcascade.models.cascade.learner_defaults import LayerDefaults, LearnerNames
from dbcascade.models.cascade.learners import LayerDimensions, LearnerConfig, configure_layer
from dbcascade.models.dbn.overrides import NetworkOverrides
from dbcascade.utils.errors import InputError


@dataclass(frozen=True, kw_only=True)
class CascadeParameters:
    """The estimator parameters that a plan depends on."""

    recipe: str = "modern"
    preset: str = "default"
    folds: int | str = "auto"
    depth_rule: DepthRule
    learners: Sequence[Any] | None = None
    has_time_limit: bool = False
    # A cascade without networks has no `network`, and the other two are then unused.
    network: NetworkOverrides | None = None
    share_kept: float = 0.5
    original_columns: bool | str = True
    stacking: str = "out_of_fold"
    without: Sequence[defaults.Component] = ()


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """What `fit_cascade` trains. `pprint.pp(plan)` shows it."""

    folds: FoldPlan
    extractor: ExtractorPlan | None
    auxiliary_models: AuxiliaryPlan | None
    n_pairwise_differences: int
    searches_features: bool
    first_layer: list[LearnerConfig]
    later_layers: list[LearnerConfig]
    learner_selection_rows: int | None  # the subsample on which the first layer is tried first
    depth_rule: DepthRule
    stacks_in_sample: bool
    has_final_fit: bool  # whether models of all rows replace those of the folds
    has_tree_blend: bool

    def get_learners(self, depth: int) -> list[LearnerConfig]:
        """Return the learners of layer `depth`, counted from 1."""
        return self.first_layer if depth == 1 else self.later_layers


def make_training_plan(
    data: TrainingData, parameters: CascadeParameters, rng: np.random.Generator
) -> TrainingPlan:
    """Plan a fit from the dimensions of `data`. `rng` draws the splits and the scaler's sample."""
    if parameters.stacking == "in_sample" and parameters.depth_rule.n_layers is None:
        raise InputError(
            "stacking is 'in_sample', which invalidates the inner scores; set n_layers"
        )
    if data.monotonic_columns and parameters.learners is not None:
        raise InputError("monotonic_cst needs the default boosters, but learners is set")
    network = parameters.network
    variant = network.recipe_variant if network else parameters.recipe
    recipe = defaults.RECIPES[data.targets.objective.task, variant]
    recipe = recipe.remove_components(parameters.without)
    preset = recipe.presets[parameters.preset]
    folds = plan_folds(data, parameters.folds, preset, rng)

    extractor = None
    if network and recipe.uses_networks:
        network = replace(
            network, width_factor=preset.width_factor, epoch_factor=preset.epoch_factor
        )
        extractor = plan_extractor(data, recipe.network, network, parameters.share_kept, rng)

    reads_columns = not extractor or (parameters.original_columns is True and recipe.reads_columns)
    dimensions = _measure_dimensions(data, folds, extractor, reads_columns)
    later_dimensions = dimensions
    if parameters.original_columns == "later_layers":
        later_dimensions = replace(dimensions, reads_columns=True)
    # A holdout set is too small to train a first layer on, so the networks join in layer 2.
    is_only_layer = parameters.depth_rule.max_depth == 1
    defers_blend = folds.is_holdout and not is_only_layer
    has_search = bool(recipe.layers.with_feature_search) and dimensions.allows_feature_search
    if parameters.learners is None:
        first_names = _select_first_layer(recipe.layers, dimensions, defers_blend, is_only_layer)
        later_names = recipe.layers.later or first_names
        first_layer = configure_layer(first_names, dimensions, preset.round_factor, has_search)
        later_layers = configure_layer(
            later_names, later_dimensions, preset.round_factor, has_search
        )
    else:
        first_layer = _configure_custom_layer(parameters.learners, dimensions)
        later_layers = _configure_custom_layer(parameters.learners, later_dimensions)

    selects_learners = (
        defers_blend
        and dimensions.n_rows >= defaults.MIN_ROWS_FOR_LEARNER_SELECTION
        and parameters.learners is None
        and not any(learner.warm_start for learner in first_layer)
        and not parameters.has_time_limit  # under a limit, each learner subsamples its own rows
    )
    has_differences = (
        recipe.uses_pairwise_differences
        and reads_columns
        and 2 <= data.n_numeric_columns <= defaults.WIDE_COLUMNS
    )
    used_learners = first_layer if is_only_layer else first_layer + later_layers
    has_blend = any(learner.warm_start for learner in used_learners)
    # A learner of network features alone depends on the networks of its fold.
    has_column_boosters = reads_columns and parameters.learners is None
    has_tree_blend = recipe.uses_tree_blend and has_column_boosters and not data.monotonic_columns
    has_final_fit = (
        recipe.uses_final_fit
        and has_column_boosters
        and parameters.stacking != "in_sample"
        and len(data.matrix) <= defaults.MAX_REFIT_ROWS
    )
    return TrainingPlan(
        folds=folds,
        extractor=extractor,
        auxiliary_models=plan_auxiliary_models(data, recipe) if has_blend else None,
        n_pairwise_differences=defaults.N_PAIRWISE_DIFFERENCES if has_differences else 0,
        searches_features=recipe.uses_feature_search and has_search,
        first_layer=first_layer,
        later_layers=later_layers,
        learner_selection_rows=defaults.LEARNER_SELECTION_ROWS if selects_learners else None,
        depth_rule=parameters.depth_rule,
        stacks_in_sample=parameters.stacking == "in_sample",
        has_final_fit=has_final_fit,
        has_tree_blend=has_tree_blend,
    )


def _measure_dimensions(
    data: TrainingData, folds: FoldPlan, extractor: ExtractorPlan | None, reads_columns: bool
) -> LayerDimensions:
    n_redundant = len(data.encoding.redundant_indices)
    return LayerDimensions(
        n_rows=sum(len(split.train) for split in folds.base_splits),
        n_folds=len(folds.base_splits),
        n_columns=data.matrix.shape[1] - n_redundant,
        has_redundant_columns=n_redundant > 0,
        n_features=extractor.n_features if extractor else 0,
        n_margins=data.targets.objective.n_margins,
        reads_columns=reads_columns,
    )


def _select_first_layer(
    layers: LayerDefaults, dimensions: LayerDimensions, defers_blend: bool, is_only_layer: bool
) -> LearnerNames:
    has_networks = dimensions.n_features > 0
    if has_networks and is_only_layer and not dimensions.is_high_cost:
        return layers.with_networks
    if layers.with_feature_search and dimensions.allows_feature_search:
        return layers.with_feature_search
    if dimensions.is_high_cost:
        return layers.high_cost_with_networks if has_networks else layers.high_cost_without_networks
    defers_blend |= layers.always_defers_blend
    return layers.with_networks if has_networks and not defers_blend else layers.without_networks


def _configure_custom_layer(
    estimators: Sequence[Any], dimensions: LayerDimensions
) -> list[LearnerConfig]:
    return [
        LearnerConfig(
            method=estimator, reads_columns=dimensions.reads_columns, feature_slice=slice(None)
        )
        for estimator in estimators
    ]
