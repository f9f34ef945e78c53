"""The splits that the user defines in the column `protocol.fold_column`."""

import numpy as np
import pandas as pd

from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.splits import Split
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

MAX_FOLDS = 1000
# The rows of these folds are never tested. -1 is the convention of scikit-learn's PredefinedSplit.
TRAINING_FOLDS = ("-1", "-1.0", "train", "training")


def make_predefined_splits(dataset: Dataset) -> list[Split]:
    """Return a split that tests each value of `dataset.folds`, in sorted order."""
    assert dataset.folds is not None
    fold_indices, names = pd.factorize(dataset.folds)
    test_folds = [
        index for index in _sort_names(names) if names[index].lower() not in TRAINING_FOLDS
    ]
    if len(names) < 2 or not 0 < len(test_folds) <= MAX_FOLDS:
        raise InputError(
            f"fold_column has {len(names):,} distinct values, of which {len(test_folds):,} are "
            f"test folds; expected at least 2 values, and from 1 to {MAX_FOLDS:,} test folds"
        )
    if dataset.groups is not None:
        fold_counts = pd.Series(fold_indices).groupby(dataset.groups).nunique()
        if fold_counts.max() > 1:
            raise InputError(
                f"fold_column puts the group {fold_counts.idxmax()!r} in {fold_counts.max()} "
                "folds; expected each group in one fold. Correct the folds, or omit group"
            )
    return [Split.from_test_mask(fold_indices == index) for index in test_folds]


def _sort_names(names: Array) -> Array:
    """Return the indices that sort `names`, with the numbers first and in numeric order."""
    return np.lexsort([names.astype(str), pd.to_numeric(names, errors="coerce")])
