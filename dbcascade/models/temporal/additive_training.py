"""Fitting the additive model by penalized Newton steps."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from dbcascade.base.targets import Targets
from dbcascade.models.temporal import defaults
from dbcascade.models.temporal.additive import AdditiveBasis, AdditiveModel
from dbcascade.utils.arrays import Array
from dbcascade.utils.deadlines import is_deadline_exceeded

MAX_STEP_HALVINGS = 8


def fit_basis(
    matrix: Array, times: Array, columns: list[int], entity_columns: list[int], has_seasons: bool
) -> AdditiveBasis:
    """Choose knots and levels for `columns`. Each value in `entity_columns` is a level."""
    knots, levels = {}, {}
    n_knots = int(np.clip(len(matrix) // defaults.ROWS_PER_KNOT, 2, defaults.MAX_KNOTS))
    max_levels = min(defaults.MAX_LEVELS, len(matrix) / defaults.ROWS_PER_LEVEL)
    for column in columns:
        values = matrix[np.isfinite(matrix[:, column]), column]
        distinct_values, counts = np.unique(values, return_counts=True)
        if len(distinct_values) < 2:
            continue
        if len(distinct_values) == 2:
            levels[column] = distinct_values[1:]
            continue
        has_levels = column in entity_columns or len(distinct_values) <= max_levels
        if has_levels and counts.max() > 1:
            levels[column] = distinct_values[counts > 1]
        if column not in entity_columns:
            quantiles = np.quantile(values, np.linspace(0, 1, n_knots), method="nearest")
            knots[column] = np.unique(quantiles).astype(float)
    return AdditiveBasis(
        last_time=float(times.max()),
        time_span=float(np.ptp(times)) or 1.0,
        year_length=defaults.DAYS_PER_YEAR,
        n_harmonics=defaults.N_HARMONICS if has_seasons else 0,
        spline_columns=list(knots),
        knots=list(knots.values()),
        level_columns=list(levels),
        levels=list(levels.values()),
    )


def fit_additive(
    basis: AdditiveBasis, matrix: Array, times: Array, targets: Targets
) -> AdditiveModel:
    """Fit the weights of `basis`, with the L2 penalties in `defaults.PENALTIES`."""
    indices, values = basis(matrix, times)
    row_starts = np.arange(0, values.size + 1, values.shape[1])
    shape = len(matrix), basis.n_inputs
    inputs = sparse.csr_array((values.ravel(), indices.ravel(), row_starts), shape)
    inputs.eliminate_zeros()
    input_kinds = _list_input_kinds(basis)
    penalties = np.array([defaults.PENALTIES[kind] for kind in input_kinds])
    weights = _minimize_loss(inputs, targets, penalties)
    is_trend = np.isin(input_kinds, ["trend", "level_trend"])
    return AdditiveModel(basis, weights, weights * is_trend[:, None])


def _list_input_kinds(basis: AdditiveBasis) -> list[str]:
    kinds = ["intercept", "trend"] + ["season"] * (2 * basis.n_harmonics)
    kinds += ["shift"] * len(basis.shift_times)
    kinds += ["spline"] * sum(len(knots) + 1 for knots in basis.knots)
    level_kinds = ["level", "level_trend", "level_season", "level_season"][: basis.n_level_terms]
    return kinds + level_kinds * sum(map(len, basis.levels))


def _minimize_loss(inputs: sparse.csr_array, targets: Targets, penalties: Array) -> Array:
    """Return the weights, of shape (n_inputs, n_margins). The first input is the intercept."""
    objective = targets.objective
    n_margins = objective.n_margins
    row_weights = targets.weights[:, None]

    def compute_loss(weights: Array) -> float:
        raw_predictions = objective.from_margins(inputs @ weights)
        with np.errstate(divide="ignore"):  # an infinite loss rejects the step
            row_losses = objective.compute_row_losses(raw_predictions, targets.values)
        return targets.weights @ row_losses + (penalties @ weights**2).sum() / 2

    weights = np.zeros((inputs.shape[1], n_margins))
    weights[0] = objective.to_margins(targets.compute_raw_prior()[None])
    for _ in range(defaults.MAX_NEWTON_STEPS):
        raw_predictions = objective.from_margins(inputs @ weights)
        row_gradients = objective.compute_gradient(raw_predictions, targets.values) * row_weights
        row_hessians = objective.compute_hessian(raw_predictions, targets.values) * row_weights
        gradients = inputs.T @ row_gradients[:, -n_margins:] + penalties[:, None] * weights
        step = np.column_stack(
            [
                _solve_newton_step(inputs, hessians, penalties, gradient)
                for hessians, gradient in zip(row_hessians.T[-n_margins:], gradients.T, strict=True)
            ]
        )
        loss = compute_loss(weights)
        for _ in range(MAX_STEP_HALVINGS):
            if compute_loss(weights + step) <= loss:
                weights += step
                break
            step /= 2
        if (inputs @ step).std() < defaults.NEWTON_TOLERANCE or is_deadline_exceeded():
            break
    return weights


def _solve_newton_step(
    inputs: sparse.csr_array, row_hessians: Array, penalties: Array, gradient: Array
) -> Array:
    """Solve by conjugate gradients, without forming the Hessian, which entities make large."""
    transposed_inputs = inputs.T

    def multiply_by_hessian(vector: Array) -> Array:
        return transposed_inputs @ (row_hessians * (inputs @ vector)) + penalties * vector

    shape = len(penalties), len(penalties)
    diagonal = transposed_inputs.power(2) @ row_hessians + penalties
    hessian = LinearOperator(shape, multiply_by_hessian, dtype=float)
    preconditioner = LinearOperator(shape, lambda vector: vector / diagonal, dtype=float)
    max_steps = defaults.MAX_CONJUGATE_GRADIENT_STEPS
    return cg(hessian, -gradient, rtol=1e-4, maxiter=max_steps, M=preconditioner)[0]
