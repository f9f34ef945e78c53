"""Blend weights, which combine the previous stage's models into a layer's initial predictions."""

from collections.abc import Sequence

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.utils.arrays import Array

L2_PENALTY = 10.0  # on the distance from the prior weights, against a loss that is summed over rows
MIN_WEIGHT_FRACTION = 0.04  # a model with less is dropped, to save its refit and prediction time


def fit_blend(predictions: Array, targets: Targets, fallback_indices: Sequence[int] = ()) -> Array:
    """Return non-negative weights for out-of-fold `predictions` (n_models, n_rows, n_outputs).

    The prior gives equal weights to the models that are not at `fallback_indices`. A fallback gets
    half of the prior if it beats their mean and every other model, and otherwise none.
    """
    from scipy.optimize import Bounds, minimize

    objective, y = targets.objective.get_blend_objective(), targets.values
    n_models = len(predictions)
    prior_weights = np.isin(np.arange(n_models), fallback_indices, invert=True).astype(float)
    prior_weights /= prior_weights.sum() or 1
    # The best candidate sets the noise scale, so that the prior cannot dilute a nearly exact model.
    candidates = [prior_weights, *np.eye(n_models)]
    candidate_predictions = np.tensordot(candidates, predictions, axes=1)
    best = int(np.argmin([targets.compute_loss(candidate) for candidate in candidate_predictions]))
    if best - 1 in fallback_indices:
        prior_weights = (prior_weights + candidates[best]) / 2
    row_weights = targets.weights / objective.estimate_dispersion(candidate_predictions[best], y)
    raw_predictions = objective.apply_link(predictions)

    def compute_loss_and_gradient(weights: Array) -> tuple[float, Array]:
        blended = np.tensordot(weights, raw_predictions, axes=1)
        loss = row_weights @ objective.compute_row_losses(blended, y)
        row_gradients = objective.compute_gradient(blended, y) * row_weights[:, None]
        gradient = raw_predictions.reshape(n_models, -1) @ row_gradients.ravel()
        deviation = weights - prior_weights
        return loss + L2_PENALTY * deviation @ deviation, gradient + 2 * L2_PENALTY * deviation

    def minimize_loss(initial_weights: Array, upper_bounds: Array) -> Array:
        bounds = Bounds(0, upper_bounds)
        return minimize(
            compute_loss_and_gradient, initial_weights, jac=True, method="L-BFGS-B", bounds=bounds
        ).x

    weights = minimize_loss(candidates[best], np.full(n_models, np.inf))
    is_negligible = weights < MIN_WEIGHT_FRACTION * weights.sum()
    if not weights[is_negligible].any():
        return weights
    return minimize_loss(weights * ~is_negligible, np.where(is_negligible, 0, np.inf))
