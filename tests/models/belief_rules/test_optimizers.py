import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from dbcascade import BRBRegressor, InputError
from dbcascade.models.belief_rules.optimizers import OPTIMIZERS, BoundedProblem
from tests.models.belief_rules.helpers import make_multimodal_data


@pytest.mark.parametrize("trainer", OPTIMIZERS)
def test_optimizer_minimizes_quadratic_with_active_bounds(trainer):
    unconstrained_minimum = np.array([0.3, 0.7, 1.4, -0.2])

    def compute_loss(point):
        return float(((point - unconstrained_minimum) ** 2).sum())

    def compute_loss_and_gradient(point):
        return compute_loss(point), 2 * (point - unconstrained_minimum)

    problem = BoundedProblem(
        compute_loss,
        compute_loss_and_gradient,
        initial_point=np.full(4, 0.5),
        lower_bounds=np.full(4, 0.1),
    )
    solution, _ = OPTIMIZERS[trainer](problem, 100, np.random.default_rng(0))
    np.testing.assert_allclose(solution, [0.3, 0.7, 1, 0.1], atol=1e-3)


@pytest.mark.parametrize("trainer", ["differential_evolution", "particle_swarm"])
def test_population_optimizer_is_determined_by_random_state(trainer):
    X, y = make_multimodal_data(50)

    def fit_predict(seed):
        model = BRBRegressor(trainer=trainer, max_iter=3, random_state=seed)
        return model.fit(X, y).predict(X).tolist()

    predictions = fit_predict(0)
    assert fit_predict(0) == predictions
    assert fit_predict(1) != predictions


def test_slsqp_rejects_too_many_parameters():
    X, y = make_friedman1(50, 5, random_state=0)
    with pytest.raises(InputError, match=r"at most 2000 parameters.*use lbfgs"):
        BRBRegressor(trainer="slsqp", reference_values=4, random_state=0).fit(X, y)
