"""Cascades on rows after the training period."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError, ShiftWarning, load, save
from tests.models.temporal.helpers import (
    compute_coverage,
    compute_rmse,
    make_classifier,
    make_regressor,
    make_series,
    split_forward,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*no validation split predicted")
IGNORE_MISSING_DATES = pytest.mark.filterwarnings("ignore:.*has missing values in")


@pytest.fixture(scope="module")
def trend_fit():
    X_train, y_train, X_test, y_test = split_forward(*make_series("trend"))
    return make_regressor().fit(X_train, y_train), X_train, y_train, X_test, y_test


@pytest.mark.parametrize(("effect", "max_rmse"), [("trend", 1.2), ("season", 1.2), ("shift", 1.6)])
def test_error_on_later_rows_is_near_the_noise(effect, max_rmse):
    X_train, y_train, X_test, y_test = split_forward(*make_series(effect))
    model = make_regressor().fit(X_train, y_train)
    assert model.time_column_ == "date"
    assert compute_rmse(model, X_test, y_test) < max_rmse
    assert compute_coverage(model, X_test, y_test) > 0.82


def test_intervals_cover_a_random_walk():
    coverages = {"auto": [], None: []}
    for seed in range(3):
        X_train, y_train, X_test, y_test = split_forward(*make_series("random_walk", 400, seed))
        for time_column, values in coverages.items():
            model = make_regressor(time_column=time_column).fit(X_train, y_train)
            values.append(compute_coverage(model, X_test, y_test))
    assert np.mean(coverages["auto"]) > 0.8 > np.mean(coverages[None])


@pytest.mark.parametrize(("growth", "max_error_ratio"), [(2, 1.35), (7, 2.5)])
def test_exponentially_growing_counts_are_followed_and_covered(growth, max_error_ratio):
    X, _ = make_series("none", 400)
    means = 5 * np.exp(np.linspace(0, growth, 400))
    y = np.random.default_rng(0).poisson(means).astype(float)
    X_train, y_train, X_test, y_test = split_forward(X, y)
    model = make_regressor().fit(X_train, y_train)
    poisson_rmse = means[-len(y_test) :].mean() ** 0.5
    assert compute_rmse(model, X_test, y_test) < max_error_ratio * poisson_rmse
    assert compute_coverage(model, X_test, y_test) > 0.85


def test_level_shift_is_not_repeated_as_a_season():
    X_train, y_train, X_test, y_test = split_forward(*make_series("shift", 550))
    assert compute_rmse(make_regressor().fit(X_train, y_train), X_test, y_test) < 1.2


def test_earlier_rows_follow_the_trend(trend_fit):
    model, _, _, X_test, y_test = trend_fit
    X = X_test.assign(date=X_test["date"] - pd.Timedelta(days=1000))
    y = y_test - 0.03 * 1000
    assert compute_rmse(model, X, y) < 1.4  # 3.6 if flat
    assert compute_coverage(model, X, y) > 0.82


@IGNORE_MISSING_DATES
def test_intervals_cover_rows_without_a_date(trend_fit):
    X, y = make_series("trend", 800, seed=1)
    assert 0.85 < compute_coverage(trend_fit[0], X.assign(date=pd.NaT), y) < 0.95


@IGNORE_MISSING_DATES
def test_informative_missing_date_is_learned():
    X, y = make_series("trend", 600)
    is_undated = np.arange(600) % 4 == 0
    X.loc[is_undated, "date"] = pd.NaT
    y[is_undated] = 30 + np.random.default_rng(0).normal(size=150)
    model = make_regressor().fit(X[:400], y[:400])
    assert compute_rmse(model, X[400::4], y[400::4]) < 2
    assert compute_coverage(model, X[400::4], y[400::4]) > 0.8


def test_quantile_holds_on_later_rows():
    X_train, y_train, X_test, y_test = split_forward(*make_series("trend", 600))
    model = make_regressor(loss="quantile", quantile=0.9).fit(X_train, y_train)
    assert 0.82 < np.mean(y_test < model.predict(X_test)) < 0.97


def test_date_without_effect_leaves_the_model_unchanged():
    X_train, y_train, X_test, _ = split_forward(*make_series("none"))
    model = make_regressor().fit(X_train, y_train)
    expected = make_regressor(time_column=None).fit(X_train, y_train).predict(X_test)
    assert model.time_column_ is None
    np.testing.assert_array_equal(model.predict(X_test), expected)


def test_rows_within_the_training_period_use_the_main_model(trend_fit):
    model, X_train, y_train, _, _ = trend_fit
    main_model = make_regressor(time_column=None).fit(X_train, y_train)
    np.testing.assert_array_equal(model.predict(X_train), main_model.predict(X_train))
    expected_bounds = main_model.predict_interval(X_train)
    np.testing.assert_array_equal(model.predict_interval(X_train), expected_bounds)


def test_intervals_widen_with_the_horizon(trend_fit):
    model, X_train, *_ = trend_fit
    dates = X_train["date"].max() + pd.to_timedelta([1, 300, 1000], "D")
    with pytest.warns(ShiftWarning, match="in 2 of 3 rows; no validation split"):
        widths = np.ptp(model.predict_interval(pd.DataFrame({"date": dates, "x": 0.0})), axis=1)
    assert (widths[1:] > 1.1 * widths[:-1]).all()


def test_prediction_depends_only_on_its_own_row(trend_fit):
    model, X_train, _, X_test, _ = trend_fit
    unusual_dates = pd.to_datetime([None, "2019-12-01"])
    X = pd.concat([X_test[:3], X_train[:3], X_test[-2:].assign(date=unusual_dates)])
    expected = [model.predict(X[row : row + 1])[0] for row in range(len(X))]
    np.testing.assert_allclose(model.predict(X), expected, rtol=1e-12)


def test_temporal_model_survives_save_and_load(trend_fit):
    model, _, _, X_test, _ = trend_fit
    save(model, "model.dbc")
    expected = model.predict_interval(X_test)
    np.testing.assert_array_equal(load("model.dbc").predict_interval(X_test), expected)


def test_predict_reports_rows_beyond_the_validated_horizon(trend_fit, cli):
    model, _, _, X_test, _ = trend_fit
    save(model, "model.dbc")
    X_test[:100].to_csv("near.csv", index=False)
    X_test.to_csv("far.csv", index=False)
    assert "validation" not in "".join(cli("predict", "model.dbc", "near.csv", "-o", "a.csv").err)
    # The forward splits test 160 of the 800 days, and the file has 200.
    message = " ".join(cli("predict", "model.dbc", "far.csv", "-o", "b.csv").err.split())
    assert "'date' is after 2022-08-17 in 40 of 200 rows" in message


def test_numeric_year_is_a_time_column():
    years = np.repeat(np.arange(1990, 2020), 10)
    X = pd.DataFrame({"year": years})
    y = 2.0 * (years - 1990) + np.random.default_rng(0).normal(size=len(years))
    X_train, y_train, X_test, y_test = split_forward(X, y)
    assert compute_rmse(make_regressor().fit(X_train, y_train), X_test, y_test) < 1.5


def test_recall_goal_is_calibrated_on_forward_splits():
    """Each month has its own effect, which random splits can learn and forward splits cannot."""
    X, y = make_series("none", 3000)
    months = np.arange(len(y)) // 30
    month_effects = np.random.default_rng(0).normal(0, 4, 100)
    month_effects[79] = -8  # the last training month, which the main model continues
    labels = y + month_effects[months] > 2
    X_train, y_train, X_test, y_test = split_forward(X, labels)
    recalls = {}
    for time_column in ("auto", None):
        model = make_classifier(time_column=time_column).fit(X_train, y_train)
        model = model.with_decision(positive=True, min_recall=0.9)
        recalls[time_column] = model.predict(X_test)[y_test].mean()
    assert recalls["auto"] > 0.85 > recalls[None]


def test_with_decision_removes_the_rule_for_later_rows():
    X_train, y_train, X_test, _ = split_forward(*make_series("random_walk", 300))
    model = make_classifier(time_column="date", positive=True, min_recall=0.99)
    model.fit(X_train, y_train > np.median(y_train))
    expected = model.predict_proba(X_test)[:, 1] > 0.5
    assert (model.predict(X_test) != expected).any()
    np.testing.assert_array_equal(model.with_decision().predict(X_test), expected)


@pytest.mark.parametrize("n_rows", [3, 12])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_named_time_column_works_on_tiny_table_with_late_classes(n_rows, n_classes):
    X, _ = make_series("none", n_rows + 2)
    labels = np.arange(n_rows) * n_classes // n_rows
    model = make_classifier(time_column="date").fit(X[:n_rows], labels)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("time_column", "message"), [("dat", "'dat'.*date"), ("color", "has the type category")]
)
def test_invalid_time_column_is_rejected(time_column, message):
    X, y = make_series("none", 50)
    with pytest.raises(InputError, match=f"time_column.*{message}"):
        make_regressor(time_column=time_column).fit(X.assign(color=["red", "blue"] * 25), y)


def test_error_on_later_noise_is_near_that_of_the_training_mean(churn):
    X = churn.dropna().drop(columns="customer_id").sort_values("joined")
    y = X.pop("spend").to_numpy()
    model = make_regressor(time_column="joined").fit(X[:150], y[:150])
    assert (
        compute_rmse(model, X[150:], y[150:])
        < 1.05 * np.mean((y[150:] - y[:150].mean()) ** 2) ** 0.5
    )
