"""The objectives of regression: squared error, Poisson deviance and the pinball loss."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dbcascade.base.decision import DecisionRule
from dbcascade.base.objective import Objective
from dbcascade.base.out_of_fold import OutOfFoldSummary, ResidualQuantiles
from dbcascade.metrics.predictions import Predictions
from dbcascade.utils.arrays import Array, compute_quantile_strata
from dbcascade.utils.devices import get_namespace


@dataclass(frozen=True)
class SquaredErrorObjective(Objective):
    """Regression with the identity link. The original target is `center + scale * y`."""

    center: float = 0.0
    scale: float = 1.0
    non_negative: bool = False  # whether predictions are clipped at 0
    # Original values at which the training targets pile up, and at which predictions are clipped.
    lower_bound: float | None = None
    upper_bound: float | None = None

    task = "regression"
    score_name = "r2"
    loss_name = "rmse"
    predicts_mean: ClassVar[bool] = True

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the predictions, in the original units."""
        default_lower = 0.0 if self.non_negative else -np.inf
        lower = default_lower if self.lower_bound is None else self.lower_bound
        return lower, np.inf if self.upper_bound is None else self.upper_bound

    def describe_loss(self) -> str:
        return "squared error"

    def scale_targets(self, original_targets: Array) -> Array:
        return (original_targets - self.center) / (self.scale or 1)

    def unscale_targets(self, y: Array) -> Array:
        return self.center + self.scale * y

    def apply_inverse_link(self, raw_predictions: Array) -> Array:
        return +raw_predictions  # the unary plus copies in every array library

    def apply_link(self, predictions: Array) -> Array:
        return predictions

    def encode_targets(self, y: Array) -> Array:
        return y[..., None]

    def compute_hessian(self, raw_predictions: Array, y: Array) -> Array:
        return np.ones_like(raw_predictions)

    def compute_row_losses(self, raw_predictions: Array, y: Array) -> Array:
        return (raw_predictions[:, 0] - y) ** 2 / 2

    def estimate_dispersion(self, predictions: Array, y: Array) -> float:
        return float(np.mean((predictions[:, 0] - y) ** 2)) + 1e-12

    def compute_loss(self, predictions: Array, y: Array, weights: Array) -> float:
        return float(np.average((predictions[:, 0] - y) ** 2, weights=weights) ** 0.5)

    def unscale_loss(self, loss: float) -> float:
        return loss * self.scale

    def compute_score(self, predictions: Array, y: Array, weights: Array) -> float:
        std = self.compute_loss(self.compute_prior(y, weights)[None], y, weights)
        return 1 - (self.compute_loss(predictions, y, weights) / (std or 1)) ** 2

    def compute_score_tolerance(self, score: float, n_rows: int) -> float:
        """Return infinity: R² and RMSE rank layers identically, so the loss alone decides."""
        return np.inf

    def compute_layer_penalty(self, n_rows: int) -> float:
        """Return about the reduction that fitting a layer's blend weights achieves on noise."""
        return 10 / n_rows

    def compute_prior(self, y: Array, weights: Array) -> Array:
        return np.array([np.average(y, weights=weights)])

    def compute_strata(self, y: Array) -> Array:
        return compute_quantile_strata(y)

    def get_booster_params(self, library: str) -> dict[str, Any]:
        if library == "xgboost":
            return {"objective": "reg:squarederror", "eval_metric": "rmse"}
        return {"objective": "regression", "metric": "rmse"}

    def vote(self, predictions: Array) -> Array:
        return predictions.mean(axis=0)

    def decide(self, predictions: Array, rule: DecisionRule | None) -> Predictions:
        y_pred = self.unscale_targets(self.vote(predictions)[:, 0])
        return Predictions(y_pred.clip(*self.bounds))

    def summarize_out_of_fold(
        self, predictions: Array, y: Array, sample_weight: Array
    ) -> OutOfFoldSummary:
        residuals = self.unscale_targets(y) - self.decide(predictions, None).values
        return ResidualQuantiles.from_residuals(residuals, sample_weight)


