"""Conformal prediction intervals, scaled for each row by a model of the absolute error."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


def build_error_features(matrix: Array, y_pred: Array, max_columns: int) -> Array:
    """Return the inputs of the error model: `matrix` and `y_pred`, or on a wide table `y_pred`."""
    columns = matrix if matrix.shape[1] <= max_columns else matrix[:, :0]
    return np.column_stack([columns, y_pred])


@dataclass(frozen=True)
class RareSegments:
    """Sets of too few rows for the error model, each with a minimum scale from its own errors."""

    columns: Array  # of the matrix, or -1 for the prediction
    signs: Array  # a row is in the segment if sign * value > threshold
    thresholds: Array
    min_scales: Array

    def select(self, matrix: Array, y_pred: Array) -> Array:
        """Return a mask of shape (n_rows, n_segments)."""
        values = np.where(self.columns < 0, y_pred[:, None], matrix[:, self.columns])
        return self.signs * values > self.thresholds

    def compute_min_scales(self, matrix: Array, y_pred: Array) -> Array:
        return (self.select(matrix, y_pred) * self.min_scales).max(axis=1)


@dataclass(frozen=True)
class ConformalIntervals:
    """Intervals from out-of-fold absolute errors, each divided by its predicted scale."""

    error_models: list[TreeArrays]  # of the log scale, by fold; empty if the scale is constant
    error_quantiles: Array  # evenly spaced from 0 to 1
    n_rows: int  # in the calibration set
    lower_bound: float  # of the target
    upper_bound: float = np.inf
    rare_segments: RareSegments | None = None
    max_columns: int = 200  # of a matrix that the error models read

    def __call__(self, matrix: Array, y_pred: Array, coverage: float, known_scales: Array) -> Array:
        """Return lower and upper bounds, of shape (n_rows, 2), widened by `known_scales`."""
        rank = ceil((self.n_rows + 1) * coverage - 1e-9)
        if rank > self.n_rows:
            max_coverage = 1000 * self.n_rows // (self.n_rows + 1) / 1000
            raise InputError(
                f"coverage {coverage:g} needs more calibration rows than the model's "
                f"{self.n_rows}; expected {max_coverage} or less"
            )
        quantile_index = ceil((rank - 0.5) / self.n_rows * (len(self.error_quantiles) - 1))
        scales = self._predict_scales(matrix, y_pred)
        if self.rare_segments:
            scales = np.maximum(scales, self.rare_segments.compute_min_scales(matrix, y_pred))
        half_widths = self.error_quantiles[quantile_index] * known_scales * scales
        bounds = y_pred[:, None] + np.outer(half_widths, [-1, 1])
        return bounds.clip(self.lower_bound, self.upper_bound)

    def _predict_scales(self, matrix: Array, y_pred: Array) -> Array:
        if not self.error_models:
            return np.ones(len(matrix))
        features = build_error_features(matrix, y_pred, self.max_columns)
        log_scales = [trees.predict_margins(features)[:, 0] for trees in self.error_models]
        return np.exp(np.mean(log_scales, axis=0))
