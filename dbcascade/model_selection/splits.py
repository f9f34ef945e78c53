"""Stratified, group-aware splits of a matrix's rows.

A split group is a set of rows that must stay on one side of a split: the rows of a user-supplied
group, or detected duplicates. Any other row is a split group of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dbcascade.model_selection.duplicates import detect_duplicates
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.errors import InputError


class Split(NamedTuple):
    """The indices of the training rows and of the test (or validation) rows."""

    train: Array
    test: Array

    @classmethod
    def from_test_mask(cls, is_test: Array) -> Split:
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def compute_duplicate_ids(matrix: Array) -> Array:
    """Return an id for each row of `matrix`, shared by identical rows."""
    hashes = []
    for batch in make_batch_slices(len(matrix)):
        rows = matrix[batch] + 0.0  # turns -0.0 into 0.0, whose bytes differ
        hashes += [hash(row.tobytes()) for row in rows]
    return pd.factorize(np.array(hashes))[0]


def compute_split_group_ids(
    matrix: Array, duplicate_ids: Array, groups: Array | None = None
) -> Array:
    """Return an id for each row, shared by detected duplicates and by the rows of a group."""
    n_rows = len(matrix)
    is_duplicate = detect_duplicates(matrix, duplicate_ids)[duplicate_ids]
    singleton_ids = n_rows + np.arange(n_rows)
    group_ids = pd.factorize(np.where(is_duplicate, duplicate_ids, singleton_ids))[0]
    return merge_group_ids(group_ids, groups)


def merge_group_ids(group_ids: Array, groups: Array | None) -> Array:
    """Merge the `group_ids` that share a label in `groups`, transitively.

    Duplicates that occur in many groups would chain them into one and leave nothing to split. So
    if a merged group has more than half of the rows, the result is based on `groups` alone.
    """
    if groups is None:
        return group_ids
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(group_ids)
    group_codes = pd.factorize(groups, use_na_sentinel=False)[0]
    # In this bipartite graph, each row is an edge between its group code and its group id.
    edges = group_codes, n_rows + group_ids
    graph = coo_array((np.ones(n_rows), edges), shape=(2 * n_rows, 2 * n_rows))
    components = connected_components(graph, directed=False)[1]
    merged_ids = pd.factorize(components[group_codes])[0]
    return merged_ids if np.bincount(merged_ids).max() <= n_rows / 2 else group_codes


def make_kfold_splits(
    strata: Array, group_ids: Array, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Return at most `n_folds` stratified splits that hold out every row exactly once.

    Whole groups are assigned round-robin, by stratum and then largest first. The stratum of a
    group is that of its first row. A single group cannot be held out, so its rows are then assigned
    individually. That serves inner splits; a caller that reports a score must reject one group.
    """
    _, first_indices, group_ids = np.unique(group_ids, return_index=True, return_inverse=True)
    if len(first_indices) < 2:
        first_indices = group_ids = np.arange(len(strata))
    n_groups = len(first_indices)
    n_folds = min(n_folds, n_groups)
    order = np.lexsort((rng.random(n_groups), -np.bincount(group_ids), strata[first_indices]))
    fold_ids = (np.argsort(order) % n_folds)[group_ids]
    return [Split.from_test_mask(fold_ids == fold) for fold in range(n_folds)]


def make_holdout_split(
    strata: Array, group_ids: Array, n_folds: int, rng: np.random.Generator
) -> Split:
    """Hold out about one row in `n_folds`, in whole groups, and train on every stratum.

    A group moves back to training if it has a stratum that training lacks. The test set may
    therefore be empty, as it is when each class is one group or there is only one group.
    """
    train, test = make_kfold_splits(strata, group_ids, n_folds, rng)[0]
    is_unseen_stratum = ~np.isin(strata[test], strata[train])
    train_groups = np.concatenate([group_ids[train], group_ids[test[is_unseen_stratum]]])
    return Split.from_test_mask(~np.isin(group_ids, train_groups))


def count_unlearnable_rows(labels: Array, splits: list[Split]) -> int:
    """Count the test rows whose class does not occur in the training rows of their split."""
    class_indices = pd.factorize(labels)[0]
    return sum(
        int(np.isin(class_indices[test], class_indices[train], invert=True).sum())
        for train, test in splits
    )


def check_classes_span_folds(labels: Array, splits: list[Split]) -> None:
    """Raise `InputError` if most test rows have a class that their split does not train on."""
    n_unseen = count_unlearnable_rows(labels, splits)
    n_test_rows = sum(len(split.test) for split in splits)
    if n_unseen > n_test_rows / 2:
        raise InputError(
            f"the groups coincide with the classes: for {n_unseen:,} of {n_test_rows:,} "
            "rows, the class occurs in no other group, so no group can be held out; expected "
            "each class in at least 2 groups. Fit without groups, or add rows from more groups"
        )


def concatenate_in_row_order(splits: Sequence[Split], test_values: Sequence[Array]) -> Array:
    """Concatenate the values for each split's test rows, sorted by row index."""
    test_indices = np.concatenate([split.test for split in splits])
    return np.concatenate(test_values)[np.argsort(test_indices)]


def map_duplicates_to_validation_rows(duplicate_ids: Array, validation_indices: Array) -> Array:
    """Return for each row the index of an identical validation row, or else its own index.

    The out-of-fold predictions of identical rows in different folds depend on each other's labels,
    which a later layer could decode. Giving them all one prediction removes that leakage.
    """
    representative_by_id = np.full(duplicate_ids.max() + 1, -1)
    representative_by_id[duplicate_ids[validation_indices]] = validation_indices
    representatives = representative_by_id[duplicate_ids]
    return np.where(representatives < 0, np.arange(len(duplicate_ids)), representatives)
