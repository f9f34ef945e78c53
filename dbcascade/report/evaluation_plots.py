"""Plots that evaluate predictions against the true targets."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import precision_recall_curve, roc_curve

from dbcascade.report.plot_style import (
    COLORS,
    GRAY,
    add_legend,
    convert_to_rgb,
    create_subplots,
    truncate_label,
)
from dbcascade.utils.arrays import Array

MAX_CLASS_TICKS = 34
MAX_ANNOTATED_CLASSES = 16
MAX_SCATTER_POINTS = 2000
MIN_ROWS_PER_CALIBRATION_BIN = 10
IMAGES_PER_ROW = 8


def plot_confusion_matrix(counts: Array, classes: Sequence[str]) -> Figure:
    """Plot `counts[true, predicted]`, colored by the fraction of each true class."""
    n_classes = len(classes)
    height = float(np.clip(1.8 + 0.32 * n_classes, 2.8, 8))
    figure, axes = create_subplots(width=height * 1.2, height=height)
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ticks = range(0, n_classes, ceil(n_classes / MAX_CLASS_TICKS))
    labels = [truncate_label(classes[index]) for index in ticks]
    if max(map(len, labels)) > 2:
        axes.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if n_classes <= MAX_ANNOTATED_CLASSES:
        for i, j in np.argwhere(counts):
            color = "white" if fractions[i, j] > 0.55 else "black"
            axes.text(j, i, counts[i, j], ha="center", va="center", color=color, fontsize=7.5)
    figure.colorbar(image, ax=axes, shrink=0.7, label="Fraction of the true class")
    return figure


def plot_prediction_error(y_true: Array, y_pred: Array, color: str) -> Figure:
    """Plot predicted against true values, and residuals against predicted values."""
    figure, (value_axes, residual_axes) = create_subplots(2, width=4.4, height=3.6)
    stride = ceil(len(y_true) / MAX_SCATTER_POINTS)
    y_true, y_pred = y_true[::stride], y_pred[::stride]
    limits = [y_true.min(), y_true.max()]
    value_axes.plot(limits, limits, color=GRAY, lw=1)
    value_axes.plot(y_true, y_pred, ".", ms=3, alpha=0.5, color=color)
    value_axes.set(xlabel="True value", ylabel="Predicted value")
    residual_axes.axhline(0, color=GRAY, lw=1)
    residual_axes.plot(y_pred, y_true - y_pred, ".", ms=3, alpha=0.5, color=color)
    residual_axes.set(xlabel="Predicted value", ylabel="Residual (true minus predicted)")
    return figure


def plot_calibration_curves(
    bins_by_model: Mapping[str, Array], colors: Mapping[str, str]
) -> Figure:
    """Plot accuracy against confidence for each model.

    Each array has shape (3, n_bins): row counts, sums of confidences and correct-prediction counts.
    """
    figure, axes = create_subplots(width=3.6, height=3.4)
    axes.plot([0, 1], [0, 1], color=GRAY, lw=1)
    lines = []
    for model, (row_counts, confidence_sums, correct_counts) in bins_by_model.items():
        mask = row_counts >= min(MIN_ROWS_PER_CALIBRATION_BIN, row_counts.max())
        confidences = confidence_sums[mask] / row_counts[mask]
        accuracies = correct_counts[mask] / row_counts[mask]
        lines += axes.plot(confidences, accuracies, "o-", ms=4, color=colors[model])
    axes.set(xlabel="Confidence in the predicted class", ylabel="Accuracy")
    add_legend(axes, lines, list(bins_by_model))
    return figure


def plot_roc_and_precision_recall(
    predictions_by_class: Mapping[str, tuple[Array, Array, Array]],
) -> Figure:
    """Plot one-vs-rest curves, with a marker at the model's operating point.

    Each class maps to (y_true, probabilities, y_pred), where y_true and y_pred are boolean.
    """
    figure, (roc_axes, pr_axes) = create_subplots(2, width=3.8, height=3.4)
    roc_axes.plot([0, 1], [0, 1], color=GRAY, lw=1)
    lines = []
    for color, predictions in zip(COLORS, predictions_by_class.values(), strict=False):
        y_true, probabilities, y_pred = predictions
        recall = y_pred[y_true].mean()
        false_positive_rates, true_positive_rates, _ = roc_curve(y_true, probabilities)
        roc_axes.plot(false_positive_rates, true_positive_rates, color=color)
        roc_axes.plot(y_pred[~y_true].mean(), recall, "o", color=color, mec="black")
        precisions, recalls, _ = precision_recall_curve(
            y_true, probabilities, drop_intermediate=True
        )
        lines += pr_axes.plot(recalls, precisions, color=color, drawstyle="steps-post")
        if y_pred.any():
            pr_axes.plot(recall, y_true[y_pred].mean(), "o", color=color, mec="black")
    roc_axes.set(title="ROC", xlabel="False positive rate", ylabel="Recall")
    pr_axes.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
    add_legend(pr_axes, lines, list(predictions_by_class))
    return figure


def plot_misclassified_images(examples: Sequence[Mapping[str, Any]]) -> Figure:
    """Plot examples with the keys pixels (0 to 255), truth, prediction, row and confidence."""
    n_rows = ceil(len(examples) / IMAGES_PER_ROW)
    figure = Figure(figsize=(8, 1.5 * n_rows))
    images = convert_to_rgb(np.array([example["pixels"] for example in examples])) / 255
    for position, (example, image) in enumerate(zip(examples, images, strict=True), start=1):
        axes = figure.add_subplot(n_rows, IMAGES_PER_ROW, position)
        axes.imshow(image, interpolation="none")
        true_label = truncate_label(example["truth"], 12)
        predicted_label = truncate_label(example["prediction"], 12)
        details = f"row {example['row']}, {example['confidence']:.0%}"
        axes.set_title(f"{true_label}\nas {predicted_label}\n{details}", fontsize=7)
        axes.set_axis_off()
    return figure


def plot_train_test_accuracy(accuracies: Mapping[str, Sequence[tuple[float, float]]]) -> Figure:
    """Plot each split's (training accuracy, test accuracy), in one subplot per dataset."""
    figure, subplots = create_subplots(len(accuracies), width=2.3, height=2.6)
    subplots = np.atleast_1d(subplots)
    for axes, (dataset, splits) in zip(subplots, accuracies.items(), strict=True):
        lines = axes.plot(range(1, len(splits) + 1), 100 * np.array(splits), "o-", ms=3)
        axes.set(title=truncate_label(dataset), xlabel="Split", xlim=(0.5, len(splits) + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    subplots[0].set_ylabel("Accuracy (%)")
    add_legend(subplots[-1], lines, ["Training rows", "Test rows"])
    return figure
