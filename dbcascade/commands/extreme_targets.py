"""The messages of `fit` on extreme values of a numeric target."""

import numpy as np

from dbcascade.base import extreme_targets
from dbcascade.base.estimator import TableEstimator
from dbcascade.io.dataset import Dataset
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import format_items


def describe_extreme_targets(dataset: Dataset, model: TableEstimator) -> list[str]:
    """Name the extreme targets of `dataset`, and say how the fitted `model` treated them."""
    if dataset.task != "regression":
        return []
    if len(excluded_indices := model.diagnostics_.outliers):
        values = _describe_values(dataset, excluded_indices)
        return [f"excluded {values} from training; set keep_outliers=true if the values are valid"]
    indices = np.flatnonzero(_get_weights(dataset))
    indices = indices[extreme_targets.find_extreme_targets(dataset.labels[indices])]
    if not len(indices):
        return []
    description = _describe_values(dataset, indices)
    notice = extreme_targets.format_kept_notice(description, model.diagnostics_.n_typing_errors)
    return [f"{notice}; {extreme_targets.format_outlier_remedy(model.get_params(deep=False))}"]


def _get_weights(dataset: Dataset) -> Array:
    return np.ones(len(dataset.labels)) if dataset.sample_weight is None else dataset.sample_weight


def _describe_values(dataset: Dataset, indices: Array) -> str:
    row_numbers = (dataset.row_indices[indices] + 1).tolist()
    noun = "data row" if len(row_numbers) == 1 else "data rows"
    values = dataset.labels[indices]
    most_extreme = values[abs(values - np.median(dataset.labels)).argmax()]
    details = f" ({noun} {format_items(row_numbers)}; the most extreme is {most_extreme:.6g})"
    return extreme_targets.summarize_targets(
        dataset.labels, _get_weights(dataset), indices, details
    )
