"""Plots that compare models: sweeps, score against time, and the critical difference diagram."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from dbcascade.metrics.definitions import Metric
from dbcascade.report.plot_style import GRAY, add_legend, create_subplots, truncate_label

# Desaturated, to distinguish them from the models' colors.
DATASET_COLORS = ["#22303c", "#8a6f4d", "#7d8fa3", "#7a4a6b", "#5f7f5a", "#c0a98a"]
MIN_LOG_SCALE_RATIO = 15
MIN_DECADE_TICK_RATIO = 100
MAX_VALUE_TICKS = 10
_CLIQUE_SPACING = 0.35


def plot_parameter_sweep(
    parameter: str, scores_by_dataset: Mapping[str, pd.DataFrame], metric: Metric
) -> Figure:
    """Plot `metric` against `parameter`. Each data frame has the columns value, mean and std."""
    figure, axes = create_subplots(width=5.2, height=3.4)
    values = [value for scores in scores_by_dataset.values() for value in scores["value"]]
    is_numeric = all(type(value) in (int, float) for value in values)
    handles = []
    for scores, marker, color in zip(
        scores_by_dataset.values(), cycle("osD^v"), cycle(DATASET_COLORS)
    ):
        if is_numeric:
            scores = scores.sort_values("value")
            x = scores["value"].astype(float).tolist()
        else:
            x = [truncate_label(value, 16) for value in scores["value"]]
        means, stds = metric.display_scale * scores["mean"], metric.display_scale * scores["std"]
        handle = axes.errorbar(x, means, stds, fmt=f"{marker}-", ms=4, capsize=2, color=color)
        handles.append(handle)
    if is_numeric:
        if min(values) > 0 and max(values) >= MIN_LOG_SCALE_RATIO * min(values):
            axes.set_xscale("log")
        ticks = sorted(set(values))
        if len(ticks) <= MAX_VALUE_TICKS:
            axes.minorticks_off()
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlabel=truncate_label(parameter), ylabel=metric.title)
    add_legend(axes, handles, list(scores_by_dataset))
    return figure


def plot_score_against_time(
    scores: pd.Series, seconds: pd.Series, metric: Metric, colors: Mapping[str, str]
) -> Figure:
    """Plot a point for each model in the index of `scores`, and a line along the Pareto front."""
    figure, axes = create_subplots(width=5.2, height=3.2)
    scores = metric.display_scale * scores
    signed_scores = metric.sign * scores[seconds.sort_values().index]
    front = signed_scores.index[signed_scores == signed_scores.cummax()]
    axes.step(seconds[front], scores[front], where="post", color=GRAY, lw=1)
    handles = [
        axes.plot(seconds[model], scores[model], marker, ms=7, color=colors[model])[0]
        for model, marker in zip(scores.index, cycle("osD^v"))
    ]
    direction = "higher" if metric.greater_is_better else "lower"
    axes.set(xscale="log", xlabel="Fit time (s)", ylabel=f"{metric.title}, {direction} is better")
    axes.set_xlim(seconds.min() / 2, seconds.max() * 2)
    axes.minorticks_off()
    if seconds.max() < MIN_DECADE_TICK_RATIO * seconds.min():
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    add_legend(axes, handles, list(scores.index))
    return figure


def plot_critical_difference(
    mean_ranks: pd.Series, cliques: Sequence[tuple[int, int]], colors: Mapping[str, str]
) -> Figure:
    """Plot the sorted `mean_ranks`, with a bar over each clique's (first, last) positions."""
    n_models = len(mean_ranks)
    n_left_labels = ceil(n_models / 2)
    first_label_y = 0.6 + _CLIQUE_SPACING * len(cliques)
    total_height = first_label_y + n_left_labels
    figure, axes = create_subplots(width=5, height=0.5 + 0.3 * total_height)
    padding = 0.015 * n_models
    for index, (model, rank) in enumerate(mean_ranks.items()):
        y = first_label_y + min(index, n_models - 1 - index)
        if index < n_left_labels:
            edge_x, offset, alignment = 0.9, -padding, "right"
        else:
            edge_x, offset, alignment = n_models + 0.1, padding, "left"
        axes.plot([rank, rank, edge_x], [0, y, y], color=colors[str(model)], lw=1.5, clip_on=False)
        label = f"{truncate_label(model, 40)} ({rank:.2f})"
        axes.text(edge_x + offset, y, label, ha=alignment, va="center")
    for position, (first, last) in enumerate(cliques, start=1):
        x_limits = [mean_ranks.iloc[first] - 0.03, mean_ranks.iloc[last] + 0.03]
        y = _CLIQUE_SPACING * position
        axes.plot(x_limits, [y, y], color="black", lw=3, clip_on=False)
    axes.set(xlim=(1, n_models), ylim=(total_height - 0.5, 0), yticks=[], title="Mean rank")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure
