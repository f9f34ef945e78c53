"""Validation schemes: splits that imitate later rows or new groups."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from dbcascade.model_selection.splits import Split, make_kfold_splits
from dbcascade.utils.arrays import Array, subsample_indices

SplitKind = Literal["random", "time", "group"]

# Forward splits train on these fractions of the rows, and test the next `FORWARD_TEST_FRACTION`.
FORWARD_TRAIN_FRACTIONS = (0.5, 0.65, 0.8)
FORWARD_TEST_FRACTION = 0.2
N_GROUP_FOLDS = 5
MIN_SAMPLED_GROUPS = 60


@dataclass(frozen=True)
class ValidationScheme(ABC):
    """A way to hold out rows that differ from the training rows in `column`."""

    split: ClassVar[SplitKind]

    column: str

    @abstractmethod
    def make_splits(self, strata: Array, rng: np.random.Generator) -> list[Split]:
        """Return the splits. Their test sets may overlap, and need not cover every row."""

    @abstractmethod
    def make_probe_splits(self, strata: Array, rng: np.random.Generator) -> list[Split]:
        """Return two or three splits with disjoint test sets."""

    @abstractmethod
    def sample_rows(self, max_rows: int, rng: np.random.Generator) -> Array:
        """Return the indices of about `max_rows` rows or fewer, in which the structure remains."""

    @abstractmethod
    def take(self, indices: Array) -> Self:
        """Return the scheme for the rows at `indices`."""


@dataclass(frozen=True)
class TimeScheme(ValidationScheme):
    """Rolling forward splits, which train on earlier rows and test on the rows that follow."""

    split = "time"

    times: Array  # of each row: days since 1970 for a date, else the number; NaN if missing

    def make_splits(self, strata: Array, rng: np.random.Generator) -> list[Split]:
        bounds = [(start, start + FORWARD_TEST_FRACTION) for start in FORWARD_TRAIN_FRACTIONS]
        return make_forward_splits(self.times, bounds)

    def make_probe_splits(self, strata: Array, rng: np.random.Generator) -> list[Split]:
        return make_forward_splits(self.times, [(0.4, 0.6), (0.6, 0.8), (0.8, 1.0)])

    def sample_rows(self, max_rows: int, rng: np.random.Generator) -> Array:
        return subsample_indices(np.argsort(self.times, kind="stable"), max_rows, rng)

    def take(self, indices: Array) -> Self:
        return replace(self, times=self.times[indices])


@dataclass(frozen=True)
class GroupScheme(ValidationScheme):
    """Cross-validation that holds out whole groups."""

    split = "group"

    group_ids: Array  # of each row, as integers from 0

    def make_splits(self, strata: Array, rng: np.random.Generator) -> list[Split]:
        return make_kfold_splits(strata, self.group_ids, N_GROUP_FOLDS, rng)

    def make_probe_splits(self, strata: Array, rng: np.random.Generator) -> list[Split]:
        return make_kfold_splits(strata, self.group_ids, 3, rng)

    def sample_rows(self, max_rows: int, rng: np.random.Generator) -> Array:
        """Sample whole groups, or parts of groups if each is large."""
        n_groups = self.group_ids.max() + 1
        max_groups = max(MIN_SAMPLED_GROUPS, n_groups * max_rows // len(self.group_ids))
        is_sampled = np.isin(self.group_ids, rng.permutation(n_groups)[:max_groups])
        return subsample_indices(np.flatnonzero(is_sampled), max_rows, rng)

    def take(self, indices: Array) -> Self:
        return replace(self, group_ids=pd.factorize(self.group_ids[indices])[0])


def separate_groups(
    splits: list[Split], groups: Array, n_parts: int, rng: np.random.Generator
) -> list[Split]:
    """Remove rows from `splits` so that no group is on both sides, and omit any empty split.

    Of the groups on both sides, one in `n_parts` is tested and the others are trained on. Each
    split tests a different part.
    """
    group_ids, labels = pd.factorize(groups, use_na_sentinel=False)
    group_ids = rng.permutation(len(labels))[group_ids]
    separated_splits = []
    for index, (train, test) in enumerate(splits):
        shared_ids = np.intersect1d(group_ids[train], group_ids[test])
        test_ids = np.roll(shared_ids, -index)[::n_parts]
        train = train[~np.isin(group_ids[train], test_ids)]
        test = test[~np.isin(group_ids[test], group_ids[train])]
        if len(train):
            separated_splits.append(Split(train, test))
    return separated_splits


def make_forward_splits(times: Array, bounds: list[tuple[float, float]]) -> list[Split]:
    """Return a split for each (start, stop) in `bounds`, which are fractions of the rows by time.

    A split trains on the rows before `start` and tests those up to `stop`. Each bound moves to the
    nearest change of time, so rows with equal times stay together and the row order has no effect.
    Bounds that lead to the same training rows give one split. Rows without a time are in no split.
    """
    distinct_times, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct_times) < 2:
        return []
    cumulative_fractions = counts.cumsum() / counts.sum()
    splits = {}
    for start, stop in bounds:
        last_train = int(abs(cumulative_fractions[:-1] - start).argmin())
        last_test = max(last_train + 1, int(abs(cumulative_fractions - stop).argmin()))
        is_train = times <= distinct_times[last_train]
        is_test = ~is_train & (times <= distinct_times[last_test])
        splits[last_train] = Split(np.flatnonzero(is_train), np.flatnonzero(is_test))
    return list(splits.values())
