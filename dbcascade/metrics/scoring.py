"""Scorers: the parts of model evaluation that differ between classification and regression."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite

from dbcascade.metrics import functions
from dbcascade.metrics.bootstrap import bootstrap_label_scores, draw_bootstrap_weights
from dbcascade.metrics.definitions import LABEL_METRICS, METRICS, METRICS_BY_TASK
from dbcascade.metrics.predictions import Predictions
from dbcascade.utils.arrays import Array, compute_quantile_strata

# These measure the separation of classes, so they are reported as NaN on a single-class test set.
METRICS_REQUIRING_TWO_CLASSES = ["macro_f1", "balanced_accuracy", "mcc"]
_METRICS_BY_LOSS = {
    "absolute_error": "mae",
    "poisson": "poisson_deviance",
    "quantile": "pinball_loss",
}


class Scorer(ABC):
    """Evaluation for one task. `y_true` and `y_pred` hold original labels or numeric targets.

    `sample_weight` has one non-negative weight for each row, or is None for equal weights.
    """

    @property
    @abstractmethod
    def baseline_name(self) -> str:
        """The name of the constant model, which is also a key in JSON output."""

    @property
    @abstractmethod
    def metric_names(self) -> list[str]:
        """The keys that `compute_scores` returns. The first is the main metric."""

    @abstractmethod
    def compute_strata(self, y_true: Array) -> Array:
        """Return the stratum index of each row, for stratified splits."""

    @abstractmethod
    def predict_baseline(
        self, y_train: Array, n_rows: int, sample_weight: Array | None = None
    ) -> Predictions:
        """Return `n_rows` predictions of a constant model fitted on `y_train`."""

    @abstractmethod
    def compute_errors(self, y_true: Array, y_pred: Array) -> Array:
        """Return the zero-one error or the absolute error of each row."""

    def compute_scores(
        self,
        y_true: Array,
        predictions: Predictions,
        metric_names: Collection[str] = METRICS,
        positive: int | None = None,
        sample_weight: Array | None = None,
    ) -> dict[str, float]:
        """Compute at least those of the task's metrics that are in `metric_names`.

        Undefined or skipped metrics are NaN. `positive` is the result of `select_positive_class`
        for the whole dataset.
        """
        weights = np.ones(len(y_true)) if sample_weight is None else sample_weight
        if not weights.all():
            indices = np.flatnonzero(weights)
            y_true, weights = y_true[indices], weights[indices]
            predictions = predictions.take(indices)
        scores = dict.fromkeys(self.metric_names, np.nan)
        if len(weights):
            scores |= self._compute_scores(y_true, predictions, metric_names, positive, weights)
        return scores

    @abstractmethod
    def _compute_scores(
        self,
        y_true: Array,
        predictions: Predictions,
        metric_names: Collection[str],
        positive: int | None,
        weights: Array,
    ) -> dict[str, float]:
        """Compute the defined metrics, for one or more rows with positive `weights`."""

    def select_positive_class(self, labels: Array) -> int | None:
        """Return the index of the class whose PR AUC is reported, or None unless binary."""
        return None

    @abstractmethod
    def compute_losses(
        self, y_true: Array, predictions: Predictions, sample_weight: Array | None = None
    ) -> dict[str, float]:
        """Compute a few cheap metrics, signed so that lower is better, the most sensitive last."""

    def build_record(
        self,
        y_true: Array,
        predictions: Predictions,
        positive: int | None = None,
        sample_weight: Array | None = None,
    ) -> dict[str, Any]:
        """Return every score, and the details that reports need, as JSON-serializable values."""
        return self.compute_scores(y_true, predictions, METRICS, positive, sample_weight)

    @abstractmethod
    def bootstrap_scores(
        self,
        y_true: Array,
        y_pred: Array,
        group_ids: Array,
        n_draws: int,
        rng: np.random.Generator,
        sample_weight: Array | None = None,
    ) -> pd.DataFrame:
        """Return one row of scores for each draw of a Bayesian bootstrap over `group_ids`."""


class ClassificationScorer(Scorer):
    baseline_name = "commonest class"
    metric_names = METRICS_BY_TASK["classification"]

    def compute_strata(self, y_true: Array) -> Array:
        return pd.factorize(y_true, sort=True)[0]

    def predict_baseline(
        self, y_train: Array, n_rows: int, sample_weight: Array | None = None
    ) -> Predictions:
        codes, classes = pd.factorize(y_train, sort=True)
        class_weights = np.bincount(codes, sample_weight)
        class_prior = class_weights / class_weights.sum()
        y_pred = classes[np.full(n_rows, class_prior.argmax())]
        return Predictions(y_pred, classes, np.tile(class_prior, (n_rows, 1)))

    def compute_errors(self, y_true: Array, y_pred: Array) -> Array:
        return y_true != y_pred

    def select_positive_class(self, labels: Array) -> int | None:
        """Return the index of the minority class of two, or 1 if they are equally frequent."""
        counts = np.bincount(self.compute_strata(labels))
        return int(counts[1] <= counts[0]) if len(counts) == 2 else None

    def _compute_scores(
        self,
        y_true: Array,
        predictions: Predictions,
        metric_names: Collection[str],
        positive: int | None,
        weights: Array,
    ) -> dict[str, float]:
        y_true, y_pred, n_classes = _encode_labels(y_true, predictions)
        scores: dict[str, float] = {}
        if set(metric_names).intersection(LABEL_METRICS):
            scores |= _score_labels(y_true, y_pred, n_classes, weights)
        probabilities = predictions.probabilities
        if probabilities is None:
            return scores
        assert_all_finite(probabilities, input_name="probabilities")
        if "log_loss" in metric_names:
            scores["log_loss"] = functions.compute_log_loss(y_true, probabilities, weights)
        if {"roc_auc", "pr_auc"}.intersection(metric_names) and np.ptp(y_true) > 0:
            if positive is None and n_classes == 2:
                positive = self.select_positive_class(y_true)
            scores |= _score_rankings(y_true, probabilities, positive, weights)
        return scores

    def compute_losses(
        self, y_true: Array, predictions: Predictions, sample_weight: Array | None = None
    ) -> dict[str, float]:
        scores = self.compute_scores(y_true, predictions, ["log_loss"], None, sample_weight)
        accuracy = np.average(y_true == predictions.values, weights=sample_weight)
        return {"accuracy": -float(accuracy), "log_loss": scores["log_loss"]}

    def build_record(
        self,
        y_true: Array,
        predictions: Predictions,
        positive: int | None = None,
        sample_weight: Array | None = None,
    ) -> dict[str, Any]:
        record = super().build_record(y_true, predictions, positive, sample_weight)
        y_true, y_pred, n_classes = _encode_labels(y_true, predictions)
        entry_true, entry_pred, entry_indices = functions.find_confusion_entries(
            y_true, y_pred, n_classes
        )
        entry_counts = np.bincount(entry_indices)
        record["confusion"] = np.column_stack([entry_true, entry_pred, entry_counts]).tolist()
        if sample_weight is not None:
            record["confusion_weights"] = np.bincount(entry_indices, sample_weight).tolist()
        record["wrong"] = np.flatnonzero(y_true != y_pred).tolist()
        if predictions.probabilities is not None:
            record["calibration"] = functions.compute_calibration_bins(
                y_true, predictions.probabilities, sample_weight
            )
        return record

    def bootstrap_scores(
        self,
        y_true: Array,
        y_pred: Array,
        group_ids: Array,
        n_draws: int,
        rng: np.random.Generator,
        sample_weight: Array | None = None,
    ) -> pd.DataFrame:
        return bootstrap_label_scores(y_true, y_pred, group_ids, n_draws, rng, sample_weight)


@dataclass(frozen=True)
class RegressionScorer(Scorer):
    """A scorer whose main metric and constant model match a regressor's `loss` and `quantile`."""

    loss: str = "auto"
    quantile: float | None = None

    @property
    def _baseline_quantile(self) -> float | None:
        """The quantile of the targets that minimizes `loss`, or None if their mean does."""
        return {"absolute_error": 0.5, "quantile": self.quantile}.get(self.loss)

    @property
    def baseline_name(self) -> str:
        names = {None: "training mean", 0.5: "training median"}
        return names.get(self._baseline_quantile, "training quantile")

    @property
    def metric_names(self) -> list[str]:
        main_metric = _METRICS_BY_LOSS.get(self.loss, "rmse")
        return list(dict.fromkeys([main_metric, *METRICS_BY_TASK["regression"]]))

    def compute_strata(self, y_true: Array) -> Array:
        return compute_quantile_strata(y_true)

    def predict_baseline(
        self, y_train: Array, n_rows: int, sample_weight: Array | None = None
    ) -> Predictions:
        quantile = self._baseline_quantile
        if quantile is None:
            value = np.average(y_train, weights=sample_weight)
        else:
            value = np.quantile(y_train, quantile, method="inverted_cdf", weights=sample_weight)
        return Predictions(np.full(n_rows, value))

    def compute_errors(self, y_true: Array, y_pred: Array) -> Array:
        return abs(y_true - y_pred)

    def _compute_scores(
        self,
        y_true: Array,
        predictions: Predictions,
        metric_names: Collection[str],
        positive: int | None,
        weights: Array,
    ) -> dict[str, float]:
        y_pred = predictions.values
        assert_all_finite(y_pred, input_name="predictions")
        scores = functions.compute_regression_scores(y_true, y_pred, weights)
        if self.loss == "poisson":
            scores["poisson_deviance"] = functions.compute_poisson_deviance(y_true, y_pred, weights)
        elif self.loss == "quantile":
            assert self.quantile is not None
            scores["pinball_loss"] = functions.compute_pinball_loss(
                y_true, y_pred, self.quantile, weights
            )
        return scores

    def compute_losses(
        self, y_true: Array, predictions: Predictions, sample_weight: Array | None = None
    ) -> dict[str, float]:
        scores = self.compute_scores(y_true, predictions, sample_weight=sample_weight)
        return {self.metric_names[0]: scores[self.metric_names[0]]}

    def bootstrap_scores(
        self,
        y_true: Array,
        y_pred: Array,
        group_ids: Array,
        n_draws: int,
        rng: np.random.Generator,
        sample_weight: Array | None = None,
    ) -> pd.DataFrame:
        draws = (draw_bootstrap_weights(group_ids, sample_weight, rng) for _ in range(n_draws))
        return pd.DataFrame(
            self.compute_scores(y_true, Predictions(y_pred), sample_weight=weights)
            for weights in draws
        )


