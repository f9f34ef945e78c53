"""The HTML page of `inspect`: a model, and its check on a table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dbcascade.inspection.drift import ColumnDrift, Drift
from dbcascade.inspection.table_check import INTERVAL_COVERAGE, TableCheck, TableScores
from dbcascade.report import check_summary
from dbcascade.report.document import Block, Heading, Image, Table
from dbcascade.report.html import render_html
from dbcascade.report.inspection_plots import plot_feature_importances
from dbcascade.report.plot_style import (
    COLORS,
    GRAY,
    apply_plot_style,
    create_subplots,
    render_figure,
    truncate_label,
)
from dbcascade.utils.arrays import Array

MAX_DRIFT_PLOTS = 6
MAX_BARS = 12
TAIL_FRACTION = 0.03


def render_check_report(
    title: str, metadata: dict[str, str], importances: pd.Series | None, check: TableCheck | None
) -> str:
    """Return a page with `check` if there is one, and then the model's `metadata` by label."""
    with apply_plot_style():
        blocks = list(_build_check_blocks(check)) if check else []
        rows = list(map(list, metadata.items()))
        blocks += [Heading("Model"), Table("model", ["Property", "Value"], rows, 2)]
        if importances is not None and importances.notna().any():
            figure = plot_feature_importances(importances.dropna().head(MAX_BARS))
            blocks.append(_render_image("The most important columns, on synthetic rows.", figure))
    return render_html(title, blocks)


def _build_check_blocks(check: TableCheck) -> Iterator[Block]:
    yield Heading("Summary")
    yield check_summary.summarize_check(check) + check.messages
    if scores := check.scores:
        yield Heading("Scores")
        yield from check_summary.build_score_blocks(check, scores)
        if scores.periods:
            yield from check_summary.build_period_blocks(scores)
            yield from _build_period_images(scores)
    if check.drift:
        yield Heading("Drift")
        yield from check_summary.build_drift_blocks(check.drift)
        yield from _build_drift_images(check.drift)
    if scores and not scores.importances.empty:
        yield Heading("Permutation importance", collapsed=True)
        yield from check_summary.build_permutation_blocks(scores.importances)


def _render_image(caption: str, figure: Figure) -> Image:
    return Image("", caption, render_figure(figure, "svg"))


def _build_period_images(scores: TableScores) -> Iterator[Image]:
    """Plot the main metric against its estimate, and any other against its goal."""
    labels = [period.period for period in scores.periods]
    for name in dict.fromkeys([scores.main_metric, *scores.minima]):
        metric = scores.metrics[name]
        caption = f"The {metric.name} by period."
        level = np.nan
        if name in scores.minima:
            level, caption = scores.minima[name], f"{caption} The gray line is the goal."
        elif name in scores.estimate:
            level, caption = (
                scores.estimate[name].value,
                f"{caption} The gray line is the estimate.",
            )
        values = pd.Series([period.scores[name] for period in scores.periods], labels)
        scale = metric.display_scale
        yield _render_image(caption, _plot_periods(scale * values, scale * level, metric.title))
    if scores.coverage is not None:
        values = pd.Series([period.coverage for period in scores.periods], labels)
        figure = _plot_periods(100 * values, 100 * INTERVAL_COVERAGE, check_summary.COVERAGE_TITLE)
        yield _render_image("The coverage by period. The gray line is the nominal value.", figure)


def _plot_periods(values: pd.Series, level: float, y_label: str) -> Figure:
    figure, axes = create_subplots(width=4, height=2.2)
    axes.axhline(level, color=GRAY, lw=1.5)
    axes.plot(range(len(values)), values, "o-", ms=4)
    first_times = [label.partition(" to ")[0] for label in values.index]
    axes.set_xticks(range(len(values)), first_times, rotation=45, ha="right")
    axes.set(ylabel=y_label)
    return figure


def _build_drift_images(drift: Drift) -> Iterator[Image]:
    drifted = [c for c in drift.columns if c.has_drifted and c.reference.compares_values]
    for column in drifted[:MAX_DRIFT_PLOTS]:
        plot = _plot_categories if column.reference.categories else _plot_cumulative_fractions
        yield _render_image(f"The distribution of {column.name}.", plot(column))


def _iter_series(fractions: Array) -> Iterator[tuple[Array, dict[str, str]]]:
    """Yield the percentages and the plot options for training, and then for the new table."""
    yield 100 * fractions[0], {"label": "training", "color": GRAY}
    yield 100 * fractions[1], {"label": "this table", "color": COLORS[0]}


def _plot_cumulative_fractions(column: ColumnDrift) -> Figure:
    figure, axes = create_subplots(width=4, height=2.4)
    cut_points = np.array(column.reference.cut_points)
    fractions = column.fractions[:, -len(cut_points) :]
    # A long tail would compress the rest, so the curves end at the first point inside it.
    n_shown = np.count_nonzero(fractions[0] >= TAIL_FRACTION) + 1
    for percentages, options in _iter_series(fractions[:, :n_shown]):
        axes.plot(cut_points[:n_shown], percentages, "o-", ms=3, **options)
    axes.locator_params(axis="x", nbins=4)
    axes.set(xlabel=truncate_label(column.name, 40), ylabel="Rows above the value (%)")
    axes.legend()
    return figure


def _plot_categories(column: ColumnDrift) -> Figure:
    labels = np.array(["(missing)", *column.reference.categories], object)
    differences = np.ptp(column.fractions, axis=0)
    indices = np.argsort(-differences, kind="stable")[:MAX_BARS]
    indices = indices[column.fractions[:, indices].any(axis=0)]
    figure, axes = create_subplots(width=3.4, height=1 + 0.3 * len(indices))
    positions = np.arange(len(indices))
    series = _iter_series(column.fractions[:, indices])
    for offset, (percentages, options) in zip((-0.2, 0.2), series, strict=True):
        axes.barh(positions + offset, percentages, 0.4, **options)
    axes.set_yticks(positions, list(map(truncate_label, labels[indices])))
    axes.set(xlabel="Rows (%)")
    axes.invert_yaxis()
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure
