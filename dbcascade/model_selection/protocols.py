"""Evaluation protocols and their train/test splits, which depend only on the data and the seed."""

from itertools import pairwise
from math import ceil
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from dbcascade.io.dataset import Dataset
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection.predefined_folds import make_predefined_splits
from dbcascade.model_selection.schemes import TimeScheme
from dbcascade.model_selection.splits import (
    Split,
    compute_split_group_ids,
    make_kfold_splits,
    merge_group_ids,
)
from dbcascade.model_selection.time_splits import (
    compute_time_order,
    exclude_training_groups,
    make_time_splits,
    sort_split,
)
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.errors import InputError, format_count
from dbcascade.utils.yaml_loader import StrictModel

ROLLING_TRAIN_FRACTION = 0.5  # of the rows, in the first rolling split


class Protocol(StrictModel):
    """The `protocol` section of an experiment file."""

    kind: Literal["holdout", "kfold", "rolling", "official", "in_sample"] = "holdout"
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.3
    folds: Annotated[int, Field(ge=2, le=1000)] = 5
    repeats: Annotated[int, Field(ge=1, le=10_000)] = 1
    time_order: bool = False
    copies: Literal["together", "split"] = "together"
    fold_column: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_fold_column(self) -> Self:
        if self.fold_column and (self.is_time_ordered or self.kind == "in_sample"):
            conflict = "time_order" if self.time_order else f"the kind {self.kind}"
            raise ValueError(f"fold_column defines the splits, so {conflict} cannot; remove one")
        return self

    @property
    def is_fixed(self) -> bool:
        """Whether every repeat is the same single split, so that only the models' seeds differ."""
        if self.kind == "holdout":
            return self.time_order
        return self.kind in ("official", "in_sample")

    @property
    def is_random(self) -> bool:
        """Whether rows are assigned to the training and test sets at random."""
        return self.kind in ("holdout", "kfold") and not (self.time_order or self.fold_column)

    @property
    def is_time_ordered(self) -> bool:
        """Whether the test rows follow the training rows, so that repeats change only the seeds."""
        return self.kind == "rolling" or self.time_order

    @property
    def splits_per_repeat(self) -> int:
        return self.folds if self.kind in ("kfold", "rolling") else 1

    def describe(self, time_column: str | None = None) -> str:
        """Return a phrase such as "5-fold cross-validation, 3 times"."""
        by_column = f" by {time_column}" if time_column else ""
        order = f" in time order{by_column}" if self.time_order else ""
        description = {
            "holdout": f"a split of {1 - self.test_size:.0%} to {self.test_size:.0%}{order}",
            "kfold": f"{self.folds}-fold cross-validation{order}",
            "rolling": f"{self.folds} rolling forward splits{by_column}",
            "official": "the official split",
            "in_sample": "scored on its own training rows, which is optimistic",
        }[self.kind]
        if self.fold_column:
            folds = format_count(self.splits_per_repeat, "test fold")
            description = f"{folds} from the column {self.fold_column}"
        if self.is_random and self.copies == "split":
            description += ", with duplicate rows split independently"
        if self.repeats > 1:
            description += f", {self.repeats} times"
        return description


def compute_dataset_group_ids(dataset: Dataset, copies: str = "together") -> Array:
    """Return the split group id of each row.

    Rows of one group share an id, as do detected duplicates if `copies` is "together".
    """
    if copies == "together":
        return merge_group_ids(compute_dataset_duplicate_ids(dataset), dataset.groups)
    return merge_group_ids(np.arange(len(dataset.labels)), dataset.groups)


def compute_dataset_duplicate_ids(dataset: Dataset) -> Array:
    """Return an id for each row, shared by detected duplicates but not by chance repeats."""
    duplicate_ids = pd.factorize(dataset.row_hashes)[0]
    if duplicate_ids.max() + 1 == len(duplicate_ids):
        return duplicate_ids
    return compute_split_group_ids(encode_ordinal(dataset.table), duplicate_ids)


