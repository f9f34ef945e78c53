import numpy as np
import pytest

from dbcascade.base.regression_objectives import PoissonObjective, SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.models.cascade.blend import fit_blend


def test_poisson_blend_preserves_mean():
    rng = np.random.default_rng(0)
    y_true = rng.gamma(1, 1, 5000)
    predictions = (y_true * rng.gamma(4, 1 / 4, (4, 5000)))[..., None]
    objective = PoissonObjective()

    def blend_predictions(weights):
        return objective.apply_inverse_link(objective.blend(weights, predictions))

    weights = fit_blend(predictions, Targets(objective, y_true, np.ones(5000)))
    assert blend_predictions(weights).mean() == pytest.approx(1, abs=0.08)
    np.testing.assert_allclose(blend_predictions(np.full(4, 0.25)), predictions.mean(axis=0))


def test_negligible_weight_becomes_zero():
    first, second, third = np.random.default_rng(0).normal(size=(3, 5000))
    y_true = 0.6 * first + 0.38 * second + 0.02 * third
    predictions = np.array([first, second, third])[..., None]
    weights = fit_blend(predictions, Targets(SquaredErrorObjective(), y_true, np.ones(5000)))
    assert weights[2] == 0
    expected = np.linalg.lstsq(np.column_stack([first, second]), y_true)[0]
    np.testing.assert_allclose(weights[:2], expected, atol=1e-3)
