"""Fit and predict time of each model kind when one dimension of the dataset grows tenfold."""

from collections.abc import Iterator

from benchmarks.synthetic import make_text_dataset
from benchmarks.timing import time_call
from dbcascade.models.registry import MODEL_KINDS, build_estimator
from dbcascade.report.document import Block, Table
from dbcascade.utils.errors import InputError

BASE_SIZE = {"n_rows": 1000, "n_columns": 10, "n_classes": 3, "n_words": 10}


def get_default_task(model_kind: str) -> str:
    return "classification" if MODEL_KINDS[model_kind].classifier else "regression"


def _time_fit_and_predict(model_kind: str, size: dict[str, int]) -> str:
    X, y = make_text_dataset(**size)

    def fit_and_predict() -> None:
        model = build_estimator(model_kind, {"random_state": 0}, get_default_task(model_kind))
        model.fit(X, y).predict(X)

    try:
        return f"{time_call(fit_and_predict):.2f}"
    except InputError:
        return "unsupported"


def measure_scaling() -> Iterator[Block]:
    sizes = {"Base": BASE_SIZE}
    for dimension, count in BASE_SIZE.items():
        sizes[f"10x {dimension.removeprefix('n_')}"] = BASE_SIZE | {dimension: 10 * count}
    for model_kind in ("cascade", "brb"):  # warm-up, to exclude JIT compilation from the timings
        _time_fit_and_predict(model_kind, BASE_SIZE | {"n_rows": 200})
    yield (
        "Seconds to fit and predict with the Python API. The base dataset has {n_rows:,} rows, "
        "{n_columns} numeric columns, {n_classes} classes and a text column of {n_words} words. "
        "Each other dataset multiplies one of these by 10."
    ).format(**BASE_SIZE)
    rows = [
        [model_kind, *(_time_fit_and_predict(model_kind, size) for size in sizes.values())]
        for model_kind in MODEL_KINDS
    ]
    yield Table("", ["Model kind", *sizes], rows)
