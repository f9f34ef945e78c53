"""Forward splits by a time column, with disjoint test sets, for the experiment protocols."""

from itertools import pairwise

import numpy as np
import pandas as pd

from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.schemes import TimeScheme, make_forward_splits
from dbcascade.model_selection.splits import Split
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_count


def make_time_splits(scheme: TimeScheme, test_starts: Array) -> list[Split]:
    """Return one forward split for each of `test_starts`, which are fractions of the rows.

    Each test set ends where the next one starts. A start moves to the nearest change of time that
    leaves at least one time for every test set. Rows without a time are in no split.
    """
    _, counts = np.unique(scheme.times[~np.isnan(scheme.times)], return_counts=True)
    n_splits = len(test_starts)
    if len(counts) <= n_splits:
        raise InputError(
            f"the time column {scheme.column!r} has {format_count(len(counts), 'distinct value')}; "
            f"expected at least {n_splits + 1} for {format_count(n_splits, 'forward split')}. "
            "Reduce folds, or set time_column to another column"
        )
    fractions = counts.cumsum() / counts.sum()
    edges = []
    first_index = 0
    for split_index, start in enumerate(test_starts):
        allowed_fractions = fractions[first_index : split_index - n_splits]
        edge_index = first_index + int(abs(allowed_fractions - start).argmin())
        edges.append(fractions[edge_index])
        first_index = edge_index + 1
    return make_forward_splits(scheme.times, list(pairwise([*edges, 1.0])))


def exclude_training_groups(split: Split, groups: Array) -> Split:
    """Remove the test rows of `split` whose value in `groups` occurs in a training row."""
    is_known = pd.Index(groups[split.test]).isin(groups[split.train])
    if is_known.all():
        raise InputError(
            "every group in the test rows of a rolling split also occurs in earlier rows; omit "
            "group to test later rows of known groups, or use the protocol kfold to test new groups"
        )
    return Split(split.train, split.test[~is_known])


def compute_time_order(dataset: Dataset, scheme: TimeScheme) -> Array:
    """Return the row indices in order of time, with missing times last.

    Ties are ordered by content, so that the order of the rows in the file has no effect.
    """
    return np.lexsort([pd.util.hash_array(dataset.labels), dataset.row_hashes, scheme.times])


def sort_split(split: Split, order: Array) -> Split:
    """Return `split` with its indices arranged as in `order`, a permutation of all the rows."""
    return Split(order[np.isin(order, split.train)], order[np.isin(order, split.test)])
