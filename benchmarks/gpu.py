"""Time the cascade on a GPU and on two CPU cores of the same machine, and run the CUDA tests.

Usage: python -m benchmarks.gpu. It requires Linux and four physical cores. CIFAR-10 is read from
$DBCASCADE_DATA or OpenML. The two devices run concurrently, each pinned to its own two cores.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from dbcascade import DeepBeliefCascadeClassifier
from dbcascade.datasets.loading import load_dataset
from dbcascade.models.cascade import extractor_training
from dbcascade.utils.devices import get_device_namespace

TEST_PATHS = ["tests/neural_network/test_devices.py"]
TABLE_ROW_COUNT, WARM_UP_ROW_COUNT = 300_000, 600


class Task(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray
    train_count: int
    image_shape: tuple[int, ...] | None


def load_tasks() -> Iterator[Task]:
    for name in ("mnist", "cifar10"):
        dataset = load_dataset(name)
        X, y = dataset.table.to_numpy(), np.asarray(dataset.labels)
        yield Task(name, X, y, dataset.n_train, dataset.image_shape)
    X, y = make_classification(
        TABLE_ROW_COUNT + 50_000, 40, n_informative=20, n_clusters_per_class=8, random_state=0
    )
    yield Task("table", X, y, TABLE_ROW_COUNT, None)


@contextmanager
def record_timestamps(function_name: str, device: str) -> Iterator[list[float]]:
    """Yield a list that receives the start and end times of each call of the named function."""
    function, timestamps = getattr(extractor_training, function_name), []

    def call_function(*args: Any, **kwargs: Any) -> Any:
        timestamps.append(perf_counter())
        result = function(*args, **kwargs)
        if device == "cuda":
            import_module("cupy").cuda.get_current_stream().synchronize()
        timestamps.append(perf_counter())
        return result

    with patch.object(extractor_training, function_name, call_function):
        yield timestamps


def measure_task(task: Task, device: str) -> dict[str, float]:
    """Return the seconds of each stage of a default fit, and the test accuracy."""
    model = DeepBeliefCascadeClassifier(image_shape=task.image_shape, device=device, random_state=0)
    start = perf_counter()
    model.set_params(epochs=1, n_layers=1, folds=2)
    model.fit(task.X[:WARM_UP_ROW_COUNT], task.y[:WARM_UP_ROW_COUNT])
    warm_up_seconds = perf_counter() - start
    model.set_params(epochs="auto", n_layers=None, folds="auto")
    with (
        record_timestamps("build_network_inputs", device) as scan_timestamps,
        record_timestamps("fit_network", device) as network_timestamps,
    ):
        start = perf_counter()
        model.fit(task.X[: task.train_count], task.y[: task.train_count])
        fit_seconds = perf_counter() - start
    return {
        "warm-up (s)": warm_up_seconds,
        "scan (s)": np.ptp(scan_timestamps) if task.image_shape else np.nan,
        "networks (s)": np.ptp(network_timestamps),
        "whole fit (s)": fit_seconds,
        "accuracy (%)": 100 * model.score(task.X[task.train_count :], task.y[task.train_count :]),
    }


def measure_device(device: str) -> pd.Series:
    results = {}
    for task in load_tasks():
        label = f"{task.name}, {task.train_count:,} rows"
        results[label] = measure_task(task, device)
        print(device, label, results[label], file=sys.stderr, flush=True)
    return pd.DataFrame(results).unstack().dropna()


def list_physical_cores() -> list[int]:
    """Return one logical CPU of each physical core that this process may use."""
    cpu_by_core = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cpu_by_core.setdefault(siblings.read_text() if siblings.exists() else cpu, cpu)
    return list(cpu_by_core.values())


def main() -> int:
    get_device_namespace("cuda")  # Raises before the CPU fits start if there is no GPU.
    cores = list_physical_cores()
    if len(cores) < 4:
        sys.exit(f"the benchmark needs 4 physical cores; found {len(cores)}")
    start = perf_counter()
    with (
        TemporaryDirectory() as cache_directory,
        ProcessPoolExecutor(1, get_context("spawn")) as cpu_pool,
        ProcessPoolExecutor(1, get_context("spawn")) as gpu_pool,
    ):
        # An empty kernel cache makes the warm-up times include compilation.
        os.environ["CUPY_CACHE_DIR"] = cache_directory
        # A child process inherits the affinity that this process has when it starts the child.
        os.sched_setaffinity(0, cores[:2])
        cpu_future = cpu_pool.submit(measure_device, "cpu")
        os.sched_setaffinity(0, cores[-2:])
        gpu_results = gpu_pool.submit(measure_device, "cuda").result()
        os.sched_setaffinity(0, cores[2:])
        tests = subprocess.run([sys.executable, "-m", "pytest", *TEST_PATHS])
        table = pd.DataFrame({"CPU": cpu_future.result(), "GPU": gpu_results})
    is_time = table.index.get_level_values(1).str.endswith("(s)")
    table["CPU / GPU"] = (table["CPU"] / table["GPU"]).where(is_time)
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    print(table.to_string(float_format="{:.2f}".format, na_rep=""))
    print(f"Total: {perf_counter() - start:.0f} s")
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main())
