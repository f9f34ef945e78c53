"""The time and group columns by which `fit` splits a dataset, and its messages about them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.schemes import GroupScheme
from dbcascade.models.structure import Structure, detect_dataset_structure
from dbcascade.schema.structure_columns import find_group_candidates
from dbcascade.utils.arrays import Array


def resolve_structure(dataset: Dataset, group_column: str | None) -> Structure:
    """Detect the structure of `dataset`. The user's `group_column` replaces a detected one."""
    structure = detect_dataset_structure(dataset)
    if group_column is None or dataset.groups is None:
        return structure
    return replace(structure, group=GroupScheme(group_column, pd.factorize(dataset.groups)[0]))


def select_series_ids(dataset: Dataset, times: Array) -> Array:
    """Return the id of each row's time series, or zeros if the rows form one series.

    The ids come from a group candidate, or else from a categorical column that distinguishes all
    rows with equal times, as a store's name does in a table of daily sales.
    """
    candidates = find_group_candidates(dataset.to_typed_table()) | dataset.dropped_group_ids
    if candidates:
        return next(iter(candidates.values()))
    if pd.Index(times).has_duplicates:
        for name, column_type in dataset.column_types.items():
            if column_type == "category":
                series_ids = pd.factorize(dataset.table[name], use_na_sentinel=False)[0]
                if pd.MultiIndex.from_arrays([times, series_ids]).is_unique:
                    return series_ids
    return np.zeros(len(times), int)


def can_extrapolate(estimator: Any) -> bool:
    """Return whether `estimator` adds predictors for later rows and for unseen groups."""
    if not hasattr(type(estimator), "group_column_"):
        return False
    return estimator.recipe != "paper" or estimator.time_column not in ("auto", None)


def describe_structure(dataset: Dataset, structure: Structure, estimator: Any) -> list[str]:
    """Describe each column of `structure` that the user did not name, and what uses the columns."""
    messages = []
    if structure.time and dataset.time_column == "auto":
        messages.append(
            f"Found the time column {structure.time.column!r}: later rows are harder to predict "
            "than random rows. To override, pass --set time_column=NAME or time_column=none."
        )
    if structure.group and dataset.groups is None:
        n_groups = structure.group.group_ids.max() + 1
        messages.append(
            f"Found the group column {structure.group.column!r} ({n_groups:,} groups): unseen "
            "groups are harder to predict than known groups. To override, pass --set group=NAME."
        )
    has_detected_group = structure.group and dataset.groups is None
    if (structure.time or has_detected_group) and not can_extrapolate(estimator):
        rows = "later rows" if structure.time else "unseen groups"
        messages.append(
            f"The estimate tests {rows}, but this model is trained without regard to that. The "
            "default cascade adds a model for them."
        )
    return messages
