"""Planning a network for some training data, and building its inputs and its validation split."""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split, make_holdout_split
from dbcascade.models.dbn.defaults import MAX_PIECEWISE_LINEAR_ROWS, InputProperties, NetworkRecipe
from dbcascade.models.dbn.image_defaults import configure_layouts
from dbcascade.models.dbn.overrides import NetworkOverrides
from dbcascade.neural_network.augmentation import (
    AugmentationPolicy,
    extract_augmented_features,
    select_augmentation_policy,
)
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.patch_features import PatchFeatureExtractor
from dbcascade.neural_network.patch_training import (
    FeatureLayout,
    RidgeProbe,
    select_patch_extractor,
)
from dbcascade.neural_network.regularization import estimate_class_margin
from dbcascade.preprocessing.images import fit_image_preprocessor
from dbcascade.preprocessing.scaling import Scaler, add_piecewise_linear, fit_scaler
from dbcascade.schema.image_shapes import (
    check_image_shape,
    compute_reduced_size,
    get_channel_count,
    get_image_size,
)
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.deadlines import allocate_time_budget
from dbcascade.utils.devices import Namespace, get_device_namespace

MAX_SAMPLE_IMAGES = 2000  # for learning the filters, and selecting the layout and augmentation
MAX_INTENSITY_SAMPLE_VALUES = 10**7


@dataclass(frozen=True, kw_only=True)
class NetworkPlan:
    """The hyperparameters of a network, and either a `scaler` or `patch_features` for its input.

    With patch features, the learning rate, epochs and weight decay of `config` are provisional:
    they depend on the selected layout and augmentation.
    """

    config: TrainingConfig
    patch_features: list[FeatureLayout] | None = None  # the candidates
    scaler: Scaler | None = field(default=None, repr=False)
    recipe: NetworkRecipe = field(repr=False)
    overrides: NetworkOverrides = field(repr=False)


class NetworkInputs(NamedTuple):
    preprocessor: Scaler | PatchFeatureExtractor
    values: Array  # (n_augmentations * n_rows, n_inputs), on the training device
    config: TrainingConfig


def plan_network(
    data: TrainingData, recipe: NetworkRecipe, overrides: NetworkOverrides, rng: np.random.Generator
) -> NetworkPlan:
    """Choose a network's hyperparameters from summary statistics of `data`, without training."""
    is_augmented = overrides.augment is True
    if is_augmented or overrides.uses_patch_features:
        check_image_shape(overrides.image_shape, data.matrix.shape[1])
    if overrides.uses_patch_features:
        return _plan_patch_network(data, recipe, overrides)
    scaling = "pixels" if is_augmented else recipe.scaling
    scaler = fit_scaler(data.matrix, data.categorical_indices, scaling, rng)
    if len(data.matrix) <= MAX_PIECEWISE_LINEAR_ROWS:
        scaler = add_piecewise_linear(scaler, data.matrix, recipe.n_bins, rng)
    properties = InputProperties(
        n_rows=len(data.matrix),
        n_inputs=scaler(data.matrix[:1]).shape[1],
        n_outputs=data.targets.objective.n_outputs,
        is_pixels=scaler.is_bounded,
        is_augmented=is_augmented,
        estimate_class_margin=lambda: estimate_class_margin(
            scaler(data.matrix), data.targets.strata, rng
        ),
    )
    config = overrides.apply_to(recipe.configure_network(properties))
    return NetworkPlan(config=config, scaler=scaler, recipe=recipe, overrides=overrides)


def _plan_patch_network(
    data: TrainingData, recipe: NetworkRecipe, overrides: NetworkOverrides
) -> NetworkPlan:
    layouts = configure_layouts(
        compute_reduced_size(*get_image_size(overrides.image_shape)),
        get_channel_count(overrides.image_shape),
        trains_filters=overrides.pretrain_epochs != 0,
    )
    n_rows, n_columns = data.matrix.shape
    properties = InputProperties(n_rows=n_rows, n_inputs=n_columns)
    config = overrides.apply_to(recipe.configure_network(properties))
    return NetworkPlan(config=config, patch_features=layouts, recipe=recipe, overrides=overrides)


def build_network_inputs(
    data: TrainingData, plan: NetworkPlan, rng: np.random.Generator
) -> NetworkInputs:
    """Scale `data.matrix`, or learn patch filters and extract their features, as `plan` says."""
    xp = get_device_namespace(plan.overrides.device)
    if plan.scaler:
        return NetworkInputs(plan.scaler, xp.asarray(plan.scaler(data.matrix)), plan.config)
    with allocate_time_budget(0.2):
        extractor, policy = _select_extractor_and_policy(data, plan, xp, rng)
    with allocate_time_budget(0.25):
        values = extract_augmented_features(
            xp.asarray(data.matrix), extractor, policy, plan.overrides.n_jobs, rng
        )
    # A time limit can leave fewer versions than the policy asks for.
    n_rows = len(data.matrix)
    n_versions = values.shape[0] // n_rows
    extractor = replace(extractor, averages_flips=policy.use_flips and n_versions > 1)
    properties = InputProperties(n_rows=n_rows, n_inputs=values.shape[1], n_versions=n_versions)
    config = plan.overrides.apply_to(plan.recipe.configure_network(properties))
    return NetworkInputs(extractor, values, replace(config, n_augmentations=n_versions))


def _select_extractor_and_policy(
    data: TrainingData, plan: NetworkPlan, xp: Namespace, rng: np.random.Generator
) -> tuple[PatchFeatureExtractor, AugmentationPolicy]:
    """Learn the filters on a sample of the images, and validate the candidates on half of it."""
    assert plan.patch_features is not None
    overrides, n_jobs = plan.overrides, plan.overrides.n_jobs
    indices = subsample_indices(np.arange(len(data.matrix)), MAX_SAMPLE_IMAGES, rng)
    sample = data.matrix[indices]
    preprocessor = fit_image_preprocessor(
        sample[:: ceil(sample.size / MAX_INTENSITY_SAMPLE_VALUES)],
        data.encoding.offsets,
        tuple(overrides.image_shape),
    )
    images = preprocessor(xp.asarray(sample))
    probe = RidgeProbe(data.targets.take(indices), data.split_group_ids[indices], rng)
    extractor, features = select_patch_extractor(
        preprocessor, images, plan.patch_features, probe, n_jobs, rng
    )
    is_required = overrides.augment is True
    if not (is_required or (overrides.augment == "auto" and overrides.recipe == "modern")):
        return extractor, AugmentationPolicy()
    return extractor, select_augmentation_policy(
        extractor, images, features, probe, is_required, n_jobs, rng
    )


def make_validation_split(
    data: TrainingData, recipe: NetworkRecipe, rng: np.random.Generator
) -> Split:
    """Split off the rows for early stopping, which may be none."""
    indices = np.arange(len(data.matrix))
    if recipe.validation_divisor is None or len(indices) < recipe.min_rows_for_validation:
        return Split(indices, indices[:0])
    return make_holdout_split(
        data.targets.strata, data.split_group_ids, recipe.validation_divisor, rng
    )
