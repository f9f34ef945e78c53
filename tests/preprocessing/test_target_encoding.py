import numpy as np
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from dbcascade.preprocessing.target_encoding import SMOOTHING, TargetMeanEncoder


def make_categorical_data():
    rng = np.random.default_rng(0)
    return rng.integers(4, size=(90, 2)).astype(float), rng.normal(size=(90, 1))


def test_means_match_sklearn_target_encoder():
    X, y = make_categorical_data()
    X_test = np.vstack([X, [9, 9]])
    encoded = TargetMeanEncoder([[0], [1]]).fit(X, y).transform(X_test)
    expected = TargetEncoder(smooth=SMOOTHING).fit(X, y[:, 0]).transform(X_test)
    np.testing.assert_allclose(encoded[:, ::2], expected, atol=1e-6)
    np.testing.assert_allclose(encoded[:, 1], (X_test[:, :1] == X[:, 0]).mean(axis=1), atol=1e-6)


def test_out_of_fold_means_ignore_targets_of_own_fold():
    X, y = make_categorical_data()
    splits = list(KFold(3).split(X))
    encoded = TargetMeanEncoder([[0]]).fit_transform(X, y, splits=splits)
    y[:30] = y[:30][::-1]  # permuting the first fold preserves the global mean
    permuted = TargetMeanEncoder([[0]]).fit_transform(X, y, splits=splits)
    np.testing.assert_allclose(permuted[:30], encoded[:30], atol=1e-6)
    assert not np.allclose(permuted[30:], encoded[30:], atol=1e-3)
