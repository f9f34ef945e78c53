"""The expected excess of extreme targets over the range on which a regression was trained."""

from dataclasses import dataclass

import numpy as np

from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class SegmentFactor:
    """A positive factor: `intercept` plus the coefficient of each segment that contains the row."""

    columns: Array  # of the feature matrix, one for each segment
    lower_bounds: Array  # a row is in a segment if lower_bound < value < upper_bound
    upper_bounds: Array
    coefficients: Array
    intercept: float

    def __call__(self, matrix: Array) -> Array:
        values = matrix[:, self.columns]
        is_member = (values > self.lower_bounds) & (values < self.upper_bounds)
        return self.intercept + np.where(is_member, self.coefficients, 0.0).sum(axis=1)


@dataclass(frozen=True)
class ExcessModel:
    """The expected excess in one tail: `scale` times all `factors`."""

    scale: float  # negative for the lower tail
    factors: list[SegmentFactor]
    is_relative: bool  # whether the excess is a multiple of the ordinary prediction

    def predict(self, matrix: Array, y_pred: Array) -> Array | float:
        """Return the amount to add to the ordinary predictions `y_pred` for `matrix`."""
        excess = self.scale * y_pred if self.is_relative else self.scale
        for factor in self.factors:
            excess = excess * factor(matrix)
        return excess
