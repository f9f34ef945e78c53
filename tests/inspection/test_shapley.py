"""Shapley values and feature importance."""

import zipfile
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from dbcascade import BoostingCascadeClassifier, load, save
from dbcascade.models.baselines.boosters import GBDTRegressionBaseline
from tests.inspection.helpers import FunctionClassifier, FunctionRegressor
from tests.models.temporal.helpers import make_regressor, make_visits


def compute_exact_shapley_values(predict, row, background):
    """Apply Shapley's formula. Columns outside a coalition take the values of `background`."""
    n_columns = len(row)
    coalition_values = {}
    for size in range(n_columns + 1):
        for coalition in combinations(range(n_columns), size):
            X = np.where(np.isin(range(n_columns), coalition), row, background)
            coalition_values[frozenset(coalition)] = predict(X).mean()

    shapley_values = np.zeros(n_columns)
    for coalition, value in coalition_values.items():
        for column in set(range(n_columns)) - coalition:
            weight = 1 / (n_columns * comb(n_columns - 1, len(coalition)))
            shapley_values[column] += weight * (coalition_values[coalition | {column}] - value)
    return shapley_values


def make_boosting_cascade(**parameters):
    return BoostingCascadeClassifier(preset="fast", max_layers=2, random_state=0, **parameters)


@pytest.mark.parametrize(
    ("n_columns", "tolerance"), [(4, 1e-9), (7, 0.1)], ids=["exact", "sampled"]
)
def test_explain_matches_shapley_formula(n_columns, tolerance):
    def predict(X):
        return 2 * X[:, 0] + X[:, 1] * X[:, 2] * (X[:, 3] > 0)

    # With 16 training rows, the background rows hold the whole distribution of each column.
    X = np.random.default_rng(0).normal(size=(16, n_columns))
    model = FunctionRegressor(function=lambda table: predict(table.numeric_values)).fit(X, X[:, 0])
    background = model.predictor_.background.generate_rows(model.schema_, 16).numeric_values
    expected = [compute_exact_shapley_values(predict, row, background) for row in X[:3]]
    explanations = model.explain(X[:3])
    np.testing.assert_allclose(explanations.drop(columns="base"), expected, atol=tolerance)
    np.testing.assert_allclose(explanations.sum(axis=1), predict(X[:3]))


def test_interaction_with_a_rare_flag_matches_shapley_formula_on_the_training_distribution():
    def predict(X):
        return X[:, 0] * (400 + 20 * X[:, 1]) + X[:, 1] * X[:, 2]

    X = np.array(list(product([1] + [0] * 49, range(-4, 4), [-1, 1])), float)
    model = FunctionRegressor(function=lambda table: predict(table.numeric_values)).fit(X, X[:, 0])
    rows, counts = np.unique(X, axis=0, return_counts=True)
    expected = np.array([compute_exact_shapley_values(predict, row, X) for row in rows])
    explanations = model.explain(rows)
    np.testing.assert_allclose(explanations["base"], predict(X).mean(), atol=1)
    np.testing.assert_allclose(explanations.drop(columns="base"), expected, atol=1.5)
    importances = model.column_importances()[model.schema_.names]
    # The second column's importance omits its effect within the flagged rows, which is 0.4.
    np.testing.assert_allclose(importances, np.average(abs(expected), 0, counts), atol=0.5)


@pytest.mark.parametrize("n_unused_columns", [0, 8])
def test_additive_terms_with_rare_values_match_their_centered_values(n_unused_columns):
    def compute_terms(get_values):
        return pd.DataFrame(
            {
                "flag": 400.0 * get_values("flag"),
                "city": 300.0 * (get_values("city") == "city 7"),
                "missing": 200.0 * np.isnan(get_values("missing")),
                "sentinel": 100.0 * (get_values("sentinel") == 0),
                "tail": get_values("tail"),
                "date": 50.0 * np.isnat(get_values("date")),
            }
        )

    def predict(table):
        return compute_terms(table.get_values).sum(axis=1).to_numpy()

    rng = np.random.default_rng(0)
    n_rows = 10_000
    days = pd.to_datetime(rng.integers(1000, size=n_rows), unit="D")
    X = pd.DataFrame(
        {
            "flag": (rng.random(n_rows) < 0.001).astype(int),
            "city": [f"city {number}" for number in rng.integers(150, size=n_rows)],
            "missing": np.where(rng.random(n_rows) < 0.005, np.nan, rng.normal(size=n_rows)),
            "sentinel": np.where(rng.random(n_rows) < 0.01, 0, rng.normal(size=n_rows)),
            "tail": rng.lognormal(sigma=2, size=n_rows),
            "date": days.where(rng.random(n_rows) > 0.01),
        }
    )
    terms = compute_terms(lambda name: X[name].to_numpy())
    X = X.join(pd.DataFrame(rng.normal(size=(n_rows, n_unused_columns))).add_prefix("unused"))
    model = FunctionRegressor(function=predict).fit(X, terms.sum(axis=1))
    expected = (terms - terms.mean()).reindex(columns=X.columns, fill_value=0.0)
    importances = model.column_importances()[X.columns]
    np.testing.assert_allclose(importances, expected.abs().mean(), rtol=0.1, atol=1e-9)
    rows = [0, *terms.idxmax()]
    errors = (model.explain(X.loc[rows])[X.columns] - expected.loc[rows]).abs().max()
    assert errors.pop("tail") < 0.1 * terms["tail"].mean()
    np.testing.assert_allclose(errors, 0, atol=1e-9)


