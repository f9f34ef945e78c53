"""Synthetic data and trained boosters for the boosting tests."""

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.boosting.base import BoosterData, get_trainer_class

CASES = {
    "xgboost": ("xgboost", {"max_depth": 5, "min_child_weight": 0.1}),
    "xgboost without splits": ("xgboost", {"gamma": 1e9}),
    "lightgbm": ("lightgbm", {"min_data_in_leaf": 3, "min_data_per_group": 3, "cat_smooth": 1}),
    "lightgbm extra trees": ("lightgbm", {"extra_trees": True, "feature_fraction": 0.3}),
    "lightgbm linear": ("lightgbm", {"linear_tree": True, "linear_lambda": 1}),
    "lightgbm without splits": ("lightgbm", {"min_gain_to_split": 1e9}),
}


def make_matrix(n_rows, rng, missing_columns=()):
    """Return a matrix and a signal that depends on all of its columns.

    The columns are normal, tiny, huge, integer, and codes of 70 and of 3 categories.
    """
    X = rng.normal(size=(n_rows, 6)) * [1, 1e-20, 1e25, 1, 1, 1]
    X[:, 3:] = rng.integers([-3, 0, 0], [3, 70, 3], size=(n_rows, 3))
    signal = X[:, 0] + X[:, 1] * 1e20 + X[:, 2] / 1e25 + np.sin(X[:, 3:] * 2).sum(axis=1)
    X[(rng.random(X.shape) < 0.1) & np.isin(np.arange(6), missing_columns)] = np.nan
    return X.astype(np.float32), signal


def make_booster_data(X, y, objective):
    targets = Targets(objective, y, np.ones(len(X), np.float32))
    return BoosterData(X, targets, np.zeros((len(X), objective.n_outputs)))


def train_booster(case, objective, X, signal, n_rounds=12):
    y = np.exp(signal / 3)
    if objective.n_outputs > 1:
        y = np.argsort(np.argsort(signal)) * objective.n_outputs // len(signal)
    library, params = CASES[case]
    categorical_indices = [] if "linear" in case else [4, 5]
    trainer_class = get_trainer_class(library)
    trainer = trainer_class(params, make_booster_data(X, y, objective), None, categorical_indices)
    for _ in range(n_rounds):
        trainer.update()
    return trainer
