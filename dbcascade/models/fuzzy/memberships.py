"""Generalized bell membership functions, one for each feature and class."""

from dataclasses import dataclass

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.models.fuzzy.defaults import BELL_SLOPE, MIN_RELATIVE_BELL_WIDTH
from dbcascade.utils.arrays import Array, softmax

EPSILON = 1e-30  # keeps the aggregate of zero memberships finite


@dataclass(frozen=True)
class Bells:
    """The paper's parameters z, e and l, each of shape (n_features, n_classes)."""

    centres: Array
    widths: Array
    slopes: Array
    missing_membership: float = 0.5  # of a missing value, in every class

    def __call__(self, values: Array) -> Array:
        """Return the memberships of `values`, with shape (n_rows, n_features, n_classes)."""
        distances = abs((values[:, :, None] - self.centres) / self.widths)
        with np.errstate(over="ignore"):
            memberships = 1 / (1 + distances ** (2 * self.slopes))
            return np.nan_to_num(memberships, nan=self.missing_membership)


def fit_bells(values: Array, targets: Targets) -> Bells:
    """Center each bell on its class's mean, with a width of sqrt(2) standard deviations."""
    is_present = ~np.isnan(values)
    one_hot = targets.objective.encode_targets(targets.values).astype(float)
    weights = one_hot * targets.weights[:, None]
    total_weights = np.maximum(is_present.T @ weights, 1e-12)
    centers = np.where(is_present, values, 0).T @ weights / total_weights
    squared_deviations = np.where(is_present, values - centers.T[targets.values], 0) ** 2
    widths = np.sqrt(2 * squared_deviations.T @ weights / total_weights)
    feature_stds = np.ma.masked_invalid(values).std(axis=0).filled(0)[:, None]
    widths = np.maximum(widths, MIN_RELATIVE_BELL_WIDTH * feature_stds)
    return Bells(centers, np.where(widths > 0, widths, 1), np.full_like(centers, BELL_SLOPE))


@dataclass(frozen=True)
class MembershipEncoding:
    """The preprocessor that turns a feature matrix into the inputs of the fuzzy network."""

    column_indices: Array  # the columns of the matrix that have bells
    bells: Bells
    aggregation: str  # "all", "sum" or "product"
    is_centered: bool  # whether the outputs range from -1 to 1, instead of from 0 to 1

    def __call__(self, matrix: Array) -> Array:
        inputs = self._aggregate_memberships(self.bells(matrix[:, self.column_indices]))
        return (2 * inputs - 1 if self.is_centered else inputs).astype(np.float32)

    def _aggregate_memberships(self, memberships: Array) -> Array:
        """Return every membership, or one aggregate for each class, normalized over the classes."""
        if self.aggregation == "all":
            return memberships.reshape(len(memberships), -1)
        if self.aggregation == "product":
            return softmax(np.log(memberships + EPSILON).sum(axis=1))
        sums = memberships.sum(axis=1) + EPSILON
        return sums / sums.sum(axis=1, keepdims=True)
