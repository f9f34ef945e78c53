import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbcascade.model_selection.splits import (
    compute_duplicate_ids,
    compute_split_group_ids,
    make_holdout_split,
    make_kfold_splits,
)

seeds = st.integers(0, 2**31)


@given(seeds, st.integers(2, 60), st.integers(2, 6))
def test_kfold_holds_out_each_row_once_in_whole_groups(seed, n_rows, n_folds):
    rng = np.random.default_rng(seed)
    labels, groups = rng.integers(4, size=n_rows), rng.integers(n_rows, size=n_rows)
    groups[:2] = [0, 1]
    splits = make_kfold_splits(labels, groups, n_folds, rng)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(n_rows))
    for train, test in splits:
        assert len(train) + len(test) == n_rows
        assert set(groups[train]).isdisjoint(groups[test])


@given(seeds, st.integers(1, 60), st.integers(1, 12), st.integers(2, 6))
def test_holdout_has_whole_groups_and_trains_on_every_class(seed, n_rows, n_groups, n_folds):
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_groups, size=n_rows)
    # About one row in five has a class that occurs only in its own group.
    labels = np.where(rng.random(n_rows) < 0.2, 2 + groups, rng.integers(2, size=n_rows))
    train, test = make_holdout_split(labels, groups, n_folds, rng)
    assert sorted([*train, *test]) == list(range(n_rows))
    assert set(groups[train]).isdisjoint(groups[test])
    assert set(labels[train]) == set(labels)


def test_holdout_moves_back_only_the_group_with_an_unseen_class():
    groups = np.repeat(np.arange(6), 4)
    labels = np.tile([0, 1, 0, 1], 6)
    fold = make_kfold_splits(labels, groups, 2, np.random.default_rng(0))[0]
    labels[fold.test[-1]] = 2
    split = make_holdout_split(labels, groups, 2, np.random.default_rng(0))
    np.testing.assert_array_equal(split.test, fold.test[:-4])


@given(seeds, st.integers(2, 60), st.integers(2, 6))
def test_holdout_without_groups_is_first_fold_minus_unseen_classes(seed, n_rows, n_folds):
    labels, groups = np.random.default_rng(seed).integers(8, size=n_rows), np.arange(n_rows)
    fold = make_kfold_splits(labels, groups, n_folds, np.random.default_rng(seed))[0]
    split = make_holdout_split(labels, groups, n_folds, np.random.default_rng(seed))
    assert split.test.tolist() == [row for row in fold.test if labels[row] in labels[fold.train]]


@pytest.mark.parametrize("groups", [np.arange(30) % 3, np.zeros(30, int)], ids=["classes", "one"])
def test_holdout_is_empty_if_no_group_can_be_held_out(groups):
    train, test = make_holdout_split(np.arange(30) % 3, groups, 5, np.random.default_rng(0))
    assert (len(train), len(test)) == (30, 0)


def test_split_groups_merge_duplicates_but_not_chance_repeats():
    rng = np.random.default_rng(0)
    duplicated = np.repeat(rng.random((50, 4), np.float32), 2, axis=0)
    binary = rng.integers(2, size=(100, 3)).astype(np.float32)
    assert len(set(compute_split_group_ids(duplicated, compute_duplicate_ids(duplicated)))) == 50
    assert len(set(compute_split_group_ids(binary, compute_duplicate_ids(binary)))) == 100
