"""Caveats that accompany a score: unpredicted classes, rare classes and train/test overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.protocols import compute_dataset_duplicate_ids
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import format_count, format_items

MIN_TEST_ROWS = 10  # with fewer rows of a class, one row changes its recall by over 10 points


def count_test_rows(dataset: Dataset, test_indices: Array) -> Array:
    """Count the rows of each class in `test_indices`. Detected duplicates count once."""
    indices = np.unique(test_indices)
    n_classes = len(dataset.classes)
    class_indices = pd.Index(dataset.classes).get_indexer(dataset.labels[indices])
    duplicate_ids = compute_dataset_duplicate_ids(dataset)[indices]
    unique_pairs = np.unique(duplicate_ids * n_classes + class_indices)
    return np.bincount(unique_pairs % n_classes, minlength=n_classes)


def compute_recalls(confusion: Array) -> Array:
    """Compute the recall of each class, or NaN for a class without test rows.

    `confusion` has a row for each true class and a column for each predicted class.
    """
    with np.errstate(invalid="ignore"):
        return confusion.diagonal() / confusion.sum(axis=1)


def describe_unpredicted_classes(
    model_name: str, classes: Sequence[Any], confusion: Array
) -> list[str]:
    """Return a caveat if a class has test rows but no predictions, or else an empty list."""
    is_unpredicted = (confusion.sum(axis=0) == 0) & (confusion.sum(axis=1) > 0)
    labels = [str(classes[index]) for index in np.flatnonzero(is_unpredicted).tolist()]
    return [f"{model_name} never predicted {_format_classes(labels)}."] if labels else []


def describe_rare_classes(classes: Sequence[Any], test_counts: Sequence[int]) -> list[str]:
    """Return a caveat if a class has fewer than `MIN_TEST_ROWS` rows, or else an empty list."""
    rare_counts = {
        str(label): count
        for label, count in zip(classes, test_counts, strict=True)
        if count < MIN_TEST_ROWS
    }
    if not rare_counts:
        return []
    min_count, max_count = min(rare_counts.values()), max(rare_counts.values())
    count_text = format_count(max_count, "row")
    if min_count < max_count:
        count_text = f"{min_count} to {max_count} rows"
    return [
        f"Too rarely tested to judge: {_format_classes(list(rare_counts))}, on {count_text}. "
        "Recall, balanced accuracy, F1 and AUC are uncertain, and exclude a class from any split "
        "in which it has no test row."
    ]


def describe_overlap(n_overlapping: int, n_test_rows: int) -> list[str]:
    """Return a caveat if any test row also occurs in training, or else an empty list."""
    if not n_overlapping:
        return []
    return [
        f"{n_overlapping:,} of {n_test_rows:,} test rows also occur in training; duplicate rows "
        "make a score optimistic."
    ]


def _format_classes(labels: list[str]) -> str:
    return f"the class {labels[0]!r}" if len(labels) == 1 else f"the classes {format_items(labels)}"
