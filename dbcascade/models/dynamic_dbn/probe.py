"""A linear probe, which scores how well a subset of hidden units separates the classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import Split
from dbcascade.utils.arrays import Array

RELATIVE_RIDGE_PENALTY = 3e-4  # as a fraction of the units' mean variance
R2_MARGIN = 0.01  # closer than this to 0 or 1, a difference in R² is noise


class ProbeScore(NamedTuple):
    accuracy: float
    r2_logit: float  # the log-odds of the explained fraction of the one-hot targets' variance


class LinearProbe:
    """Ridge regression on one-hot targets. One Gram matrix serves every subset of units."""

    def __init__(
        self, compute_activations: Callable[[Array], Array], targets: Targets, split: Split
    ) -> None:
        activations = compute_activations(split.train)
        weights = targets.weights[split.train]
        means = weights @ activations / weights.sum()
        self._prior = targets.take(split.train).compute_prior()
        n_classes = len(self._prior)
        centered_one_hot = np.eye(n_classes, dtype=np.float32) - self._prior.astype(np.float32)

        self._validation_activations = compute_activations(split.test) - means
        self._validation_labels = targets.values[split.test]
        self._validation_weights = targets.weights[split.test]
        self._validation_targets = centered_one_hot[self._validation_labels]

        sqrt_weights = np.sqrt(weights)[:, None]
        activations -= means
        activations *= sqrt_weights
        weighted_targets = centered_one_hot[targets.values[split.train]] * sqrt_weights
        self._gram = (activations.T @ activations).astype(float)
        self._cross_products = activations.T @ weighted_targets
        self._alpha = RELATIVE_RIDGE_PENALTY * self._gram.diagonal().mean() + 1e-9
        self._n_train_rows = len(activations)
        self._n_total_rows = len(targets.values)
        self.activation_stds = np.sqrt(self._gram.diagonal() / weights.sum())

    def score_units(self, unit_indices: Array) -> ProbeScore:
        """Fit on the units `unit_indices` alone, and score the fit on the validation rows."""
        coefficients, degrees_of_freedom = self._fit_ridge(unit_indices)
        y_pred = self._validation_activations @ coefficients
        y_true = self._validation_targets
        weights = self._validation_weights
        is_correct = (y_pred + self._prior).argmax(axis=1) == self._validation_labels
        accuracy = np.average(is_correct, weights=weights)

        residuals = y_pred - y_true
        residual_sum_of_squares = weights @ np.vecdot(residuals, residuals)
        total_sum_of_squares = weights @ np.vecdot(y_true, y_true)
        # On its subsample, the probe overfits a wide layer more than a network on all rows does.
        subsample_factor = max(1 - degrees_of_freedom / self._n_train_rows, 0.5)
        full_sample_factor = max(1 - degrees_of_freedom / self._n_total_rows, 0.5)
        residual_sum_of_squares *= subsample_factor / full_sample_factor
        r2 = 1 - residual_sum_of_squares / max(total_sum_of_squares, 1e-12)
        r2 = np.clip(r2, R2_MARGIN, 1 - R2_MARGIN)
        return ProbeScore(float(accuracy), float(np.log(r2 / (1 - r2))))

    def _fit_ridge(self, unit_indices: Array) -> tuple[Array, float]:
        """Return the coefficients, zero for other units, and the effective degrees of freedom."""
        from scipy.linalg import lapack

        n_units = len(unit_indices)
        gram = self._gram[np.ix_(unit_indices, unit_indices)] + self._alpha * np.eye(n_units)
        # The inverse of `gram` is inverse_cholesky @ inverse_cholesky.T.
        inverse_cholesky = lapack.dtrtri(lapack.dpotrf(gram)[0])[0]
        coefficients = np.zeros_like(self._cross_products)
        coefficients[unit_indices] = inverse_cholesky @ (
            inverse_cholesky.T @ self._cross_products[unit_indices]
        )
        return coefficients, n_units - self._alpha * (inverse_cholesky**2).sum()
