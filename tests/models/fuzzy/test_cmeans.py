"""Fuzzy c-means, against scikit-fuzzy."""

import numpy as np
import skfuzzy
from sklearn.datasets import make_blobs

from dbcascade.models.fuzzy.cmeans import compute_memberships, fit_cmeans


def test_centers_and_memberships_match_scikit_fuzzy():
    points, _ = make_blobs(200, centers=3, random_state=0)
    initial_centers = points[:3] + 0.1
    expected_centers, expected_memberships, *_ = skfuzzy.cmeans(
        points.T, 3, 2, 1e-10, 1000, init=compute_memberships(points, initial_centers).T
    )
    centers = fit_cmeans(points, initial_centers, tolerance=1e-10)
    np.testing.assert_allclose(centers, expected_centers, atol=1e-6)
    memberships = compute_memberships(points, expected_centers)
    np.testing.assert_allclose(memberships, expected_memberships.T, atol=1e-6)
