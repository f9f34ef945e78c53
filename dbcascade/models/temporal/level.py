"""A correction of a member's level, from its latest residuals.

The mean residuals of consecutive periods are treated as an AR(1) process. After a level shift or
in a random walk the latest one persists, and otherwise it soon decays.
"""

from dataclasses import dataclass

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.models.temporal import defaults
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class LevelCorrection:
    offsets: Array  # the mean residual of the last period, in margins
    persistence: Array  # the fraction of each offset that remains after one period
    period_length: float
    origin: float  # the middle of the last period

    def __call__(self, times: Array) -> Array:
        """Return the margins to add, of shape (n_rows, n_margins)."""
        n_periods = np.maximum(times - self.origin, 0) / self.period_length
        return self.offsets * self.persistence ** n_periods[:, None]


def compute_period_residuals(
    raw_predictions: Array, targets: Targets, times: Array
) -> tuple[Array, Array]:
    """Divide `times` into consecutive periods, and return each one's mean time and residual.

    The residuals are in margins, of shape (n_periods, n_margins).
    """
    objective = targets.objective
    distinct_times, time_ranks = np.unique(times, return_inverse=True)
    n_periods = min(defaults.MAX_LEVEL_PERIODS, len(distinct_times))
    periods = time_ranks * n_periods // len(distinct_times)

    def sum_by_period(values: Array) -> Array:
        columns = values.T[-objective.n_margins :] * targets.weights
        return np.column_stack([np.bincount(periods, column) for column in columns])

    gradients = sum_by_period(objective.compute_gradient(raw_predictions, targets.values))
    hessians = sum_by_period(objective.compute_hessian(raw_predictions, targets.values))
    # One Newton step for each period. The constant keeps it finite for a nearly certain class.
    return np.bincount(periods, times) / np.bincount(periods), -gradients / (hessians + 0.1)


def fit_level_correction(
    raw_predictions: Array, targets: Targets, times: Array
) -> LevelCorrection | None:
    """Fit to a member's `raw_predictions` for its training rows, or return None if too few."""
    period_times, residuals = compute_period_residuals(raw_predictions, targets, times)
    n_periods = len(period_times)
    if n_periods < defaults.MIN_LEVEL_PERIODS:
        return None
    centered = residuals - residuals.mean(axis=0)
    earlier, later = centered[:-1], centered[1:]
    slopes = (earlier * later).sum(axis=0) / ((earlier**2).sum(axis=0) + 1e-12)
    unbiased_slopes = slopes + (2 + 4 * slopes) / n_periods  # for residuals around a fitted trend
    return LevelCorrection(
        offsets=residuals[-1],
        persistence=unbiased_slopes.clip(0, 1),
        period_length=float(np.ptp(times)) / n_periods,
        origin=float(period_times[-1]),
    )
