"""The last step of a regression fit, which removes the overall bias of its predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from dbcascade.base.estimator import FitResult
from dbcascade.base.predictor import Predictor
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.regression_targets import match_mean
from dbcascade.base.training_data import TrainingData
from dbcascade.utils.arrays import subsample_indices

MAX_SAMPLE_ROWS = 4000


def calibrate_objective(
    result: FitResult[Any, Any], data: TrainingData, n_jobs: int | None
) -> SquaredErrorObjective:
    """Return the objective of `data`, with the center or scale that makes `result` unbiased.

    A mean must reproduce the total of the training rows. A quantile must hold out of fold.
    """
    objective = data.targets.objective
    assert isinstance(objective, SquaredErrorObjective)
    if not objective.scale:  # a constant target
        return objective
    if objective.predicts_mean:
        return _match_training_total(result, data, objective, n_jobs)
    if result.out_of_fold is None:
        return objective
    targets = data.targets.take(result.out_of_fold.indices)
    residuals = targets.values - objective.vote(result.out_of_fold.predictions)[:, 0]
    [shift] = objective.compute_prior(residuals, targets.weights)
    return replace(objective, center=float(objective.unscale_targets(shift)))


def _match_training_total(
    result: FitResult[Any, Any],
    data: TrainingData,
    objective: SquaredErrorObjective,
    n_jobs: int | None,
) -> SquaredErrorObjective:
    targets = data.targets
    indices = subsample_indices(np.arange(len(targets)), MAX_SAMPLE_ROWS, np.random.default_rng(0))
    predictor = Predictor(encoding=data.encoding, model=result.model, objective=objective)
    y_pred = predictor(data.table.take(data.row_indices[indices]), n_jobs).values
    sample = targets.take(indices)
    # A regression estimator: the predictions' slope on the target corrects the sampling error.
    [mean], [sample_mean] = targets.compute_prior(), sample.compute_prior()
    deviations = sample.weights * (sample.values - sample_mean)
    predictions = objective.scale_targets(y_pred)
    slope = deviations @ predictions / (deviations @ sample.values or 1)
    predicted_mean = np.average(predictions, weights=sample.weights) + slope * (mean - sample_mean)
    current_mean, expected_mean = objective.unscale_targets(np.array([predicted_mean, mean]))
    return match_mean(objective, float(current_mean), float(expected_mean))
