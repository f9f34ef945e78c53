"""Imputation and scaling of an encoded matrix, for networks and linear models."""

from dataclasses import dataclass, replace

import numpy as np

from dbcascade.preprocessing.piecewise_linear import PiecewiseLinearEncoding, fit_piecewise_linear
from dbcascade.utils.arrays import Array, make_batch_slices, subsample_indices

SOFT_LIMIT = 3.0
MIN_PIXEL_COLUMNS = 50
MAX_SAMPLE_ROWS = 10_000


def impute_column_means(matrix: Array, is_observed: Array) -> Array:
    """Replace unobserved values with their column's mean, or with 0 if none is observed."""
    sums = matrix.sum(axis=0, where=is_observed, dtype=float)
    means = sums / np.maximum(is_observed.sum(axis=0), 1)
    return np.where(is_observed, matrix, means)


@dataclass(frozen=True)
class Scaler:
    """Impute missing values and compute (x - center) / scale.

    The output has the scaled columns, then the missing indicators, then any piecewise-linear
    features.
    """

    columns: Array  # the indices of the input columns that are used
    centers: Array
    scales: Array
    fill_values: Array  # replace missing values, before scaling
    missing_indicator_columns: Array  # indices into `columns`
    is_bounded: bool  # whether to clip to [0, 1] rather than clip smoothly to `soft_limit`
    soft_limit: float  # the asymptote of smooth clipping
    piecewise_linear: PiecewiseLinearEncoding | None = None  # of the scaled columns

    def __call__(self, matrix: Array) -> Array:
        n_outputs = len(self.columns) + len(self.missing_indicator_columns)
        if self.piecewise_linear:
            n_outputs += len(self.piecewise_linear.columns)
        outputs = np.empty((len(matrix), n_outputs), np.float32)
        for batch in make_batch_slices(len(matrix)):
            outputs[batch] = self._transform_batch(matrix[batch])
        return outputs

    def _transform_batch(self, matrix: Array) -> Array:
        values = matrix.take(self.columns, axis=1)
        is_missing = np.isnan(values)
        np.copyto(values, self.fill_values, where=is_missing)
        scaled = (values - self.centers) / self.scales
        if self.is_bounded:
            np.clip(scaled, 0, 1, out=scaled)
        else:
            scaled /= np.sqrt(1 + (scaled / self.soft_limit) ** 2)
        blocks = [scaled]
        if len(self.missing_indicator_columns):
            blocks.append(is_missing[:, self.missing_indicator_columns])
        if self.piecewise_linear:
            blocks.append(self.piecewise_linear(scaled))
        return np.hstack(blocks) if len(blocks) > 1 else scaled


def fit_scaler(
    matrix: Array, excluded_columns: list[int], method: str, rng: np.random.Generator
) -> Scaler:
    """Fit a scaler that imputes medians and drops `excluded_columns`.

    `method` is "min-max" (each column's own range), "pixels" (one range for all columns), "robust"
    (median and interquartile range), or "auto" (one range if `have_common_range`, else "robust").
    """
    columns = np.setdiff1d(np.arange(matrix.shape[1]), excluded_columns)
    # fmin and fmax ignore NaN.
    minima = np.nan_to_num(np.fmin.reduce(matrix)[columns].astype(float))
    maxima = np.nan_to_num(np.fmax.reduce(matrix)[columns].astype(float))
    sample = _sample_rows(matrix, rng)[:, columns].astype(float)
    needs_indicator = np.isnan(sample).any(axis=0) & (method != "pixels")
    sample[:, np.isnan(sample).all(axis=0)] = 0
    quantile_function = np.nanquantile if np.isnan(sample).any() else np.quantile
    lower, medians, upper = quantile_function(sample, [0.25, 0.5, 0.75], axis=0)
    is_bounded = have_common_range(minima, maxima) if method == "auto" else method != "robust"
    if method == "min-max":
        centers, scales = minima, maxima - minima
    elif is_bounded:
        centers = np.full_like(minima, minima.min())
        scales = np.full_like(minima, maxima.max() - minima.min())
    else:
        centers = medians
        double_stds = 2 * np.nanstd(sample, axis=0)
        scales = np.where(upper > lower, np.minimum(upper - lower, double_stds), double_stds)
        is_binary = ((sample == minima) | (sample == maxima) | np.isnan(sample)).all(axis=0)
        scales = np.where(is_binary, maxima - minima, scales)
    return Scaler(
        columns=columns,
        centers=centers,
        scales=np.where(scales > 0, scales, np.inf),  # a constant column scales to 0
        fill_values=medians.astype(np.float32),
        missing_indicator_columns=np.flatnonzero(needs_indicator),
        is_bounded=is_bounded,
        soft_limit=SOFT_LIMIT,
    )


def add_piecewise_linear(
    scaler: Scaler, matrix: Array, max_bins: int, rng: np.random.Generator
) -> Scaler:
    """Return `scaler` with piecewise-linear features, unless it is bounded or `max_bins` is 0."""
    if not max_bins or scaler.is_bounded:
        return scaler
    scaled = scaler(_sample_rows(matrix, rng))[:, : len(scaler.columns)]
    return replace(scaler, piecewise_linear=fit_piecewise_linear(scaled, max_bins))


def have_common_range(minima: Array, maxima: Array) -> bool:
    """Return whether there are many columns and at least half span the same range, as pixels do."""
    tolerance = (maxima.max() - minima.min()) / 10
    spans_range = (minima <= minima.min() + tolerance) & (maxima >= maxima.max() - tolerance)
    return len(minima) >= MIN_PIXEL_COLUMNS and spans_range.mean() >= 0.5


def _sample_rows(matrix: Array, rng: np.random.Generator) -> Array:
    return matrix[subsample_indices(np.arange(len(matrix)), MAX_SAMPLE_ROWS, rng)]
