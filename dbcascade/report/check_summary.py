"""The check of a model on a table, as blocks for the terminal and the HTML page."""

from collections.abc import Iterator
from math import isnan

import pandas as pd

from dbcascade.inspection.drift import ColumnDrift, Drift
from dbcascade.inspection.table_check import INTERVAL_COVERAGE, TableCheck, TableScores
from dbcascade.metrics.definitions import METRICS, MISSING_PLACEHOLDER
from dbcascade.model_selection.estimates import ScoreInterval
from dbcascade.report.document import Block, Table
from dbcascade.report.estimate_summary import format_interval, select_shown_metrics
from dbcascade.utils.errors import format_count

MAX_STABLE_COLUMNS = 15  # listed after the drifted ones
COVERAGE_TITLE = "Interval coverage (%)"
_ESTIMATE_PHRASES = {
    "worse": "clearly worse than",
    "better": "clearly better than",
    "consistent": "consistent with",
}
_GOAL_PHRASES = {
    "met": "and it is met",
    "missed": "and it is clearly missed",
    "inconclusive": "and these rows neither meet it nor clearly miss it",
}

_format_percentage = METRICS["accuracy"].format_value


def summarize_check(check: TableCheck) -> list[str]:
    """Return the conclusions, a sentence each."""
    sentences = list(_summarize_scores(check.scores)) if check.scores else []
    if check.drift:
        messages = check.drift.format_messages()
        sentences += [f"{message[0].upper()}{message[1:]}." for message in messages]
        if not messages:
            sentences.append(describe_no_drift(check.drift))
    return sentences


def describe_no_drift(drift: Drift) -> str:
    """Return a sentence that claims no drift only for what was compared."""
    subjects = ["the predictions"] if drift.compares_predictions else []
    if any(column.reference.compares_values for column in drift.columns):
        subjects.append("an important column")
    if not subjects:
        return "Neither the predictions nor the values of a column were tested for drift."
    caveat = "" if drift.compares_predictions else "; the predictions were not tested"
    return f"No drift was detected in {' or in '.join(subjects)}{caveat}."


def _summarize_scores(scores: TableScores) -> Iterator[str]:
    if status := scores.compare_with_goal():
        values = {scores.metrics[name]: scores.scores[name].value for name in scores.minima}
        phrases = [
            f"an undefined {metric.name}" if isnan(value) else metric.format_phrase(value)
            for metric, value in values.items()
        ]
        yield f"The goal is {scores.goal}, {_GOAL_PHRASES[status]}, with {' and '.join(phrases)}."
    elif scores.goal:
        yield f"The goal is {scores.goal}."
    name = scores.main_metric
    metric = scores.metrics[name]
    if not isnan(scores.scores[name].value):
        sentence = f"The model has {metric.format_phrase(scores.scores[name].value)}"
        if comparison := scores.compare_with_estimate():
            estimate = metric.format_value(scores.estimate[name].value) + "%" * metric.is_percentage
            sentence += f", which is {_ESTIMATE_PHRASES[comparison]} its estimate of {estimate}"
        yield f"{sentence}."
    if scores.coverage is not None:
        yield (
            f"The {INTERVAL_COVERAGE:.0%} prediction intervals contain {scores.coverage:.1%} of "
            "the targets."
        )


def build_score_blocks(check: TableCheck, scores: TableScores) -> Iterator[Block]:
    weighting = f", weighted by {scores.weight_column!r}" if scores.weight_column else ""
    yield (
        f"Scores on {format_count(scores.n_rows, 'row')} of {check.path}{weighting} (optimistic if "
        "the model was trained on them), with 95% confidence intervals:"
    )
    columns = {"This table": scores.scores}
    if scores.estimate:
        columns["Estimate from training"] = scores.estimate
    missing = ScoreInterval(float("nan"))
    rows = [
        [
            metric.title,
            *(format_interval(metric, each.get(name, missing)) for each in columns.values()),
        ]
        for name, metric in scores.metrics.items()
    ]
    yield Table("scores", ["Metric", *columns], rows)


def build_period_blocks(scores: TableScores) -> Iterator[Block]:
    metrics = select_shown_metrics(scores.metrics)
    header = ["Period", "Rows", *(metric.title for metric in metrics.values())]
    rows = []
    for period in scores.periods:
        values = [metric.format_value(period.scores[name]) for name, metric in metrics.items()]
        if period.coverage is not None:
            values.append(_format_percentage(period.coverage))
        rows.append([period.period, f"{period.n_rows:,}", *values])
    if scores.coverage is not None:
        header.append(COVERAGE_TITLE)
    yield f"Scores by period of {scores.time_column!r}:"
    yield Table("periods", header, rows)


def build_drift_blocks(drift: Drift) -> Iterator[Block]:
    description = drift.predictions.describe()
    yield f"{description[0].upper()}{description[1:]}."
    if not drift.columns:
        return
    n_shown = sum(column.has_drifted for column in drift.columns) + MAX_STABLE_COLUMNS
    yield "For each column, the values whose fraction of the rows differs most from training:"
    header = ["Column", "Drift", "Values", "This table (%)", "Training (%)", "Importance (%)"]
    yield Table("drift", header, list(map(_format_column, drift.columns[:n_shown])), 3)
    if omitted := drift.columns[n_shown:]:
        yield f"No drift was detected in {format_count(len(omitted), 'less important column')}."


def _format_column(column: ColumnDrift) -> list[str]:
    importance = _format_percentage(column.importance)
    if not column.reference.compares_values and not column.has_drifted:
        return [column.name, "not compared", "", *[MISSING_PLACEHOLDER] * 2, importance]
    fractions = map(_format_percentage, (column.fraction, column.training_fraction))
    status = "yes" if column.has_drifted else "no"
    return [column.name, status, column.condition, *fractions, importance]


def build_permutation_blocks(importances: pd.DataFrame) -> Iterator[Block]:
    metrics = [METRICS[name] for name in importances]
    rows = []
    for column_name, *values in importances.itertuples():
        pairs = zip(metrics, values, strict=True)
        rows.append([str(column_name), *(metric.format_value(value) for metric, value in pairs)])
    yield "Permutation importance (how much each score worsens when a column is shuffled):"
    yield Table("importances", ["Column", *(metric.title for metric in metrics)], rows)
