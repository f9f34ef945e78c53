"""The table that compares a paper's published scores with the measured ones."""

from typing import Any

import numpy as np

from dbcascade.experiment.results import Results
from dbcascade.metrics.definitions import METRICS, TIME_METRICS
from dbcascade.report.document import Table

PERCENTAGE_POINT_TOLERANCE = 1.0
RELATIVE_TOLERANCE = 0.05
REPRODUCTION_CRITERION = (
    f"A published score reproduces if the measured score is within {PERCENTAGE_POINT_TOLERANCE:g} "
    f"percentage point, or within {RELATIVE_TOLERANCE:.0%} for a metric that is not a percentage."
)
_PAPER_SUFFIX = " (paper)"


def build_published_table(results: Results, *, include_times: bool = True) -> Table | None:
    """Return a row for each `published` score, or None if the experiment has none.

    For a model named "X (paper)", the column "Our default" holds the score of the model "X". The
    dataset "mean" is the mean over all datasets, and "gain" is the `reference` model's mean minus
    this model's.
    """
    rows = [
        _build_row(results, model_config, metric_name, dataset)
        for model_config in results.manifest["config"]["models"]
        for metric_name, scores_by_dataset in model_config["published"].items()
        if include_times or metric_name not in TIME_METRICS
        for dataset in scores_by_dataset
    ]
    label_titles = ["Model", "Dataset", "Metric", "Reproduces?"]
    header = [*label_titles, "Published", "Measured here", "Our default"]
    return Table("published", header, rows, n_label_columns=len(label_titles)) if rows else None


def _build_row(
    results: Results, model_config: dict[str, Any], metric_name: str, dataset: str
) -> list[str]:
    model = model_config["name"] or model_config["kind"]
    metric = METRICS[metric_name]
    published = model_config["published"][metric_name][dataset]
    label, models = model, [model]
    if dataset == "gain":
        models = [results.manifest["config"]["reference"] or model, model]
        label, dataset = " minus ".join(models), "mean"

    def compute_score(names: list[str]) -> float:
        first, *others = (
            _compute_mean_score(results, name, metric_name, dataset) for name in names
        )
        return first - sum(others)

    measured = compute_score(models)
    default_models = [name.removesuffix(_PAPER_SUFFIX) for name in models]
    default_score = np.nan if default_models == models else compute_score(default_models)
    return [
        label,
        dataset,
        metric.title,
        _describe_agreement(metric_name, measured * metric.display_scale, published),
        f"{published:g}",
        metric.format_value(measured),
        metric.format_value(default_score),
    ]


def _compute_mean_score(results: Results, model: str, metric_name: str, dataset: str) -> float:
    """Return the mean over splits, or NaN. `dataset="mean"` averages over all the datasets."""
    summary = results.summary
    scores = summary[(summary["model"] == model) & summary["complete"]]
    if metric_name not in scores:
        return np.nan
    if dataset != "mean":
        return float(scores.loc[scores["dataset"] == dataset, metric_name].mean())
    has_all_datasets = len(scores) == len(results.manifest["config"]["datasets"])
    return float(scores[metric_name].mean()) if has_all_datasets else np.nan


def _describe_agreement(metric_name: str, measured: float, published: float) -> str:
    """Return the cell of the column "Reproduces?". Both scores are in the displayed unit."""
    difference = abs(measured - published)
    if np.isnan(difference):
        return "not run"
    if metric_name in TIME_METRICS:
        return "different hardware"
    is_percentage = METRICS[metric_name].display_scale == 100
    tolerance = PERCENTAGE_POINT_TOLERANCE if is_percentage else RELATIVE_TOLERANCE * published
    if difference <= tolerance:
        return "yes"
    magnitude = f"{difference:.1f} points" if is_percentage else f"{difference / published:.0%}"
    return f"no: {magnitude} {'higher' if measured > published else 'lower'}"
