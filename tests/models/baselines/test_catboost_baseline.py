"""The CatBoost baselines, whose library is optional."""

from importlib.metadata import PackageNotFoundError
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade.models.registry import build_estimator


def test_predictions_match_catboost_and_fit_writes_no_files():
    catboost = pytest.importorskip("catboost")  # CatBoost has no build for Python 3.15
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=600)
    X = pd.DataFrame({"category": [f"l{code}" for code in codes], "noise": rng.random(600)})
    y = codes % 2
    params = {"n_estimators": 30, "n_jobs": 1, "random_state": 0}
    classifier = build_estimator("catboost", params, "classification").fit(X[:400], y[:400])
    reference = catboost.CatBoostClassifier(
        30, cat_features=[0], verbose=0, allow_writing_files=False, thread_count=1, random_seed=0
    )
    reference.fit(X[:400], y[:400])
    assert np.mean(classifier.predict(X[400:]) == reference.predict(X[400:])) > 0.95
    regressor = build_estimator("catboost", params, "regression").fit(X, 5 * X["noise"])
    assert regressor.score(X, 5 * X["noise"]) > 0.95
    assert not list(Path().iterdir())


def test_missing_catboost_error_names_the_extra(cli, experiment, monkeypatch):
    def raise_not_found(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr("dbcascade.models.registry.version", raise_not_found)
    assert "catboost extra" in cli("run", experiment(models=["catboost"]), expect=2).err
