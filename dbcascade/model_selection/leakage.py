"""Detection of target leakage: columns that are unlikely to be known at prediction time."""

import shlex

import numpy as np
import pandas as pd

from dbcascade.io.dataset import Dataset
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection.protocols import compute_dataset_group_ids, encode_ordinal
from dbcascade.model_selection.schemes import GroupScheme, TimeScheme
from dbcascade.model_selection.splits import merge_group_ids
from dbcascade.schema.structure_columns import find_group_candidates
from dbcascade.utils.arrays import Array, subsample_indices

MIN_GROUPS = 20
MAX_SAMPLE_ROWS = 4000
MAX_ERROR_RATIO = 0.1  # a column leaks if its error is below this fraction of the baseline's


def find_target_copies(dataset: Dataset) -> list[str]:
    """Return the columns that equal the target, apart from a minority of missing values."""
    if dataset.image_shape:
        return []
    return [
        str(name)
        for name, column in dataset.table.items()
        if _is_target_copy(column, dataset.labels)
    ]


def _is_target_copy(column: pd.Series, labels: Array) -> bool:
    values = column.reset_index(drop=True).dropna()
    if 2 * len(values) <= len(labels):
        return False
    pairs = zip(values, labels[values.index], strict=True)
    return all(_normalize_value(value) == _normalize_value(label) for value, label in pairs)


def _normalize_value(value: object) -> object:
    """Map equivalent values to one: 1, 1.0, "1" and True are equal, as are "Yes" and "yes"."""
    text = str(value).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def describe_leaking_columns(
    dataset: Dataset, time: TimeScheme | None = None, group: GroupScheme | None = None
) -> list[str]:
    """Return a warning for each leaking column, under the schemes that the estimate uses.

    Their own columns are exempt: a smooth trend is not leakage, and groups are held out whole.
    """
    exempt_names = [scheme.column for scheme in (time, group) if scheme]
    names = [name for name in find_leaking_columns(dataset, group) if name not in exempt_names]
    identifier_names = find_group_candidates(dataset.to_typed_table()) if names else {}
    return [_describe_leak(name, name in identifier_names) for name in names]


def _describe_leak(name: str, is_identifier: bool) -> str:
    finding = f"The column {name!r} alone predicts the target almost perfectly."
    if is_identifier:  # if it is only dropped, the other columns still identify each group
        return (
            f"{finding} The column holds recurring identifiers, so the scores may be optimistic "
            f"for unseen groups; set group={shlex.quote(name)} to hold out whole groups and "
            "exclude the column from the features."
        )
    return (
        f"{finding} If the column is unknown at prediction time, this is leakage and the scores "
        "are optimistic; list it in drop."
    )


def find_leaking_columns(dataset: Dataset, group: GroupScheme | None = None) -> list[str]:
    """Return the columns from which a 1-nearest-neighbor model predicts the target almost exactly.

    The error is cross-validated on two folds of whole split groups. Otherwise duplicate rows
    would be each other's neighbors, and every column would appear to leak. The same holds for
    a column that is constant within each group of `group`.
    """
    if dataset.image_shape:
        return []
    group_ids = compute_dataset_group_ids(dataset)
    if group and group.group_ids.max() + 1 >= MIN_GROUPS:
        group_ids = merge_group_ids(group_ids, group.group_ids)
    n_groups = group_ids.max() + 1
    if n_groups < MIN_GROUPS:
        return []
    rng = np.random.default_rng(0)
    indices = rng.permutation(subsample_indices(np.arange(len(group_ids)), MAX_SAMPLE_ROWS, rng))
    is_first_fold = (rng.permutation(n_groups) % 2 == 0)[group_ids[indices]]
    if is_first_fold.all() or not is_first_fold.any():
        return []

    scorer = SCORERS[dataset.task]
    labels = dataset.labels[indices]
    baseline = scorer.predict_baseline(labels, len(indices))
    max_error = (MAX_ERROR_RATIO * scorer.compute_errors(labels, baseline.values)).sum()
    matrix = encode_ordinal(dataset.table.take(indices))
    leaking_columns = []
    for name, column in zip(dataset.table, matrix.T, strict=True):
        values = np.nan_to_num(column.astype(float), nan=-1e300, posinf=1e299, neginf=-1e299)
        error = 0
        for is_test in (is_first_fold, ~is_first_fold):
            neighbors = _find_nearest_indices(values[~is_test], values[is_test])
            error += scorer.compute_errors(labels[is_test], labels[~is_test][neighbors]).sum()
        if error < max_error:
            leaking_columns.append(name)
    return leaking_columns


def _find_nearest_indices(train_values: Array, test_values: Array) -> Array:
    """Return the index of the nearest of `train_values` for each of `test_values`."""
    unique_values, first_indices = np.unique(train_values, return_index=True)
    midpoints = (unique_values[:-1] + unique_values[1:]) / 2
    return first_indices[np.searchsorted(midpoints, test_values)]
