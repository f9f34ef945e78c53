"""A metric that is not built in: a scikit-learn scorer by name, or a callable."""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils.metaestimators import available_if

from dbcascade.base.goal_scorers import GOAL_METRICS
from dbcascade.experiment.fingerprint import compute_fingerprint
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.definitions import METRICS, Metric
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

_PROBE_SHRINKAGE = 0.01  # keeps the trial predictions positive, as a deviance requires


@dataclass(frozen=True)
class CustomMetric:
    """A scikit-learn scorer, which is applied to stored predictions and needs no fitted model."""

    name: str
    scorer: Callable[..., float]
    fingerprint: str  # a hash of the scorer's name or code
    greater_is_better: bool = True
    is_callable: bool = False
    positive: int | None = None  # the index of the class that a named scorer receives as 1

    @classmethod
    def from_config(
        cls, metric: str | Callable[..., float], dataset: Dataset, positive: int | None = None
    ) -> Self:
        """Build the metric, and raise InputError if it cannot score `dataset`.

        A callable is `scorer(estimator, X, y)`, for which greater is better, or a function of
        `(y_true, y_pred)`, whose direction is that in which correct predictions beat random ones.
        `positive` is the index of the class that a named scorer detects.
        """
        if isinstance(metric, str):
            custom = cls(metric, get_scorer(metric), metric)._bind_positive(dataset, positive)
        else:
            scorer = _convert_to_scorer(metric)
            custom = cls(get_metric_name(metric), scorer, compute_fingerprint(metric), True, True)
        correct_score, random_score = custom._score_probes(dataset)
        if isinstance(metric, str) or custom.scorer is metric:
            return custom
        if np.isclose(correct_score, random_score, atol=0) or np.isnan(
            correct_score + random_score
        ):
            raise InputError(
                f"the metric {custom.name!r} does not rank correct and random predictions; pass "
                "make_scorer(function, greater_is_better=...) to state its direction"
            )
        return replace(custom, greater_is_better=correct_score > random_score)

    @property
    def key(self) -> str:
        """The column name in the result tables. A function's name could equal another column's."""
        return f"custom_{self.name}" if self.is_callable else self.name

    def _bind_positive(self, dataset: Dataset, positive: int | None) -> Self:
        """Set the positive class, by default the label 1 or else the minority class of two."""
        default = SCORERS[dataset.task].select_positive_class(dataset.labels)
        labels = dataset.classes.tolist()
        if positive is None or positive == (labels.index(1) if 1 in labels else default):
            return replace(self, positive=None if 1 in labels else default)
        return replace(self, positive=positive, fingerprint=f"{self.name} of {labels[positive]!r}")

    def compute_score(self, test: Dataset, predictions: Predictions) -> float:
        """Score `predictions` of `test`, or return NaN if the scorer rejects them."""
        try:
            return self._call_scorer(test, predictions)
        except ValueError, AttributeError, ArithmeticError:  # such as for missing probabilities
            return np.nan

    def _call_scorer(self, test: Dataset, predictions: Predictions) -> float:
        y_true = test.labels
        if self.positive is not None:
            y_true, predictions = _binarize_labels(y_true, predictions, self.positive)
        estimator_class = _StoredClassifier if test.task == "classification" else _StoredRegressor
        estimator = estimator_class(test.table, predictions)
        options = {} if test.sample_weight is None else {"sample_weight": test.sample_weight}
        with warnings.catch_warnings(action="ignore"):
            score = float(self.scorer(estimator, test.table, y_true, **options))
        return score if np.isfinite(score) else np.nan

    def _score_probes(self, dataset: Dataset) -> tuple[float, float]:
        """Score nearly perfect predictions of `dataset`, and the same ones in random order."""

        def shrink_values(values: Array) -> Array:
            return values + _PROBE_SHRINKAGE * (values.mean(axis=0) - values)

        labels, classes = dataset.labels, dataset.classes
        if dataset.task == "regression":
            correct = Predictions(shrink_values(labels))
        else:
            correct = Predictions(
                labels, classes, shrink_values(1.0 * (labels[:, None] == classes))
            )
        shuffled = correct.take(np.random.default_rng(0).permutation(len(labels)))
        try:
            correct_score = self._call_scorer(dataset, correct)
            return correct_score, self._call_scorer(dataset, shuffled)
        except Exception as error:
            reason = " ".join(str(error).split())
            raise InputError(
                f"the metric {self.name!r} cannot score this {dataset.task} dataset: {reason}"
            ) from error


def get_custom_definition(key: str, name: str, greater_is_better: bool) -> Metric:
    """Return the display format of the `CustomMetric` with these attributes."""
    return (METRICS | GOAL_METRICS).get(key) or Metric.for_custom_score(name, greater_is_better)


def get_metric_name(metric: Any) -> str:
    """Return the name of a callable metric, which starts with "neg_" for a negated loss."""
    function = getattr(metric, "_score_func", metric)  # unwraps the result of make_scorer
    name = getattr(getattr(function, "func", function), "__name__", "")  # unwraps a partial
    prefix = "neg_" if getattr(metric, "_sign", 1) < 0 else ""
    return prefix + (name if name.isidentifier() else "score")


def _convert_to_scorer(metric: Callable[..., float]) -> Callable[..., float]:
    """Return `metric` if it takes `(estimator, X, y)`, or else wrap it with `make_scorer`."""
    parameters = [
        parameter
        for parameter in inspect.signature(metric).parameters.values()
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    match parameters:
        case [_, _, third, *_] if third.default is third.empty or third.name == "y":
            return metric
        case [_, second, *_] if re.search("prob|score", second.name):
            return make_scorer(metric, response_method="predict_proba")
    return make_scorer(metric)


def _binarize_labels(
    y_true: Array, predictions: Predictions, positive: int
) -> tuple[Array, Predictions]:
    """Encode the class at the index `positive` as 1, and the other class as 0."""
    assert predictions.classes is not None
    label, probabilities = predictions.classes[positive], predictions.probabilities
    if probabilities is not None:
        probabilities = probabilities[:, [1 - positive, positive]]
    y_pred = (predictions.values == label).astype(int)
    return (y_true == label).astype(int), Predictions(y_pred, np.arange(2), probabilities)


class _StoredEstimator(BaseEstimator):
    """An estimator that returns the given `predictions` of the rows of `table`."""

    def __init__(self, table: pd.DataFrame, predictions: Predictions) -> None:
        self.table = table
        self.predictions = predictions

    def _look_up_rows(self, X: pd.DataFrame) -> Predictions:
        if X is self.table:
            return self.predictions
        indices = self.table.index.get_indexer(X.index)
        if not self.table.iloc[indices].equals(X):
            raise ValueError(
                "the estimator that a metric receives predicts only unchanged rows of X"
            )
        return self.predictions.take(indices)

    def predict(self, X: pd.DataFrame) -> Array:
        return self._look_up_rows(X).values


class _StoredRegressor(RegressorMixin, _StoredEstimator):
    pass


class _StoredClassifier(ClassifierMixin, _StoredEstimator):
    @property
    def classes_(self) -> Array | None:
        return self.predictions.classes

    @available_if(lambda self: self.predictions.probabilities is not None)
    def predict_proba(self, X: pd.DataFrame) -> Array | None:
        return self._look_up_rows(X).probabilities
