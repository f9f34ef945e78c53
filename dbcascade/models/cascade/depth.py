"""When to stop adding layers, and how many of them to use for prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbcascade.base.objective import Objective
from dbcascade.base.targets import Targets
from dbcascade.utils.arrays import Array

_STOP_REASONS = {
    "variance": "the variance of the learners' {score} fell below epsilon",
    "accuracy": "the learners' mean {score} did not improve",
    "max_layers": "max_layers was reached",
    "n_layers": "n_layers was reached",
    "time_limit": "time_limit was reached",
}


@dataclass(frozen=True)
class LayerScore:
    """A layer's out-of-fold scores. For regression, each accuracy is an R²."""

    learner_scores: Array  # for each learner, as a fraction
    vote_score: float
    loss: float

    @classmethod
    def from_predictions(cls, predictions: Array, targets: Targets) -> LayerScore:
        """Score `predictions`, of shape (n_learners, n_rows, n_outputs)."""
        return cls(
            np.array([targets.compute_score(learner) for learner in predictions]),
            targets.compute_score(targets.objective.vote(predictions)),
            targets.compute_loss(predictions.mean(axis=0)),
        )

    @property
    def variance(self) -> float:
        """The variance of `learner_scores` in percentage points, to compare with `epsilon`."""
        return float(np.var(100 * self.learner_scores))


@dataclass(frozen=True)
class DepthRule:
    """The estimator parameters of the same names."""

    epsilon: float
    max_layers: int
    n_layers: int | None

    @property
    def max_depth(self) -> int:
        return self.n_layers or self.max_layers

    def get_stop_reason(self, scores: Sequence[LayerScore]) -> str | None:
        """Return why no layer should follow those that have `scores`, or None to continue."""
        if self.n_layers is not None:
            return "n_layers" if len(scores) == self.n_layers else None
        if len(scores) > 1 and scores[-1].variance < self.epsilon:
            return "variance"
        if len(scores) > 1 and scores[-1].learner_scores.mean() <= scores[-2].learner_scores.mean():
            return "accuracy"
        return "max_layers" if len(scores) == self.max_layers else None

    def select_depth(self, scores: Sequence[LayerScore], objective: Objective, n_rows: int) -> int:
        """Return the depth with the best vote on `n_rows` validation rows.

        Among depths within a standard error of the best, the lowest penalized loss decides.
        """
        if self.n_layers is not None:
            return len(scores)
        best_score = max(score.vote_score for score in scores)
        min_score = best_score - objective.compute_score_tolerance(best_score, n_rows)
        losses = [score.loss if score.vote_score >= min_score else np.inf for score in scores]
        n_extra_layers = np.maximum(np.arange(len(scores)) - 1, 0)
        penalties = (1 + objective.compute_layer_penalty(n_rows)) ** n_extra_layers
        return 1 + int(np.argmin(losses * penalties))


def describe_stop_reason(stop_reason: str, objective: Objective) -> str:
    score = objective.score_name.replace("r2", "R²").replace("d2", "D²")
    return _STOP_REASONS[stop_reason].format(score=score)


def build_layer_table(
    scores: Sequence[LayerScore], objective: Objective, depth: int, stop_reason: str
) -> pd.DataFrame:
    """Return one row for each trained layer, of which the first `depth` are used."""
    name = objective.score_name
    return pd.DataFrame(
        {
            "layer": layer,
            **{f"{name}_{k}": value for k, value in enumerate(score.learner_scores, start=1)},
            f"mean_{name}": score.learner_scores.mean(),
            "variance": score.variance,
            f"vote_{name}": score.vote_score,
            objective.loss_name: objective.unscale_loss(score.loss),
            "kept": layer <= depth,
            "stop_reason": stop_reason if layer == len(scores) else "",
        }
        for layer, score in enumerate(scores, start=1)
    )
