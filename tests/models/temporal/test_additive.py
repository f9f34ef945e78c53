import numpy as np
import pytest
from sklearn.linear_model import Ridge

from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.models.temporal import defaults
from dbcascade.models.temporal.additive_training import fit_additive, fit_basis
from dbcascade.models.temporal.change_point import find_change_point
from dbcascade.models.temporal.level import fit_level_correction

TIMES = np.arange(800.0)


def make_targets(values):
    return Targets(SquaredErrorObjective(), values, np.ones(len(values), np.float32))


def test_weights_match_ridge_regression(monkeypatch):
    monkeypatch.setattr(defaults, "PENALTIES", dict.fromkeys(defaults.PENALTIES, 2.0))
    rng = np.random.default_rng(0)
    matrix = np.column_stack([rng.normal(size=800), rng.integers(5, size=800)])
    matrix[::9, 0] = np.nan
    y = TIMES / 400 + matrix[:, 1] + rng.normal(size=800)
    basis = fit_basis(matrix, TIMES, [0, 1], [1], has_seasons=True)
    indices, values = basis(matrix, TIMES)
    inputs = np.zeros((800, basis.n_inputs))
    np.put_along_axis(inputs, indices, values, axis=1)
    expected = Ridge(2.0, fit_intercept=False).fit(inputs, y).predict(inputs)
    margins, _ = fit_additive(basis, matrix, TIMES, make_targets(y)).predict_margins(matrix, TIMES)
    np.testing.assert_allclose(margins[:, 0], expected, atol=0.01)


@pytest.mark.parametrize(("has_shift", "expected"), [(True, 3.0), (False, 0.0)])
def test_level_correction_persists_only_after_a_shift(has_shift, expected):
    residuals = np.random.default_rng(0).normal(size=800)
    if has_shift:
        residuals += np.where(TIMES < 400, -3, 3)
    correction = fit_level_correction(np.zeros((800, 1)), make_targets(residuals), TIMES)
    assert correction(np.array([900.0]))[0, 0] == pytest.approx(expected, abs=0.4)


@pytest.mark.parametrize(
    ("shift", "amplitude", "expected"),
    [(0, 0, None), (0, 3, None), (3, 0, (205, True)), (3, 3, (205, False))],
)
def test_change_point_is_distinguished_from_a_season(shift, amplitude, expected):
    times = TIMES[:500:10]
    basis = fit_basis(np.empty((50, 0)), times, [], [], has_seasons=True)
    levels = shift * (times > 205) + amplitude * np.sin(2 * np.pi * times / 365.25)
    levels += np.random.default_rng(0).normal(0, 0.2, 50)
    assert find_change_point(times, levels[:, None], basis.compute_time_terms(times)) == expected
