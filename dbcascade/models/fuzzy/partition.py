"""A partition of the input space into overlapping boxes around fuzzy clusters."""

from dataclasses import dataclass, replace

import numpy as np

from dbcascade.models.fuzzy.cmeans import compute_cluster_stds, compute_memberships, fit_cmeans
from dbcascade.models.fuzzy.defaults import GAUSSIAN_SHARPNESS, MAX_CLUSTERING_ROWS
from dbcascade.utils.arrays import Array, make_batch_slices, subsample_indices

BATCH_SIZE = 512  # rows; bounds the arrays of shape (n_rows, n_boxes, n_dimensions)
MIN_CLUSTER_STD = 1e-6  # otherwise a column that is constant in a cluster would empty its box


@dataclass(frozen=True)
class Partition:
    """Axis-aligned boxes, and the weighting function that combines their local models."""

    axes: Array | None  # principal axes, (n_inputs, n_dimensions); None applies no projection
    centres: Array  # (n_boxes, n_dimensions)
    reaches: Array  # the half-widths of the boxes: the paper's xi times gamma
    sharpness: float | None  # weights are exp(-sharpness * distance²), or triangular if None

    def assign_boxes(self, inputs: Array) -> Array:
        """Return a mask of shape (n_rows, n_boxes) of the boxes that contain each row.

        A row outside every box is assigned to the cluster in which its membership is highest.
        """
        masks = []
        for batch in make_batch_slices(len(inputs), BATCH_SIZE):
            points = self._project_inputs(inputs[batch])
            is_inside = self._compute_distances(points).max(axis=2) < 1
            outside_indices = np.flatnonzero(~is_inside.any(axis=1))
            memberships = compute_memberships(points[outside_indices], self.centres)
            is_inside[outside_indices, memberships.argmax(axis=1)] = True
            masks.append(is_inside)
        return np.concatenate(masks)

    def compute_weights(self, inputs: Array) -> Array:
        """Return weights of shape (n_rows, n_boxes), normalized to sum to 1 in each row.

        A row with zero weight in every box gets its c-means memberships instead.
        """
        points = self._project_inputs(inputs)
        distances = self._compute_distances(points)
        # Sum logarithms, because a product over many dimensions underflows.
        if self.sharpness:
            log_weights = (-self.sharpness * distances**2).sum(axis=2)
        else:
            with np.errstate(divide="ignore"):
                log_weights = np.log(np.maximum(1 - distances, 0)).sum(axis=2)
        is_outside = np.isinf(log_weights).all(axis=1)
        log_weights[is_outside] = np.log(compute_memberships(points[is_outside], self.centres))
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def _project_inputs(self, inputs: Array) -> Array:
        return inputs.astype(float) if self.axes is None else inputs @ self.axes

    def _compute_distances(self, points: Array) -> Array:
        """Return distances to the centers in half-widths: (n_rows, n_boxes, n_dimensions)."""
        return abs(points[:, None] - self.centres) / self.reaches


def fit_partition(
    inputs: Array,
    *,
    n_clusters: int,
    overlap: float,
    n_components: int | None,
    weighting: str,
    rng: np.random.Generator,
) -> tuple[Partition, Array]:
    """Cluster `inputs`, and return the partition into non-empty boxes, and their cluster indices.

    In many dimensions the centers of c-means coincide, and a row with a rare category lies outside
    every box. A projection on the first `n_components` principal components avoids both.
    """
    from sklearn.cluster import kmeans_plusplus
    from sklearn.utils.extmath import randomized_svd

    sample_indices = subsample_indices(np.arange(len(inputs)), MAX_CLUSTERING_ROWS, rng)
    points = inputs[sample_indices].astype(float)
    seed = int(rng.integers(2**30))
    axes = None
    if n_components and n_components < points.shape[1]:
        centered_points = points - points.mean(axis=0)
        axes = randomized_svd(centered_points, n_components, random_state=seed)[2].T
        points = points @ axes
    initial_centers, _ = kmeans_plusplus(points, min(n_clusters, len(points)), random_state=seed)
    centers = fit_cmeans(points, initial_centers)
    half_widths = overlap * np.maximum(compute_cluster_stds(points, centers), MIN_CLUSTER_STD)
    sharpness = GAUSSIAN_SHARPNESS if weighting == "gaussian" else None
    partition = Partition(axes, centers, half_widths, sharpness)
    indices = np.flatnonzero(partition.assign_boxes(inputs).any(axis=0))
    return replace(partition, centres=centers[indices], reaches=half_widths[indices]), indices
