"""Fitting the booster of `TreeBlend`, and selecting its weight."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.base import BoosterData
from dbcascade.boosting.fixed_rounds import fit_trees
from dbcascade.model_selection.splits import Split, concatenate_in_row_order
from dbcascade.models.cascade.folds import merge_splits
from dbcascade.models.cascade.tree_blend import TreeBlend
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.deadlines import is_deadline_exceeded
from dbcascade.utils.threads import map_in_threads

MAX_FOLDS = 3
MAX_CELLS = 1_000_000  # rows times columns times margins, in one fit
MIN_SAMPLE_ROWS = 2000

MAX_GROUPS = 1000  # with more, the cascade's own choices are reliable
GROUP_ROUNDS = 200
# Random thresholds cannot single out the values of one group, as greedy ones do.
GROUP_PARAMS = {
    "learning_rate": 0.1,
    "num_leaves": 12,
    "max_bin": 127,
    "extra_trees": True,
    "feature_fraction_bynode": 0.5,
    "min_data_in_leaf": 8,
    "min_data_in_bin": 1,
    "lambda_l2": 5,
}
GROUP_WEIGHTS = (0.4, 0.2, 0.1)
MAX_Z_SCORE = 2.0  # of the increase in loss; the cascade's out-of-fold loss is optimistic

DUPLICATE_ROUNDS = 25
# Deep trees on few columns at each node fit the training rows, and average out elsewhere.
DUPLICATE_PARAMS = {
    "learning_rate": 0.2,
    "num_leaves": 1000,
    "max_bin": 63,
    "feature_fraction_bynode": 0.2,
    "min_data_in_leaf": 1,
    "min_data_in_bin": 1,
    "min_sum_hessian_in_leaf": 0.02,
    "lambda_l2": 0.3,
}
DUPLICATE_WEIGHTS = (0.0, 0.15, 0.3, 0.5)
MIN_DUPLICATE_GAIN = 0.02  # the relative loss reduction that justifies fitting the booster
MAX_NEW_ROW_LOSS_RATIO = 1.02


class _TreeConfig(NamedTuple):
    params: dict[str, Any]
    n_rounds: int
    select_weight: Callable[[Array], float]  # from the booster's out-of-fold predictions


def fit_tree_blend(
    data: TrainingData,
    splits: list[Split],
    out_of_fold: OutOfFoldPredictions,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> tuple[TreeBlend | None, OutOfFoldPredictions]:
    """Return any blend, and `out_of_fold` with it applied. `splits` are those of the cascade."""
    configure = _configure_for_duplicates if data.groups is None else _configure_for_groups
    config = configure(data, out_of_fold)
    if config is None or is_deadline_exceeded():
        return None, out_of_fold
    splits = merge_splits(splits, len(data.matrix), MAX_FOLDS)
    train_sets = [np.arange(len(data.matrix)), *(split.train for split in splits)]
    jobs = list(zip(train_sets, rng.spawn(len(train_sets)), strict=True))
    results = map_in_threads(lambda job: _fit_trees(data, config, *job), jobs, n_jobs)
    fits = [fit for fit in results if fit]
    if len(fits) < len(jobs):
        return None, out_of_fold

    blend, *fold_blends = fits
    fold_predictions = [
        fold_blend.predict(data.matrix[split.test], data.targets.objective)
        for fold_blend, split in zip(fold_blends, splits, strict=True)
    ]
    tree_predictions = concatenate_in_row_order(splits, fold_predictions)
    weight = config.select_weight(tree_predictions)
    if not weight:
        return None, out_of_fold
    predictions = _mix_predictions(out_of_fold.predictions, tree_predictions, weight)
    return replace(blend, weight=weight), replace(out_of_fold, predictions=predictions)


def _mix_predictions(predictions: Array, other_predictions: Array, other_weight: float) -> Array:
    return (1 - other_weight) * predictions + other_weight * other_predictions


def _count_max_rows(data: TrainingData) -> int:
    cells_per_row = data.matrix.shape[1] * data.targets.objective.n_margins
    return max(MAX_CELLS // cells_per_row, MIN_SAMPLE_ROWS)


def _fit_trees(
    data: TrainingData, config: _TreeConfig, indices: Array, rng: np.random.Generator
) -> TreeBlend | None:
    indices = subsample_indices(indices, _count_max_rows(data), rng)
    targets = data.targets.take(indices)
    prior = targets.compute_raw_prior()
    train = BoosterData(data.matrix[indices], targets, np.tile(prior, (len(indices), 1)))
    params = config.params | {"seed": int(rng.integers(2**30))}
    trees = fit_trees(params, config.n_rounds, train, data.categorical_indices)
    return TreeBlend(trees, prior, weight=1.0) if trees else None


def _configure_for_groups(
    data: TrainingData, out_of_fold: OutOfFoldPredictions
) -> _TreeConfig | None:
    if data.split_group_ids.max() >= MAX_GROUPS:
        return None
    select_weight = partial(
        select_group_weight,
        out_of_fold.predictions.mean(axis=0),
        targets=data.targets.take(out_of_fold.indices),
        group_ids=data.split_group_ids[out_of_fold.indices],
    )
    return _TreeConfig(GROUP_PARAMS, GROUP_ROUNDS, select_weight)


def select_group_weight(
    cascade_predictions: Array, tree_predictions: Array, targets: Targets, group_ids: Array
) -> float:
    """Return the largest weight that does not clearly raise the loss of the groups, or 0."""
    objective = targets.objective
    group_ids = np.unique(group_ids, return_inverse=True)[1]

    def compute_group_losses(weight: float) -> Array:
        predictions = _mix_predictions(cascade_predictions, tree_predictions, weight)
        row_losses = objective.compute_row_losses(objective.apply_link(predictions), targets.values)
        return np.bincount(group_ids, targets.weights * row_losses)

    for weight in GROUP_WEIGHTS:
        increases = compute_group_losses(weight) - compute_group_losses(0)
        if increases.mean() <= MAX_Z_SCORE * increases.std() / len(increases) ** 0.5:
            return weight
    return 0.0


def _configure_for_duplicates(
    data: TrainingData, out_of_fold: OutOfFoldPredictions
) -> _TreeConfig | None:
    """Return None unless remembering the targets of repeated rows could reduce the loss."""
    has_duplicates = data.split_group_ids.max() + 1 < len(data.matrix)
    if not has_duplicates or len(data.matrix) > _count_max_rows(data):
        return None
    cascade_predictions = out_of_fold.predictions.mean(axis=0)
    targets = data.targets.take(out_of_fold.indices)
    duplicate_means = compute_duplicate_means(data.targets, data.duplicate_ids)[out_of_fold.indices]
    is_unique = np.isnan(duplicate_means)

    def compute_losses(tree_predictions: Array) -> Array:
        return np.array(
            [
                targets.compute_loss(
                    _mix_predictions(cascade_predictions, tree_predictions, weight)
                )
                for weight in DUPLICATE_WEIGHTS
            ]
        )

    def select_weight(tree_predictions: Array) -> float:
        """Minimize the loss if rows recur as in training, at a bounded cost if none does."""
        new_row_losses = compute_losses(tree_predictions)
        losses = compute_losses(np.where(is_unique, tree_predictions, duplicate_means))
        losses[new_row_losses > MAX_NEW_ROW_LOSS_RATIO * new_row_losses[0]] = np.inf
        return DUPLICATE_WEIGHTS[np.argmin(losses)]

    best_case_losses = compute_losses(np.where(is_unique, cascade_predictions, duplicate_means))
    if best_case_losses.min() >= (1 - MIN_DUPLICATE_GAIN) * best_case_losses[0]:
        return None
    return _TreeConfig(DUPLICATE_PARAMS, DUPLICATE_ROUNDS, select_weight)


def compute_duplicate_means(targets: Targets, duplicate_ids: Array) -> Array:
    """Return the mean encoded target of each row's duplicates, or NaN for a row without any."""
    y = targets.objective.encode_targets(targets.values).astype(float)
    sums = np.column_stack([np.bincount(duplicate_ids, output) for output in y.T])
    n_others = np.bincount(duplicate_ids)[duplicate_ids, None] - 1
    return np.where(n_others, (sums[duplicate_ids] - y) / np.maximum(n_others, 1), np.nan)
