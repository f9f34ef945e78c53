"""The goal of a classifier's decisions (a metric, recall, precision or costs), and its rule."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from dbcascade.base.decision import DecisionRule, MinimumCostRule, ThresholdRule
from dbcascade.base.decision_tuning import MIN_PROBABILITY, tune_weighted_vote
from dbcascade.base.label_metrics import LabelMetric, MetricParameter
from dbcascade.base.out_of_fold import ThresholdCounts
from dbcascade.base.parameters import Fraction, estimator_dataclass
from dbcascade.metrics.functions import compute_class_scores
from dbcascade.schema.labels import get_class_indices
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import GoalWarning, InputError, format_unknown_name
from dbcascade.utils.user_warnings import warn_at_caller

MIN_PREDICTED_POSITIVES = 5  # for a precision to be estimated
# A threshold bin with a larger fraction of the positive rows probably holds equal probabilities.
MAX_INTERPOLATED_FRACTION = 0.1
_BOOLEAN_LABELS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}

Costs = dict[Any, dict[Any, Annotated[float, Field(allow_inf_nan=False)]]]


@estimator_dataclass
class DecisionParameters:
    """The parameters that set the goal of a classifier's decision rule."""

    metric: MetricParameter = "accuracy"
    positive: Any = None
    min_recall: Fraction | None = None
    min_precision: Fraction | None = None
    costs: Costs | None = None

    def _get_decision_goal(self, classes: Array) -> DecisionGoal:
        """Validate the parameters against `classes`, and return the goal that they set."""
        has_minimum = self.min_recall is not None or self.min_precision is not None
        if sum([has_minimum, self.costs is not None, self.metric != "accuracy"]) > 1:
            raise InputError(
                "metric, costs, and min_recall or min_precision each set the decision rule; "
                "give one of the three"
            )
        if has_minimum and self.positive is None:
            raise InputError("min_recall and min_precision need positive, the class to detect")
        positive = costs = metric = None
        if self.positive is not None:
            positive = _find_class_index(self.positive, classes, "positive")
        if self.costs is not None:
            costs = _build_cost_matrix(self.costs, classes)
            if positive is None and len(classes) == 2:
                miss_costs = costs[[0, 1], [1, 0]] - costs.diagonal()
                positive = int(miss_costs[1] >= miss_costs[0])
        if self.metric != "accuracy":
            metric = LabelMetric.from_parameter(self.metric, classes, positive)
            positive = metric.positive
        return DecisionGoal(
            classes=classes,
            metric=metric,
            positive=positive,
            min_recall=self.min_recall,
            min_precision=self.min_precision,
            costs=costs,
        )

    def _needs_cross_validation(self, classes: Array) -> bool:
        """Return whether `fit` trains further models to obtain out-of-fold predictions."""
        return self._get_decision_goal(classes).is_active


DEFAULT_DECISION_PARAMS = {field.name: field.default for field in fields(DecisionParameters)}


def get_decision_params(estimator: Any) -> dict[str, Any]:
    """Return the decision parameters of `estimator` that differ from their defaults."""
    if not isinstance(estimator, DecisionParameters):
        return {}
    params = {name: getattr(estimator, name) for name in DEFAULT_DECISION_PARAMS}
    return {name: value for name, value in params.items() if value != DEFAULT_DECISION_PARAMS[name]}