def test_base_value_is_a_probability_although_sparse_columns_saturate():
    def predict_proba(table):
        has_flag = table.numeric_values.any(axis=1)
        return np.column_stack([~has_flag, has_flag]).astype(float)

    X = (np.random.default_rng(0).random((1000, 60)) < 0.04).astype(int)
    model = FunctionClassifier(function=predict_proba).fit(X, X.any(axis=1))
    explanations = model.explain(X[:5])
    assert explanations["base"].between(0.8, 1 + 1e-9).all()
    np.testing.assert_allclose(explanations.sum(axis=1), X[:5].any(axis=1), atol=1e-5)


def test_explanations_follow_a_refit():
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = FunctionRegressor(function=lambda table: table.numeric_values[:, 0])
    base_values = [model.fit(X + shift, X[:, 0]).explain(X + shift)["base"][0] for shift in (0, 9)]
    assert base_values[1] - base_values[0] == pytest.approx(9)


def test_unused_columns_have_zero_shapley_values():
    X = np.random.default_rng(0).integers(5, size=(500, 12))
    model = GBDTRegressionBaseline(random_state=0).fit(X, 3.0 * X[:, 2])
    explanations = model.explain(X[:20])
    np.testing.assert_allclose(explanations.sum(axis=1), model.predict(X[:20]))
    np.testing.assert_allclose(explanations.drop(columns=["base", "x3"]), 0, atol=1e-9)
    assert abs(explanations["x3"]).max() > 1
    assert model.column_importances().index[0] == "x3"


def test_explanations_sum_to_predicted_probability_in_any_batch():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = make_boosting_cascade().fit(X, y)
    explanations = model.explain(X[::10])
    np.testing.assert_allclose(explanations.sum(axis=1), model.predict_proba(X[::10]).max(axis=1))
    save(model, "model.dbc")
    pd.testing.assert_frame_equal(load("model.dbc").explain(X.loc[[70]]), explanations.loc[[70]])
    explanations = model.with_decision(positive=1, min_recall=0.9).explain(X[::10])
    np.testing.assert_allclose(explanations.sum(axis=1), model.predict_proba(X[::10])[:, 1])


@pytest.mark.parametrize(("positive", "class_index"), [(None, 1), ("no", 0)])
def test_explain_uses_positive_class_and_stores_no_text(churn, positive, class_index):
    y = churn.pop("churned")
    X = churn.assign(base=[f"a private remark about customer number {i}" for i in range(len(y))])
    model = make_boosting_cascade(positive=positive).fit(X, y)
    explanations = model.explain(X[:9])
    assert list(explanations) == [*churn.columns, "base_input", "base"]
    assert not explanations["customer_id"].any()
    np.testing.assert_allclose(explanations.sum(axis=1), model.predict_proba(X[:9])[:, class_index])
    importances = model.column_importances()
    assert importances.index[importances.isna()].tolist() == ["base"]  # the text column
    save(model, "model.dbc")
    with zipfile.ZipFile("model.dbc") as archive:
        assert not any(b"private remark" in archive.read(name) for name in archive.namelist())


@pytest.mark.filterwarnings("ignore:.*no validation split predicted")
def test_explanations_of_later_rows_and_unseen_groups_sum_to_their_predictions():
    X, y = make_visits()
    months = np.arange(len(y)) % 6
    X["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(30 * months, "D")
    model = make_regressor().fit(X, y + 3 * months)
    assert (model.time_column_, model.group_column_) == ("date", "patient_id")
    rows = X.iloc[[5] * 4].reset_index(drop=True)
    rows.loc[[1, 3], "date"] += pd.Timedelta(days=30)
    rows.loc[[2, 3], "patient_id"] = "unseen"
    explanations = model.explain(rows)
    np.testing.assert_allclose(explanations.sum(axis=1), model.predict(rows))
    assert (explanations["date"][[1, 3]] > explanations["date"][0] + 1).all()  # the trend


def test_cli_writes_reasons_and_prints_importances(cli, churn):
    churn.to_csv("train.csv", index=False)
    options = ["--model=gbdt", "--no-estimate", "--set=seed=0"]
    cli("fit", "train.csv", "-t", "churned", "-o", "model.dbc", *options)
    for flags, expected_reasons in [(["--explain"], 3), (["--explain", "2"], 2)]:
        result = cli("predict", *flags, "model.dbc", "train.csv", "-o", "out.csv")
        assert "probability of 'yes'" in result.err
        output = pd.read_csv("out.csv")
        assert output.filter(like="reason").shape[1] == expected_reasons
        np.testing.assert_allclose(output.filter(regex="base|effect").sum(axis=1), output["p_yes"])
        assert np.mean(output["reason_1"] == "age = " + churn["age"].astype(str)) > 0.8
    _, importances = cli("inspect", "model.dbc").out.split("Mean absolute Shapley value")
    assert importances.split()[2] == "age"