@dataclass(frozen=True)
class PoissonObjective(SquaredErrorObjective):
    """Regression with the log link and the Poisson deviance.

    Effects are multiplicative, as in prices and counts. Unlike a fit to the logarithm of the
    target, it estimates the mean.
    """

    min_raw_prediction: float = -12.0
    max_raw_prediction: float = 12.0

    def describe_loss(self) -> str:
        return "Poisson deviance"

    def apply_inverse_link(self, raw_predictions: Array) -> Array:
        xp = get_namespace(raw_predictions)
        clipped = xp.maximum(raw_predictions, self.min_raw_prediction)
        return xp.exp(xp.minimum(clipped, self.max_raw_prediction))

    def apply_link(self, predictions: Array) -> Array:
        return np.log(np.maximum(predictions, np.exp(self.min_raw_prediction)))

    def convert_linear_outputs(self, outputs: Array) -> Array:
        return outputs.clip(np.exp(self.min_raw_prediction), np.exp(self.max_raw_prediction))

    def compute_hessian(self, raw_predictions: Array, y: Array) -> Array:
        return self.apply_inverse_link(raw_predictions)

    def compute_row_losses(self, raw_predictions: Array, y: Array) -> Array:
        return self.apply_inverse_link(raw_predictions[:, 0]) - y * raw_predictions[:, 0]

    def blend(self, weights: Array, predictions: Array) -> Array:
        """Sum the predictions themselves, because a mean of logarithms is biased low."""
        return self.apply_link(np.einsum("m,mro->ro", weights, predictions))

    def get_blend_objective(self) -> Objective:
        """Return squared error, as the deviance would overlook errors on the largest targets."""
        return SquaredErrorObjective()

    def get_booster_params(self, library: str) -> dict[str, Any]:
        if library == "xgboost":
            return {"objective": "count:poisson", "eval_metric": "rmse"}
        return {"objective": "poisson", "metric": "rmse"}


@dataclass(frozen=True)
class QuantileObjective(SquaredErrorObjective):
    """Regression of a conditional quantile, with the pinball loss. At 0.5 it is the absolute error.

    Training rounds the loss within `smoothing` of the target, so that its gradient is continuous.
    """

    quantile: float = 0.5
    smoothing: float = 1e-3

    score_name = "d2"
    loss_name = "pinball_loss"
    # The libraries' own quantile objectives allow neither linear leaves nor monotonic constraints.
    overrides_booster_gradients = True
    predicts_mean = False

    def describe_loss(self) -> str:
        return "absolute error" if self.quantile == 0.5 else f"quantile {self.quantile:g}"

    def _compute_slopes(self, errors: Array) -> Array:
        """Return the magnitude of the training loss's gradient, which is 1 for the median."""
        xp = get_namespace(errors)
        is_above = xp.astype(errors > 0, errors.dtype)
        return 2 * self.quantile + (2 - 4 * self.quantile) * is_above

    def compute_gradient(self, raw_predictions: Array, y: Array) -> Array:
        errors = super().compute_gradient(raw_predictions, y)
        xp = get_namespace(errors)
        return self._compute_slopes(errors) * errors / xp.maximum(xp.abs(errors), self.smoothing)

    def compute_hessian(self, raw_predictions: Array, y: Array) -> Array:
        """Return the weights of iteratively reweighted least squares, since the loss is linear.

        They are bounded at the median error, or rows that are already fitted would stop each step.
        """
        errors = raw_predictions - y[:, None]
        min_error = max(float(np.median(abs(errors))), self.smoothing)
        return self._compute_slopes(errors) / np.maximum(abs(errors), min_error)

    def compute_row_losses(self, raw_predictions: Array, y: Array) -> Array:
        errors = raw_predictions[:, 0] - y
        rounded_part = np.minimum(abs(errors), self.smoothing)
        magnitudes = abs(errors) - rounded_part + rounded_part**2 / (2 * self.smoothing)
        return self._compute_slopes(errors) * magnitudes

    def estimate_dispersion(self, predictions: Array, y: Array) -> float:
        return float(self.compute_row_losses(predictions, y).mean()) + 1e-12

    def compute_loss(self, predictions: Array, y: Array, weights: Array) -> float:
        errors = predictions[:, 0] - y
        return float(np.average(self._compute_slopes(errors) * abs(errors), weights=weights) / 2)

    def compute_score(self, predictions: Array, y: Array, weights: Array) -> float:
        prior_loss = self.compute_loss(self.compute_prior(y, weights)[None], y, weights)
        return 1 - self.compute_loss(predictions, y, weights) / (prior_loss or 1)

    def compute_prior(self, y: Array, weights: Array) -> Array:
        return np.quantile(y, [self.quantile], weights=weights, method="inverted_cdf")

    def get_booster_params(self, library: str) -> dict[str, Any]:
        if library == "xgboost":
            return {"objective": "reg:quantileerror", "quantile_alpha": self.quantile}
        if self.quantile == 0.5:
            return {"objective": "regression_l1"}
        return {"objective": "quantile", "alpha": self.quantile}
