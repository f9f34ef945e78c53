"""`monotonic_cst` holds for every row, although the data contradicts it in places."""

import numpy as np
import pandas as pd
import pytest

import dbcascade
from dbcascade import (
    BoostingCascadeClassifier,
    BoostingCascadeRegressor,
    DeepBeliefCascadeClassifier,
    DeepBeliefCascadeRegressor,
)
from dbcascade.models.baselines.boosters import GBDTBaseline, XGBoostRegressionBaseline
from dbcascade.utils.errors import InputError

SIGNS = {"income": -1, "debt": 1}
FAST = {"preset": "fast", "random_state": 0, "monotonic_cst": SIGNS}


def make_loans(n_rows=700, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["income", "debt", "age"])
    X["debt"] += 0.8 * X["age"]  # correlated columns get pairwise features
    X["branch"] = rng.choice([f"b{index}" for index in range(40)], n_rows)
    y = -X["income"] + np.sin(3 * X["income"]) + X["debt"] * (1 + X["age"].clip(-2, 1))
    X.loc[::20, "income"] = np.nan
    return X, y + 0.3 * rng.normal(size=n_rows)


def assert_monotonic(predict, X, signs=SIGNS):
    grid = np.r_[-1e6, np.linspace(-4, 4, 25), 1e6]
    rows = X.loc[X.index.repeat(len(grid))]
    for name, sign in signs.items():
        outputs = predict(rows.assign(**{name: np.tile(grid, len(X))})).reshape(len(X), -1)
        assert (sign * np.diff(outputs)).min() >= -1e-9
        assert sign * (outputs[:, -1] - outputs[:, 0]).mean() > 0.05


@pytest.mark.filterwarnings("ignore::dbcascade.ShiftWarning")
class TestGuarantee:
    @pytest.mark.parametrize(
        ("model", "transform"),
        [
            (DeepBeliefCascadeRegressor(n_layers=3, **FAST), np.asarray),
            (DeepBeliefCascadeRegressor(n_layers=1, **FAST), lambda y: np.exp(y / 3)),
            (BoostingCascadeRegressor(loss="quantile", quantile=0.8, **FAST), np.asarray),
            (XGBoostRegressionBaseline(monotonic_cst=SIGNS), np.asarray),
        ],
        ids=["three_layers", "log_link", "quantile", "xgboost"],
    )
    def test_regressor_is_monotonic(self, model, transform):
        X, y = make_loans()
        model.fit(X, transform(y))
        assert_monotonic(model.predict, make_loans(40, seed=1)[0])

    @pytest.mark.parametrize(
        "model",
        [DeepBeliefCascadeClassifier(n_layers=2, **FAST), GBDTBaseline(monotonic_cst=SIGNS)],
        ids=["cascade", "gbdt"],
    )
    def test_saved_classifier_is_monotonic(self, model, tmp_path):
        X, y = make_loans()
        dbcascade.save(model.fit(X, y > 0), tmp_path / "model.dbc")
        loaded = dbcascade.load(tmp_path / "model.dbc")
        assert_monotonic(lambda rows: loaded.predict_proba(rows)[:, 1], make_loans(40, seed=1)[0])

    def test_constraint_refers_to_positive_class(self):
        X, y = make_loans(300)
        model = BoostingCascadeClassifier(positive="bad", **FAST)
        model.fit(X, np.where(y > 0, "bad", "good"))
        assert_monotonic(lambda rows: model.predict_proba(rows)[:, 0], X[:20])
        assert model._describe_model()["Monotonic"] == (
            "the probability of 'bad' never increases with 'income', never decreases with 'debt'"
        )

    def test_later_rows_and_unseen_groups_are_monotonic(self):
        X, y = make_loans(900)
        rng = np.random.default_rng(0)
        customers = rng.integers(60, size=len(X))
        X["customer_id"] = [f"c{customer}" for customer in customers]
        X["date"] = pd.date_range("2024-01-01", periods=len(X))
        y += 3 * rng.normal(size=60)[customers] + np.arange(len(X)) / 100
        model = BoostingCascadeRegressor(time_column="date", **FAST).fit(
            X.drop(columns="branch"), y
        )
        assert (model.time_column_, model.group_column_) == ("date", "customer_id")
        rows = X[:10].drop(columns="branch")
        new_rows = rows.assign(customer_id="new")
        rows = pd.concat([rows, new_rows], ignore_index=True)
        assert_monotonic(model.predict, rows)
        assert_monotonic(model.predict, rows.assign(date=pd.Timestamp("2026-09-01")))
        assert_monotonic(model.predict, rows.assign(date=pd.Timestamp("2023-09-01")))


def test_model_learns_when_every_column_of_an_array_is_constrained():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = DeepBeliefCascadeRegressor(**FAST | {"monotonic_cst": {0: 1, 1: -1}})
    assert model.fit(X[:200], X[:200] @ [1, -1]).score(X[200:], X[200:] @ [1, -1]) > 0.999


@pytest.mark.parametrize(
    ("signs", "n_classes", "message"),
    [
        ({"incme": 1}, 2, "monotonic_cst: .*incme.*income"),
        ({"branch": 1}, 2, "'branch' has the type category; expected number"),
        ({"debt": 1}, 3, "the target has 3 classes"),
        ({"debt": 2}, 2, "should be -1, 0 or 1"),
    ],
)
def test_invalid_constraint_is_rejected(signs, n_classes, message):
    X, _ = make_loans(200)
    with pytest.raises(InputError, match=message):
        BoostingCascadeClassifier(monotonic_cst=signs).fit(X, np.arange(200) % n_classes)
