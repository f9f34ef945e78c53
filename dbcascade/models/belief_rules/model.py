"""The fitted model: one or more rule bases, and the combination of their outputs."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.predictor import Model
from dbcascade.models.belief_rules.defaults import MAX_KMEANS_ITERATIONS
from dbcascade.models.belief_rules.inference import predict_outputs
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.utils.arrays import Array


@dataclass(frozen=True, kw_only=True)
class RuleBaseModel(Model):
    """A weighted mean of the outputs of `bases`, the members."""

    bases: list[RuleBase]
    weights: Array | None = None  # (n_members,); None means uniform
    use_largest_cluster: bool = False  # average only the largest cluster of each row's outputs
    min_probability: float | None = None  # the lower bound of class probabilities

    batch_size = 2**15
    has_native_explanation = True

    def predict_members(self, matrix: Array) -> Array:
        """Return the output of each member, with shape (n_members, n_outputs, n_rows)."""
        return np.array([predict_outputs(base, matrix) for base in self.bases])

    def compute_member_weights(self, outputs: Array) -> Array:
        """Return weights of shape (n_members, n_rows) that sum to 1 for each row.

        `outputs` is the result of `predict_members`, or a prefix of it.
        """
        if self.use_largest_cluster:
            weights = find_largest_cluster(outputs[:, 0])
        elif self.weights is not None:
            weights = np.broadcast_to(self.weights[: len(outputs), None], outputs[:, 0].shape)
        else:
            weights = np.ones(outputs[:, 0].shape)
        return weights / weights.sum(axis=0)

    def combine_outputs(self, outputs: Array) -> Array:
        """Return the weighted mean of the members' `outputs`, with shape (n_rows, n_outputs)."""
        return np.einsum("mr,mor->ro", self.compute_member_weights(outputs), outputs)

    def predict(self, matrix: Array, objective: Objective) -> Array:
        predictions = self.combine_outputs(self.predict_members(matrix))
        if self.min_probability:
            predictions = np.maximum(predictions, self.min_probability)
            predictions /= predictions.sum(axis=1, keepdims=True)
        return predictions[None]


def find_largest_cluster(outputs: Array) -> Array:
    """Return the mask of each row's largest k-means cluster of `outputs`: (n_members, n_rows).

    The centers start at evenly spaced quantiles. A tie goes to the cluster nearest the median.
    """
    n_members, n_rows = outputs.shape
    n_clusters = isqrt(n_members)
    cluster_indices = np.arange(n_clusters)
    centers = np.quantile(outputs, (cluster_indices + 0.5) / n_clusters, axis=0)
    labels, sizes = np.empty(outputs.shape, int), np.empty(centers.shape, int)
    active = np.arange(n_rows)  # the rows whose centers still move
    for _ in range(MAX_KMEANS_ITERATIONS):
        values, previous_centers = outputs[:, active], centers[:, active]
        labels[:, active] = abs(values - previous_centers[:, None]).argmin(axis=0)
        cluster_masks = labels[:, active] == cluster_indices[:, None, None]
        sizes[:, active] = counts = cluster_masks.sum(axis=1)
        means = (cluster_masks * values).sum(axis=1) / np.maximum(counts, 1)
        centers[:, active] = np.where(counts > 0, means, previous_centers)
        active = active[(centers[:, active] != previous_centers).any(axis=0)]
        if not len(active):
            break
    median_distances = abs(centers - np.median(outputs, axis=0))
    is_largest = sizes == sizes.max(axis=0)
    selected_clusters = np.where(is_largest, median_distances, np.inf).argmin(axis=0)
    return labels == selected_clusters
