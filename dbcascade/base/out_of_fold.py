"""Out-of-fold predictions, and the summaries of them that a model stores.

The size of a summary does not depend on the number of rows, and no row can be recovered from it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbcascade.utils.arrays import Array

# Evenly spaced in log-odds, because the useful thresholds of a rare class lie close to 0.
THRESHOLDS = np.append(0, 1 / (1 + np.exp(-np.linspace(-12, 12, 241))))
QUANTILES = np.linspace(0.01, 0.99, 99).round(2)


@dataclass(frozen=True)
class OutOfFoldPredictions:
    """Predictions for training rows, each from a fit that excluded the row."""

    indices: Array  # among the training rows
    predictions: Array  # (n_learners, n_rows, n_outputs)
    error_scales: Array | None = None  # a known factor in each row's error, such as its horizon's


@dataclass(frozen=True)
class ThresholdCounts:
    """The weighted number of rows whose probability of a class reaches each threshold."""

    thresholds: Array
    true_positives: Array  # (n_classes, n_thresholds)
    false_positives: Array
    # If these are set, `class_factors * probabilities**exponent` is calibrated once normalized.
    exponent: float = 1.0
    class_factors: Array | None = None

    @classmethod
    def from_probabilities(
        cls, probabilities: Array, y_true: Array, sample_weight: Array
    ) -> ThresholdCounts:
        sample_weight = sample_weight / sample_weight.mean()  # so that the totals count rows
        true_positives = []
        false_positives = []
        for class_index, class_probabilities in enumerate(probabilities.T):
            bins = np.searchsorted(THRESHOLDS, class_probabilities, "right") - 1
            is_member = y_true == class_index
            true_positives.append(_count_from_each_bin(bins, sample_weight * is_member))
            false_positives.append(_count_from_each_bin(bins, sample_weight * ~is_member))
        return cls(
            THRESHOLDS, np.array(true_positives, np.float32), np.array(false_positives, np.float32)
        )

    def to_frame(self, classes: Array | None) -> pd.DataFrame:
        """Return one row for each class and threshold."""
        assert classes is not None
        n_predicted = self.true_positives + self.false_positives
        with np.errstate(invalid="ignore"):
            recalls = self.true_positives / self.true_positives[:, :1]
            precisions = self.true_positives / n_predicted
            positive_rates = n_predicted / n_predicted[:, :1]
        return pd.DataFrame(
            {
                "class": classes.repeat(len(self.thresholds)),
                "threshold": np.tile(self.thresholds, len(classes)),
                "recall": recalls.ravel(),
                "precision": precisions.ravel(),
                "flagged": positive_rates.ravel(),
            }
        )


def _count_from_each_bin(bins: Array, weights: Array) -> Array:
    """Return the total weight in each threshold bin and all higher bins."""
    return np.bincount(bins, weights, len(THRESHOLDS))[::-1].cumsum()[::-1]


@dataclass(frozen=True)
class ResidualQuantiles:
    """Quantiles of `y_true - y_pred`, in the original units of the target."""

    quantiles: Array
    residuals: Array

    @classmethod
    def from_residuals(cls, residuals: Array, sample_weight: Array) -> ResidualQuantiles:
        values = np.quantile(residuals, QUANTILES, weights=sample_weight, method="inverted_cdf")
        return cls(QUANTILES, values)

    def to_frame(self, classes: Array | None) -> pd.DataFrame:
        return pd.DataFrame({"quantile": self.quantiles, "residual": self.residuals})


OutOfFoldSummary = ThresholdCounts | ResidualQuantiles
