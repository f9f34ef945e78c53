"""Sequential execution of the benchmark's fits in worker processes, and their cached results."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from benchmarks.suite import (
    ARENA_DATASETS,
    ARENA_TEST_SIZE,
    CLASSIC_TEST_SIZE,
    GENERATED_SHAPES,
    IMAGE_DATASETS,
    SHIFTED_DIGITS,
    FitPlan,
    ModelSpec,
    count_splits,
)
from benchmarks.synthetic import make_numeric_table
from benchmarks.synthetic_images import generate_shifted_digits_job
from dbcascade.datasets.catalog import CATALOG
from dbcascade.datasets.loading import UnavailableError, load_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from dbcascade.utils.files import make_file_stem, open_atomic
from dbcascade.utils.libraries import compute_code_digest
from dbcascade.utils.threads import resolve_n_jobs

WORKER_SCRIPT = Path(__file__).with_name("worker.py")
OUTPUT_DIRECTORY = Path("results/benchmark")
ENVIRONMENTS_DIRECTORY = Path(".envs")
MIN_PROBABILITY = 1e-15


def _make_protocol(dataset_name: str) -> Protocol:
    if dataset_name in IMAGE_DATASETS:
        return Protocol(kind="official")
    test_size = ARENA_TEST_SIZE if dataset_name in ARENA_DATASETS else CLASSIC_TEST_SIZE
    # Published benchmarks do not keep duplicate rows on one side of a split.
    return Protocol(test_size=test_size, repeats=count_splits(dataset_name), copies="split")


def _generate_job(n_train_rows: int, n_columns: int) -> dict[str, Any]:
    table = make_numeric_table(round(n_train_rows / (1 - ARENA_TEST_SIZE)), n_columns)
    train_indices, test_indices = np.split(np.arange(len(table)), [n_train_rows])
    return {
        "y": table.pop("y").to_numpy(),
        "x": table.to_numpy(),
        "categorical": (),
        "image_shape": (),
        "train": [train_indices],
        "test": [test_indices],
    }


def _load_job(dataset_name: str) -> dict[str, Any]:
    dataset = load_dataset(dataset_name, ReadOptions(task=CATALOG[dataset_name].task))
    splits = make_protocol_splits(dataset, _make_protocol(dataset_name), seed=0)
    train_indices, test_indices = zip(*splits, strict=True)

    categorical_columns = [
        column
        for column, column_type in dataset.column_types.items()
        if column_type in ("category", "text")
    ]
    table = dataset.table.copy()
    for column in categorical_columns:
        table[column] = pd.factorize(table[column], sort=True)[0] + 1  # 0 is a missing value
    for column in table.select_dtypes("datetime"):
        table[column] = table[column].dt.to_period("D").astype(int)
    y = dataset.labels
    if dataset.task == "classification":
        y = pd.factorize(y, sort=True)[0]
    return {
        "x": table.to_numpy(),
        "y": y,
        "categorical": table.columns.get_indexer(categorical_columns),
        "image_shape": dataset.image_shape or (),
        "train": train_indices,
        "test": test_indices,
    }


def write_job(dataset_name: str, path: Path) -> None:
    """Write a dataset and its splits to `path` as plain arrays, which any environment can read."""
    if dataset_name == SHIFTED_DIGITS:
        arrays = generate_shifted_digits_job()
    elif dataset_name in GENERATED_SHAPES:
        arrays = _generate_job(*GENERATED_SHAPES[dataset_name])
    else:
        arrays = _load_job(dataset_name)
    with open_atomic(path) as stream:
        np.savez(stream, **arrays)


def find_interpreter(model: ModelSpec) -> Path | None:
    """Return the Python executable that can fit `model`, or None if it is not installed."""
    interpreter = ENVIRONMENTS_DIRECTORY / model.kind / "bin" / "python"
    if interpreter.exists():
        return interpreter
    if model.uses_dbcascade or find_spec(model.kind.removeprefix("bagged_")):
        return Path(sys.executable)
    return None


def get_result_paths(dataset_name: str, model: ModelSpec, n_fits: int) -> list[Path]:
    """Return the result file of each fit.

    dbcascade's results are keyed by its code digest, so a code change reruns them.
    """
    directory = OUTPUT_DIRECTORY / (compute_code_digest() if model.uses_dbcascade else "external")
    stem = f"{make_file_stem(model.title)}-{dataset_name}"
    return [directory / f"{stem}-{split}.npz" for split in range(n_fits)]


def run_missing_fits(dataset_name: str, plan: FitPlan, titles: list[str] | None) -> None:
    """Run the fits of `plan` without a result file, for the models in `titles` or else for all."""
    job_path = OUTPUT_DIRECTORY / "jobs" / f"{dataset_name}.npz"
    job_path.parent.mkdir(parents=True, exist_ok=True)
    if not job_path.exists():
        try:
            write_job(dataset_name, job_path)
        except UnavailableError as error:
            print(f"not run: {error}", file=sys.stderr)
            return

    specs_by_process: dict[tuple[Path, str], list[str]] = {}
    for model, n_fits in plan:
        paths = get_result_paths(dataset_name, model, n_fits)
        interpreter = find_interpreter(model)
        is_selected = not titles or model.title in titles
        if interpreter is None or not is_selected or paths[-1].exists():
            continue
        paths[0].parent.mkdir(exist_ok=True)
        spec = {"kind": model.kind, "params": model.params, "outputs": list(map(str, paths))}
        # The image results report peak memory, which requires one process per model.
        shares_process = model.uses_dbcascade and dataset_name not in IMAGE_DATASETS
        process_name = "dbcascade models" if shares_process else model.title
        specs_by_process.setdefault((interpreter, process_name), []).append(json.dumps(spec))

    environment = os.environ | {"BENCHMARK_CORES": str(resolve_n_jobs(None))}
    for (interpreter, process_name), specs in specs_by_process.items():
        print(f"{dataset_name}: {process_name}", file=sys.stderr, flush=True)
        subprocess.run([interpreter, WORKER_SCRIPT, job_path, *specs], env=environment, check=True)


def read_fit_records(dataset_name: str, plan: FitPlan) -> Iterator[dict[str, Any]]:
    """Yield the scores and timings of each fit, for the models whose fits have all finished."""
    for model, n_fits in plan:
        paths = get_result_paths(dataset_name, model, n_fits)
        if not paths[-1].exists():
            continue
        for split, path in enumerate(paths):
            arrays = dict(np.load(path))
            scores = compute_scores(arrays.pop("y_true"), arrays.pop("predictions"))
            measurements = {name: float(value) for name, value in arrays.items()}
            identity = {"dataset": dataset_name, "model": model.title, "split": split}
            yield identity | scores | measurements


def compute_scores(y_true: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """Score `predictions`, which are values (n_rows,) or probabilities (n_rows, n_classes).

    "score" is TabArena's metric: RMSE, 1 - AUC for two classes, or log-loss for more.
    """
    if predictions.ndim == 1:
        return {"score": root_mean_squared_error(y_true, predictions)}
    true_class_probabilities = predictions[np.arange(len(y_true)), y_true]
    log_loss = -np.log(np.maximum(true_class_probabilities, MIN_PROBABILITY)).mean()
    is_binary = predictions.shape[1] == 2
    return {
        "score": 1 - roc_auc_score(y_true, predictions[:, 1]) if is_binary else log_loss,
        "error": 100 * (predictions.argmax(axis=1) != y_true).mean(),
        "log_loss": log_loss,
    }
