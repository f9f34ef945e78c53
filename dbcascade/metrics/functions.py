"""Metric functions with optional row weights. Class labels are encoded as indices from 0.

They equal scikit-learn's, whose input validation takes longer than a small trial's whole fit.
"""

from typing import Any

import numpy as np
from scipy.special import kl_div

from dbcascade.utils.arrays import Array

N_CALIBRATION_BINS = 10


def compute_class_scores(
    y_true: Array, y_pred: Array, n_classes: int, weights: Array
) -> dict[str, Array]:
    """Compute the precision, recall, F1 and support of each class under several row weightings.

    `weights` has shape (n_weightings, n_rows), and each result (n_weightings, n_classes).
    Undefined scores are NaN.
    """
    # A separate range of labels for each weighting lets one call score all the weightings.
    label_offsets = n_classes * np.arange(len(weights))[:, None]

    def sum_by_class(labels: Array, values: Array) -> Array:
        sums = np.bincount(
            (labels + label_offsets).ravel(), values.ravel(), n_classes * len(values)
        )
        return sums.reshape(-1, n_classes)

    support, predicted = sum_by_class(y_true, weights), sum_by_class(y_pred, weights)
    correct = sum_by_class(y_true, weights * (y_true == y_pred))
    with np.errstate(invalid="ignore"):
        return {
            "precision": correct / predicted,
            "recall": correct / support,
            "f1": 2 * correct / (support + predicted),
            "support": support,
        }


def compute_label_scores(
    y_true: Array, y_pred: Array, n_classes: int, weights: Array
) -> dict[str, Array]:
    """Compute the accuracy, macro F1, weighted F1 and balanced accuracy under several weightings.

    `weights` has shape (n_weightings, n_rows), and each result (n_weightings,).
    """
    class_scores = compute_class_scores(y_true, y_pred, n_classes, weights)
    support = class_scores["support"]
    class_fractions = support / support.sum(axis=1, keepdims=True)
    return {
        "accuracy": np.nansum(class_scores["recall"] * class_fractions, axis=1),
        "macro_f1": np.nanmean(class_scores["f1"], axis=1),
        "weighted_f1": np.nansum(class_scores["f1"] * class_fractions, axis=1),
        "balanced_accuracy": np.nanmean(class_scores["recall"], axis=1),
    }


def find_confusion_entries(
    y_true: Array, y_pred: Array, n_classes: int
) -> tuple[Array, Array, Array]:
    """Find the nonzero entries of the confusion matrix.

    Return the true class of each entry, its predicted class, and the entry index of each row.
    """
    entries, entry_indices = np.unique(y_true * n_classes + y_pred, return_inverse=True)
    return entries // n_classes, entries % n_classes, entry_indices


def compute_log_loss(y_true: Array, probabilities: Array, weights: Array) -> float:
    true_probabilities = probabilities[np.arange(len(y_true)), y_true] / probabilities.sum(axis=1)
    epsilon = np.finfo(true_probabilities.dtype).eps
    losses = -np.log(true_probabilities.clip(epsilon, 1 - epsilon))
    return float(np.average(losses, weights=weights))


def compute_mcc(y_true: Array, y_pred: Array, n_classes: int, weights: Array) -> float:
    """Compute the Matthews correlation coefficient, which is 0 if either input is constant."""
    if np.ptp(y_true) == 0 or np.ptp(y_pred) == 0:
        return 0.0
    weights = weights / weights.sum()
    true_fractions = np.bincount(y_true, weights, n_classes)
    predicted_fractions = np.bincount(y_pred, weights, n_classes)
    covariance = weights @ (y_true == y_pred) - true_fractions @ predicted_fractions
    variances = 1 - np.square([true_fractions, predicted_fractions]).sum(axis=1)
    return float(covariance / np.sqrt(variances.prod()))


def compute_curve_areas(is_positive: Array, scores: Array, weights: Array) -> tuple[float, float]:
    """Compute the ROC AUC and the average precision. Both classes must have a positive weight."""
    _, threshold_indices = np.unique(-scores, return_inverse=True)
    positive_weights = np.bincount(threshold_indices, weights * is_positive)
    true_positives = positive_weights.cumsum()
    false_positives = np.bincount(threshold_indices, weights * ~is_positive).cumsum()
    roc_auc = np.trapezoid(
        np.append(0, true_positives / true_positives[-1]),
        np.append(0, false_positives / false_positives[-1]),
    )
    precisions = true_positives / (true_positives + false_positives)
    return float(roc_auc), float(np.average(precisions, weights=positive_weights))


def compute_regression_scores(
    y_true: Array, y_pred: Array, sample_weight: Array | None = None
) -> dict[str, float]:
    """Compute every regression metric. R² and Pearson's r are NaN where they are undefined."""

    def compute_mean(values: Array) -> float:
        return float(np.average(values, weights=sample_weight))

    y_true, y_pred = np.asarray(y_true, float), np.asarray(y_pred, float)
    mse = compute_mean((y_true - y_pred) ** 2)
    mae = compute_mean(abs(y_true - y_pred))
    scores = {"rmse": mse**0.5, "mse": mse, "mae": mae, "r2": np.nan, "pearson": np.nan}
    if np.ptp(y_true) > 0:
        covariance = np.cov(y_true, y_pred, aweights=sample_weight, bias=True)
        scores["r2"] = float(1 - mse / covariance[0, 0])
        if np.ptp(y_pred) > 0:
            scores["pearson"] = float(covariance[0, 1] / np.sqrt(covariance.diagonal()).prod())
    return scores


def compute_poisson_deviance(y_true: Array, y_pred: Array, weights: Array) -> float:
    """Compute the mean Poisson deviance, or NaN if a prediction makes its target impossible."""
    deviance = 2 * float(np.average(kl_div(y_true, y_pred), weights=weights))
    return deviance if np.isfinite(deviance) else np.nan


def compute_pinball_loss(y_true: Array, y_pred: Array, quantile: float, weights: Array) -> float:
    residuals = y_true - y_pred
    losses = np.maximum(quantile * residuals, (quantile - 1) * residuals)
    return float(np.average(losses, weights=weights))


def compute_calibration_bins(
    y_true: Array, probabilities: Array, sample_weight: Array | None = None
) -> list[Any]:
    """Return the row count, the summed confidence and the correct count of each confidence bin.

    These are sums, unlike the means of scikit-learn's `calibration_curve`, so that the results
    of several splits can be added. `sample_weight` is scaled to a mean of 1.
    """
    weights = np.ones(len(y_true), int)
    if sample_weight is not None:
        weights = sample_weight / (sample_weight.mean() or 1)
    confidence = probabilities.max(axis=1)
    is_correct = probabilities.argmax(axis=1) == y_true
    bin_indices = np.minimum((confidence * N_CALIBRATION_BINS).astype(int), N_CALIBRATION_BINS - 1)
    return [
        np.bincount(bin_indices, weights * values, N_CALIBRATION_BINS).tolist()
        for values in (1, confidence, is_correct)
    ]
