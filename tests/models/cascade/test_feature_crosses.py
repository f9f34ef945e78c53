import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from dbcascade import load, save
from dbcascade.model_selection.splits import make_kfold_splits
from dbcascade.models.cascade.feature_crosses import FeatureCrossConfig, fit_feature_cross_model
from tests.models.cascade.helpers import build_training_data, make_regressor


def test_cascade_matches_one_hot_ridge_on_rare_categories():
    rng = np.random.default_rng(0)
    n_rows, n_train, n_categories = 2000, 1300, 100
    codes = rng.integers(n_categories, size=(n_rows, 4))
    X = pd.DataFrame(codes).add_prefix("c").astype("category").assign(size=rng.normal(size=n_rows))
    effects = rng.normal(size=(4, n_categories))[np.arange(4), codes].sum(axis=1)
    y = effects + 3 * X["size"] + rng.normal(size=n_rows)
    save(make_regressor(max_layers=2).fit(X[:n_train], y[:n_train]), "model.dbc")
    one_hot = make_column_transformer((OneHotEncoder(), [0, 1, 2, 3]), remainder="passthrough")
    baseline = make_pipeline(one_hot, Ridge(1)).fit(X[:n_train], y[:n_train])
    X_test, y_test = X[n_train:], y[n_train:]
    assert load("model.dbc").score(X_test, y_test) > baseline.score(X_test, y_test) - 0.02


def test_crossed_value_of_one_duplicated_row_gets_no_weight():
    X = pd.DataFrame({"a": np.arange(200) // 2, "b": np.arange(200) % 2}).astype("category")
    data = build_training_data(make_regressor(), pd.concat([X] * 3), np.tile(np.arange(200.0), 3))
    rng = np.random.default_rng(0)
    splits = make_kfold_splits(data.targets.strata, data.split_group_ids, 3, rng)
    config = FeatureCrossConfig(max_crosses=3, reads_continuous_columns=False)  # a, b and (a, b)
    fit = fit_feature_cross_model(data, splits, config, n_jobs=1)
    assert len(fit.model.weights.keys) == X["a"].nunique() + X["b"].nunique()
