"""Drift detection, through the estimators' stored reference."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from dbcascade import DBNClassifier
from dbcascade.inspection.drift import DriftDetector, _compute_g_statistics
from dbcascade.models.registry import build_estimator
from dbcascade.report.check_summary import describe_no_drift
from dbcascade.utils.arrays import make_batch_slices


def make_loans(n_rows, seed):
    """Return features, and labels that depend on the ratio of debt to income."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.4, n_rows),
            "debt": rng.lognormal(10, 0.4, n_rows),
            "children": np.where(rng.random(n_rows) < 0.1, np.nan, rng.poisson(1, n_rows)),
            "plan": rng.choice(["basic", "pro", "gold"], n_rows, p=[0.7, 0.27, 0.03]),
        }
    )
    is_rejected = 8 * np.log(X["debt"] / X["income"]) > rng.logistic(size=n_rows)
    return X, np.where(is_rejected, "rejected", "approved")


def fit_booster(X, y, task="classification"):
    params = {"n_estimators": 10, "n_jobs": 1, "random_state": 0}
    return build_estimator("xgboost", params, task).fit(X, y)


def create_detector(model, importances=None):
    return DriftDetector(model.predictor_.drift_reference, model.schema_, importances)


def detect_drift(model, X, importances=None, batch_size=10**6):
    detector = create_detector(model, importances)
    table = model.schema_.read(X[model.schema_.names])
    for rows in map(table.take, make_batch_slices(len(table), batch_size)):
        detector.update(rows, model.predictor_(rows, 1))
    return detector.compute_drift()


def get_drifted_names(drift):
    return [column.name for column in drift.columns if column.has_drifted]


@pytest.fixture(scope="module")
def loan_model():
    return fit_booster(*make_loans(2000, 0))


def test_g_statistic_matches_scipy():
    counts, sizes = np.array([[30, 0], [9, 4]]), np.array([[200], [40]])
    expected = [
        chi2_contingency([hits, sizes[:, 0] - hits], False, "log-likelihood").statistic
        for hits in counts.T
    ]
    assert _compute_g_statistics(counts, sizes) == pytest.approx(expected)


@pytest.mark.parametrize("n_training_rows", [60, 600])
def test_false_alarm_rate_is_at_most_5_percent(n_training_rows):
    """Each trial has its own training set."""
    n_trials = 20
    pool, _ = make_loans(5000, 1000)
    rng = np.random.default_rng(0)
    n_alarms = dict.fromkeys([50, 500, 5000], 0)
    for seed in range(n_trials):
        model = fit_booster(*make_loans(n_training_rows, seed))
        table = model.schema_.read(pool)
        predictions = model.predictor_(table, 1)
        for n_rows in n_alarms:
            indices = rng.permutation(len(pool))[:n_rows]
            detector = create_detector(model)
            detector.update(table.take(indices), predictions.take(indices))
            n_alarms[n_rows] += bool(detector.compute_drift().format_messages())
    assert max(n_alarms.values()) <= 0.05 * n_trials


def test_a_million_rows_raise_no_alarm_against_a_small_training_set():
    model = fit_booster(*make_loans(60, 0))
    table = model.schema_.read(make_loans(50_000, 1)[0])
    predictions = model.predictor_(table, 1)
    detector = create_detector(model)
    for _ in range(20):
        detector.update(table, predictions)
    assert not detector.compute_drift().format_messages()


@pytest.mark.parametrize("n_rows", [50, 2000])
def test_scaled_columns_and_the_predictions_are_reported(loan_model, n_rows):
    X, _ = make_loans(n_rows, 1)
    X = X.assign(debt=1.5 * X["debt"], income=0.6 * X["income"])
    drift = detect_drift(loan_model, X)
    assert set(get_drifted_names(drift)) == {"debt", "income"}
    assert drift.predictions.has_drifted and drift.predictions.label == "rejected"
    assert drift.predictions.mean == pytest.approx(loan_model.predict_proba(X)[:, 1].mean())
    assert drift.predictions.predicted_fraction == (loan_model.predict(X) == "rejected").mean()


def test_categories_and_missing_values_are_compared_in_any_batches(loan_model):
    X, _ = make_loans(400, 1)
    X.loc[:99, "plan"] = "GOLD"
    X.loc[:199, "children"] = np.nan
    expected = {
        "children": ("missing", X["children"].isna().mean()),
        "plan": ("'gold'", (X["plan"].str.lower() == "gold").mean()),
    }
    for batch_size in (70, 400):
        columns = detect_drift(loan_model, X, batch_size=batch_size).columns
        assert {c.name: (c.condition, c.fraction) for c in columns if c.has_drifted} == expected


