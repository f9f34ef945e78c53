import numpy as np
from scipy import stats

from dbcascade.preprocessing.pairwise_features import (
    PairwiseDifferenceEncoder,
    propose_arithmetic_features,
)


def make_correlated_columns():
    """Return five columns, where the pair (1, 3) has correlation -0.99 and (0, 2) has 0.7."""
    X = np.random.default_rng(0).normal(size=(200, 5))
    X[:, 3] = X[:, 3] / 10 - X[:, 1]
    X[:, 2] += X[:, 0]
    return X


def test_differences_are_standardized_and_sorted_by_correlation():
    X = make_correlated_columns()
    encoder = PairwiseDifferenceEncoder(max_pairs=4, n_numeric_columns=5).fit(X)
    assert encoder.encoding_.pairs.T.tolist() == [[1, 3], [0, 2]]
    scaled = X / X.std(axis=0)
    expected = np.c_[X, scaled[:, 1] + scaled[:, 3], scaled[:, 0] - scaled[:, 2]]
    np.testing.assert_allclose(encoder.transform(X), expected)


def test_skewed_columns_are_compared_in_log_space():
    log_values = make_correlated_columns()[:, [0, 2]]
    difference = PairwiseDifferenceEncoder(1, 2).fit_transform(np.exp(log_values))[:, -1]
    expected = stats.zscore(log_values) @ [1, -1]
    np.testing.assert_allclose(difference - difference.mean(), expected, atol=1e-9)


def test_arithmetic_features_cover_important_and_correlated_pairs():
    X = make_correlated_columns()
    features = propose_arithmetic_features(X, np.array([4, 0, 3, 1]), n_important=2, n_correlated=3)
    x0, x1, _, x3, x4 = X.T
    expected = np.c_[x3 - x1, x3 / x1, x4 - x0, x4 / x0, x4 * x0]
    np.testing.assert_allclose(features(X), expected, rtol=1e-6)
