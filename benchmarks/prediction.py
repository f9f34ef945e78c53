"""The prediction time of the default cascade, relative to default XGBoost's in the same run.

If the environment variable DBCASCADE_BASELINE names a checkout of another version, the `predict`
command of that version is also measured.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

import dbcascade
from benchmarks.synthetic import make_numeric_table
from benchmarks.timing import format_comparison, measure_command, time_call, write_csv
from dbcascade.report.document import Block, Table

N_CATEGORIES = 8
N_ROUNDS = 10
N_CALLS_PER_ROUND = 30


def _fit_models(X: pd.DataFrame, y: pd.Series) -> tuple[Any, Any]:
    cascade = dbcascade.DeepBeliefCascadeClassifier(random_state=0).fit(X, y)
    return cascade, XGBClassifier(enable_categorical=True).fit(X, y)


def _measure_table(n_rows: int) -> Iterator[list[str]]:
    """Predict `n_rows` rows with models of a twentieth as many rows, and of as many."""
    X = make_numeric_table(2 * n_rows, 35)
    y = X.pop("y")
    for n_training_rows in (n_rows // 20, n_rows):
        seconds = [
            time_call(partial(model.predict_proba, X[n_rows:]), repeats=2)
            for model in _fit_models(X[:n_training_rows], y[:n_training_rows])
        ]
        task = f"{n_rows:,} x 35 in Python, model of {n_training_rows:,} rows"
        yield format_comparison(task, "XGBoost", *seconds)


def _measure_median_seconds(functions: list[Callable[[], object]]) -> list[float]:
    """Time `functions` in alternating rounds, so that a change of load affects all of them."""
    durations = [
        [[time_call(function) for _ in range(N_CALLS_PER_ROUND)] for function in functions]
        for _ in range(N_ROUNDS)
    ]
    return np.median(durations, axis=(0, 2)).tolist()


def _prepare_onnx_call(cascade: Any, row: pd.DataFrame) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(dbcascade.to_onnx(cascade).SerializeToString(), options)
    inputs = {
        value.name: row[value.name].to_numpy(object if "string" in value.type else float)
        for value in session.get_inputs()
    }
    return partial(session.run, None, inputs)


def _measure_one_row(n_training_rows: int) -> Iterator[list[str]]:
    X = make_numeric_table(n_training_rows, 20)
    y = X.pop("y")
    labels = [f"level {index}" for index in range(N_CATEGORIES)]
    for name in X.columns[::2]:
        X[name] = pd.qcut(X[name], N_CATEGORIES, labels).cat.as_unordered()
    cascade, booster = _fit_models(X, y)
    row = X[:1]
    calls: dict[str, Callable[[], object]] = {"Python": partial(cascade.predict_proba, row)}
    if find_spec("onnxruntime"):
        calls["ONNX Runtime"] = _prepare_onnx_call(cascade, row)
    reference_seconds, *durations = _measure_median_seconds(
        [partial(booster.predict_proba, row), *calls.values()]
    )
    for runtime, seconds in zip(calls, durations, strict=True):
        task = f"One row of 10 numbers and 10 categories in {runtime}"
        yield format_comparison(task, "XGBoost", seconds, reference_seconds)


def _fit_and_predict_file(model_kind: str, stem: str) -> float:
    measure_command(f"fit train.csv -t y -o {stem}.dbc --model {model_kind} --no-estimate")
    measure_command(f"predict {stem}.dbc train.csv -o {stem}.csv")  # compiles the kernels
    return measure_command(f"predict {stem}.dbc large.csv -o {stem}.csv").seconds


def _measure_commands(n_rows: int, n_training_rows: int) -> Iterator[list[str]]:
    frame = make_numeric_table(n_rows // 10, 5)
    write_csv(frame[:n_training_rows], "train.csv")
    write_csv(frame[:500], "small.csv")
    write_csv(pd.concat([frame] * 10, ignore_index=True), "large.csv")
    task = f"The predict command on {n_rows:,} x 5"
    seconds = _fit_and_predict_file("cascade", "cascade")
    yield format_comparison(task, "XGBoost", seconds, _fit_and_predict_file("xgboost", "xgboost"))
    if baseline := os.environ.get("DBCASCADE_BASELINE"):
        with patch.dict(os.environ, PYTHONPATH=baseline):
            baseline_seconds = _fit_and_predict_file("cascade", "baseline")
        yield format_comparison(task, "The previous release", seconds, baseline_seconds)
    commands = "inspect cascade.dbc", "predict cascade.dbc small.csv"
    durations = [time_call(partial(measure_command, command), repeats=3) for command in commands]
    yield format_comparison("inspect without a table", "predict on 500 rows", *durations)


def measure_prediction(
    n_table_rows: int = 400_000,
    n_file_rows: int = 10**7,
    n_training_rows: int = 2000,
) -> Iterator[Block]:
    rows = [
        *_measure_one_row(n_training_rows),
        *_measure_table(n_table_rows),
        *_measure_commands(n_file_rows, n_training_rows),
    ]
    yield (
        f"Default cascades on synthetic datasets, of {n_training_rows:,} training rows unless "
        "stated. The times for one row are medians, and ONNX Runtime has one thread."
    )
    header = ["Task", "Reference", "dbcascade (s)", "Reference (s)", "Ratio"]
    yield Table("", header, rows, n_label_columns=2)
