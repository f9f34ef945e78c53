"""The performance estimate of `fit`, as blocks for the terminal and the model report."""

from collections.abc import Iterator

import numpy as np

from dbcascade.metrics.definitions import METRICS, MISSING_PLACEHOLDER, Metric
from dbcascade.model_selection.estimates import Estimate, OperatingPoints, ScoreInterval
from dbcascade.report.document import Block, Table

# The metrics that follow the main metric in the score table, as far as there is room.
_SECONDARY_METRICS = [
    *("recall", "accuracy", "macro_f1", "balanced_accuracy"),
    *("fraction_below", "rmse", "mae", "r2"),
]
MAX_METRIC_COLUMNS = 3

_format_percentage = METRICS["accuracy"].format_value


def build_estimate_blocks(
    estimates: list[Estimate], *, include_recalls: bool = True
) -> Iterator[Block]:
    """Yield the goal and the verdict, the scores of each estimate, and the details of the first."""
    headline = estimates[0]
    sentences = [headline.goal and f"The goal is {headline.goal}.", headline.verdict]
    if any(sentences):
        yield " ".join(filter(None, sentences))
    for estimate in estimates:
        prefix = f"For {estimate.scope}, from" if estimate.scope else "From"
        weighting = f", weighted by {estimate.weight_column!r}" if estimate.weight_column else ""
        yield f"{prefix} {estimate.method}{weighting}, with 95% confidence intervals:"
        yield _build_score_table(estimate)
    yield from _build_detail_blocks(estimates[0], include_recalls)


def _build_detail_blocks(estimate: Estimate, include_recalls: bool) -> Iterator[Block]:
    has_details = estimate.class_recalls or estimate.caveats
    if estimate.scope and has_details:
        yield f"The remaining results are for {estimate.scope}."
    if estimate.class_recalls and include_recalls:
        yield from build_recall_blocks(estimate)
    if operating_points := estimate.operating_points:
        label = estimate.class_recalls[operating_points.positive].label
        yield f"Predicting {label!r} with the model's decision rule, and at other thresholds:"
        yield _build_threshold_table(operating_points)
    if estimate.caveats:
        yield estimate.caveats


def build_recall_blocks(estimate: Estimate) -> Iterator[Block]:
    yield "Recall (%) by class:"
    rows = [
        [entry.label, f"{entry.test_rows:,}", *map(_format_percentage, entry.recalls.values())]
        for entry in estimate.class_recalls
    ]
    yield Table("recalls", ["Class", "Test rows", *estimate.scores], rows)


def summarize_estimate(estimate: Estimate) -> str:
    """Return one line with the first model's main scores, and the baseline's for comparison."""
    scores, *_, baseline_scores = estimate.scores.values()
    main_name, main_metric = next(iter(estimate.metrics.items()))
    phrases = []
    for name, metric in estimate.metrics.items():
        if name in (main_name, "recall"):
            value, *bounds = scores[name]
            low, high = map(metric.format_value, bounds)
            phrases.append(f"{metric.format_phrase(value)} ({low} to {high})")
    baseline = main_metric.format_phrase(baseline_scores[main_name].value)
    return (
        f"{' and '.join(phrases)} on {estimate.scope or 'held-out rows'}; the "
        f"{list(estimate.scores)[-1]} has {baseline}"
    )


def select_shown_metrics(metrics: dict[str, Metric]) -> dict[str, Metric]:
    """Return the main metric, which is the first, and as many others as a table has room for."""
    names = [next(iter(metrics)), *(name for name in _SECONDARY_METRICS if name in metrics)]
    return {name: metrics[name] for name in list(dict.fromkeys(names))[:MAX_METRIC_COLUMNS]}


def _build_score_table(estimate: Estimate) -> Table:
    names = select_shown_metrics(estimate.metrics)
    header = ["Model", *(estimate.metrics[name].title for name in names)]
    rows = [
        [model, *(format_interval(estimate.metrics[name], intervals[name]) for name in names)]
        for model, intervals in estimate.scores.items()
    ]
    if estimate.roc_auc:
        header.append(METRICS["roc_auc"].title)
        for model, row in zip(estimate.scores, rows, strict=True):
            row.append(METRICS["roc_auc"].format_value(estimate.roc_auc[model]))
    return Table("scores", header, rows)


def format_interval(metric: Metric, interval: ScoreInterval) -> str:
    if np.isnan(interval.value):
        return MISSING_PLACEHOLDER
    value, low, high = map(metric.format_value, interval)
    return value if np.isnan(interval.low) else f"{value} ({low} to {high})"


def _build_threshold_table(operating_points: OperatingPoints) -> Table:
    rows = []
    for threshold, *rates in [operating_points.rule, *operating_points.thresholds]:
        label = "decision rule" if np.isnan(threshold) else f"{threshold:.3g}"
        rows.append([label, *map(_format_percentage, rates)])
    header = ["Threshold", "Recall (%)", "Precision (%)", "Predicted positive (%)"]
    return Table("thresholds", header, rows)
