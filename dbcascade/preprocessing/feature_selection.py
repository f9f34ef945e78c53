"""Univariate feature selection for wide tables, by between-class variance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbcascade.preprocessing.base import Encoder
from dbcascade.preprocessing.scaling import impute_column_means
from dbcascade.utils.arrays import Array


def compute_between_class_variance(matrix: Array, strata: Array) -> Array:
    """Compute the fraction of each column's variance that lies between `strata`.

    This is the CV score of the cascade's unit selection. A constant column scores 0.
    """
    centered = matrix - matrix.mean(axis=0)
    membership = (strata == np.unique(strata)[:, None]).astype(matrix.dtype)
    stratum_sizes = membership.sum(axis=1, keepdims=True)
    between_squares = ((membership @ centered) ** 2 / stratum_sizes).sum(axis=0)
    total_squares = np.einsum("ij,ij->j", centered, centered)
    has_variance = (np.ptp(matrix, axis=0) > 0) & (total_squares > 0)
    scores = np.zeros_like(total_squares)
    return np.divide(between_squares, total_squares, out=scores, where=has_variance)


@dataclass(frozen=True)
class FeatureSelection:
    indices: Array  # of the selected columns

    def __call__(self, matrix: Array) -> Array:
        return matrix.take(self.indices, axis=1)


@dataclass(repr=False, eq=False)
class FeatureSelector(Encoder[FeatureSelection]):
    """Select the `categorical_indices`, then the best `n_features` others. `y` holds the strata."""

    n_features: int
    categorical_indices: Sequence[int] = ()
    excluded_indices: Sequence[int] = ()

    def _fit_encoding(self, X: Array, y: Array) -> FeatureSelection:
        scores = compute_between_class_variance(impute_column_means(X, ~np.isnan(X)), y)
        ranking = np.argsort(-scores, kind="stable")
        categorical_indices = np.array(self.categorical_indices, int)
        is_candidate = ~np.isin(ranking, [*categorical_indices, *self.excluded_indices])
        best_indices = ranking[is_candidate][: self.n_features]
        return FeatureSelection(np.concatenate([categorical_indices, best_indices]))
