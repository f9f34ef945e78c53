"""L2-penalized linear models, for the text model, the feature crosses and the linear fallback."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import geometric_mean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import Split, concatenate_in_row_order
from dbcascade.models.cascade.folds import get_validation_indices
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.deadlines import is_deadline_exceeded
from dbcascade.utils.threads import map_in_threads

if TYPE_CHECKING:
    from scipy import sparse  # `predict` with the linear fallback must not import SciPy

MAX_ROWS = 100_000
MIN_SELECTION_ROWS = 300  # validation rows, over the splits that select the penalty
MAX_ITERATIONS = 40
MAX_LOSS_RATIO = 0.995  # a weaker penalty must reduce the validation loss below this ratio

# Computes a scale for each input from training rows. A larger scale means a weaker penalty.
type InputScaling = Callable[[sparse.csr_array, Targets], Array]


class LinearFit(NamedTuple):
    weights: Array  # (n_inputs, n_margins), fitted on all rows
    prior: Array  # the raw predictions that the linear terms add to
    out_of_fold: Array


def predict_linear(
    inputs: sparse.csr_array, weights: Array, prior: Array, objective: Objective
) -> Array:
    return objective.apply_inverse_link(prior + objective.from_margins(inputs @ weights))


def fit_linear(
    inputs: sparse.csr_array,
    targets: Targets,
    splits: Sequence[Split],
    penalties: Sequence[float],
    n_jobs: int | None,
    compute_scales: InputScaling | None = None,
) -> LinearFit:
    """Select among the decreasing `penalties` on the first splits, then fit all the splits."""
    problem = _LinearProblem(inputs, targets, targets.compute_raw_prior(), compute_scales)
    n_selection_splits = ceil(MIN_SELECTION_ROWS / len(splits[0].test))
    paths = [
        problem.fit_path(train, penalties, test) for train, test in splits[:n_selection_splits]
    ]
    penalty = geometric_mean(path_penalty for _, path_penalty in paths)
    # A single path has already fitted its split with that penalty.
    known_weights = [paths[0][0]] if len(paths) == 1 else []
    index_sets = [np.arange(len(targets)), *(split.train for split in splits[len(known_weights) :])]
    final_weights, *other_weights = map_in_threads(
        lambda indices: problem.fit_path(indices, [penalty])[0], index_sets, n_jobs
    )
    predictions = [
        problem.predict(split.test, weights)
        for split, weights in zip(splits, known_weights + other_weights, strict=True)
    ]
    return LinearFit(final_weights, problem.prior, concatenate_in_row_order(splits, predictions))


def fit_ridge(
    inputs: Array, targets: Targets, splits: Sequence[Split], penalties: Sequence[float]
) -> LinearFit:
    """Fit a regression target by least squares, with the best out-of-fold one of `penalties`.

    The intercept is then moved to the mean or quantile that the objective estimates.
    """
    objective = targets.objective
    fold_outputs = []
    for train, test in splits:
        weights, intercepts = _solve_ridge(inputs, targets, train, penalties)
        fold_outputs.append(inputs[test] @ weights + intercepts)
    outputs = concatenate_in_row_order(splits, fold_outputs)  # (n_rows, n_penalties)
    validation = targets.take(get_validation_indices(splits))
    residuals = validation.values[:, None] - outputs
    best = int(np.argmin(validation.weights @ residuals**2))
    shift = objective.compute_prior(residuals[:, best], validation.weights)
    shift -= np.average(residuals[:, best], weights=validation.weights)
    weights, intercepts = _solve_ridge(inputs, targets, np.arange(len(inputs)), [penalties[best]])
    out_of_fold = objective.convert_linear_outputs(outputs[:, [best]] + shift)
    return LinearFit(weights, intercepts + shift, out_of_fold)


def _solve_ridge(
    inputs: Array, targets: Targets, indices: Array, penalties: Sequence[float]
) -> tuple[Array, Array]:
    """Return weights (n_inputs, n_penalties) and intercepts, fitted on the rows at `indices`."""
    indices = subsample_indices(indices, MAX_ROWS, np.random.default_rng(0))
    y, sample_weight = targets.values[indices], targets.weights[indices].astype(float)
    means = np.average(inputs[indices], axis=0, weights=sample_weight)
    centered = inputs[indices] - means
    weighted = centered.T * sample_weight
    eigenvalues, eigenvectors = np.linalg.eigh(weighted @ centered)
    projections = eigenvectors.T @ (weighted @ y)
    weights = eigenvectors @ (projections[:, None] / np.add.outer(abs(eigenvalues), penalties))
    return weights, np.average(y, weights=sample_weight) - means @ weights


@dataclass(frozen=True)
class _LinearProblem:
    inputs: sparse.csr_array
    targets: Targets
    prior: Array
    compute_scales: InputScaling | None

    def predict(self, indices: Array, weights: Array) -> Array:
        return predict_linear(self.inputs[indices], weights, self.prior, self.targets.objective)

    def fit_path(
        self, indices: Array, penalties: Sequence[float], validation_indices: Array | None = None
    ) -> tuple[Array, float]:
        """Fit the rows at `indices` with each penalty until the validation loss stops improving.

        Return the best weights and their penalty.
        """
        indices = subsample_indices(indices, MAX_ROWS, np.random.default_rng(0))
        inputs, targets = self.inputs[indices], self.targets.take(indices)
        n_inputs = inputs.shape[1]
        scales = np.ones((n_inputs, 1), np.float32)
        if self.compute_scales:
            scales[:, 0] = self.compute_scales(inputs, targets)
            inputs.data *= scales[inputs.indices, 0]
        best_weights = np.zeros((n_inputs, targets.objective.n_margins), np.float32)
        best_loss, best_penalty = np.inf, penalties[0]
        for penalty in penalties:
            weights = _minimize_loss(inputs, targets, self.prior, penalty, best_weights)
            loss = 0.0
            if validation_indices is not None:
                predictions = self.predict(validation_indices, scales * weights)
                loss = self.targets.take(validation_indices).compute_loss(predictions)
            if loss >= MAX_LOSS_RATIO * best_loss:
                break
            best_weights, best_loss, best_penalty = weights, loss, penalty
        return scales * best_weights, best_penalty


def _minimize_loss(
    inputs: sparse.csr_array, targets: Targets, prior: Array, penalty: float, initial_weights: Array
) -> Array:
    from scipy.optimize import minimize

    objective, y = targets.objective, targets.values

    def compute_loss_and_gradient(flat_weights: Array) -> tuple[float, Array]:
        weights = flat_weights.reshape(initial_weights.shape).astype(np.float32)
        raw_predictions = prior + objective.from_margins(inputs @ weights)
        loss = targets.weights @ objective.compute_row_losses(raw_predictions, y)
        row_gradients = objective.compute_gradient(raw_predictions, y)[:, -objective.n_margins :]
        gradient = inputs.T @ (row_gradients * targets.weights[:, None]).astype(np.float32)
        penalty_loss = penalty / 2 * flat_weights @ flat_weights
        return loss + penalty_loss, gradient.ravel() + penalty * flat_weights

    def stop_at_deadline(_: Array) -> None:
        if is_deadline_exceeded():
            raise StopIteration

    result = minimize(
        compute_loss_and_gradient,
        initial_weights.ravel(),
        jac=True,
        method="L-BFGS-B",
        callback=stop_at_deadline,
        options={"maxiter": MAX_ITERATIONS, "ftol": 1e-4, "maxcor": 6},
    )
    return result.x.reshape(initial_weights.shape).astype(np.float32)
