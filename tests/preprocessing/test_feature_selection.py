import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer

from dbcascade.preprocessing.feature_selection import (
    FeatureSelector,
    compute_between_class_variance,
)


@given(st.integers(0, 2**31))
def test_between_class_variance_matches_definition(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.gamma(2, size=(30, 6)), rng.integers(3, size=30)
    X[:, 2] = 0.1
    within = sum((y == label).mean() * X[y == label].var(axis=0) for label in set(y))
    expected = [0 if index == 2 else 1 - within[index] / X[:, index].var() for index in range(6)]
    np.testing.assert_allclose(compute_between_class_variance(X, y), expected, atol=1e-9)


def test_selector_takes_categorical_columns_then_ranks_like_anova():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 10)), rng.integers(3, size=60)
    X[rng.random(X.shape) < 0.1] = np.nan
    ranking = np.argsort(-f_classif(SimpleImputer().fit_transform(X), y)[0]).tolist()
    categorical_indices = [ranking[-1], ranking[0]]
    selection = FeatureSelector(3, categorical_indices).fit(X, y).encoding_
    assert selection.indices.tolist() == categorical_indices + ranking[1:4]
