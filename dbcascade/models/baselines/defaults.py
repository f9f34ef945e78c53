"""The hyperparameter search spaces that `tune` samples for the baselines."""

from typing import Any

type SearchSpace = dict[str, list[Any]]

_LEARNING_RATES = [0.01, 0.02, 0.05, 0.1, 0.2]
_PENALTIES = [float(f"{10 ** (exponent / 3):.2g}") for exponent in range(-12, 13)]  # 1e-4 to 1e4
_BOOSTING_SPACE: SearchSpace = {
    "n_estimators": [100, 300, 1000],
    "learning_rate": _LEARNING_RATES,
    "subsample": [0.6, 0.8, 1.0],
    "colsample_bytree": [0.4, 0.7, 1.0],
    "reg_lambda": [0.1, 1.0, 10.0],
}

XGBOOST_SPACE: SearchSpace = _BOOSTING_SPACE | {
    "max_depth": [2, 3, 4, 6, 8, 10],
    "min_child_weight": [0.1, 1.0, 5.0],
}
LIGHTGBM_SPACE: SearchSpace = _BOOSTING_SPACE | {
    "num_leaves": [4, 8, 16, 31, 64, 128],
    "min_child_samples": [2, 5, 20, 50],
}
CATBOOST_SPACE: SearchSpace = {
    "learning_rate": _LEARNING_RATES,
    "max_depth": [3, 4, 6, 8],
    "l2_leaf_reg": [1.0, 3.0, 10.0],
}
RANDOM_FOREST_SPACE: SearchSpace = {
    "n_estimators": [300],
    "max_depth": [None, 6, 12],
    "max_features": ["sqrt", 0.3, 0.6, 1.0],
    "min_samples_leaf": [1, 2, 5, 10],
}
MLP_SPACE: SearchSpace = {
    "hidden_layer_sizes": [(32,), (100,), (256,), (64, 64), (256, 256)],
    "alpha": [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1.0],
    "max_iter": [200, 600],
}
LOGISTIC_SPACE: SearchSpace = {"C": _PENALTIES}
RIDGE_SPACE: SearchSpace = {"alpha": _PENALTIES}
