import numpy as np
from sklearn.cluster import KMeans

from dbcascade.models.belief_rules.model import find_largest_cluster


def test_find_largest_cluster_matches_sklearn_kmeans():
    outputs = np.random.default_rng(0).gamma(2, size=(25, 30))
    for row_outputs, mask in zip(outputs.T, find_largest_cluster(outputs).T, strict=True):
        initial_centers = np.quantile(row_outputs, [[0.1], [0.3], [0.5], [0.7], [0.9]])
        kmeans = KMeans(5, init=initial_centers, tol=0, random_state=0)
        labels = kmeans.fit_predict(row_outputs[:, None])
        assert mask.sum() == np.bincount(labels).max()
        assert len(set(labels[mask])) == 1
