"""Fitting a temporal model: its members, blended on held-out periods."""

from dataclasses import dataclass, replace

import numpy as np

from dbcascade.base.estimator import FitResult
from dbcascade.base.extrapolation import ExtrapolatedRows, UndatedRows
from dbcascade.base.objective import Objective
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.regression_objectives import PoissonObjective
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.schemes import TimeScheme, separate_groups
from dbcascade.model_selection.splits import Split, make_kfold_splits
from dbcascade.models.temporal import defaults
from dbcascade.models.temporal.calibration import build_validation_data, fit_later_rows
from dbcascade.models.temporal.log_link import select_log_link
from dbcascade.models.temporal.members import FeatureRoles, fit_members
from dbcascade.models.temporal.model import TemporalModel, orient_times
from dbcascade.utils.arrays import Array, make_batch_slices, subsample_indices
from dbcascade.utils.threads import map_in_threads

MAX_VALIDATION_ROWS = 10_000  # in each forward split


@dataclass(frozen=True)
class TemporalFit:
    result: FitResult[TemporalModel, None]
    validation_data: TrainingData  # the rows of the out-of-fold predictions in `result`
    rows: ExtrapolatedRows
    main_weight: float  # of the main model, beside `result.model`


def fit_temporal_model(
    data: TrainingData,
    scheme: TimeScheme,
    config: defaults.TemporalConfig,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> TemporalFit:
    """Fit the model for later or earlier rows, and blend it on splits in `config.direction`."""
    roles = FeatureRoles.from_data(data, scheme.column)
    times = orient_times(scheme.times, config.direction)
    splits = replace(scheme, times=times).make_splits(data.targets.strata, rng)
    if data.groups is not None:
        splits = separate_groups(splits, data.groups, len(splits), rng) or splits
    splits = _limit_test_rows(splits, config, rng)
    config = config._replace(log_link=select_log_link(data, times, roles, config, rng))
    dated_indices = np.flatnonzero(~np.isnan(times))
    model, predictions = _fit_blend(data, dated_indices, splits, roles, config, n_jobs, rng)
    growth_rate = _get_growth_rate(model, data.targets.objective)
    rows, out_of_fold = fit_later_rows(
        data, scheme, splits, predictions, config.direction, growth_rate
    )
    validation_data = build_validation_data(data, splits, roles, config.direction)
    model, main_weight = _share_weight_with_main_model(model)
    return TemporalFit(FitResult(model, None, out_of_fold), validation_data, rows, main_weight)


def fit_undated_model(
    data: TrainingData, scheme: TimeScheme, n_jobs: int | None, rng: np.random.Generator
) -> TemporalFit:
    """Fit the model for rows without a time, which may lie anywhere in the training period.

    If enough training rows have no time, they alone are tested, and the main model takes part.
    """
    config = defaults.UNDATED_ROWS
    roles = FeatureRoles.from_data(data, scheme.column)
    is_undated = np.isnan(scheme.times)
    has_undated_rows = is_undated.sum() >= defaults.MIN_UNDATED_ROWS
    strata = is_undated if has_undated_rows else data.targets.strata
    splits = make_kfold_splits(strata, data.split_group_ids, defaults.N_UNDATED_FOLDS, rng)
    if has_undated_rows:
        splits = [Split(train, test[is_undated[test]]) for train, test in splits]
    splits = _limit_test_rows([split for split in splits if len(split.test)], config, rng)
    indices = np.arange(len(is_undated))
    model, predictions = _fit_blend(data, indices, splits, roles, config, n_jobs, rng)
    out_of_fold = OutOfFoldPredictions(np.arange(len(predictions)), predictions[None])
    return TemporalFit(
        FitResult(model, None, out_of_fold),
        build_validation_data(data, splits, roles, config.direction),
        UndatedRows(scheme.column),
        main_weight=defaults.MAIN_MODEL_FRACTION if has_undated_rows else 0.0,
    )


def _limit_test_rows(
    splits: list[Split], config: defaults.TemporalConfig, rng: np.random.Generator
) -> list[Split]:
    max_rows = int(config.sample_fraction * MAX_VALIDATION_ROWS)
    return [Split(train, subsample_indices(test, max_rows, rng)) for train, test in splits]


def _fit_blend(
    data: TrainingData,
    indices: Array,
    splits: list[Split],
    roles: FeatureRoles,
    config: defaults.TemporalConfig,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> tuple[TemporalModel, Array]:
    """Return the model of the rows at `indices`, and predictions for the splits' test rows."""
    train_sets = [indices, *(split.train for split in splits)]
    final_config = config._replace(
        n_rounds=config.n_rounds * config.final_round_factor,
        learning_rate=config.learning_rate / config.final_round_factor,
    )
    configs = [final_config, *[config] * len(splits)]
    child_rngs = rng.spawn(len(train_sets))
    model, *fold_models = map_in_threads(
        lambda index: fit_members(
            data, train_sets[index], roles, configs[index], child_rngs[index]
        ),
        range(len(train_sets)),
        n_jobs,
    )
    fold_predictions, fold_weights = [], []
    for fold_model, (_, test) in zip(fold_models, splits, strict=True):
        batches = [
            fold_model.predict_members(data.matrix[test[batch]], data.targets.objective)
            for batch in make_batch_slices(len(test))
        ]
        fold_predictions.append(np.concatenate(batches, axis=1))
        fold_weights.append(select_weights(fold_predictions[-1], data.targets.take(test)))
    predictions = _blend_out_of_fold(fold_predictions, np.array(fold_weights))
    return replace(model, weights=np.mean(fold_weights, axis=0)), predictions


def _share_weight_with_main_model(model: TemporalModel) -> tuple[TemporalModel, float]:
    """Move part of the last member's weight to the main model, and return that part too."""
    assert model.members[-1].reads_time
    weights = model.weights.copy()
    main_weight = defaults.MAIN_MODEL_FRACTION * weights[-1]
    weights[-1] -= main_weight
    return replace(model, weights=weights / weights.sum()), float(main_weight)


def _get_growth_rate(model: TemporalModel, objective: Objective) -> float:
    """Return the rate at which the target grows under a log link, for each unit of time."""
    if not isinstance(model.log_link or objective, PoissonObjective):
        return 0.0
    return max(0.0, float(model.additive.slopes[1, 0]) / model.additive.basis.time_span)


def select_weights(predictions: Array, targets: Targets) -> Array:
    """Return blend weights by greedy ensemble selection with replacement (Caruana et al., 2004).

    `predictions` has the shape (n_models, n_rows, n_outputs). The weights sum to 1.
    """
    counts = np.zeros(len(predictions))
    total = np.zeros_like(predictions[0])
    for size in range(1, defaults.N_SELECTION_STEPS + 1):
        best = np.argmin([targets.compute_loss((total + added) / size) for added in predictions])
        counts[best] += 1
        total += predictions[best]
    return counts / counts.sum()


def _blend_out_of_fold(fold_predictions: list[Array], fold_weights: Array) -> Array:
    """Blend each split with the weights of the others, so that its errors are not optimistic."""
    blended = []
    for fold, predictions in enumerate(fold_predictions):
        other_weights = np.delete(fold_weights, fold, axis=0)
        weights = other_weights.mean(axis=0) if len(other_weights) else fold_weights[fold]
        blended.append(np.einsum("m,mro->ro", weights, predictions))
    return np.concatenate(blended)
