"""Other libraries' models behind `fit`, `predict` and `predict_proba`, for worker.py.

This module must run on Python 3.9, and import only NumPy and pandas at module level.
"""

from __future__ import annotations

import os
import tempfile
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

N_CORES = int(os.environ.get("BENCHMARK_CORES", os.cpu_count() or 1))


class DeepForest:
    """deep-forest, with the imputation and one-hot encoding that it requires."""

    def __init__(self, seed: int) -> None:
        from deepforest import CascadeForestClassifier

        self.forest = CascadeForestClassifier(n_jobs=N_CORES, random_state=seed, verbose=0)

    def _encode_features(self, X: Any) -> np.ndarray:
        if isinstance(X, np.ndarray):
            return X
        return pd.get_dummies(X.fillna(self.medians)).to_numpy(float)

    def fit(self, X: Any, y: np.ndarray) -> None:
        if isinstance(X, pd.DataFrame):
            self.medians = X.median(numeric_only=True).fillna(0)
        self.forest.fit(self._encode_features(X), y)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.forest.predict_proba(self._encode_features(X))


class AutoGluon:
    """AutoGluon, optimizing TabArena's metric. `fit_params` go to `TabularPredictor.fit`."""

    MODEL_LIBRARIES = ("lightgbm", "xgboost", "catboost", "torch", "fastai.tabular.all")

    def __init__(self, is_regression: bool, fit_params: dict[str, Any]) -> None:
        from autogluon.tabular import TabularPredictor

        for name in self.MODEL_LIBRARIES:  # so that no import counts toward the time limit
            import_module(name)
        self.is_regression = is_regression
        self.fit_params = fit_params
        self.directory = tempfile.TemporaryDirectory()
        self.build_predictor = partial(
            TabularPredictor, "class", path=f"{self.directory.name}/model", verbosity=0
        )

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> None:
        if self.is_regression:
            problem_type, metric = "regression", "rmse"
        elif y.max() == 1:
            problem_type, metric = "binary", "roc_auc"
        else:
            problem_type, metric = "multiclass", "log_loss"
        self.predictor = self.build_predictor(problem_type=problem_type, eval_metric=metric)
        table = X.assign(**{"class": y})
        self.predictor.fit(table, num_cpus=N_CORES, **self.fit_params)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.predictor.predict(X).to_numpy()

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.predictor.predict_proba(X).sort_index(axis=1).to_numpy()


class RealMLP:
    """pytabkit's RealMLP with its tuned defaults, and the imputation that it requires."""

    def __init__(self, is_regression: bool, seed: int) -> None:
        from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

        self.is_regression = is_regression
        estimator_class = RealMLP_TD_Regressor if is_regression else RealMLP_TD_Classifier
        self.network = estimator_class(device="cpu", n_threads=N_CORES, random_state=seed)

    def _impute(self, X: pd.DataFrame) -> pd.DataFrame:
        indicators = X[self.incomplete_columns].isna().astype(float).add_suffix(" missing")
        return X.fillna(self.medians).join(indicators)

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> None:
        self.medians = X.median(numeric_only=True).fillna(0)
        self.incomplete_columns = X.columns[X.isna().any()]
        if not self.is_regression:
            # pytabkit recommends these settings when the metric is not accuracy.
            metric = "1-auc_ovr" if y.max() == 1 else "cross_entropy"
            self.network.set_params(val_metric_name=metric, use_ls=False)
        self.network.fit(self._impute(X), y)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.network.predict(self._impute(X))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.network.predict_proba(self._impute(X))


class BaggedLightGBM:
    """The reference model: the mean of one early-stopped LightGBM per fold."""

    N_FOLDS = 8
    LEARNING_RATE = 0.05
    MAX_ROUNDS = 10_000
    EARLY_STOPPING_ROUNDS = 100

    def __init__(self, is_regression: bool, seed: int) -> None:
        self.is_regression = is_regression
        self.seed = seed

    def _build_params(self, y: np.ndarray) -> dict[str, Any]:
        if self.is_regression:
            objective = {"objective": "regression"}
        elif y.max() > 1:
            objective = {"objective": "multiclass", "num_class": y.max() + 1}
        else:
            objective = {"objective": "binary", "metric": "auc"}
        return objective | {
            "learning_rate": self.LEARNING_RATE,
            "num_threads": N_CORES,
            "seed": self.seed,
            "verbose": -1,
        }

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> None:
        import lightgbm
        from sklearn.model_selection import KFold, StratifiedKFold

        params = self._build_params(y)
        splitter_class = KFold if self.is_regression else StratifiedKFold
        splitter = splitter_class(self.N_FOLDS, shuffle=True, random_state=self.seed)
        self.boosters = []
        for train_indices, validation_indices in splitter.split(X, y):
            booster = lightgbm.train(
                params,
                lightgbm.Dataset(X.iloc[train_indices], y[train_indices]),
                self.MAX_ROUNDS,
                [lightgbm.Dataset(X.iloc[validation_indices], y[validation_indices])],
                callbacks=[lightgbm.early_stopping(self.EARLY_STOPPING_ROUNDS, verbose=False)],
            )
            self.boosters.append(booster)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.mean([booster.predict(X) for booster in self.boosters], axis=0)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        probabilities = self.predict(X)
        if probabilities.ndim == 1:
            return np.column_stack([1 - probabilities, probabilities])
        return probabilities
