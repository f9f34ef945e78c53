"""The splits of a dataset, with the time and group structure that they follow or ignore."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from dbcascade.model_selection.schemes import TimeScheme
from dbcascade.model_selection.splits import Split
from dbcascade.model_selection.time_splits import compute_time_order
from dbcascade.model_selection.trends import find_drifting_columns
from dbcascade.models.structure import Structure, detect_dataset_structure
from dbcascade.schema.structure_columns import find_time_candidates, require_time_column


@dataclass(frozen=True)
class SplitPlan:
    """The splits of one dataset, which all models share."""

    protocol: Protocol
    splits: list[Split]
    time_scheme: TimeScheme | None
    ignored_structure: Structure
    drifting_columns: list[str]  # empty unless the splits are in order of time

    @property
    def time_column(self) -> str | None:
        return self.time_scheme.column if self.time_scheme else None

    @property
    def ignored_columns(self) -> dict[str, str]:
        """The columns of `ignored_structure`, under the keys "time" and "group"."""
        schemes = (self.ignored_structure.time, self.ignored_structure.group)
        return {scheme.split: scheme.column for scheme in schemes if scheme}


def make_split_plan(dataset: Dataset, protocol: Protocol, seed: int) -> SplitPlan:
    """Split `dataset`. With `fold_column`, the plan's protocol has the number of folds found."""
    time_scheme = select_time_scheme(dataset) if protocol.is_time_ordered else None
    splits = make_protocol_splits(dataset, protocol, seed, time_scheme)
    if protocol.fold_column:
        n_folds = len(splits) // protocol.repeats
        update = {"kind": "kfold", "folds": n_folds} if n_folds > 1 else {"kind": "official"}
        protocol = protocol.model_copy(update=update)
    ignored_structure = find_ignored_structure(dataset, protocol, splits)
    drifting_columns = _find_drift(dataset, protocol, time_scheme)
    return SplitPlan(protocol, splits, time_scheme, ignored_structure, drifting_columns)


def _find_drift(dataset: Dataset, protocol: Protocol, scheme: TimeScheme | None) -> list[str]:
    if not protocol.is_time_ordered:
        return []
    features, order = dataset.table, np.arange(len(dataset.labels))
    if scheme:
        features = features.drop(columns=scheme.column, errors="ignore")
        order = compute_time_order(dataset, scheme)
        order = order[~np.isnan(scheme.times[order])]
    target = pd.Series(dataset.labels, name=dataset.schema.target.name)
    return find_drifting_columns(features, target, order, protocol)


def select_time_scheme(dataset: Dataset) -> TimeScheme | None:
    """Return the scheme for `dataset.time_column`, or None if the dataset has no time column.

    Among several candidates, "auto" selects the one that the probe finds, and otherwise the one
    with the most distinct times.
    """
    if dataset.time_column is None or dataset.image_shape:
        return None
    table = dataset.to_typed_table()
    if dataset.time_column != "auto":
        return TimeScheme(*require_time_column(table, dataset.time_column))
    schemes = [TimeScheme(*item) for item in find_time_candidates(table).items()]
    if len(schemes) > 1 and (detected_scheme := detect_dataset_structure(dataset).time):
        return detected_scheme
    return max(schemes, key=lambda scheme: len(np.unique(scheme.times)), default=None)


def find_ignored_structure(dataset: Dataset, protocol: Protocol, splits: list[Split]) -> Structure:
    """Return the time and group schemes that make the scores on `splits` optimistic.

    An official split is not checked, because it defines the rows that the scores are for.
    """
    if dataset.image_shape or protocol.kind in ("official", "in_sample"):
        return Structure()
    structure = detect_dataset_structure(dataset)
    group = structure.group
    is_group_divided = group is not None and any(
        np.isin(group.group_ids[test], group.group_ids[train]).any() for train, test in splits
    )
    return Structure(
        structure.time if protocol.is_random else None, group if is_group_divided else None
    )
