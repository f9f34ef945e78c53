"""Large losses count in the predicted total, and typing errors do not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from dbcascade import BoostingCascadeRegressor, DBNRegressor, load, save
from dbcascade.base import calibration

X, y = make_friedman1(1500, n_features=6, noise=0.5, random_state=0)
X_train, X_test = X[:500], X[500:]
y_train, y_test = y[:500], y[500:]


def make_boosting_cascade(**parameters):
    return BoostingCascadeRegressor(preset="fast", max_layers=2, random_state=0, **parameters)


def make_claims(distribution, seed):
    rng = np.random.default_rng(seed)
    claims = y * rng.gamma(3, size=len(y))
    if distribution == "large_losses":
        claims[::100] = rng.uniform(4000, 6000, 15)
    elif distribution == "zero_inflated":
        claims = y * rng.lognormal(0, 1.5, len(y)) * (rng.random(len(y)) < 0.2)
    else:
        claims[::100] = -rng.uniform(10_000, 15_000, 15)
    return claims


@pytest.mark.filterwarnings("ignore:kept .* extreme target")
@pytest.mark.parametrize("distribution", ["large_losses", "zero_inflated", "large_refunds"])
@pytest.mark.parametrize(
    "model", [make_boosting_cascade(), DBNRegressor(epochs=3, random_state=0)], ids=["trees", "dbn"]
)
def test_predicted_total_matches_training_total(model, distribution):
    claims = make_claims(distribution, seed=0)
    assert model.fit(X, claims).predict(X).sum() == pytest.approx(claims.sum(), rel=0.01)
    assert not len(model.outliers_)


def test_weighted_total_is_matched_from_sample_of_rows(monkeypatch):
    monkeypatch.setattr(calibration, "MAX_SAMPLE_ROWS", 300)
    claims, weights = make_claims("zero_inflated", seed=1), 1 + 9 * (X[:, 0] > 0.5)
    y_pred = DBNRegressor(epochs=3, random_state=0).fit(X, claims, weights).predict(X)
    assert weights @ y_pred == pytest.approx(weights @ claims, rel=0.05)


@pytest.mark.parametrize("wrong_value", [999, -99_999, 1e12])
def test_one_wrong_target_leaves_other_predictions_intact(wrong_value):
    corrupted = y_train.copy()
    corrupted[3] = wrong_value
    with pytest.warns(UserWarning, match="kept 1 extreme target .* 1 likely typing error"):
        model = make_boosting_cascade().fit(X_train, corrupted)
    assert model.score(X_test, y_test) > 0.85


def test_outliers_are_excluded_if_keep_outliers_is_false():
    corrupted = y_train.copy()
    corrupted[[3, 77]] = [99_999, -50_000]
    model = make_boosting_cascade(keep_outliers=False).fit(X_train, corrupted)
    assert model.outliers_.tolist() == [3, 77]
    assert model.score(X_test, y_test) > 0.8


def test_extreme_targets_explained_by_column_are_not_outliers():
    model = make_boosting_cascade(keep_outliers=False).fit(X, y + 5000 * (X[:, 5] > 0.98))
    assert not len(model.outliers_)
    assert model.predict(X[X[:, 5] > 0.99]).min() > 4000


def test_single_extreme_target_explained_by_extreme_column_is_kept():
    quantities = X_train.copy()
    quantities[0, 0] = 1000
    totals = quantities @ np.arange(1, 7)
    y_pred = make_boosting_cascade(keep_outliers=False).fit(quantities, totals).predict(quantities)
    np.testing.assert_allclose(y_pred, totals, rtol=0.02)


def make_policies(n_losses, loss_regions, seed=0):
    """Return 600 claims near `10 * age`, of which `n_losses` in `loss_regions` are large."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"region": list("abcd") * 150, "age": rng.uniform(20, 70, 600)})
    claims = table["age"].to_numpy() * rng.gamma(8, 10 / 8, 600)
    indices = np.flatnonzero(table["region"].isin(list(loss_regions)))[:n_losses]
    claims[indices] = rng.uniform(80_000, 120_000, n_losses)
    return table, claims


def fit_with_notice(table, targets, notice="extreme targets", **parameters):
    with pytest.warns(UserWarning, match=notice):
        return make_boosting_cascade(n_layers=1, folds=2, **parameters).fit(table, targets)


@pytest.mark.parametrize(("n_losses", "min_fraction"), [(4, 0.7), (10, 0.92), (30, 0.95)])
def test_large_losses_go_to_their_region(n_losses, min_fraction):
    table, claims = make_policies(n_losses, "a")
    save(fit_with_notice(table, claims), "model.dbc")
    model = load("model.dbc")
    y_pred, is_affected = model.predict(table), table["region"] == "a"
    assert y_pred.sum() == pytest.approx(claims.sum())
    assert y_pred[is_affected].sum() > min_fraction * claims[is_affected].sum()
    lower, upper = model.predict_interval(table).T
    assert ((lower <= y_pred) & (y_pred <= upper)).all()
    assert np.mean((lower <= claims) & (claims <= upper)) > 0.85
    assert model.predictor_.drift_reference.predictions.means == pytest.approx(claims.mean(), 0.02)


def test_large_losses_without_pattern_are_shared_and_leave_the_effect_of_age():
    table, claims = make_policies(8, "abcd")
    y_pred = pd.Series(fit_with_notice(table, claims).predict(table))
    np.testing.assert_allclose(y_pred.groupby(table["region"]).mean(), claims.mean(), rtol=0.1)
    assert np.corrcoef(y_pred, table["age"])[0, 1] > 0.85


def test_excess_respects_monotonic_constraint():
    table, claims = make_policies(0, "a")
    claims[np.argsort(table["age"].to_numpy())[:100:10]] = np.linspace(80_000, 120_000, 10)
    model = fit_with_notice(table, claims, monotonic_cst={"age": 1})
    y_pred = model.predict(table.assign(region="a").sort_values("age"))
    assert np.diff(y_pred).min() >= -1e-6


@pytest.mark.parametrize(("factors", "are_errors"), [([1000, 100], True), ([400, 600], False)])
def test_misplaced_decimal_points_are_told_from_large_losses(factors, are_errors):
    true_targets = 100 + 50 * X_train[:, 0] + np.random.default_rng(0).normal(0, 2, 500)
    targets = true_targets.copy()
    targets[:2] *= factors
    notice = "2 likely typing errors" if are_errors else "total; for typing errors"
    y_pred = fit_with_notice(X_train, targets, notice).predict(X_train)
    assert y_pred.sum() == pytest.approx((true_targets if are_errors else targets).sum(), rel=0.01)
