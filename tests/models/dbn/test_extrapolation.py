"""A network's prediction intervals where time or groups matter."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import DBNRegressor, load, save
from tests.models.temporal.helpers import compute_coverage, make_series, make_visits

pytestmark = pytest.mark.filterwarnings("ignore::dbcascade.ShiftWarning")


def test_intervals_cover_other_times_and_predictions_are_unchanged():
    X, y = make_series("trend", 600)
    model, plain_model = (
        DBNRegressor(time_column=time_column, random_state=0).fit(X[100:500], y[100:500])
        for time_column in ("auto", None)
    )
    np.testing.assert_allclose(model.predict(X), plain_model.predict(X), atol=1e-4)
    for X_test, y_test in [
        (X[500:], y[500:]),
        (X[:100], y[:100]),
        (X[100:500].assign(date=pd.NaT), y[100:500]),
    ]:
        assert compute_coverage(model, X_test, y_test) > 0.8
        assert compute_coverage(plain_model, X_test, y_test) < 0.8


def test_intervals_cover_unseen_groups():
    save(DBNRegressor(random_state=0).fit(*make_visits()), "model.dbc")
    X_new, y_new = make_visits(first_patient=1000, n_patients=200, seed=1)
    assert compute_coverage(load("model.dbc"), X_new, y_new) > 0.8


@pytest.mark.parametrize("n_rows", [30, 60])
def test_small_table_gets_intervals_at_the_default_coverage(n_rows):
    X, y = make_series("none", 1000)
    model = DBNRegressor(random_state=0).fit(X[["x"]][:n_rows], y[:n_rows])
    assert 0.8 < compute_coverage(model, X[["x"]][n_rows:], y[n_rows:]) < 0.999