def encode_ordinal(table: pd.DataFrame) -> Array:
    """Convert `table` to a matrix, with non-numeric values as ranks from 1 and missing as NaN."""
    if set(table.dtypes) == {np.dtype("uint8")}:
        return table.to_numpy()  # pixels stay uint8, to save memory
    ranks = {}
    for name in table.select_dtypes(exclude=["number", "bool"]):
        codes = pd.factorize(table[name], sort=True)[0]
        ranks[name] = np.where(codes < 0, np.nan, codes + 1)
    columns = {name: ranks.get(name, table[name].array) for name in table}
    return pd.DataFrame(columns).to_numpy(float, na_value=np.nan)


def check_group_count(dataset: Dataset) -> None:
    """Raise InputError if the group column has a single value."""
    if dataset.groups is not None and len(pd.unique(dataset.groups)) < 2:
        raise InputError(
            f"the group column has the single value {str(dataset.groups[0])!r}, and one group "
            "cannot be split; set group to a column with at least 2 values, or omit group"
        )


def count_test_rows_in_training(dataset: Dataset, split: Split) -> int:
    """Count the test rows of `split` that are identical to a training row."""
    return int(np.isin(dataset.row_hashes[split.test], dataset.row_hashes[split.train]).sum())


def make_protocol_splits(
    dataset: Dataset, protocol: Protocol, seed: int, time_scheme: TimeScheme | None = None
) -> list[Split]:
    """Return `protocol.splits_per_repeat` splits for each repeat, in order of repeat.

    A time-ordered protocol follows `time_scheme`, and lists the rows of a split in order of time.
    Without `time_scheme`, `time_order` follows the order of the rows.
    """
    if protocol.fold_column:
        return make_predefined_splits(dataset) * protocol.repeats
    if protocol.is_time_ordered and time_scheme:
        order = compute_time_order(dataset, time_scheme)
        splits = _make_time_column_splits(dataset, protocol, time_scheme, order)
        return [sort_split(split, order) for split in splits] * protocol.repeats
    if protocol.kind == "rolling":
        reason = "time_column is none"
        if dataset.time_column:
            reason = "no date, year or period column was found"
        raise InputError(
            f"the protocol rolling needs a time column, but {reason}; set time_column to a column "
            "of dates or numbers, or use the protocol kfold with time_order: true if the rows are "
            "sorted by time"
        )
    indices = np.arange(len(dataset.labels))
    if protocol.kind == "in_sample":
        return [Split(indices, indices)] * protocol.repeats
    if protocol.kind == "official":
        if dataset.n_train is None:
            raise InputError(
                "the dataset has no official split; set test_path, or use the protocol holdout "
                "or kfold"
            )
        return [Split(indices[: dataset.n_train], indices[dataset.n_train :])] * protocol.repeats

    copies = protocol.copies if protocol.is_random else "split"
    group_ids = compute_dataset_group_ids(dataset, copies)
    _check_splittable(dataset, protocol, int(group_ids.max()) + 1)
    if protocol.time_order:
        return _make_row_order_splits(group_ids, protocol) * protocol.repeats
    strata = SCORERS[dataset.task].compute_strata(dataset.labels)
    if protocol.kind == "holdout":
        return make_holdout_splits(strata, group_ids, protocol.test_size, protocol.repeats, seed)
    rng = np.random.default_rng(seed)
    splits = []
    for _ in range(protocol.repeats):
        splits += make_kfold_splits(strata, group_ids, protocol.folds, rng)
    return splits


def _check_splittable(dataset: Dataset, protocol: Protocol, n_groups: int) -> None:
    """Raise InputError if `n_groups` split groups are too few for `protocol`."""
    min_groups = 2
    if protocol.kind == "kfold":
        # In time order, the first block of rows is only ever used for training.
        min_groups = protocol.folds + 1 if protocol.time_order else protocol.folds
    if n_groups >= min_groups:
        return
    if dataset.groups is not None:
        noun = "group"
    elif n_groups < len(dataset.labels):
        noun = "distinct row"
    else:
        noun = "row"
    raise InputError(
        f"the dataset has {format_count(n_groups, noun)}, too few to split; the protocol "
        f"{protocol.kind} needs at least {min_groups}"
    )


