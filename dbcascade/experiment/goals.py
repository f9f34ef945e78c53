"""The goals of an experiment's models: who has which, and the metric that matches a shared one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dbcascade.base.constraints import DecisionGoal
from dbcascade.base.goal_scorers import DecisionScorer, build_scorer, describe_goal, get_metrics
from dbcascade.experiment.config import GOAL_SELECTORS
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import Scorer
from dbcascade.utils.arrays import Array


def describe_model_goal(estimator: Any, classes: Array) -> str:
    """Return a phrase that differs between different goals, or "" if `estimator` has none."""
    scorer = build_scorer(estimator, classes)
    phrase = describe_goal(scorer) or ""
    if isinstance(scorer, DecisionScorer):
        goal = scorer.goal
        if goal.costs is not None:
            phrase += _describe_costs(goal.costs, list(map(str, classes)))
        elif goal.metric and goal.positive is not None:
            phrase += f" with {str(classes[goal.positive])!r} as the positive class"
    return phrase


def _describe_costs(costs: Array, labels: list[str]) -> str:
    """List the entries of `costs` that differ from the default: 1 for an error, 0 otherwise."""
    entries = [
        f"{costs[true, predicted]:g} for {labels[true]!r} predicted as {labels[predicted]!r}"
        for true, predicted in np.argwhere(costs != 1 - np.eye(len(labels)))
    ]
    return f" ({', '.join(entries)})" if entries else ""


def find_shared_goal(
    estimators: Sequence[Any], shared_goal: Mapping[str, Any], classes: Array
) -> tuple[Scorer, str] | None:
    """Return the scorer and the description of `shared_goal`, or None if there is no such goal.

    If `shared_goal` selects none, the goal is that which all `estimators` have.
    """
    selectors = {name: shared_goal[name] for name in GOAL_SELECTORS & shared_goal.keys()}
    matches = [
        estimator
        for estimator in estimators
        if all(getattr(estimator, name, None) == value for name, value in selectors.items())
    ]
    phrases = {describe_model_goal(estimator, classes) for estimator in matches}
    if len(phrases) != 1 or "" in phrases:
        return None
    return build_scorer(matches[0], classes), phrases.pop()


def build_constant_scorer(estimator: Any, classes: Array) -> Scorer:
    """Return the scorer whose constant model serves the goal of `estimator` best."""
    scorer = build_scorer(estimator, classes)
    if not (isinstance(scorer, DecisionScorer) and _maximizes_recall(scorer.goal)):
        return scorer
    # With these costs, the constant flags every row only if that reaches `min_precision`.
    goal, costs = scorer.goal, np.zeros((len(classes), len(classes)))
    costs[:, goal.positive] = goal.min_precision
    costs[goal.positive, goal.positive] -= 1
    return DecisionScorer(replace(goal, min_precision=None, costs=costs))


def _maximizes_recall(goal: DecisionGoal) -> bool:
    return goal.min_precision is not None and goal.min_recall is None


@dataclass(frozen=True)
class GoalScore:
    """The score that a goal optimizes, with the signature of a scikit-learn scorer."""

    scorer: Scorer

    @property
    def name(self) -> str:
        if isinstance(self.scorer, DecisionScorer) and _maximizes_recall(self.scorer.goal):
            return "recall"
        return self.scorer.metric_names[0]

    @property
    def greater_is_better(self) -> bool:
        return get_metrics(self.scorer)[self.name].greater_is_better

    @property
    def constraints(self) -> list[tuple[str, int | None, float]]:
        """The score name, the class index and the minimum of each constraint of the goal."""
        if not isinstance(self.scorer, DecisionScorer):
            return []
        goal = self.scorer.goal
        minima = {"recall": goal.min_recall, "precision": goal.min_precision}
        return [(name, goal.positive, minimum) for name, minimum in minima.items() if minimum]

    def __call__(
        self, estimator: Any, X: Any, y_true: Array, sample_weight: Array | None = None
    ) -> float:
        predictions = Predictions(estimator.predict(X))
        score = self.scorer.compute_scores(y_true, predictions, [], None, sample_weight)[self.name]
        # As in scikit-learn, a model that flags no row has a precision of 0.
        return 0.0 if self.name == "precision" and np.isnan(score) else score
