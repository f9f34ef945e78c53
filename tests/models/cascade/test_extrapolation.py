"""Cascades on groups that did not occur in training."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import load, save
from tests.models.temporal.helpers import (
    compute_coverage,
    compute_rmse,
    make_regressor,
    make_visits,
)


def convert_identifiers(X, is_numeric):
    return X.assign(patient_id=X["patient_id"].str[1:].astype(int)) if is_numeric else X


@pytest.mark.parametrize("is_numeric", [False, True])
def test_one_model_serves_known_and_unseen_groups(is_numeric):
    X, y = make_visits()
    X_new, y_new = make_visits(first_patient=1000, n_patients=200, seed=1)
    X, X_new = convert_identifiers(X, is_numeric), convert_identifiers(X_new, is_numeric)
    is_test = np.arange(len(y)) % 6 == 0
    save(make_regressor(folds=4).fit(X[~is_test], y[~is_test]), "model.dbc")
    model = load("model.dbc")
    assert model.group_column_ == "patient_id"
    assert compute_rmse(model, X[is_test], y[is_test]) < 2
    assert compute_rmse(model, X_new, y_new) < 3.5  # the patients' effects alone give 3
    assert compute_coverage(model, X_new, y_new) > 0.8


@pytest.mark.filterwarnings("ignore:.*no validation split predicted")
def test_later_rows_of_unseen_groups_follow_the_trend():
    def add_trend(X, y, first_month):
        months = first_month + np.arange(len(y)) % 6
        dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(30 * months, "D")
        return X.assign(date=dates), y + 3 * months

    model = make_regressor().fit(*add_trend(*make_visits(), first_month=0))
    X_new, y_new = add_trend(*make_visits(first_patient=1000, seed=1), first_month=2)
    is_later = (X_new["date"] > "2024-06-01").to_numpy()
    assert (model.time_column_, model.group_column_) == ("date", "patient_id")
    assert abs(np.mean(model.predict(X_new[is_later]) - y_new[is_later])) < 2.5  # 4.5 if flat
    assert compute_coverage(model, X_new[is_later], y_new[is_later]) > 0.8


def test_dropped_identifier_still_groups_the_validation_rows(cli):
    X, y = make_visits()
    X.assign(y=y).to_csv("visits.csv", index=False)
    settings = ["--set", "drop=patient_id", "--set", "preset=fast", "--no-estimate"]
    cli("fit", "visits.csv", "--target", "y", "-o", "model.dbc", *settings)
    X_new, y_new = make_visits(first_patient=1000, n_patients=200, seed=1)
    assert compute_coverage(load("model.dbc"), X_new, y_new) > 0.8
