"""Interval widths for rare categories, rare flags and extreme predictions.

The error model needs dozens of rows in a leaf, so it gives such rows the width of their neighbors.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from dbcascade.base.extreme_targets import compute_fence
from dbcascade.inspection.intervals import RareSegments
from dbcascade.utils.arrays import Array

MAX_SEGMENT_ROWS = 30
MAX_SEGMENT_FRACTION = 0.1
MAX_COLUMNS = 1000
REFERENCE_COVERAGE = 0.9  # at which a segment's interval is Student's


def fit_rare_segments(
    matrix: Array,
    indices: Array,
    y_pred: Array,
    errors: Array,
    scales: Array,
    error_quantiles: Array,
) -> RareSegments | None:
    """Return the rare segments of `matrix`, or None if there is none.

    `y_pred`, the absolute `errors` and the error model's `scales` are for the out-of-fold rows at
    `indices`. `error_quantiles` are those of `errors / scales`.
    """
    unit_half_width = np.quantile(error_quantiles, REFERENCE_COVERAGE)
    if not unit_half_width > 0:
        return None
    candidates = _find_rare_values(matrix) + _find_extreme_predictions(y_pred)
    max_rows = min(MAX_SEGMENT_ROWS, MAX_SEGMENT_FRACTION * len(matrix))
    candidates = [candidate for candidate in candidates if 0 < candidate[-1] <= max_rows]
    if not candidates:
        return None
    columns, signs, thresholds, row_counts = map(np.array, zip(*candidates, strict=True))
    segments = RareSegments(columns, signs, thresholds, np.zeros(len(columns)))
    is_member = segments.select(matrix[indices], y_pred)
    # One typical error joins each segment's own, because a holdout set may have none of its rows.
    upper_quantile = 0.5 + REFERENCE_COVERAGE / 2
    typical_error = np.median(scales) * unit_half_width / ndtri(upper_quantile)
    variances = (errors**2 @ is_member + typical_error**2) / (is_member.sum(axis=0) + 1)
    t_quantiles = stdtrit(row_counts + 1, upper_quantile)
    return replace(segments, min_scales=t_quantiles * variances**0.5 / unit_half_width)


def _find_rare_values(matrix: Array) -> list[tuple[int, int, float, int]]:
    """Return the column, sign, threshold and row count of the rarer value of each binary column."""
    if matrix.shape[1] > MAX_COLUMNS:
        return []
    minima, maxima = np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    n_low, n_high = (matrix == minima).sum(axis=0), (matrix == maxima).sum(axis=0)
    is_binary = (minima < maxima) & (n_low + n_high + np.isnan(matrix).sum(axis=0) == len(matrix))
    candidates = []
    for column in np.flatnonzero(is_binary).tolist():
        sign = 1 if n_high[column] < n_low[column] else -1
        threshold = sign * float(minima[column] + maxima[column]) / 2
        candidates.append((column, sign, threshold, min(n_low[column], n_high[column])))
    return candidates


def _find_extreme_predictions(y_pred: Array) -> list[tuple[int, int, float, int]]:
    """Return the same for the predictions far above, and far below, the others."""
    fences = {sign: compute_fence(sign * y_pred) for sign in (1, -1)}
    return [(-1, sign, fence, int((sign * y_pred > fence).sum())) for sign, fence in fences.items()]
