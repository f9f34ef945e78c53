"""Training objectives. Fitting code calls these methods, and never checks the task.

A model computes `raw_predictions` (logits, or regression outputs before the inverse link).
`predictions` are probabilities, or regression targets on the training scale. Both have the shape
(..., n_rows, n_outputs). `y` is a class index, or a target on the training scale, for each row.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dbcascade.base.decision import DecisionRule, compute_vote_probabilities
from dbcascade.base.out_of_fold import OutOfFoldSummary, ThresholdCounts
from dbcascade.metrics.predictions import Predictions
from dbcascade.schema.schema import Task
from dbcascade.utils.arrays import Array, softmax
from dbcascade.utils.devices import get_namespace


class Objective(ABC):
    """The loss, its gradient and link, and the task-specific steps around them."""

    task: ClassVar[Task]
    score_name: ClassVar[str]  # the two names are used as columns of a cascade's `layers_`
    loss_name: ClassVar[str]
    # Whether a booster with initial predictions uses `compute_gradient` and `compute_hessian`.
    overrides_booster_gradients: ClassVar[bool] = False

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @property
    def n_margins(self) -> int:
        """The number of trees that a booster grows in each round."""
        return self.n_outputs

    @abstractmethod
    def apply_inverse_link(self, raw_predictions: Array) -> Array:
        """Convert `raw_predictions` to a new array of predictions, on any device."""

    @abstractmethod
    def apply_link(self, predictions: Array) -> Array:
        """Convert `predictions` to raw predictions."""

    def convert_linear_outputs(self, outputs: Array) -> Array:
        """Convert the logits, or the targets without a link, of a linear model to predictions."""
        return self.apply_inverse_link(outputs)

    @abstractmethod
    def encode_targets(self, y: Array) -> Array:
        """Return the perfect predictions for `y`, such as one-hot vectors, on any device."""

    def compute_gradient(self, raw_predictions: Array, y: Array) -> Array:
        """Return the gradient of each row's training loss with respect to `raw_predictions`."""
        gradient = self.apply_inverse_link(raw_predictions)
        xp = get_namespace(gradient)
        gradient -= xp.astype(self.encode_targets(y), gradient.dtype, copy=False)
        return gradient

    @abstractmethod
    def compute_hessian(self, raw_predictions: Array, y: Array) -> Array:
        """Return the diagonal of each row's second derivative, in the shape of the gradient."""

    @abstractmethod
    def compute_row_losses(self, raw_predictions: Array, y: Array) -> Array:
        """Return each row's negative log-likelihood, up to a constant."""

    @abstractmethod
    def estimate_dispersion(self, predictions: Array, y: Array) -> float:
        """Return the noise scale that makes row losses comparable with a penalty."""

    @abstractmethod
    def compute_loss(self, predictions: Array, y: Array, weights: Array) -> float:
        """Return the validation loss for early stopping: log-loss, RMSE or pinball loss."""

    def unscale_loss(self, loss: float) -> float:
        """Convert `loss` to the original units of the target."""
        return loss

    @abstractmethod
    def compute_score(self, predictions: Array, y: Array, weights: Array) -> float:
        """Return the accuracy, R² or D², as a fraction."""

    @abstractmethod
    def compute_score_tolerance(self, score: float, n_rows: int) -> float:
        """Return how far below the best `score` another score still counts as a tie."""

    def compute_layer_penalty(self, n_rows: int) -> float:
        """Return the relative loss reduction required of each cascade layer after the second."""
        return 0

    @abstractmethod
    def compute_prior(self, y: Array, weights: Array) -> Array:
        """Return the best constant prediction, of shape (n_outputs,)."""

    @abstractmethod
    def compute_strata(self, y: Array) -> Array:
        """Return each row's stratum, for stratified splits and between-class variance."""

    @abstractmethod
    def get_booster_params(self, library: str) -> dict[str, Any]:
        """Return the objective and metric parameters of `library`, "xgboost" or "lightgbm"."""

    def blend(self, weights: Array, predictions: Array) -> Array:
        """Combine `predictions` (n_models, n_rows, n_outputs) into raw predictions."""
        return np.einsum("m,mro->ro", weights, self.apply_link(predictions))

    def get_blend_objective(self) -> Objective:
        """Return the objective that blend weights minimize, whose `blend` is linear in them."""
        return self

    def to_margins(self, raw_predictions: Array) -> Array:
        """Convert `raw_predictions` to booster margins, of shape (n_rows, n_margins)."""
        return raw_predictions

    def from_margins(self, margins: Array) -> Array:
        """Convert booster `margins` to raw predictions."""
        return margins

    @abstractmethod
    def vote(self, predictions: Array) -> Array:
        """Combine `predictions` (n_learners, n_rows, n_outputs) over the learners."""

    @abstractmethod
    def decide(self, predictions: Array, rule: DecisionRule | None) -> Predictions:
        """Return the final output for `predictions` (n_learners, n_rows, n_outputs)."""

    @abstractmethod
    def summarize_out_of_fold(
        self, predictions: Array, y: Array, sample_weight: Array
    ) -> OutOfFoldSummary:
        """Summarize out-of-fold `predictions` (n_learners, n_rows, n_outputs) for storage."""


