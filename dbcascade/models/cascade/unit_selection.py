"""Feature selection: scoring hidden units for being both distinct and informative."""

from dataclasses import dataclass

import numpy as np

from dbcascade.preprocessing.feature_selection import compute_between_class_variance
from dbcascade.utils.arrays import Array

MAX_SELECTION_ROWS = 2000


def compute_euclidean_distinctness(activations: Array) -> Array:
    """Return each column's mean distance to the other columns, after scaling each to [0, 1]."""
    ranges = np.ptp(activations, axis=0)
    scaled = (activations - activations.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    gram = scaled.T @ scaled
    squared_distances = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    return np.sqrt(np.maximum(squared_distances, 0)).sum(axis=1) / max(1, len(gram) - 1)


@dataclass(frozen=True)
class UnitScores:
    """The paper's two scores for each hidden unit of one network."""

    ed: Array  # Euclidean distinctness
    cv: Array  # the fraction of the variance that lies between classes

    @classmethod
    def from_activations(cls, activations: Array, strata: Array) -> UnitScores:
        """Score `activations`, of shape (n_rows, n_units)."""
        return cls(
            compute_euclidean_distinctness(activations),
            compute_between_class_variance(activations, strata),
        )

    def select_units(self, n_units: int) -> Array:
        """Return the indices of the `n_units` highest values of ED / mean ED + CV / mean CV."""
        combined = self.ed / (self.ed.mean() or 1) + self.cv / (self.cv.mean() or 1)
        return np.argsort(-combined, kind="stable")[:n_units]
