"""Plots that inspect a fitted model: training history, learned parameters and Shapley values."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from dbcascade.models.fuzzy.memberships import Bells
from dbcascade.report.plot_style import (
    COLORS,
    GRAY,
    add_legend,
    convert_to_rgb,
    create_subplots,
    truncate_label,
)
from dbcascade.utils.arrays import Array

MAX_SPLITS = 20
FILTERS_PER_ROW = 16
N_DEPENDENCE_BINS = 12
MAX_CATEGORIES = 12
MIN_ROWS_PER_CATEGORY = 3


def plot_layer_scores(layers: pd.DataFrame, color: str) -> Figure:
    """Plot the mean and variance of the learners' scores by cascade layer, one line per split."""
    figure, subplots = create_subplots(2, width=4)
    if "mean_r2" in layers:
        score_column, metric_name = "mean_r2", "R²"
    elif "mean_d2" in layers:
        score_column, metric_name = "mean_d2", "D²"
    else:
        score_column, metric_name = "mean_accuracy", "accuracy"
    layers = layers.assign(score=100 * layers[score_column])
    y_labels = {
        "score": f"Learners' mean held-out {metric_name} (%)",
        "variance": "Variance (points²)",
    }
    for axes, (column, y_label) in zip(subplots, y_labels.items(), strict=True):
        for _, split in islice(layers.groupby("split"), MAX_SPLITS):
            axes.plot(split["layer"], split[column], "o-", color=color, alpha=0.6, ms=4)
        axes.set(xlabel="Cascade layer", ylabel=y_label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def plot_unit_selection(hidden_units: pd.DataFrame, color: str) -> Figure:
    """Plot the selection criteria of the hidden units, in one subplot for each of three DBNs."""
    figure, subplots = create_subplots(3, width=3, height=2.8)
    styles = [(False, GRAY, "excluded"), (True, color, "selected")]
    for axes, (network, units) in zip(subplots, hidden_units.groupby("network"), strict=True):
        for is_selected, marker_color, label in styles:
            subset = units[units["selected"] == is_selected]
            axes.plot(subset["ed"], subset["cv"], ".", ms=4, color=marker_color, label=label)
        axes.set(title=f"DBN {network}", xlabel="ED")
    subplots[0].set_ylabel("CV")
    subplots[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def plot_loss_curves(loss_curves: Sequence[Sequence[float]], color: str) -> Figure:
    """Plot each network's validation loss by epoch."""
    figure, axes = create_subplots()
    lines = []
    for losses, line_style in zip(loss_curves, cycle([".-", ".--", ".:"])):
        lines += axes.plot(range(1, len(losses) + 1), losses, line_style, ms=3, color=color)
    axes.set(xlabel="Epoch", ylabel="Held-out loss", ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(axes, lines, [f"DBN {index + 1}" for index in range(len(lines))])
    return figure


def plot_filters(weights: Array) -> Figure:
    """Tile `weights` of shape (n_filters, height, width[, n_channels]). Zero is mid-gray."""
    tiles = convert_to_rgb(weights)
    max_magnitudes = abs(tiles).max(axis=(1, 2, 3), keepdims=True)
    tiles = 0.5 + tiles / np.maximum(2 * max_magnitudes, 1e-9)
    n_columns = min(FILTERS_PER_ROW, len(tiles))
    n_rows = ceil(len(tiles) / n_columns)
    # White tiles complete the last row, and each tile gets a white border of one pixel.
    padding = [(0, n_rows * n_columns - len(tiles)), (1, 1), (1, 1), (0, 0)]
    tiles = np.pad(tiles, padding, constant_values=1)
    mosaic = np.vstack([np.hstack(list(row)) for row in np.split(tiles, n_rows)])
    figure, axes = create_subplots(width=8, height=2.4)
    axes.imshow(mosaic, interpolation="none")
    axes.set_axis_off()
    return figure


def plot_fuzzy_partition(partition: Mapping[str, Any]) -> Figure:
    """Plot a fuzzy ensemble's boxes in two dimensions, and the test rows assigned to each."""
    figure, axes = create_subplots(width=4.4, height=4)
    points = np.array(partition["points"])
    box_indices = np.array(partition["nearest"])
    boxes = zip(np.array(partition["centres"]), np.array(partition["reaches"]), strict=True)
    for index, (center, half_widths) in enumerate(boxes):
        color = COLORS[index % len(COLORS)]
        width, height = 2 * half_widths
        axes.plot(*points[box_indices == index].T, ".", ms=3, color=color)
        axes.add_patch(Rectangle(center - half_widths, width, height, fill=False, color=color))
        axes.plot(*center, "k+", ms=10)
    axes.set(xlabel="First column, scaled", ylabel="Second column, scaled")
    return figure


def plot_growth_and_pruning(layers: Sequence[Mapping[str, Any]]) -> Figure:
    """Plot each dynamic DBN layer's width by epoch, and its probe accuracy during pruning."""
    figure, (growth_axes, pruning_axes) = create_subplots(2, width=4)
    lines, labels = [], []
    for index, layer in enumerate(layers):
        color = COLORS[index % len(COLORS)]
        growth_axes.plot(range(1, len(layer["widths"]) + 1), layer["widths"], color=color)
        for curve, line_style, phase in zip(
            layer["pruning"], ["o--", "o-"], ["before", "after"], strict=False
        ):
            unit_counts, accuracies = np.array(curve).T
            lines += pruning_axes.plot(unit_counts, 100 * accuracies, line_style, ms=3, color=color)
            labels.append(f"Layer {index + 1}, {phase} retraining")
    growth_axes.set(xlabel="Epoch", ylabel="Hidden units", ylim=0)
    growth_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    pruning_axes.set(xlabel="Units kept by pruning", ylabel="Probe accuracy (%)")
    add_legend(pruning_axes, lines, labels)
    return figure


def plot_membership_functions(
    parameters_by_feature: Mapping[str, Any], classes: Sequence[str]
) -> Figure:
    """Plot each class's bell function, in one subplot per feature.

    Each feature's parameters have shape (3, n_classes): centers, widths and slopes.
    """
    n_features = len(parameters_by_feature)
    figure, subplots = create_subplots(n_features, width=min(3, 10 / n_features), height=2.2)
    subplots = np.atleast_1d(subplots)
    for axes, (feature, parameters) in zip(subplots, parameters_by_feature.items(), strict=True):
        centers, widths, slopes = np.array(parameters)[:, None, : len(COLORS)]
        x = np.linspace((centers - 2.5 * widths).min(), (centers + 2.5 * widths).max(), 150)
        memberships = Bells(centers, widths, slopes)(x[:, None])
        lines = axes.plot(x, memberships[:, 0])
        axes.set(xlabel=truncate_label(feature, 22), ylim=(0, 1.05))
    subplots[0].set_ylabel("Membership")
    add_legend(subplots[-1], lines, classes[: len(lines)])
    return figure


def plot_staged_scores(trials_by_model: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Plot test scores against ensemble size. Trials stored by 0.2 have no correlations."""
    y_labels = {"stages": "RMSE", "stage_correlations": "Pearson r"}
    trials = trials_by_model.values()
    keys = [key for key in y_labels if all(key in trial for trial in trials)]
    figure, subplots = create_subplots(len(keys), width=4.2)
    subplots = np.atleast_1d(subplots)
    for axes, key in zip(subplots, keys, strict=True):
        for trial in trials:
            axes.plot(range(1, len(trial[key]) + 1), trial[key], ".-")
        axes.set(xlabel="Members", ylabel=y_labels[key])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.ticklabel_format(axis="y", useOffset=False)
    add_legend(subplots[-1], subplots[-1].get_lines(), list(trials_by_model))
    return figure


def plot_feature_importances(importances: pd.Series) -> Figure:
    return _plot_horizontal_bars(importances, "Mean absolute Shapley value")


def plot_shapley_dependence(column: pd.Series, column_type: str, shapley_values: Array) -> Figure:
    """Plot the mean Shapley value by bin or category of `column`, not for individual rows."""
    data = pd.DataFrame({"value": column.to_numpy(), "shapley": shapley_values})
    values = data["value"]
    if column_type == "category":
        categories = data.groupby(values.fillna("(missing)"))["shapley"].agg(["mean", "size"])
        categories = categories[categories["size"] >= MIN_ROWS_PER_CATEGORY]
        category_means = categories.nlargest(MAX_CATEGORIES, "size")["mean"]
        return _plot_horizontal_bars(
            category_means.sort_values(ascending=False), "Mean Shapley value"
        )
    bins = values
    if values.nunique() > N_DEPENDENCE_BINS:
        bins = np.ceil(N_DEPENDENCE_BINS * values.rank(pct=True))
    bin_means = data.groupby(bins.rename("bin")).mean()
    figure, axes = create_subplots(width=3.4, height=2.4)
    axes.axhline(0, color=GRAY, lw=1)
    axes.plot(bin_means["value"], bin_means["shapley"], "o-", ms=4)
    axes.set(xlabel=truncate_label(column.name, 40), ylabel="Mean Shapley value")
    if column_type == "date":
        locator = AutoDateLocator(minticks=2, maxticks=5)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return figure


def _plot_horizontal_bars(values: pd.Series, x_label: str) -> Figure:
    figure, axes = create_subplots(width=3.4, height=0.9 + 0.22 * len(values))
    axes.barh(range(len(values)), values, tick_label=list(map(truncate_label, values.index)))
    axes.axvline(0, color=GRAY, lw=1)
    axes.set(xlabel=x_label)
    axes.invert_yaxis()
    return figure
