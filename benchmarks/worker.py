"""Fit and time models on the splits of one dataset: `python worker.py JOB.npz MODEL_JSON...`.

Other libraries run in their own environments, so this script must run on Python 3.9 and import
only NumPy and pandas at module level.
"""

from __future__ import annotations

import json
import resource
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers.adapters import N_CORES, AutoGluon, BaggedLightGBM, DeepForest, RealMLP

N_LATENCY_SAMPLES = 5


class DBNsOnly:
    """The mean prediction of a default cascade's networks, without its boosters."""

    def __init__(self, is_regression: bool, seed: int) -> None:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        params = {
            "learners": [DummyRegressor() if is_regression else DummyClassifier()],
            "n_layers": 1,
        }
        self.cascade = build_cascade(is_regression, seed, params)

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.cascade.fit(X, y)

    def predict_proba(self, X: Any) -> np.ndarray:
        predictor = self.cascade.predictor_
        _, raw_predictions = predictor.model.extractor(self.cascade._encode_input(X))
        return predictor.objective.apply_inverse_link(raw_predictions).mean(axis=(0, 1))

    def predict(self, X: Any) -> np.ndarray:
        return self.cascade.predictor_.objective.decide(self.predict_proba(X)[None], None).values


def build_cascade(is_regression: bool, seed: int, params: dict[str, Any]) -> Any:
    """Build a cascade with the hyperparameters `params`."""
    from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor

    estimator_class = DeepBeliefCascadeRegressor if is_regression else DeepBeliefCascadeClassifier
    return estimator_class(n_jobs=N_CORES, random_state=seed, **params)


def build_booster(kind: str, is_regression: bool, seed: int, categorical_indices: list[int]) -> Any:
    """Build XGBoost, LightGBM or CatBoost with default hyperparameters and native categoricals."""
    if kind == "xgboost":
        class_prefix = "XGB"
        params = {"n_jobs": N_CORES, "random_state": seed, "enable_categorical": True}
    elif kind == "lightgbm":
        class_prefix = "LGBM"
        params = {"n_jobs": N_CORES, "random_state": seed, "verbose": -1}
    else:
        class_prefix = "CatBoost"
        params = {
            "thread_count": N_CORES,
            "random_seed": seed,
            "cat_features": categorical_indices,
            "verbose": 0,
            "allow_writing_files": False,
        }
    class_suffix = "Regressor" if is_regression else "Classifier"
    return getattr(import_module(kind), class_prefix + class_suffix)(**params)


def build_simple_baseline(kind: str, is_regression: bool, seed: int) -> Any:
    from dbcascade.models.registry import build_estimator

    if kind == "linear":
        kind = "ridge" if is_regression else "logistic"
    task = "regression" if is_regression else "classification"
    return build_estimator(kind, {"random_state": seed}, task)


def build_model(
    spec: dict[str, Any], is_regression: bool, seed: int, categorical_indices: list[int]
) -> Any:
    kind = spec["kind"]
    if kind in ("xgboost", "lightgbm", "catboost"):
        return build_booster(kind, is_regression, seed, categorical_indices)
    if kind in ("linear", "mlp"):
        return build_simple_baseline(kind, is_regression, seed)
    if kind == "cascade":
        return build_cascade(is_regression, seed, spec["params"])
    if kind == "dbns_only":
        return DBNsOnly(is_regression, seed)
    if kind == "bagged_lightgbm":
        return BaggedLightGBM(is_regression, seed)
    if kind == "autogluon":
        return AutoGluon(is_regression, spec.get("params", {"time_limit": 20}))
    if kind == "realmlp":
        return RealMLP(is_regression, seed)
    if kind == "deep_forest":
        return DeepForest(seed)
    raise ValueError(f"unknown model kind {kind!r}")


def select_rows(X: Any, indices: np.ndarray) -> Any:
    return X[indices] if isinstance(X, np.ndarray) else X.iloc[indices]


def time_call(function: Any, *arguments: Any) -> tuple[float, Any]:
    """Return the duration in seconds and the result of `function(*arguments)`."""
    start_time = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start_time, result


def read_peak_memory_gb() -> float:
    """Read this process's peak memory, from /proc on Linux where `ru_maxrss` is inherited."""
    status_path = Path("/proc/self/status")
    if status_path.exists():
        return int(status_path.read_text().split("VmHWM:")[1].split()[0]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def is_regression_target(y: np.ndarray) -> bool:
    return y.dtype.kind == "f"


def measure_split(
    model: Any, X: Any, y: np.ndarray, train_indices: np.ndarray, test_indices: np.ndarray
) -> dict[str, Any]:
    """Fit `model` on one split, and return its test predictions, timings and peak memory."""
    is_regression = is_regression_target(y)
    y_train = y[train_indices]
    if not is_regression:
        # XGBoost requires consecutive labels, and a rare class may be absent from the split.
        train_classes, y_train = np.unique(y_train, return_inverse=True)
    fit_seconds, _ = time_call(model.fit, select_rows(X, train_indices), y_train)

    predict = model.predict if is_regression else model.predict_proba
    predict_seconds, predictions = time_call(predict, select_rows(X, test_indices))
    if not is_regression:
        probabilities = np.zeros((len(test_indices), y.max() + 1))
        probabilities[:, train_classes] = predictions
        predictions = probabilities
    latencies = [
        time_call(predict, select_rows(X, test_indices[[index]]))[0]
        for index in range(N_LATENCY_SAMPLES)
    ]
    return {
        "y_true": y[test_indices],
        "predictions": predictions,
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
        "single_row_seconds": np.median(latencies),
        "peak_memory_gb": read_peak_memory_gb(),
    }


def run_model(spec: dict[str, Any], job: Any) -> None:
    """Write each result file in `spec["outputs"]` that does not exist; its index is the seed."""
    X, y = job["x"], job["y"]
    categorical_indices = job["categorical"].tolist()
    image_shape = job["image_shape"].tolist()
    is_regression = is_regression_target(y)
    if spec["kind"] == "cascade":  # warm-up, to exclude imports and JIT loading from the timings
        build_cascade(is_regression, 0, {"epochs": 1, "folds": 2}).fit(np.eye(8), np.arange(8) % 2)
    if image_shape:
        spec["params"]["image_shape"] = image_shape  # only the cascade reads "params"
    else:
        X = pd.DataFrame(X).rename(columns="x{}".format)
        for column in X.columns[categorical_indices]:
            X[column] = X[column].astype(int).astype("category")

    for seed, output_path in enumerate(map(Path, spec["outputs"])):
        if output_path.exists():
            continue
        split = seed % len(job["train"])  # all seeds share an official split
        model = build_model(spec, is_regression, seed, categorical_indices)
        measurements = measure_split(model, X, y, job["train"][split], job["test"][split])
        del model  # so that it does not count toward the peak memory of the next fit
        temporary_path = output_path.with_suffix(".partial.npz")
        np.savez(temporary_path, **measurements)
        temporary_path.replace(output_path)


if __name__ == "__main__":
    for model_json in sys.argv[2:]:
        run_model(json.loads(model_json), np.load(sys.argv[1]))
