"""The objective of a regression: its loss, link function, scale and bounds."""

from dataclasses import replace
from typing import Literal

import numpy as np

from dbcascade.base.regression_objectives import (
    PoissonObjective,
    QuantileObjective,
    SquaredErrorObjective,
)
from dbcascade.base.targets import Targets
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

LossName = Literal["auto", "squared_error", "absolute_error", "poisson", "quantile"]

MIN_LOG_LINK_SKEWNESS = 1.0
MIN_LOG_LINK_VARIATION = 0.25  # standard deviation over mean
# Of a prediction to the largest training target. A network's output can explode on an unusual row.
MAX_LOG_LINK_RATIO = 2
# Targets pile up at their minimum or maximum if it has this many rows, this fraction of the rows,
# and this many times the rows of a typical value.
MIN_BOUND_ROWS = 5
MIN_BOUND_FRACTION = 0.01
MIN_BOUND_EXCESS = 1.5


def fit_squared_error_objective(targets: Targets) -> SquaredErrorObjective:
    """Return the objective that standardizes `targets`, so that their unit has no effect."""
    max_magnitude = abs(targets.values).max() or 1.0
    values = targets.values / max_magnitude  # prevents overflow in the squares
    mean = np.average(values, weights=targets.weights)
    std = np.average((values - mean) ** 2, weights=targets.weights) ** 0.5 if np.ptp(values) else 0
    return SquaredErrorObjective(float(mean * max_magnitude), float(std * max_magnitude))


def fit_regression_objective(
    targets: Targets, loss: LossName, quantile: float | None
) -> SquaredErrorObjective:
    """Return the objective for `loss`, on a scale that makes the unit of `targets` irrelevant."""
    if (loss == "quantile") != (quantile is not None):
        raise InputError(
            f"loss is {loss!r} and quantile is {quantile}; set loss to 'quantile' together with "
            "a quantile such as 0.9, or set neither"
        )
    standardized = fit_squared_error_objective(targets)
    mean, std = standardized.center, standardized.scale
    if loss == "poisson" or (loss == "auto" and _is_right_skewed(targets, mean, std)):
        return _fit_poisson_objective(targets.values, mean)
    if loss == "absolute_error":
        return QuantileObjective(mean, std, quantile=0.5)
    if quantile is not None:
        return QuantileObjective(mean, std, quantile=quantile)
    return standardized


def add_bounds(objective: SquaredErrorObjective, y: Array) -> SquaredErrorObjective:
    """Bound the predictions at 0 if `y` is non-negative, and at an extreme where `y` piles up."""
    values, counts = np.unique(y, return_counts=True)
    min_count = max(
        MIN_BOUND_ROWS, MIN_BOUND_FRACTION * len(y), MIN_BOUND_EXCESS * np.median(counts)
    )
    return replace(
        objective,
        non_negative=bool(values[0] >= 0),
        lower_bound=float(values[0]) if counts[0] >= min_count else None,
        upper_bound=float(values[-1]) if counts[-1] >= min_count else None,
    )


def match_mean(
    objective: SquaredErrorObjective, current_mean: float, expected_mean: float
) -> SquaredErrorObjective:
    """Return an objective whose predictions have `expected_mean` instead of `current_mean`.

    Predictions with a log link are multiplied by a factor, and others are shifted.
    """
    if isinstance(objective, PoissonObjective) and current_mean > 0:
        return replace(objective, scale=objective.scale * expected_mean / current_mean)
    return replace(objective, center=objective.center + expected_mean - current_mean)


def rescale_targets(targets: Targets, objective: SquaredErrorObjective) -> Targets:
    """Convert `targets` from their original units to the training scale of `objective`."""
    return replace(targets, objective=objective, values=objective.scale_targets(targets.values))


def _is_right_skewed(targets: Targets, mean: float, std: float) -> bool:
    # Targets that vary little relative to their mean are not a product of effects.
    if targets.values.min() < 0 or std <= MIN_LOG_LINK_VARIATION * mean:
        return False
    skewness = np.average(((targets.values - mean) / std) ** 3, weights=targets.weights)
    return bool(skewness >= MIN_LOG_LINK_SKEWNESS)


def _fit_poisson_objective(y: Array, mean: float) -> PoissonObjective:
    if y.min() < 0 or mean == 0:
        raise InputError(
            f"loss is 'poisson', but the target ranges from {y.min():g} to {y.max():g}; expected "
            "non-negative values with a positive sum"
        )
    max_raw_prediction = float(np.log(MAX_LOG_LINK_RATIO * y.max() / mean))
    return PoissonObjective(0.0, mean, max_raw_prediction=max_raw_prediction)
