"""The splits on which `fit` estimates test scores: forward in time, by group, or at random."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dbcascade.commands.structure import select_series_ids
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection import caveats
from dbcascade.model_selection.naive_forecasts import NaiveForecaster
from dbcascade.model_selection.protocols import (
    Protocol,
    compute_dataset_duplicate_ids,
    compute_dataset_group_ids,
    make_protocol_splits,
)
from dbcascade.model_selection.schemes import (
    GroupScheme,
    SplitKind,
    TimeScheme,
    make_forward_splits,
    separate_groups,
)
from dbcascade.model_selection.splits import (
    Split,
    check_classes_span_folds,
    make_kfold_splits,
    merge_group_ids,
)
from dbcascade.models.structure import Structure
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import format_count

N_FOLDS = 5
MAX_ROWS_FOR_CROSS_VALIDATION = 5000  # a larger dataset is tested on one split if that is enough
# An estimate other than the headline uses one fold, or two on a dataset with fewer rows than this.
MIN_ROWS_FOR_ONE_SECONDARY_FOLD = 1000
MIN_DUPLICATE_NOTICE_FRACTION = 0.01
N_TIME_BLOCKS = 10
# The fractions of the rows, by time, between which forward splits test. Earlier splits would
# overstate the error, since their models lack much of the final model's history.
FORWARD_BOUNDS = [(0.7, 0.8), (0.8, 0.9), (0.9, 1.0)]
SINGLE_FORWARD_BOUNDS = [(0.8, 1.0)]


@dataclass(frozen=True, kw_only=True)
class EstimatePlan:
    """The splits of one estimate."""

    split: SplitKind
    scope: str | None  # the rows that the estimate applies to; None if it is the only estimate
    method: str
    dataset: Dataset  # which `splits` index, with the `time_column` to train with
    splits: list[Split]
    # Each array assigns the rows to clusters with correlated errors, which the bootstrap resamples.
    cluster_ids: list[Array] = field(default_factory=list)
    is_headline: bool = True
    # For group splits, `dataset` with the identifier moved from the features to `groups`.
    grouped_dataset: Dataset | None = None
    forecaster: NaiveForecaster | None = None


def plan_estimates(
    dataset: Dataset, structure: Structure, time_order: bool, rng: np.random.Generator
) -> list[EstimatePlan]:
    """Return the plans of the time, group and random estimates that apply, the headline first.

    With `time_order` and no `structure.time`, the order of the rows stands for time.
    """
    time, group = structure.time, structure.group
    if time:
        order = _compute_canonical_order(dataset, time.times)
        dataset, time = dataset.take(order), time.take(order)
        group = group and group.take(order)
    plans = []
    if time:
        plans += _plan_forward_splits(dataset, time, group, rng)
    elif time_order:
        plans.append(_plan_last_rows(dataset, group))
    # The other splits do not test later rows, so their models skip the training for those.
    dataset = replace(dataset, time_column=None)
    if group:
        plans.append(_plan_group_splits(dataset, group, rng, is_headline=not plans))
    plans.append(_plan_random_splits(dataset, group, rng, is_headline=not plans))
    return plans


def _compute_canonical_order(dataset: Dataset, times: Array) -> Array:
    """Return the indices that sort the rows by time, and rows with equal times by content."""
    keys = [dataset.labels] if dataset.groups is None else [dataset.groups, dataset.labels]
    ranks = [pd.factorize(key, sort=True)[0] for key in keys]
    return np.lexsort([*ranks, dataset.row_hashes, times])


def _plan_forward_splits(
    dataset: Dataset, time: TimeScheme, group: GroupScheme | None, rng: np.random.Generator
) -> list[EstimatePlan]:
    """Return one plan, or none if no forward split can keep the user's groups whole."""
    splits = make_forward_splits(time.times, SINGLE_FORWARD_BOUNDS)
    if splits and not _is_one_split_enough(dataset, splits[0]):
        splits = make_forward_splits(time.times, FORWARD_BOUNDS)
    scope = "later rows"
    if group and dataset.groups is not None:
        splits = separate_groups(splits, group.group_ids, N_FOLDS, rng)
        scope = "later rows of unseen groups"
    if not splits:
        return []
    n_test_rows = len(np.unique(np.concatenate([split.test for split in splits])))
    method = (
        f"{format_count(len(splits), 'forward split')} by {time.column!r} "
        f"({format_count(n_test_rows, 'test row')})"
    )
    plan = EstimatePlan(split="time", scope=scope, method=method, dataset=dataset, splits=splits)
    has_dates = dataset.column_types[time.column] == "date"
    return [_add_time_series(plan, time.times, group, has_dates=has_dates)]


def _plan_last_rows(dataset: Dataset, group: GroupScheme | None) -> EstimatePlan:
    dataset = replace(dataset, time_column=None)
    splits = make_protocol_splits(dataset, Protocol(test_size=1 / N_FOLDS, time_order=True), 0)
    method = f"the last {len(splits[0].test):,} rows"
    plan = EstimatePlan(
        split="time", scope="later rows", method=method, dataset=dataset, splits=splits
    )
    return _add_time_series(plan, np.arange(len(dataset.labels)), group, has_dates=False)


