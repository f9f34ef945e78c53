"""The scale, the format, the bounds and the loss of a numeric target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_pinball_loss, r2_score

from dbcascade import BoostingCascadeRegressor, DBNRegressor
from dbcascade.base.regression_objectives import QuantileObjective, SquaredErrorObjective
from dbcascade.base.regression_targets import add_bounds
from dbcascade.models.baselines.boosters import GBDTRegressionBaseline, XGBoostRegressionBaseline
from dbcascade.utils.errors import InputError

X, y = make_friedman1(1500, n_features=6, noise=0.5, random_state=0)
X_train, X_test = X[:500], X[500:]
y_train, y_test = y[:500], y[500:]


def fit_and_predict(targets, epochs):
    return DBNRegressor(epochs=epochs, random_state=0).fit(X_train, targets).predict(X_test)


def make_boosting_cascade(**parameters):
    return BoostingCascadeRegressor(preset="fast", max_layers=2, random_state=0, **parameters)


@pytest.mark.parametrize(("scale", "offset"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_predictions_are_invariant_to_target_scale_and_offset(scale, offset):
    expected = fit_and_predict(y_train, epochs=5)
    y_pred = fit_and_predict(y_train * scale + offset, epochs=5)
    np.testing.assert_allclose((y_pred - offset) / scale, expected, atol=0.05)
    assert r2_score(y_test, expected) > 0.6


def test_duration_and_currency_targets_are_parsed_as_numbers():
    values = np.round(60 * y_train)
    expected = fit_and_predict(values, epochs=1)
    durations = pd.to_timedelta(values, "s").as_unit("ns")
    amounts = [f"${value:,.2f}" for value in values]
    np.testing.assert_array_equal(fit_and_predict(durations, epochs=1), expected)
    np.testing.assert_array_equal(fit_and_predict(amounts, epochs=1), expected)


@pytest.mark.parametrize("estimator_class", [XGBoostRegressionBaseline, GBDTRegressionBaseline])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), (1e40, 0), (1e-40, 0)])
def test_booster_baselines_fit_any_target_scale(estimator_class, scale, offset):
    model = estimator_class(n_estimators=30).fit(X_train, y_train * scale + offset)
    assert r2_score(y_test, (model.predict(X_test) - offset) / scale) > 0.75


def test_predictions_and_intervals_respect_bounds_where_targets_pile_up():
    model = DBNRegressor(epochs=20, random_state=0).fit(X_train, y_train.clip(9, 18))
    for values in (model.predict(X_test), model.predict_interval(X_test)):
        assert (values.min(), values.max()) == (9, 18)


def test_log_link_is_used_for_skewed_target_unless_it_is_a_sum():
    amounts = np.exp(5 * X_train[:, :3])

    def fit_loss(targets):
        return DBNRegressor(epochs=1).fit(amounts, targets)._describe_model()["Loss"]

    assert fit_loss(amounts[:, 0] * amounts[:, 1] ** 0.3) == "Poisson deviance"
    assert fit_loss(amounts @ [10, 1, 1]) == "squared error"


def test_continuous_target_gets_no_bound():
    assert add_bounds(SquaredErrorObjective(), y - 10).bounds == (-np.inf, np.inf)


@pytest.mark.parametrize(
    "model",
    [
        make_boosting_cascade(loss="quantile", quantile=0.9),
        DBNRegressor(loss="quantile", quantile=0.9, epochs=30, random_state=0),
        GBDTRegressionBaseline(loss="quantile", quantile=0.9, num_leaves=3),
        XGBoostRegressionBaseline(loss="quantile", quantile=0.9, max_depth=1, n_estimators=30),
    ],
    ids=lambda model: type(model).__name__,
)
def test_quantile_loss_predicts_conditional_quantile(model):
    noise_scales = 1 + 4 * X[:, 0]
    targets = noise_scales * np.random.default_rng(0).exponential(size=len(X))
    y_pred = model.fit(X, targets).predict(X)
    expected = noise_scales * np.log(10)
    assert np.mean(abs(y_pred - expected)) < 0.7 * np.mean(abs(expected - expected.mean()))


def test_absolute_error_predicts_median_despite_many_typing_errors():
    corrupted = y_train.copy()
    corrupted[::40] *= 1000
    model = make_boosting_cascade(loss="absolute_error").fit(X_train, corrupted)
    assert model.score(X_test, y_test) > 0.75


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "quantile"}, "quantile is None"),
        ({"quantile": 0.9}, "loss is 'auto' and quantile is 0.9"),
        ({"loss": "poisson"}, "expected non-negative values"),
    ],
)
def test_invalid_loss_is_rejected(parameters, message):
    with pytest.raises(InputError, match=message):
        DBNRegressor(**parameters).fit(X_train, y_train - 10)


def test_quantile_objective_matches_sklearn_and_its_own_gradient():
    objective = QuantileObjective(quantile=0.8)
    predictions, weights = y_test[:500, None], X_train[:, 0]
    expected = mean_pinball_loss(y_train, predictions, alpha=0.8, sample_weight=weights)
    assert objective.compute_loss(predictions, y_train, weights) == pytest.approx(expected)
    above, below = (objective.compute_row_losses(predictions + h, y_train) for h in (1e-6, -1e-6))
    gradient = objective.compute_gradient(predictions, y_train)[:, 0]
    np.testing.assert_allclose(gradient, (above - below) / 2e-6, atol=1e-4)
