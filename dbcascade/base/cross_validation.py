"""Out-of-fold class probabilities for a classifier whose training yields none or too few."""

from collections.abc import Callable

import numpy as np

from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.model_selection.schemes import GroupScheme, TimeScheme, make_forward_splits
from dbcascade.model_selection.splits import Split, make_kfold_splits, merge_group_ids
from dbcascade.utils.arrays import Array
from dbcascade.utils.progress import iter_with_progress

N_FOLDS = 5
FORWARD_BOUNDS = [(0.85, 1.0), (0.7, 0.85), (0.55, 0.7), (0.4, 0.55)]  # the latest rows first
MIN_FORWARD_TEST_FRACTION = 0.1
ENOUGH_CLASS_ROWS = 300  # validation rows of each class, after which no further split is fitted


def make_decision_splits(
    y: Array,
    group_ids: Array,
    time: TimeScheme | None,
    group: GroupScheme | None,
    rng: np.random.Generator,
) -> list[Split]:
    """Return splits with disjoint test sets: forward in `time`, or else folds across `group`.

    No split has one of `group_ids` on both sides. Folds replace forward splits that would test too
    few rows, or one class only.
    """
    if time:
        splits = []
        is_tested = np.zeros(len(y), bool)
        for train, test in make_forward_splits(time.times, FORWARD_BOUNDS):
            test = test[~is_tested[test] & ~np.isin(group_ids[test], group_ids[train])]
            is_tested[test] = True
            splits += [Split(train, test)] if len(test) else []
        if is_tested.mean() >= MIN_FORWARD_TEST_FRACTION and np.ptp(y[is_tested]) > 0:
            return splits
    if group:
        group_ids = merge_group_ids(group_ids, group.group_ids)
    return make_kfold_splits(y, group_ids, N_FOLDS, rng)


def has_enough_rows(y: Array, indices: Array) -> bool:
    """Return whether the rows at `indices` suffice to fit a decision rule for the classes `y`."""
    return bool(np.bincount(y[indices], minlength=y.max() + 1).min() >= ENOUGH_CLASS_ROWS)


def predict_out_of_fold(
    predict_split: Callable[[Split], Array], splits: list[Split], y: Array, n_classes: int
) -> OutOfFoldPredictions:
    """Collect the test probabilities of as many of `splits` as a decision rule needs.

    `predict_split` trains on a split and returns the shape (n_test_rows, n_classes).
    """
    indices = np.empty(0, int)
    batches = []
    for split_index in iter_with_progress("decision rule, split", len(splits)):
        split = splits[split_index]
        if np.ptp(y[split.train]) > 0:
            batches.append(predict_split(split))
        else:  # most libraries cannot train on one class
            batches.append(np.tile(np.eye(n_classes)[y[split.train[0]]], (len(split.test), 1)))
        indices = np.append(indices, split.test)
        if has_enough_rows(y, indices):
            break
    return OutOfFoldPredictions(indices, np.concatenate(batches)[None])