def _make_time_column_splits(
    dataset: Dataset, protocol: Protocol, scheme: TimeScheme, order: Array
) -> list[Split]:
    """Return the splits of one repeat. `order` holds the row indices in order of time."""
    if protocol.kind == "rolling":
        starts = np.linspace(ROLLING_TRAIN_FRACTION, 1, protocol.folds, endpoint=False)
        splits = make_time_splits(scheme, starts)
        if dataset.groups is None:
            return splits
        return [exclude_training_groups(split, dataset.groups) for split in splits]
    single_repeat = protocol.model_copy(update={"repeats": 1})
    if protocol.kind in ("official", "in_sample"):
        return make_protocol_splits(dataset, single_repeat, seed=0)
    if dataset.groups is not None:  # whole groups, in the order of their first time
        order = order[~np.isnan(scheme.times[order])]
        splits = make_protocol_splits(dataset.take(order), single_repeat, seed=0)
        return [Split(order[train], order[test]) for train, test in splits]
    if protocol.kind == "holdout":
        return make_time_splits(scheme, np.array([1 - protocol.test_size]))
    return make_time_splits(scheme, np.arange(1, protocol.folds + 1) / (protocol.folds + 1))


def _make_row_order_splits(group_ids: Array, protocol: Protocol) -> list[Split]:
    """Return forward splits, which train on earlier groups and test on later ones.

    Groups are ordered by their first row.
    """
    n_groups = group_ids.max() + 1
    if protocol.kind == "holdout":
        edges = [max(1, n_groups - ceil(protocol.test_size * n_groups)), n_groups]
    else:
        edges = np.linspace(0, n_groups, protocol.folds + 2).astype(int)[1:].tolist()
    splits = []
    for start, stop in pairwise(edges):
        is_test = (group_ids >= start) & (group_ids < stop)
        splits.append(Split(np.flatnonzero(group_ids < start), np.flatnonzero(is_test)))
    return splits


def make_holdout_splits(
    strata: Array, group_ids: Array, test_size: float, n_repeats: int, seed: int
) -> list[Split]:
    """Return `n_repeats` random splits of whole groups, stratified if there are enough groups.

    `test_size` is a fraction of the groups. The stratum of a group is that of its first row.
    """
    _, first_indices, group_ids = np.unique(group_ids, return_index=True, return_inverse=True)
    n_groups = len(first_indices)
    group_strata = strata[first_indices]
    stratum_sizes = np.bincount(group_strata)
    # StratifiedShuffleSplit rejects a stratum of one member, so those join the largest stratum.
    group_strata = np.where(stratum_sizes[group_strata] < 2, stratum_sizes.argmax(), group_strata)
    n_test = min(ceil(test_size * n_groups), n_groups - 1)
    n_strata = len(np.unique(group_strata))
    can_stratify = stratum_sizes.max() > 1 and min(n_test, n_groups - n_test) >= n_strata
    splitter_class = StratifiedShuffleSplit if can_stratify else ShuffleSplit
    splitter = splitter_class(n_repeats, test_size=n_test, random_state=seed)
    return [
        Split.from_test_mask(np.isin(group_ids, test_groups))
        for _, test_groups in splitter.split(group_strata, group_strata)
    ]


def subsample_dataset(
    dataset: Dataset, protocol: Protocol, max_rows: int | None, seed: int
) -> Dataset:
    """Sample at most `max_rows` rows. The protocol "official" retains its whole test set too."""
    n_candidates = len(dataset.labels)
    if protocol.kind == "official" and dataset.n_train and not protocol.fold_column:
        n_candidates = dataset.n_train
    if max_rows is None or n_candidates <= max_rows:
        return dataset
    indices = subsample_indices(np.arange(n_candidates), max_rows, np.random.default_rng(seed))
    official_test_indices = np.arange(n_candidates, len(dataset.labels))
    return dataset.take(np.concatenate([indices, official_test_indices]))
