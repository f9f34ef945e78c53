"""Detection of a level shift, which harmonics would otherwise mistake for a season."""

from typing import NamedTuple

import numpy as np

from dbcascade.models.temporal import defaults
from dbcascade.utils.arrays import Array


class ChangePoint(NamedTuple):
    time: float  # after which the level is shifted
    explains_seasons: bool  # whether harmonics add little to the shift


def find_change_point(times: Array, levels: Array, time_terms: Array) -> ChangePoint | None:
    """Return the shift that fits the `levels` of consecutive periods best, if it clearly helps.

    `times` has the shape (n_periods,), and `levels` (n_periods, n_margins). `time_terms` has a
    column for the constant, the trend and each harmonic.
    """
    if len(times) < defaults.MIN_PERIODS_FOR_SHIFT:
        return None

    def compute_squared_error(*columns: Array) -> float:
        inputs = np.column_stack(columns)
        return float(((levels - inputs @ np.linalg.lstsq(inputs, levels)[0]) ** 2).sum())

    def find_best_shift(terms: Array) -> tuple[float, float]:
        return min((compute_squared_error(terms, times > time), time) for time in candidates)

    n_edge = defaults.MIN_SHIFT_PERIODS
    candidates = ((times[:-1] + times[1:]) / 2)[n_edge - 1 : 1 - n_edge].tolist()
    error, time = find_best_shift(time_terms)
    if error >= defaults.MAX_SHIFT_ERROR_RATIO * compute_squared_error(time_terms):
        return None
    unseasonal_error, unseasonal_time = find_best_shift(time_terms[:, :2])
    if error >= defaults.MAX_SEASON_ERROR_RATIO * unseasonal_error:
        return ChangePoint(unseasonal_time, explains_seasons=True)
    return ChangePoint(time, explains_seasons=False)
