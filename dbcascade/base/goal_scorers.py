"""Scorers whose main metric and constant baseline match the goal that an estimator sets."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.base.constraints import DecisionGoal
from dbcascade.metrics.bootstrap import draw_bootstrap_weights
from dbcascade.metrics.definitions import METRICS, Metric
from dbcascade.metrics.functions import find_confusion_entries
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS, ClassificationScorer, RegressionScorer, Scorer
from dbcascade.utils.arrays import Array

GOAL_METRICS = {
    "mean_cost": Metric("mean cost", 1, ".4g", False),
    "f1": Metric("F1", 100, ".2f", True),
    "precision": Metric("precision", 100, ".2f", True),
    "recall": Metric("recall", 100, ".2f", True),
    "fraction_below": Metric("targets below", 100, ".2f", True),
}


@dataclass(frozen=True)
class DecisionScorer(ClassificationScorer):
    """Adds the scores of an active `goal`, whose constant replaces the commonest class."""

    goal: DecisionGoal

    baseline_name = "best constant"

    @property
    def metric_names(self) -> list[str]:  # type: ignore[override]
        return list(dict.fromkeys(self.goal.metric_names + super().metric_names))

    def predict_baseline(
        self, y_train: Array, n_rows: int, sample_weight: Array | None = None
    ) -> Predictions:
        weights = np.ones(len(y_train)) if sample_weight is None else sample_weight
        class_index = self.goal.select_constant(self._encode(y_train), weights)
        prior = super().predict_baseline(y_train, n_rows, sample_weight)
        return replace(prior, values=self.goal.classes[np.full(n_rows, class_index)])

    def _compute_scores(
        self,
        y_true: Array,
        predictions: Predictions,
        metric_names: Collection[str],
        positive: int | None,
        weights: Array,
    ) -> dict[str, float]:
        scores = super()._compute_scores(y_true, predictions, metric_names, positive, weights)
        y_pred = self._encode(predictions.values)
        return self.goal.compute_scores(self._encode(y_true), y_pred, weights) | scores

    def bootstrap_scores(
        self,
        y_true: Array,
        y_pred: Array,
        group_ids: Array,
        n_draws: int,
        rng: np.random.Generator,
        sample_weight: Array | None = None,
    ) -> pd.DataFrame:
        entry_true, entry_pred, entry_indices = find_confusion_entries(
            self._encode(y_true), self._encode(y_pred), len(self.goal.classes)
        )
        draws = (draw_bootstrap_weights(group_ids, sample_weight, rng) for _ in range(n_draws))
        goal_scores = pd.DataFrame(
            self.goal.compute_scores(entry_true, entry_pred, np.bincount(entry_indices, weights))
            for weights in draws
        )
        scores = super().bootstrap_scores(y_true, y_pred, group_ids, n_draws, rng, sample_weight)
        return goal_scores.assign(**scores)

    def _encode(self, labels: Array) -> Array:
        return pd.Index(self.goal.classes).get_indexer(labels)


class QuantileScorer(RegressionScorer):
    """Adds the fraction of the targets below the prediction, which should equal `quantile`."""

    @property
    def metric_names(self) -> list[str]:
        main_metric, *other_metrics = super().metric_names
        return [main_metric, "fraction_below", *other_metrics]

    def _compute_scores(
        self,
        y_true: Array,
        predictions: Predictions,
        metric_names: Collection[str],
        positive: int | None,
        weights: Array,
    ) -> dict[str, float]:
        scores = super()._compute_scores(y_true, predictions, metric_names, positive, weights)
        fraction_below = np.average(y_true <= predictions.values, weights=weights)
        return scores | {"fraction_below": float(fraction_below)}


def build_scorer(estimator: Any, classes: Array | None) -> Scorer:
    """Return the scorer for the goal of `estimator`. `classes` is None or empty for regression."""
    if classes is not None and len(classes):
        goal = estimator._get_decision_goal(classes)
        return DecisionScorer(goal) if goal.is_active else SCORERS["classification"]
    params = estimator.get_params(deep=False)
    if params.get("loss") == "quantile":
        return QuantileScorer("quantile", params["quantile"])
    return RegressionScorer(params.get("loss", "auto"))


def get_metrics(scorer: Scorer) -> dict[str, Metric]:
    """Return the display format of each metric of `scorer`, the main metric first."""
    metrics = METRICS | GOAL_METRICS
    return {name: metrics.get(name, Metric(name, 1, ".4f", True)) for name in scorer.metric_names}


def describe_goal(scorer: Scorer) -> str | None:
    """Return a phrase such as "the lowest mean cost", or None if no goal is set."""
    match scorer:
        case DecisionScorer(goal) if goal.has_minimum:
            minima = {"recall": goal.min_recall, "precision": goal.min_precision}
            phrases = [
                f"a {name} of at least {100 * minimum:g}%"
                for name, minimum in minima.items()
                if minimum
            ]
            return f"{' and '.join(phrases)} for {str(goal.classes[goal.positive])!r}"
        case RegressionScorer("quantile", quantile):
            return f"the {quantile:g} quantile of the target"
        case DecisionScorer() | RegressionScorer("absolute_error" | "poisson"):
            metric = next(iter(get_metrics(scorer).values()))
            return f"the {'highest' if metric.greater_is_better else 'lowest'} {metric.name}"
    return None
