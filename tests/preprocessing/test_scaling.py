import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, RobustScaler

from dbcascade.preprocessing.scaling import SOFT_LIMIT, fit_scaler, impute_column_means


def make_incomplete_matrix():
    X = np.random.default_rng(0).normal(size=(80, 4)) * [1, 10, 100, 1000]
    X[::7, 2] = np.nan
    return X


def test_mean_imputation_matches_simple_imputer():
    X = np.c_[make_incomplete_matrix(), np.full(80, np.nan)]
    expected = SimpleImputer(keep_empty_features=True).fit_transform(X)
    np.testing.assert_allclose(impute_column_means(X, ~np.isnan(X)), expected)


def test_min_max_scaling_matches_sklearn_with_missing_indicator():
    X = make_incomplete_matrix()
    imputed = SimpleImputer(strategy="median", add_indicator=True).fit_transform(X[:, 1:])
    scaler = fit_scaler(X, [0], "min-max", np.random.default_rng(0))
    np.testing.assert_allclose(scaler(X), MinMaxScaler().fit_transform(imputed), atol=1e-6)


def test_robust_scaling_matches_sklearn_before_smooth_clipping():
    X = make_incomplete_matrix()
    scaled = np.nan_to_num(RobustScaler().fit_transform(X))
    expected = scaled / np.hypot(1, scaled / SOFT_LIMIT)
    scaler = fit_scaler(X, [], "robust", np.random.default_rng(0))
    np.testing.assert_allclose(scaler(X)[:, :4], expected, atol=1e-6)


@pytest.mark.parametrize(("n_columns", "is_bounded"), [(64, True), (8, False)])
def test_auto_scaling_treats_many_columns_of_one_range_as_pixels(n_columns, is_bounded):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 255, (100, n_columns))
    assert fit_scaler(X, [], "auto", rng).is_bounded == is_bounded
