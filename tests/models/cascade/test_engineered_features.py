"""Target means, category combinations and arithmetic features in a fitted cascade."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dbcascade import BoostingCascadeRegressor
from dbcascade.preprocessing.target_encoding import TargetMeanEncoder
from tests.models.cascade.helpers import make_classifier


def make_boosting_regressor(**parameters):
    return BoostingCascadeRegressor(preset="fast", max_layers=2, random_state=0, **parameters)


@pytest.mark.parametrize("signal", ["category_combination", "difference"])
def test_feature_search_finds_signal(signal):
    rng = np.random.default_rng(0)
    n_rows, n_train = 2000, 1400
    a, b = rng.integers(12, size=(2, n_rows))
    amount, difference = 1000 * rng.random(n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame(
        {"a": pd.Categorical(a), "b": pd.Categorical(b), "u": amount, "v": amount + difference}
    )
    y = difference > 0 if signal == "difference" else rng.integers(2, size=(12, 12))[a, b]
    model = make_classifier(max_layers=2).fit(X[:n_train], y[:n_train])
    assert roc_auc_score(y[n_train:], model.predict_proba(X[n_train:])[:, 1]) > 0.99


def test_combination_of_single_row_is_encoded_as_global_mean():
    X = np.array([[0, 1.5], [0, 1.5], [0, 1.5], [0, 2], [np.nan, 2], [np.nan, 2]])
    y = np.array([[1.0], [2], [3], [100], [5], [9]])
    encoded = TargetMeanEncoder([[0, 1]]).fit(X, y).transform(np.vstack([X[2:5], [7, 7]]))
    expected = [(6 + 4 * y.mean()) / 7, y.mean(), (14 + 4 * y.mean()) / 6, y.mean()]
    np.testing.assert_allclose(encoded[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("case", ["distinct_rows", "unique_category", "duplicate_rows"])
def test_target_means_do_not_leak_random_target(case):
    rng = np.random.default_rng(0)
    codes = np.arange(300) if case == "unique_category" else rng.integers(100, size=300)
    X = pd.DataFrame({"shop": pd.Categorical(codes), "size": rng.random(300)})
    y = rng.normal(size=300)
    if case == "duplicate_rows":
        X, y = pd.concat([X] * 3), np.tile(y, 3)
    model = make_boosting_regressor(keep="shop").fit(X, y)
    assert model.layers_["vote_r2"].max() < 0.06


def test_regressor_learns_high_cardinality_category():
    rng = np.random.default_rng(0)
    codes = rng.integers(150, size=2000)
    X, y = pd.DataFrame({"shop": pd.Categorical(codes)}), rng.normal(size=150)[codes]
    model = make_boosting_regressor().fit(X[:1600], y[:1600])
    assert model.score(X[1600:], y[1600:]) > 0.95


def test_classifier_learns_high_cardinality_category_from_few_features():
    codes = np.random.default_rng(0).integers(150, size=1500)
    X, y = pd.DataFrame({"shop": [f"s{code}" for code in codes]}), codes % 2
    model = make_classifier(max_layers=2).fit(X[:1200], y[:1200])
    assert len(model.predictor_.encoding.get_feature_names(model.schema_)) < 40
    assert model.score(X[1200:], y[1200:]) > 0.95
