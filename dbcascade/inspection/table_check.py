"""Records of how a fitted model performs on a new table, which `inspect` computes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dbcascade.inspection.drift import MIN_ROWS, Drift
from dbcascade.metrics.definitions import Metric
from dbcascade.model_selection.estimates import ScoreInterval

INTERVAL_COVERAGE = 0.9


class PeriodScores(NamedTuple):
    period: str
    n_rows: int
    scores: dict[str, float]
    coverage: float | None


@dataclass(frozen=True, kw_only=True)
class TableScores:
    n_rows: int  # with a label
    weight_column: str | None  # if the scores are weighted
    metrics: dict[str, Metric]  # the main metric first
    scores: dict[str, ScoreInterval]
    estimate: dict[str, ScoreInterval]  # the headline estimate of `fit`; empty if none is stored
    goal: str | None
    minima: dict[str, float]  # the goal's lower limits, by metric
    coverage: float | None  # of the prediction intervals for `INTERVAL_COVERAGE`
    time_column: str | None
    periods: list[PeriodScores]
    importances: pd.DataFrame  # loss increase, shape (n_columns, n_metrics), largest first

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    def compare_with_estimate(self) -> str | None:
        """Return "worse", "better" or "consistent" for the main metric, allowing for chance."""
        score, estimate = self.scores[self.main_metric], self.estimate.get(self.main_metric)
        if estimate is None or self.n_rows < MIN_ROWS or np.isnan([*score, *estimate]).any():
            return None
        lower, upper = sorted([score, estimate])
        margin = np.hypot(lower.high - lower.value, upper.value - upper.low)
        if upper.value - lower.value <= margin:
            return "consistent"
        is_greater = score.value > estimate.value
        return (
            "better" if is_greater == self.metrics[self.main_metric].greater_is_better else "worse"
        )

    def compare_with_goal(self) -> str | None:
        """Return "met", "missed" or "inconclusive", or None if the goal has no lower limit."""
        if not self.minima:
            return None
        if all(self.scores[name].value >= minimum for name, minimum in self.minima.items()):
            return "met"
        is_missed = any(self.scores[name].high < minimum for name, minimum in self.minima.items())
        return "missed" if is_missed else "inconclusive"


@dataclass(frozen=True)
class TableCheck:
    path: Path
    n_rows: int
    drift: Drift | None  # None for a few rows, or a model file of an earlier format
    scores: TableScores | None  # None without labels
    messages: list[str]


def read_estimated_scores(estimate: dict[str, Any]) -> dict[str, ScoreInterval]:
    """Return the first model's scores from an `estimate` in the shape of `fit --json`."""
    model_name, scores = next(iter(estimate["scores"].items()))
    intervals = {name: ScoreInterval(**interval) for name, interval in scores.items()}
    if model_name in estimate["roc_auc"]:
        intervals["roc_auc"] = ScoreInterval(estimate["roc_auc"][model_name])
    return intervals
