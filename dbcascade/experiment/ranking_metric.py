"""The metric that ranks an experiment's models: the named one, or that of their shared goal."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dbcascade.base.goal_scorers import DecisionScorer
from dbcascade.experiment.config import Experiment
from dbcascade.experiment.custom_metric import CustomMetric
from dbcascade.experiment.goals import GoalScore, find_shared_goal
from dbcascade.experiment.variants import ModelVariant
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.definitions import BUILT_IN_METRICS, METRICS_BY_TASK
from dbcascade.utils.errors import InputError, format_items, prefix_errors


def resolve_metrics(
    experiment: Experiment,
    datasets: Mapping[str, Dataset],
    variants: Mapping[str, list[ModelVariant]],
) -> tuple[str, dict[str, CustomMetric]]:
    """Return the metric's name and, unless it is built in, its implementation for each dataset."""
    metrics = {}
    for name, dataset in datasets.items():
        with prefix_errors(f"dataset {name}"):
            metrics[name] = _resolve_metric(experiment, dataset, variants[name])
    keys = {metric if isinstance(metric, str) else metric.key for metric in metrics.values()}
    if len(keys) > 1:  # the goals differ in kind between the datasets
        return METRICS_BY_TASK[dataset.task][0], {}
    custom_metrics = {name: item for name, item in metrics.items() if not isinstance(item, str)}
    # The manifest stores one fingerprint, although costs and labels depend on the dataset.
    fingerprint = "; ".join(sorted({metric.fingerprint for metric in custom_metrics.values()}))
    return keys.pop(), {
        name: replace(metric, fingerprint=fingerprint) for name, metric in custom_metrics.items()
    }


def _resolve_metric(
    experiment: Experiment, dataset: Dataset, variants: list[ModelVariant]
) -> str | CustomMetric:
    valid_metrics = METRICS_BY_TASK[dataset.task]
    estimators = [
        estimator
        for variant in variants
        if variant.can_run
        for estimator in variant.candidates.values()
    ]
    metric = experiment.metric or _find_goal_metric(experiment, dataset, variants, estimators)
    metric = metric or valid_metrics[0]
    if isinstance(metric, CustomMetric) or metric in valid_metrics:
        return metric
    if metric in BUILT_IN_METRICS:
        raise InputError(
            f"the metric {metric!r} does not apply to {dataset.task}; set task, or set metric to "
            f"one of {format_items(valid_metrics, len(valid_metrics))}"
        )
    return CustomMetric.from_config(metric, dataset, _find_positive_class(estimators, dataset))


def _find_goal_metric(
    experiment: Experiment, dataset: Dataset, variants: list[ModelVariant], estimators: list[Any]
) -> Any:
    """Return the name, scorer or `CustomMetric` that matches the shared goal, or None."""
    if not experiment.has_goal and len({variant.goal for variant in variants}) > 1:
        return None
    match = find_shared_goal(estimators, experiment.goal, dataset.classes)
    if match is None:
        return None
    scorer, phrase = match
    if isinstance(scorer, DecisionScorer) and scorer.goal.metric:
        return scorer.goal.metric.metric
    score = GoalScore(scorer)
    if score.name in BUILT_IN_METRICS:
        return score.name
    return CustomMetric(score.name, score, phrase, score.greater_is_better)


def _find_positive_class(estimators: list[Any], dataset: Dataset) -> int | None:
    """Return the index of the one class of two that any of `estimators` names in `positive`."""
    indices = {
        estimator._get_decision_goal(dataset.classes).positive
        for estimator in estimators
        if getattr(estimator, "positive", None) is not None
    }
    return indices.pop() if len(indices) == 1 and len(dataset.classes) == 2 else None
