"""Recall constraints, prediction intervals and explanation time.

Run with `python -m benchmarks.decisions`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.pages import RESULTS_PAGE
from benchmarks.synthetic import make_imbalanced_dataset, make_numeric_table
from benchmarks.timing import time_call
from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor
from dbcascade.datasets.catalog import ARENA, find_local_file
from dbcascade.datasets.loading import load_dataset
from dbcascade.report.document import Block, Table

N_SEEDS = 20
MIN_RECALL = 0.8
LARGE_DATASET_ROWS = 5000


def measure_recall() -> Iterator[Block]:
    X_test, y_test = make_imbalanced_dataset(50_000, seed=N_SEEDS)
    recalls = []
    positive_counts = []
    for seed in range(N_SEEDS):
        X_train, y_train = make_imbalanced_dataset(1100, seed)
        model = DeepBeliefCascadeClassifier(positive=True, min_recall=MIN_RECALL, random_state=seed)
        recalls.append(model.fit(X_train, y_train).predict(X_test[y_test]).mean())
        positive_counts.append(y_train.sum())
    yield (
        f"With min_recall={MIN_RECALL}, on {N_SEEDS} synthetic datasets with about "
        f"{np.mean(positive_counts):.0f} positive rows each, the cascade's mean test recall is "
        f"{np.mean(recalls):.3f}. The lowest is {min(recalls):.3f}."
    )


def _measure_interval_row(dataset_name: str) -> list[str]:
    dataset = load_dataset(dataset_name, implied_task="regression")
    X_train, X_test, y_train, y_test = train_test_split(
        dataset.table, dataset.labels, test_size=1 / 3, random_state=0
    )
    model = DeepBeliefCascadeRegressor(random_state=0).fit(X_train, y_train)
    lower, upper = model.predict_interval(X_test).T
    coverage = np.mean((lower <= y_test) & (y_test <= upper))
    constant_width = 2 * np.quantile(abs(y_test - model.predict(X_test)), coverage)
    return [dataset_name, f"{coverage:.1%}", f"{np.mean(upper - lower) / constant_width:.3f}"]


def measure_intervals() -> Iterator[Block]:
    rows = []
    for name, entry in ARENA.items():
        is_large = entry.shape[0] > LARGE_DATASET_ROWS
        if entry.task == "regression" and is_large and find_local_file(name):
            rows.append(_measure_interval_row(name))
    yield (
        "90% prediction intervals, tested on a third of each larger TabArena regression dataset. "
        "The relative width is their mean width divided by the constant width with equal coverage."
    )
    yield Table("", ["Dataset", "Coverage", "Relative width"], rows)


def measure_explanations() -> Iterator[Block]:
    X = make_numeric_table(6000, 20)
    y = X.pop("y")
    model = DeepBeliefCascadeClassifier(random_state=0)
    fit_seconds = time_call(partial(model.fit, X[:5000], y[:5000]))
    explain_seconds = time_call(partial(model.explain, X[5000:]))
    yield (
        f"Explaining 1,000 synthetic rows of 20 columns takes {explain_seconds:.0f} s, which is "
        f"{explain_seconds / fit_seconds:.1f} times the fit time on 5,000 rows."
    )


def main() -> None:
    blocks = [*measure_recall(), *measure_intervals(), *measure_explanations()]
    RESULTS_PAGE.write_section("decisions", "python -m benchmarks.decisions", blocks)


if __name__ == "__main__":
    main()
