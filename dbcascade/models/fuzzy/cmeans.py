"""Fuzzy c-means clustering with the fuzzifier m = 2."""

import numpy as np

from dbcascade.utils.arrays import Array

MAX_ITER = 300


def compute_memberships(points: Array, centers: Array) -> Array:
    """Return memberships of shape (n_rows, n_clusters), normalized to sum to 1 in each row.

    A membership is inversely proportional to the squared distance to the cluster's center.
    """
    squared_distances = (
        np.vecdot(points, points)[:, None] - 2 * points @ centers.T + np.vecdot(centers, centers)
    )
    inverse_distances = 1 / np.maximum(squared_distances, 1e-24)
    return inverse_distances / inverse_distances.sum(axis=1, keepdims=True)


def fit_cmeans(points: Array, initial_centers: Array, tolerance: float = 1e-4) -> Array:
    """Return the converged centers, of shape (n_clusters, n_dimensions).

    `tolerance` is relative to the largest standard deviation of a column of `points`.
    """
    absolute_tolerance = tolerance * points.std(axis=0).max()
    centers = initial_centers
    for _ in range(MAX_ITER):
        weights = compute_memberships(points, centers) ** 2
        previous_centers = centers
        centers = weights.T @ points / weights.sum(axis=0)[:, None]
        if abs(centers - previous_centers).max() <= absolute_tolerance:
            break
    return centers


def compute_cluster_stds(points: Array, centers: Array) -> Array:
    """Return the fuzzy standard deviations (the paper's gamma), in the shape of `centers`."""
    cluster_weights = compute_memberships(points, centers).T ** 2
    variances = [
        weights @ (points - center) ** 2 / weights.sum()
        for weights, center in zip(cluster_weights, centers, strict=True)
    ]
    return np.sqrt(variances)