def _encode_labels(y_true: Array, predictions: Predictions) -> tuple[Array, Array, int]:
    """Return the true and the predicted labels as class indices, and the number of classes."""
    classes = predictions.classes
    if classes is None:
        classes = pd.unique(np.concatenate([y_true, predictions.values]))
    codes, _ = pd.factorize(np.concatenate([classes, y_true, predictions.values]))
    y_true, y_pred = np.split(codes[len(classes) :], 2)
    return y_true, y_pred, int(codes.max()) + 1


def _score_labels(y_true: Array, y_pred: Array, n_classes: int, weights: Array) -> dict[str, float]:
    label_scores = functions.compute_label_scores(y_true, y_pred, n_classes, weights[None])
    scores = {name: float(values[0]) for name, values in label_scores.items()}
    scores["mcc"] = functions.compute_mcc(y_true, y_pred, n_classes, weights)
    if np.ptp(y_true) == 0:
        scores |= dict.fromkeys(METRICS_REQUIRING_TWO_CLASSES, np.nan)
    return scores


def _score_rankings(
    y_true: Array, probabilities: Array, positive: int | None, weights: Array
) -> dict[str, float]:
    """Compute the one-vs-rest areas of the class `positive`, or else their mean over classes."""
    areas = [
        functions.compute_curve_areas(y_true == label, probabilities[:, label], weights)
        for label in (np.unique(y_true) if positive is None else [positive])
    ]
    roc_auc, pr_auc = np.mean(areas, axis=0).tolist()
    return {"roc_auc": roc_auc, "pr_auc": pr_auc}


SCORERS: dict[str, Scorer] = {
    "classification": ClassificationScorer(),
    "regression": RegressionScorer(),
}
