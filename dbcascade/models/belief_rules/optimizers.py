"""Box-constrained optimizers. Each returns its best point and its iteration count."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dbcascade.models.belief_rules.defaults import (
    INITIAL_STEP_SIZE,
    MAX_SLSQP_PARAMETERS,
    MIN_STEP_SIZE,
    MUTATION_FACTOR,
    POPULATION_SIZE,
    POPULATION_STD,
    RELATIVE_TOLERANCE,
    SWARM_ACCELERATION,
    SWARM_INERTIA,
)
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


@dataclass(frozen=True)
class BoundedProblem:
    """A loss to minimize in the box from `lower_bounds` to 1."""

    compute_loss: Callable[[Array], float]
    compute_loss_and_gradient: Callable[[Array], tuple[float, Array]]
    initial_point: Array
    lower_bounds: Array
    scales: Array | float = 1.0  # the unit of each coordinate, which preconditions L-BFGS-B

    def clip_to_bounds(self, points: Array) -> Array:
        return np.clip(points, self.lower_bounds, 1)

    def sample_population(self, rng: np.random.Generator) -> Array:
        """Return `initial_point` and Gaussian perturbations of it: (POPULATION_SIZE, n_params)."""
        shape = (POPULATION_SIZE, len(self.initial_point))
        points = rng.normal(self.initial_point, POPULATION_STD, shape)
        points[0] = self.initial_point
        return self.clip_to_bounds(points)


def minimize_lbfgs(
    problem: BoundedProblem, max_iter: int, rng: np.random.Generator
) -> tuple[Array, int]:
    options = {"maxiter": max_iter, "maxfun": 2 * max_iter + 20, "ftol": RELATIVE_TOLERANCE}
    return _minimize_with_scipy(problem, "L-BFGS-B", options, problem.scales)


def minimize_slsqp(
    problem: BoundedProblem, max_iter: int, rng: np.random.Generator
) -> tuple[Array, int]:
    n_parameters = len(problem.initial_point)
    if n_parameters > MAX_SLSQP_PARAMETERS:
        raise InputError(
            f"trainer slsqp supports at most {MAX_SLSQP_PARAMETERS} parameters, but the rule base "
            f"has {n_parameters}; use lbfgs, or fewer reference values"
        )
    return _minimize_with_scipy(problem, "SLSQP", {"maxiter": max_iter, "ftol": RELATIVE_TOLERANCE})


def _minimize_with_scipy(
    problem: BoundedProblem, method: str, options: dict[str, float], scales: Array | float = 1.0
) -> tuple[Array, int]:
    from scipy.optimize import Bounds, minimize

    def compute_log_loss_and_gradient(scaled_point: Array) -> tuple[float, Array]:
        """Take the logarithm of the loss, so that a tolerance is relative at any magnitude."""
        loss, gradient = problem.compute_loss_and_gradient(scaled_point * scales)
        positive_loss = loss + 1e-12
        return np.log(positive_loss), gradient * scales / positive_loss

    result = minimize(
        compute_log_loss_and_gradient,
        problem.initial_point / scales,
        jac=True,
        bounds=Bounds(problem.lower_bounds / scales, 1 / scales),
        options=options,
        method=method,
    )
    return problem.clip_to_bounds(result.x * scales), int(result.nit)


def minimize_sign_descent(
    problem: BoundedProblem, max_iter: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Step against the sign of the gradient, as the paper does.

    A step that does not reduce the loss is rejected, and halves the step size.
    """
    point = problem.initial_point
    loss, gradient = problem.compute_loss_and_gradient(point)
    step_size = INITIAL_STEP_SIZE
    n_iter = 0
    while n_iter < max_iter and step_size >= MIN_STEP_SIZE:
        n_iter += 1
        candidate = problem.clip_to_bounds(point - step_size * np.sign(gradient))
        candidate_loss, candidate_gradient = problem.compute_loss_and_gradient(candidate)
        if candidate_loss < loss:
            point, loss, gradient = candidate, candidate_loss, candidate_gradient
        else:
            step_size /= 2
    return point, n_iter


def minimize_differential_evolution(
    problem: BoundedProblem, max_iter: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Run SciPy's differential evolution without its final gradient-based polishing."""
    from scipy.optimize import Bounds, differential_evolution

    result = differential_evolution(
        problem.compute_loss,
        Bounds(problem.lower_bounds, np.ones_like(problem.lower_bounds)),
        init=problem.sample_population(rng),
        maxiter=max_iter,
        mutation=MUTATION_FACTOR,
        tol=RELATIVE_TOLERANCE,
        polish=False,
        seed=rng,
    )
    return problem.clip_to_bounds(result.x), int(result.nit)


def minimize_particle_swarm(
    problem: BoundedProblem, max_iter: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Accelerate each particle toward its personal best point and the global best point."""
    points = problem.sample_population(rng)
    velocities = np.zeros_like(points)
    best_points = points.copy()
    best_losses = np.array([problem.compute_loss(point) for point in points])
    for _ in range(max_iter):
        personal_factors, global_factors = SWARM_ACCELERATION * rng.random((2, *points.shape))
        velocities *= SWARM_INERTIA
        velocities += personal_factors * (best_points - points)
        velocities += global_factors * (best_points[best_losses.argmin()] - points)
        points = problem.clip_to_bounds(points + velocities)
        losses = np.array([problem.compute_loss(point) for point in points])
        is_improved = losses < best_losses
        best_points[is_improved] = points[is_improved]
        best_losses[is_improved] = losses[is_improved]
    return best_points[best_losses.argmin()], max_iter


# By the value of the `trainer` parameter.
OPTIMIZERS = {
    "lbfgs": minimize_lbfgs,
    "paper": minimize_sign_descent,
    "slsqp": minimize_slsqp,
    "differential_evolution": minimize_differential_evolution,
    "particle_swarm": minimize_particle_swarm,
}
