import numpy as np

from dbcascade.preprocessing.piecewise_linear import fit_piecewise_linear


def test_features_sum_to_interpolated_quantile_rank():
    values = np.random.default_rng(0).gamma(2, size=100)
    X = np.c_[np.arange(100) % 2, values]
    features = fit_piecewise_linear(X, max_bins=4)(X)
    assert features.shape == (100, 4)
    expected = np.interp(values, np.quantile(values, np.linspace(0, 1, 5)), np.arange(5))
    np.testing.assert_allclose((features + 0.5).sum(axis=1), expected, atol=1e-12)


def test_binary_columns_give_no_encoding():
    assert fit_piecewise_linear(np.eye(3), max_bins=4) is None