@dataclass(frozen=True)
class SoftmaxObjective(Objective):
    """Classification with a softmax and the cross-entropy loss."""

    n_classes: int
    min_probability: float = 1e-7  # applied before taking a logarithm
    vote_margin: float = 1e-6  # see `compute_vote_probabilities`

    task = "classification"
    score_name = "accuracy"
    loss_name = "log_loss"

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    @property
    def n_margins(self) -> int:
        """Binary classification needs only one margin, the log-odds."""
        return 1 if self.n_classes == 2 else self.n_classes

    def apply_inverse_link(self, raw_predictions: Array) -> Array:
        return softmax(raw_predictions)

    def apply_link(self, predictions: Array) -> Array:
        return np.log(np.maximum(predictions, self.min_probability))

    def encode_targets(self, y: Array) -> Array:
        xp = get_namespace(y)
        return xp.astype(y[..., None] == xp.arange(self.n_classes), xp.float32)

    def compute_hessian(self, raw_predictions: Array, y: Array) -> Array:
        probabilities = softmax(raw_predictions)
        return probabilities * (1 - probabilities)

    def compute_row_losses(self, raw_predictions: Array, y: Array) -> Array:
        return -np.log(softmax(raw_predictions)[np.arange(len(y)), y])

    def estimate_dispersion(self, predictions: Array, y: Array) -> float:
        return 1

    def compute_loss(self, predictions: Array, y: Array, weights: Array) -> float:
        true_class_probabilities = predictions[np.arange(len(y)), y]
        return float(np.average(-self.apply_link(true_class_probabilities), weights=weights))

    def compute_score(self, predictions: Array, y: Array, weights: Array) -> float:
        return float(np.average(predictions.argmax(axis=1) == y, weights=weights))

    def compute_score_tolerance(self, score: float, n_rows: int) -> float:
        """Return the binomial standard error of the accuracy `score`."""
        return (max(0, score * (1 - score)) / n_rows) ** 0.5

    def compute_prior(self, y: Array, weights: Array) -> Array:
        """Return class frequencies, smoothed so that a class absent from `y` stays possible."""
        counts = np.bincount(y, weights, self.n_classes) + 0.5
        return counts / counts.sum()

    def compute_strata(self, y: Array) -> Array:
        return y

    def get_booster_params(self, library: str) -> dict[str, Any]:
        if self.n_classes == 2:
            return {"objective": {"xgboost": "binary:logistic", "lightgbm": "binary"}[library]}
        name = {"xgboost": "multi:softprob", "lightgbm": "multiclass"}[library]
        return {"objective": name, "num_class": self.n_classes}

    def to_margins(self, raw_predictions: Array) -> Array:
        if self.n_classes > 2:
            return raw_predictions
        return raw_predictions[:, 1:] - raw_predictions[:, :1]

    def from_margins(self, margins: Array) -> Array:
        if self.n_classes > 2:
            return margins
        raw_predictions = np.zeros((*margins.shape[:-1], 2))
        raw_predictions[..., 1] = margins[..., 0]
        return raw_predictions

    def vote(self, predictions: Array) -> Array:
        return compute_vote_probabilities(predictions, self.vote_margin)

    def decide(self, predictions: Array, rule: DecisionRule | None) -> Predictions:
        probabilities = self.vote(predictions)
        if rule is None:
            classes = probabilities.argmax(axis=1)
            votes = predictions.argmax(axis=-1)
        else:
            classes = rule.predict_classes(predictions, probabilities)
            votes = rule.select_classes(predictions)
        return Predictions(
            classes, probabilities=probabilities, votes=votes.T if len(votes) > 1 else None
        )

    def summarize_out_of_fold(
        self, predictions: Array, y: Array, sample_weight: Array
    ) -> OutOfFoldSummary:
        return ThresholdCounts.from_probabilities(self.vote(predictions), y, sample_weight)
