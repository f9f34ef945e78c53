"""The values of a classifier's `metric`: built-in names, and scikit-learn scorers of labels."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator
from pydantic_core import PydanticCustomError
from sklearn.base import BaseEstimator, ClassifierMixin

from dbcascade.metrics.definitions import LABEL_METRICS
from dbcascade.metrics.functions import compute_class_scores, compute_label_scores, compute_mcc
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

# These score one of two classes. With a suffix such as "_macro" they average over the classes.
BINARY_SCORERS = ["f1", "jaccard", "precision", "recall"]
_METRIC_NAMES = [*LABEL_METRICS, "matthews_corrcoef", *BINARY_SCORERS] + [
    f"{name}_{average}" for name in BINARY_SCORERS for average in ("macro", "micro", "weighted")
]


def _check_metric(metric: Any) -> Any:
    if not callable(metric) and metric not in _METRIC_NAMES:
        raise PydanticCustomError(
            "metric",
            "should be a metric of predicted labels: {names}",
            {"names": ", ".join(_METRIC_NAMES)},
        )
    return metric


MetricParameter = Annotated[Any, AfterValidator(_check_metric)]


class _IdentityClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its prediction, which lets a scorer score any labels."""

    def __init__(self, classes: Array) -> None:
        self.classes = classes

    @property
    def classes_(self) -> Array:
        return self.classes

    def predict(self, X: Array) -> Array:
        return X


@dataclass(frozen=True)
class LabelMetric:
    """A score of predicted class indices, for which greater is better."""

    metric: str | Callable[..., float]
    classes: Array
    positive: int | None  # for `BINARY_SCORERS`

    @classmethod
    def from_parameter(cls, metric: Any, classes: Array, positive: int | None) -> LabelMetric:
        """Raise `InputError` if `metric` cannot score `classes`. `positive` defaults to label 1."""
        if metric in BINARY_SCORERS:
            if len(classes) != 2:
                raise InputError(
                    f"metric={metric} needs 2 classes, but the target has {len(classes)}; use an "
                    "average such as f1_macro"
                )
            if positive is None and (positive := find_label_one(classes)) is None:
                raise InputError(f"metric={metric} needs positive, the class to detect")
        label_metric = cls(metric, classes, positive)
        if callable(metric):
            class_indices = np.arange(len(classes))
            try:
                label_metric.compute_score(class_indices, class_indices, np.ones(len(classes)))
            except (AttributeError, TypeError, ValueError) as error:
                raise InputError(
                    "metric should be a scorer of predicted labels, such as the result of "
                    f"sklearn.metrics.make_scorer(function); calling it raised: {error}"
                ) from error
        return label_metric

    @property
    def name(self) -> str:
        return self.metric if isinstance(self.metric, str) else "score"

    def compute_score(self, y_true: Array, y_pred: Array, weights: Array) -> float:
        n_classes = len(self.classes)
        if callable(self.metric):
            return _call_scorer(self.metric, self.classes[y_true], self.classes[y_pred], weights)
        if self.metric in ("mcc", "matthews_corrcoef"):
            return compute_mcc(y_true, y_pred, n_classes, weights)
        if self.metric in LABEL_METRICS:
            scores = compute_label_scores(y_true, y_pred, n_classes, weights[None])
            return float(scores[self.metric][0])
        return self._average_class_scores(y_true, y_pred, weights)

    def _average_class_scores(self, y_true: Array, y_pred: Array, weights: Array) -> float:
        """Compute a named scorer as scikit-learn does, whose validation would dominate a search."""
        name, _, average = self.name.partition("_")
        scores = compute_class_scores(y_true, y_pred, len(self.classes), weights[None])
        values = np.nan_to_num(scores["f1" if name == "jaccard" else name][0])
        if average == "micro":
            values[:] = np.average(y_true == y_pred, weights=weights)
        if name == "jaccard":
            values /= 2 - values
        if not average:
            return float(values[self.positive])
        is_present = ~np.isnan(scores["f1"][0])
        class_weights = scores["support"][0] if average == "weighted" else is_present
        return float(np.average(values, weights=class_weights))


def find_label_one(classes: Array) -> int | None:
    """Return the index of the label 1 or True, which is scikit-learn's positive class."""
    indices = [index for index, label in enumerate(classes) if str(label) in ("1", "1.0", "True")]
    return indices[0] if indices else None


def _call_scorer(
    scorer: Callable[..., float], y_true: Array, y_pred: Array, weights: Array
) -> float:
    """Apply `scorer` to class labels. Equal `weights` are not passed, as it need not take any."""
    options = {"sample_weight": weights} if np.ptp(weights) else {}
    with warnings.catch_warnings(action="ignore"):  # on a class that is never predicted
        score = float(scorer(_IdentityClassifier(np.unique(y_true)), y_pred, y_true, **options))
    return score if np.isfinite(score) else np.nan
