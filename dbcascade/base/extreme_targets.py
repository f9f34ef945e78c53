"""Extreme regression targets, which may be large losses or typing errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dbcascade.base.linear_probe import predict_least_squares
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import make_kfold_splits
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.errors import format_count

MIN_ROWS_FOR_OUTLIERS = 30
MAX_SAMPLE_ROWS = 5000
# Beyond a wide gap, up to this many rows and this fraction of the rows are extreme. A model can
# learn from more.
MAX_CLUSTER_ROWS = 50
MAX_CLUSTER_FRACTION = 0.1
# The features explain an extreme target if a forest gives it this probability of being extreme, or
# if a linear model predicts this fraction of its distance from the median.
MIN_EXPLAINED_FRACTION = 0.25
# Among the rows that the forest ranks highest, this fraction must be extreme. Otherwise they are a
# segment with a higher risk, whose rows are mostly ordinary.
MIN_EXPLAINED_PRECISION = 0.5
# For a quantile, outliers are capped until this many rows share the cap.
MIN_CAPPED_ROWS = 5


def find_extreme_targets(y: Array) -> Array:
    """Return a mask of the values that lie far beyond either tail of `y`."""
    return (y > compute_fence(y)) | (-y > compute_fence(-y))


def detect_target_outliers(data: TrainingData) -> Array:
    """Return a mask of the rows whose target is extreme and not explained by their features."""
    is_outlier = find_extreme_targets(data.targets.values)
    if is_outlier.any():
        is_extreme = is_outlier.copy()
        is_outlier &= ~_is_explained_by_forest(data, is_extreme)
        is_outlier[is_extreme] &= ~_is_explained_linearly(data, is_extreme)
    return is_outlier


def cap_outliers(y: Array, is_outlier: Array, *, keeps_tails: bool) -> Array:
    """Clip the outliers of `y` to the range of the other values, so that they swamp no effect.

    `keeps_tails` widens that range to the `MIN_CAPPED_ROWS` most extreme values, for a quantile.
    """
    if not is_outlier.any():
        return y
    other_values = y[~is_outlier]
    if keeps_tails:
        other_values = np.append(other_values, np.sort(y)[[MIN_CAPPED_ROWS - 1, -MIN_CAPPED_ROWS]])
    return y.clip(other_values.min(), other_values.max())


def summarize_targets(y: Array, weights: Array, indices: Array, details: str = "") -> str:
    """Return the number of targets at `indices`, any `details`, and their share of the total."""
    magnitudes = abs(y) * weights
    fraction = magnitudes[indices].sum() / magnitudes.sum()
    subject = format_count(len(indices), "extreme target")
    return f"{subject}{details} with {fraction:.1%} of the target's total"


def format_kept_notice(description: str, n_typing_errors: int) -> str:
    """Say how a model treated the targets in `description`."""
    if not n_typing_errors:
        return f"kept {description}"
    return (
        f"kept {description}; {format_count(n_typing_errors, 'likely typing error')} got a "
        "plausible value instead, also in the predicted total"
    )


def format_outlier_remedy(params: Mapping[str, Any]) -> str:
    """Name the remedies for typing errors that an estimator with `params` has."""
    remedies = ["correct the data"]
    if params.get("keep_outliers"):
        remedies.append("set keep_outliers=false")
    if params.get("loss") in ("auto", "squared_error", "poisson"):
        remedies.append("set loss=absolute_error")
    return f"for typing errors, {', or '.join(remedies)}"


def compute_fence(y: Array) -> float:
    """Return the value above which a target is extreme.

    The fence grows with the heaviness of the tail, so a skewed target keeps its large values.
    Values equal to the median are ignored, so a zero-inflated target is judged by its other values.
    """
    median = np.median(y)
    distances = abs(y[y != median] - median)
    if len(distances) < MIN_ROWS_FOR_OUTLIERS:
        return np.inf
    # At least three rows lie in the tail, so two outliers cannot set the fence.
    tail_fraction = max(0.03, 3 / len(distances))
    cluster_fraction = min(MAX_CLUSTER_FRACTION, MAX_CLUSTER_ROWS / len(distances))
    distance = min(
        _extrapolate_tail(distances, tail_fraction, min_factor=4),
        _extrapolate_tail(distances, max(tail_fraction, cluster_fraction), min_factor=20),
    )
    return float(median + distance)


def _extrapolate_tail(distances: Array, tail_fraction: float, min_factor: float) -> float:
    """Return a distance that the tail does not reach, ignoring its outermost `tail_fraction`."""
    quantiles = [1 - 5 * tail_fraction, 1 - tail_fraction]
    inner, outer = np.quantile(distances, quantiles, method="lower")
    return outer * max(min_factor, (outer / inner) ** 3)


def _is_explained_by_forest(data: TrainingData, is_extreme: Array) -> Array:
    """Return a mask of the rows for which a random forest predicts `is_extreme` out of fold."""
    from sklearn.ensemble import RandomForestRegressor

    rng = np.random.default_rng(0)
    regular_indices = subsample_indices(np.flatnonzero(~is_extreme), MAX_SAMPLE_ROWS, rng)
    indices = np.union1d(np.flatnonzero(is_extreme), regular_indices)
    labels = is_extreme[indices]
    weights = np.where(labels, 1, (~is_extreme).sum() / len(regular_indices))
    forest = RandomForestRegressor(
        n_estimators=10,
        max_depth=4,
        max_features=min(1.0, 50 / data.matrix.shape[1]),
        random_state=0,
    )
    probabilities = np.zeros(len(indices))
    for train, test in make_kfold_splits(labels, data.split_group_ids[indices], 5, rng):
        forest.fit(data.matrix[indices[train]], labels[train], weights[train])
        probabilities[test] = forest.predict(data.matrix[indices[test]])
    order = np.lexsort([labels, -probabilities])[: (probabilities >= MIN_EXPLAINED_FRACTION).sum()]
    n_extreme = labels[order].cumsum()
    is_precise = (n_extreme > 1) & (n_extreme >= MIN_EXPLAINED_PRECISION * weights[order].cumsum())
    n_explained = np.flatnonzero(is_precise).max(initial=-1) + 1
    return np.isin(np.arange(len(is_extreme)), indices[order[:n_explained]])


def _is_explained_linearly(data: TrainingData, is_extreme: Array) -> Array:
    """Return, for each extreme row, whether a linear model of the other rows extrapolates to it."""
    y = data.targets.values
    y_pred = predict_least_squares(data, np.flatnonzero(~is_extreme), np.flatnonzero(is_extreme))
    mean = y[~is_extreme].mean()
    return (y_pred - mean) / (y[is_extreme] - mean) >= MIN_EXPLAINED_FRACTION
