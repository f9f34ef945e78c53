from dataclasses import replace

import numpy as np
import pytest

from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.models.belief_rules.gradients import SquaredErrorLoss
from dbcascade.models.belief_rules.inference import predict_outputs
from dbcascade.models.belief_rules.parameterization import Parameterization
from dbcascade.models.belief_rules.training import encode_targets
from tests.models.belief_rules.helpers import EXAMPLE_RULE_BASE, sample_example_inputs


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_loss_matches_inference_and_gradient_matches_finite_differences(task):
    rng = np.random.default_rng(0)
    n_rows = 60
    if task == "classification":
        base = replace(EXAMPLE_RULE_BASE, utilities=None)
        targets = Targets(SoftmaxObjective(3), rng.integers(3, size=n_rows), rng.random(n_rows))
    else:
        base = EXAMPLE_RULE_BASE
        targets = Targets(SquaredErrorObjective(), rng.uniform(0, 20, n_rows), rng.random(n_rows))
    parameterization = Parameterization(base, freeze=())
    matrix, y_true = sample_example_inputs(rng, n_rows), encode_targets(targets)
    loss = SquaredErrorLoss(parameterization, matrix, y_true, targets.weights)
    vector = rng.uniform(0.2, 0.9, parameterization.initial_vector.shape)
    step_size = 1e-6
    expected_gradient = [
        (loss.compute_loss(vector + step) - loss.compute_loss(vector - step)) / (2 * step_size)
        for step in step_size * np.eye(len(vector))
    ]

    loss_value, gradient = loss.compute_loss_and_gradient(vector)

    residuals = predict_outputs(parameterization.build_rule_base(vector), matrix) - y_true
    mean_squared_error = np.average((residuals**2).sum(axis=0), weights=targets.weights)
    assert loss_value == pytest.approx(mean_squared_error / y_true.var(axis=1).sum())
    np.testing.assert_allclose(gradient, expected_gradient, atol=1e-6)
