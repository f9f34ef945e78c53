"""Records of the held-out performance that the `fit` command estimates."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dbcascade.metrics.definitions import Metric
from dbcascade.metrics.predictions import Predictions
from dbcascade.model_selection.schemes import SplitKind
from dbcascade.utils.arrays import Array

TARGET_RECALLS = (0.5, 0.7, 0.8, 0.9, 0.95)


class ScoreInterval(NamedTuple):
    """A score and its 95% confidence interval, if it has one."""

    value: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class ClassRecall:
    label: str
    test_rows: int
    recalls: dict[str, float]  # by model name; NaN if the class has no test rows


class OperatingPoint(NamedTuple):
    """The recall and precision of the positive class under one decision threshold."""

    threshold: float  # NaN for the model's own rule, whose threshold differs between folds
    recall: float
    precision: float
    flagged: float  # the fraction of rows predicted positive

    @classmethod
    def from_masks(
        cls, is_flagged: Array, is_positive: Array, weights: Array, threshold: float
    ) -> OperatingPoint:
        true_positives = weights @ (is_flagged & is_positive)
        flagged = weights @ is_flagged
        with np.errstate(invalid="ignore"):
            recall = true_positives / (weights @ is_positive)
            precision = true_positives / flagged
        return cls(threshold, float(recall), float(precision), float(flagged / weights.sum()))


@dataclass(frozen=True)
class OperatingPoints:
    positive: int  # the index of the positive class
    rule: OperatingPoint  # of the model's own decision rule
    thresholds: list[OperatingPoint]  # the highest thresholds that reach `TARGET_RECALLS`

    @classmethod
    def from_predictions(
        cls, y_true: Array, predictions: Predictions, positive: int, sample_weight: Array | None
    ) -> OperatingPoints | None:
        """Return None if the class `positive` has no test row."""
        assert predictions.classes is not None
        assert predictions.probabilities is not None
        weights = np.ones(len(y_true)) if sample_weight is None else sample_weight
        label = predictions.classes[positive]
        probabilities = predictions.probabilities[:, positive]
        is_positive = y_true == label
        if not weights[is_positive].any():
            return None
        thresholds = -np.quantile(
            -probabilities[is_positive],
            TARGET_RECALLS,
            weights=weights[is_positive],
            method="inverted_cdf",
        )
        is_flagged = predictions.values == label
        rule_point = OperatingPoint.from_masks(is_flagged, is_positive, weights, np.nan)
        threshold_points = [
            OperatingPoint.from_masks(probabilities >= threshold, is_positive, weights, threshold)
            for threshold in np.unique(thresholds)[::-1]
        ]
        return cls(positive, rule_point, threshold_points)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The held-out performance of several models. Each mapping by model ends with the baselines."""

    split: SplitKind
    scope: str | None  # the rows that the scores apply to; None if there is no other estimate
    method: str  # a description of the validation scheme
    goal: str | None  # a description of the goal that the model's parameters set
    metrics: dict[str, Metric]  # the main metric first
    scores: dict[str, dict[str, ScoreInterval]]  # by model name, then by metric
    verdict: str | None = None  # set if the first model does not clearly beat the baselines
    caveats: list[str]
    y_true: Array  # of the test rows
    predictions: Predictions  # of the first model, for the test rows
    sample_weight: Array | None  # of the test rows
    weight_column: str | None
    roc_auc: dict[str, float] = field(default_factory=dict)  # by model name
    class_recalls: list[ClassRecall] = field(default_factory=list)
    operating_points: OperatingPoints | None = None
