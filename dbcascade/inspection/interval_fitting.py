"""Calibration of prediction intervals on a regressor's out-of-fold errors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dbcascade.base.estimator import TableLike
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.predictor import Predictor
from dbcascade.base.regression_objectives import PoissonObjective, SquaredErrorObjective
from dbcascade.base.regressor import RobustRegressor
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.base import BoosterData, BoostingConfig
from dbcascade.boosting.early_stopping import fit_boosters
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.inspection.intervals import ConformalIntervals, build_error_features
from dbcascade.inspection.rare_segments import fit_rare_segments
from dbcascade.model_selection.splits import Split, make_kfold_splits
from dbcascade.utils.arrays import Array, subsample_indices

N_FOLDS = 3
MAX_CALIBRATION_ROWS = 10_000
MIN_ERROR_MODEL_ROWS = 150
ERROR_CLIP_QUANTILE = 0.98  # a few huge errors would otherwise decide every split
QUANTILES = np.linspace(0, 1, 1001)
ERROR_MODEL_CONFIG = BoostingConfig(
    library="lightgbm",
    params={"learning_rate": 0.25, "num_leaves": 6, "max_bin": 31, "min_data_in_leaf": 40},
    max_rounds=60,
    n_iter_no_change=4,
)


class IntervalRegressor(RobustRegressor):
    """Base class for regressors with out-of-fold predictions, which calibrate their intervals."""

    def predict_interval(self, X: TableLike, coverage: float = 0.9) -> Array:
        """Predict lower and upper bounds, of shape (n_rows, 2), that contain the true target for
        the fraction `coverage` of new rows."""
        table = self._read_input(X)
        return self.predictor_.predict_interval(table, self.predict(table), coverage)

    def _fit_postprocessing(
        self, predictor: Predictor[Any], out_of_fold: OutOfFoldPredictions, data: TrainingData
    ) -> Predictor[Any]:
        return replace(predictor, intervals=fit_intervals(out_of_fold, data))


def fit_intervals(out_of_fold: OutOfFoldPredictions, data: TrainingData) -> ConformalIntervals:
    """Calibrate intervals on at most `MAX_CALIBRATION_ROWS` out-of-fold predictions."""
    objective = data.targets.objective
    assert isinstance(objective, SquaredErrorObjective)
    rng = np.random.default_rng(0)
    sample = subsample_indices(np.arange(len(out_of_fold.indices)), MAX_CALIBRATION_ROWS, rng)
    indices = out_of_fold.indices[sample]
    y_pred = objective.decide(out_of_fold.predictions[:, sample], None).values
    assert data.targets.original_values is not None
    errors = abs(data.targets.original_values[indices] - y_pred)
    if out_of_fold.error_scales is not None:
        errors /= out_of_fold.error_scales[sample]
    error_models, scales = _fit_error_models(data, indices, y_pred, errors, rng)
    error_quantiles = np.quantile(
        errors / scales, QUANTILES, weights=data.sample_weight[indices], method="inverted_cdf"
    )
    segments = fit_rare_segments(data.matrix, indices, y_pred, errors, scales, error_quantiles)
    return ConformalIntervals(
        error_models, error_quantiles, len(indices), *objective.bounds, segments
    )


def _fit_error_models(
    data: TrainingData, indices: Array, y_pred: Array, errors: Array, rng: np.random.Generator
) -> tuple[list[TreeArrays], Array]:
    """Return one error model for each fold, and the out-of-fold scale of each of `errors`."""
    scales = np.ones(len(errors))
    max_error = np.quantile(errors, ERROR_CLIP_QUANTILE)
    if len(errors) < MIN_ERROR_MODEL_ROWS or not max_error > 0:
        return [], scales
    clipped = np.minimum(errors, max_error)
    targets = Targets(PoissonObjective(), clipped / clipped.mean(), data.targets.weights[indices])
    features = build_error_features(data.matrix[indices], y_pred, ConformalIntervals.max_columns)
    splits = make_kfold_splits(targets.strata, data.split_group_ids[indices], N_FOLDS, rng)
    folds = [partial(_build_fold, features, targets, split) for split in splits]
    boosters = fit_boosters(ERROR_MODEL_CONFIG, folds, [], "cpu", rng, "intervals")
    error_models = [trees for trees in boosters if trees is not None]  # all folds, or none
    for trees, split in zip(error_models, splits, strict=False):
        scales[split.test] = np.exp(trees.predict_margins(features[split.test])[:, 0])
    return error_models, scales


def _build_fold(features: Array, targets: Targets, split: Split) -> tuple[BoosterData, BoosterData]:
    train, validation = (
        BoosterData(features[indices], targets.take(indices), np.zeros((len(indices), 1)))
        for indices in split
    )
    return train, validation