def test_importance_orders_the_messages_and_omits_unimportant_columns(loan_model):
    X, _ = make_loans(400, 1)
    X = X.assign(debt=2 * X["debt"], income=2 * X["income"], children=X["children"] + 3)
    importances = {"income": 1.0, "debt": 3.0, "children": 0.01, "plan": 0.0}
    drift = detect_drift(loan_model, X, importances)
    assert get_drifted_names(drift) == ["debt", "income", "children"]
    column_messages = [message for message in drift.format_messages() if "column" in message]
    assert [message.split("'")[1] for message in column_messages] == ["debt", "income"]


def test_a_small_difference_in_many_rows_is_not_drift(loan_model):
    X, _ = make_loans(20_000, 1)
    assert not detect_drift(loan_model, X.assign(debt=1.02 * X["debt"])).format_messages()


def test_predictions_can_drift_while_each_column_keeps_its_distribution():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])
    model = DBNClassifier(random_state=0).fit(X, X["a"] * X["b"] > 0)
    assert not detect_drift(model, X).format_messages()
    assert "in the predictions or in" in describe_no_drift(detect_drift(model, X))
    drift = detect_drift(model, X.assign(b=X["a"]))
    assert drift.predictions.has_drifted and not get_drifted_names(drift)


def test_later_times_are_not_drift():
    def make_sales(start, n_days):
        dates = pd.date_range(start, periods=n_days).repeat(3)
        price = np.random.default_rng(n_days).normal(size=len(dates))
        return pd.DataFrame(
            {"date": dates, "year": dates.year, "month": dates.month, "price": price}
        )

    X = make_sales("2021-01-01", 730)
    model = fit_booster(X, X.index / 100 + X["price"], "regression")
    X = make_sales("2023-01-01", 31)
    assert not detect_drift(model, X).format_messages()
    assert describe_no_drift(detect_drift(model, X)).endswith("the predictions were not tested.")
    assert get_drifted_names(detect_drift(model, X.assign(price=X["price"] + 1))) == ["price"]


def make_visits(first_patient, n_patients):
    """Return 40 rows for each patient, whose age is constant and whose pulse is not."""
    rng = np.random.default_rng(first_patient)
    patients = np.arange(n_patients).repeat(40)
    return pd.DataFrame(
        {
            "patient_id": first_patient + patients,
            "age": rng.uniform(20, 80, n_patients)[patients],
            "pulse": rng.normal(70, 10, len(patients)),
        }
    )


def test_new_groups_are_not_drift():
    X = make_visits(0, 30)
    model = fit_booster(X, X["age"] + X["pulse"], "regression")
    new_tables = [make_visits(100 * seed, 8) for seed in range(1, 21)]
    assert not any(detect_drift(model, table).format_messages() for table in new_tables)
    shifted = new_tables[0].assign(pulse=new_tables[0]["pulse"] + 8)
    assert get_drifted_names(detect_drift(model, shifted)) == ["pulse"]
    # The same patients have no sampling error between them.
    assert get_drifted_names(detect_drift(model, X.assign(age=X["age"] + 10))) == ["age"]


def test_float32_training_values_equal_their_decimal_form():
    X = pd.DataFrame({"dose": np.tile([0.1, 0.3, 0.7], 100)})
    model = fit_booster(X.astype(np.float32), X["dose"], "regression")
    assert not detect_drift(model, X).format_messages()


def test_unchanged_column_is_summarized_by_value_that_occurs():
    X = pd.DataFrame({"store": ["north", "north", "north", "south"] * 25})
    (column,) = detect_drift(fit_booster(X, X["store"]), X).columns
    assert (column.condition, column.fraction) == ("'north'", 0.75)


@pytest.mark.parametrize("n_copies", [2, 8])
def test_duplicate_training_rows_raise_no_alarm_and_hide_no_drift(n_copies):
    new_rows, _ = make_loans(2000, 100)
    for seed in range(5):
        X, y = make_loans(200, seed)
        indices = np.arange(len(X)).repeat(n_copies)
        model = fit_booster(X.iloc[indices], y[indices])
        assert not detect_drift(model, new_rows).format_messages()
        shifted = new_rows.assign(debt=1.5 * new_rows["debt"])
        assert get_drifted_names(detect_drift(model, shifted)) == ["debt"]