def _add_time_series(
    plan: EstimatePlan, times: Array, group: GroupScheme | None, *, has_dates: bool
) -> EstimatePlan:
    """Add the bootstrap's clusters and, for a numeric target, the naive forecasts."""
    dataset = plan.dataset
    test_times = np.concatenate([times[split.test] for split in plan.splits])
    block_edges = np.quantile(test_times, np.arange(1, N_TIME_BLOCKS) / N_TIME_BLOCKS)
    cluster_ids = [np.searchsorted(block_edges, times), _compute_split_group_ids(dataset, group)]
    forecaster = None
    if dataset.task == "regression":
        series_ids = group.group_ids if group else select_series_ids(dataset, times)
        forecaster = NaiveForecaster(times, series_ids, has_dates)
    return replace(plan, cluster_ids=cluster_ids, forecaster=forecaster)


def _compute_split_group_ids(dataset: Dataset, group: GroupScheme | None) -> Array:
    if group is None:
        return compute_dataset_group_ids(dataset)
    return merge_group_ids(compute_dataset_duplicate_ids(dataset), group.group_ids)


def _plan_group_splits(
    dataset: Dataset, group: GroupScheme, rng: np.random.Generator, *, is_headline: bool
) -> EstimatePlan:
    group_ids = _compute_split_group_ids(dataset, group)
    method, splits = _make_folds(dataset, group_ids, rng, is_headline=is_headline)
    if dataset.groups is not None and dataset.task == "classification":
        check_classes_span_folds(dataset.labels, splits)
    return EstimatePlan(
        split="group",
        scope="unseen groups",
        method=f"{method}, grouped by {group.column!r}",
        dataset=dataset,
        splits=splits,
        cluster_ids=[group_ids],
        is_headline=is_headline,
        grouped_dataset=_move_identifier_to_groups(dataset, group),
    )


def _move_identifier_to_groups(dataset: Dataset, group: GroupScheme) -> Dataset | None:
    """Return None unless the column of `group` is one of several features."""
    if group.column not in dataset.table or dataset.table.shape[1] == 1:
        return None
    return replace(
        dataset,
        table=dataset.table.drop(columns=group.column),
        schema=dataset.to_typed_table().drop_column(group.column).schema,
        groups=group.group_ids,
    )


def _plan_random_splits(
    dataset: Dataset, group: GroupScheme | None, rng: np.random.Generator, *, is_headline: bool
) -> EstimatePlan:
    duplicate_ids = compute_dataset_duplicate_ids(dataset)
    method, splits = _make_folds(dataset, duplicate_ids, rng, is_headline=is_headline)
    scope = None
    if not is_headline:
        method += " chosen at random"
        scope = "rows like the training rows" + (" (known groups)" if group else "")
    if len(np.unique(duplicate_ids)) < (1 - MIN_DUPLICATE_NOTICE_FRACTION) * len(duplicate_ids):
        method += ", with duplicate rows kept together"
    return EstimatePlan(
        split="random",
        scope=scope,
        method=method,
        dataset=dataset,
        splits=splits,
        cluster_ids=[duplicate_ids],
        is_headline=is_headline,
    )


def _make_folds(
    dataset: Dataset, group_ids: Array, rng: np.random.Generator, *, is_headline: bool
) -> tuple[str, list[Split]]:
    """Return a description of the test rows, and as many of `N_FOLDS` folds as are needed."""
    strata = SCORERS[dataset.task].compute_strata(dataset.labels)
    splits = make_kfold_splits(strata, group_ids, N_FOLDS, rng)
    n_rows = len(group_ids)
    if not is_headline:
        splits = splits[: 2 if n_rows < MIN_ROWS_FOR_ONE_SECONDARY_FOLD else 1]
    elif _is_one_split_enough(dataset, splits[0]):
        splits = splits[:1]
    else:
        return f"{len(splits)}-fold cross-validation of all {n_rows:,} rows", splits
    return format_count(sum(len(split.test) for split in splits), "held-out row"), splits


def _is_one_split_enough(dataset: Dataset, split: Split) -> bool:
    """Return whether `dataset` is large and, for classification, `split` tests it well.

    Every learnable class must be tested, and at least two on `MIN_TEST_ROWS` rows.
    """
    if len(dataset.labels) <= MAX_ROWS_FOR_CROSS_VALIDATION:
        return False
    if dataset.task == "regression":
        return True
    test_counts = caveats.count_test_rows(dataset, split.test)
    is_learnable = caveats.count_test_rows(dataset, np.arange(len(dataset.labels))) > 1
    n_well_tested = (test_counts >= caveats.MIN_TEST_ROWS).sum()
    return bool(test_counts[is_learnable].all() and n_well_tested >= 2)