@dataclass(frozen=True, kw_only=True)
class DecisionGoal:
    """The decision parameters, with labels resolved to indices into `classes`.

    In the methods, `y_true` and `y_pred` are class indices.
    """

    classes: Array
    metric: LabelMetric | None = None
    positive: int | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    costs: Array | None = None  # (true class, predicted class)

    @property
    def has_minimum(self) -> bool:
        return self.min_recall is not None or self.min_precision is not None

    @property
    def is_active(self) -> bool:
        """Whether the goal replaces the default decision rule."""
        return self.has_minimum or self.costs is not None or self.metric is not None

    @property
    def metric_names(self) -> list[str]:
        """The keys of `compute_scores`. The first compares a model with a constant."""
        if self.has_minimum:
            return ["precision", "recall"]
        return ["mean_cost"] if self.metric is None else [self.metric.name]

    def compute_scores(self, y_true: Array, y_pred: Array, weights: Array) -> dict[str, float]:
        """Compute the scores of an active goal."""
        if self.costs is not None:
            return {"mean_cost": float(np.average(self.costs[y_true, y_pred], weights=weights))}
        if self.metric is not None:
            return {self.metric.name: self.metric.compute_score(y_true, y_pred, weights)}
        scores = compute_class_scores(y_true, y_pred, len(self.classes), weights[None])
        return {name: float(scores[name][0, self.positive]) for name in self.metric_names}

    def select_constant(self, y_true: Array, sample_weight: Array) -> int:
        """Return the class that serves the goal best if it is predicted for every row."""
        if self.has_minimum and self.positive is not None:
            return self.positive
        class_counts = np.bincount(y_true, sample_weight, len(self.classes))
        if self.costs is not None:
            return int((class_counts @ self.costs).argmin())
        if self.metric is None:
            return int(class_counts.argmax())
        candidates = np.argsort(-class_counts, kind="stable")  # the commonest class wins a tie
        scores = [
            self.metric.compute_score(y_true, np.full(len(y_true), index), sample_weight)
            for index in candidates
        ]
        return int(candidates[np.nan_to_num(np.round(scores, 12), nan=-np.inf).argmax()])

    def tune_rule(
        self, learner_probabilities: Array, y_true: Array, sample_weight: Array
    ) -> DecisionRule | None:
        """Return the rule that maximizes `metric` on out-of-fold predictions, if one is set."""
        if self.metric is None:
            return None
        class_counts = np.bincount(y_true, sample_weight / sample_weight.mean(), len(self.classes))
        score_classes = partial(self.metric.compute_score, y_true, weights=sample_weight)
        return tune_weighted_vote(learner_probabilities, class_counts, score_classes)

    def fit_rule(self, counts: ThresholdCounts, class_weights: Array) -> DecisionRule | None:
        """Return the rule for `costs` or a minimum from the out-of-fold `counts`, if one is set.

        `class_weights` biased the probabilities in training, unless `counts` has a calibration.
        """
        if self.costs is not None and counts.class_factors is not None:
            costs = self.costs * counts.class_factors[:, None]
            return MinimumCostRule(costs, counts.exponent, MIN_PROBABILITY)
        if self.costs is not None:
            divisors = np.where(class_weights > 0, class_weights, 1)
            return MinimumCostRule(self.costs / divisors[:, None])
        if self.positive is None or not self.has_minimum:
            return None
        return ThresholdRule(self.positive, self._select_threshold(counts, self.positive))

    def _select_threshold(self, counts: ThresholdCounts, positive: int) -> float:
        true_positives = counts.true_positives[positive]
        n_predicted = true_positives + counts.false_positives[positive]
        if not true_positives[0]:
            raise InputError(
                "the positive class has 0 validation rows; expected at least 1 to set a threshold"
            )
        # One extra false positive offsets the optimism of selecting among many thresholds.
        precisions = true_positives / (n_predicted + 1)
        precisions = np.where(n_predicted >= MIN_PREDICTED_POSITIVES, precisions, 0)
        min_precision = self.min_precision or 0
        if self.min_recall is not None:
            threshold = _find_recall_threshold(counts.thresholds, true_positives, self.min_recall)
        else:
            is_precise = precisions >= min(min_precision, precisions.max())
            threshold = float(counts.thresholds[is_precise.argmax()])
        precision = float(np.interp(threshold, counts.thresholds, precisions))
        if precision < min_precision:
            recall = np.interp(threshold, counts.thresholds, true_positives) / true_positives[0]
            warn_at_caller(
                f"min_precision={min_precision:g} cannot be met; the nearest rule has a "
                f"precision of about {precision:.2f}, at a recall of {recall:.2f}",
                GoalWarning,
            )
        return threshold


def _find_class_index(label: Any, classes: Array, parameter_name: str) -> int:
    """Return the index of `label`. The command line parses yes, no, true and false as booleans."""
    candidates = [label]
    if isinstance(label, bool):
        candidates += [name for name in classes if str(name).lower() in _BOOLEAN_LABELS[label]]
    for candidate in candidates:
        [index] = get_class_indices(np.array([candidate], object), classes)
        if index >= 0:
            return int(index)
    message = format_unknown_name("class", label, list(map(str, classes)))
    raise InputError(f"{parameter_name}: {message}")


def _find_recall_threshold(thresholds: Array, true_positives: Array, recall: float) -> float:
    """Interpolate the threshold that reaches `recall` for a new row.

    As in conformal prediction, the new row counts as one more positive row.
    """
    n_positives = true_positives[0]
    n_required = min(recall * (n_positives + 1), (recall + 0.05) * n_positives, n_positives)
    last_index = int(np.flatnonzero(true_positives >= n_required)[-1])
    bracket = [min(last_index + 1, len(true_positives) - 1), last_index]
    if np.ptp(true_positives[bracket]) > MAX_INTERPOLATED_FRACTION * n_positives:
        return float(thresholds[last_index])
    return float(np.interp(n_required, true_positives[bracket], thresholds[bracket]))


def _build_cost_matrix(costs: dict[Any, dict[Any, float]], classes: Array) -> Array:
    """Return an array of shape (n_classes, n_classes), in which an unlisted error costs 1."""
    matrix = 1 - np.eye(len(classes))
    for true_label, costs_by_prediction in costs.items():
        for predicted_label, cost in costs_by_prediction.items():
            true_index = _find_class_index(true_label, classes, "costs")
            predicted_index = _find_class_index(predicted_label, classes, "costs")
            matrix[true_index, predicted_index] = cost
    return matrix
