"""The inner splits of a cascade."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import (
    Split,
    check_classes_span_folds,
    make_holdout_split,
    make_kfold_splits,
)
from dbcascade.models.cascade import defaults
from dbcascade.models.dbn.defaults import VALIDATION_DIVISOR
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


@dataclass(frozen=True, repr=False)
class FoldPlan:
    """Which rows each part of the cascade trains on.

    The networks, and first-layer learners that start from the prior, train on `base_splits`.
    Learners that read out-of-fold predictions train on `stacking_splits` of the rows that
    `base_splits` holds out. On small data, the two are the same folds of all rows. On large data,
    `base_splits` is one holdout split.
    """

    base_splits: list[Split]
    stacking_indices: Array
    stacking_splits: list[Split]  # as indices into `stacking_indices`

    @property
    def is_holdout(self) -> bool:
        return len(self.base_splits) == 1

    def __repr__(self) -> str:
        return (
            f"FoldPlan(n_base_splits={len(self.base_splits)}, "
            f"n_stacking_rows={len(self.stacking_indices)}, "
            f"n_stacking_splits={len(self.stacking_splits)})"
        )


def plan_folds(
    data: TrainingData, folds: int | str, preset: defaults.PresetConfig, rng: np.random.Generator
) -> FoldPlan:
    """Split `data` as the parameter `folds` says, keeping groups and duplicate rows together."""
    strata, group_ids = data.targets.strata, data.split_group_ids
    n_rows = len(group_ids)
    if n_rows < 2:
        raise InputError("X has only 1 sample; a cascade needs at least 2 rows for its inner folds")
    n_folds = _select_fold_count(n_rows, preset) if folds == "auto" else int(folds)
    if folds == "auto" and _should_use_holdout(data, preset):
        divisor = _select_holdout_divisor(data)
        split = make_holdout_split(strata, group_ids, divisor, rng)
        # A few very large groups can leave too few rows on either side.
        has_validation_rows = len(split.test) >= n_rows / divisor / 2
        if (
            data.groups is not None
            and len(set(group_ids[split.test])) < defaults.MIN_HOLDOUT_GROUPS
        ):
            n_folds = defaults.N_FOLDS_FOR_FEW_GROUPS
        elif has_validation_rows and len(split.train) >= 0.7 * n_rows:
            n_folds = min(preset.n_folds, defaults.MAX_HOLDOUT_STACKING_FOLDS)
            stacking_splits = make_kfold_splits(
                strata[split.test], group_ids[split.test], n_folds, rng
            )
            return FoldPlan([split], split.test, stacking_splits)
    splits = make_kfold_splits(_separate_extreme_rows(data.targets), group_ids, n_folds, rng)
    if data.groups is not None and data.targets.objective.task == "classification":
        check_classes_span_folds(strata, splits)
    return FoldPlan(splits, np.arange(n_rows), splits)


def _select_fold_count(n_rows: int, preset: defaults.PresetConfig) -> int:
    if preset.n_small_table_folds and n_rows <= defaults.MAX_SMALL_TABLE_ROWS:
        return preset.n_small_table_folds
    return preset.n_folds


def _select_holdout_divisor(data: TrainingData) -> int:
    """Return the number of rows for each holdout row."""
    if _is_dense(data):  # the networks matter most, and need the training rows
        return VALIDATION_DIVISOR
    divisor = len(data.matrix) // defaults.TARGET_HOLDOUT_ROWS
    return int(np.clip(divisor, defaults.MIN_HOLDOUT_DIVISOR, VALIDATION_DIVISOR))


def _is_dense(data: TrainingData) -> bool:
    n_rows, n_cells = len(data.matrix), data.matrix.size
    return n_rows >= defaults.MIN_DENSE_ROWS and n_cells >= defaults.MIN_DENSE_CELLS


def _separate_extreme_rows(targets: Targets) -> Array:
    """Return strata that put extreme regression targets of similar size in different folds.

    A rare segment whose rows share a fold is absent from that fold's training rows.
    """
    strata = targets.strata
    if (
        targets.objective.task != "regression"
        or targets.kurtosis < defaults.MIN_HEAVY_TAIL_KURTOSIS
    ):
        return strata
    n_extreme = min(defaults.MAX_SEPARATED_ROWS, len(strata) // 10)
    order = np.argsort(-abs(targets.compute_prior_residuals()[:, 0]), kind="stable")
    strata = strata.copy()
    strata[order[:n_extreme]] = strata.max() + 1 + np.arange(n_extreme)  # folds take turns
    return strata


def _should_use_holdout(data: TrainingData, preset: defaults.PresetConfig) -> bool:
    """Return whether `data` has enough rows for one split, and k-fold training would be slow."""
    is_binary = data.targets.objective.n_outputs == 2
    if is_binary and np.bincount(data.targets.strata).min() < defaults.MIN_HOLDOUT_CLASS_ROWS:
        return False
    n_rows = len(data.matrix)
    if n_rows < defaults.MIN_HOLDOUT_EFFECTIVE_ROWS * data.targets.kurtosis:
        return False
    return n_rows >= preset.min_holdout_rows or _is_dense(data)


def get_validation_indices(splits: Sequence[Split]) -> Array:
    """Return the rows that `splits` hold out, in row order."""
    return np.sort(np.concatenate([split.test for split in splits]))


def merge_splits(splits: list[Split], n_rows: int, max_splits: int) -> list[Split]:
    """Reduce `splits` of `n_rows` rows to at most `max_splits`, by joining validation sets."""
    if len(splits) <= max_splits:
        return splits
    merged = []
    for first in range(max_splits):
        test = get_validation_indices(splits[first::max_splits])
        merged.append(Split(np.setdiff1d(np.arange(n_rows), test), test))
    return merged
