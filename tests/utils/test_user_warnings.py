"""The stack frame that warnings are attributed to."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import dbcascade
from dbcascade import RBM, BoostingCascadeRegressor, DBNFeatureExtractor, ShiftWarning
from dbcascade.models.baselines.boosters import XGBoostBaseline
from dbcascade.utils.user_warnings import warn_at_caller

X = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"])
X_SHIFTED = X.assign(b=np.nan)
LABELS = X["a"] > 0.5


def make_classifier():
    return XGBoostBaseline(n_estimators=2, random_state=0)


@pytest.fixture(scope="module")
def estimators():
    regressor = BoostingCascadeRegressor(preset="fast", n_layers=1, folds=2, random_state=0)
    extractor = DBNFeatureExtractor(width=4, epochs=1, random_state=0)
    return {
        "classifier": make_classifier().fit(X, LABELS),
        "pipeline": make_pipeline(make_classifier()).fit(X, LABELS),
        "regressor": regressor.fit(X, X["a"]),
        "extractor": extractor.fit(X, LABELS),
        "rbm": RBM(2, random_state=0).fit(X),
    }


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *[("classifier", method) for method in ("predict", "predict_proba", "score", "explain")],
        *[("regressor", method) for method in ("predict", "predict_interval", "score", "explain")],
        ("pipeline", "predict"),
        ("extractor", "transform"),
        ("rbm", "transform"),
    ],
)
def test_shift_warning_points_at_caller(estimators, name, method):
    arguments = (X_SHIFTED, LABELS) if method == "score" else (X_SHIFTED[:30],)
    with pytest.warns(ShiftWarning) as records:
        getattr(estimators[name], method)(*arguments)
    assert {record.filename for record in records} == {__file__}


def test_shift_warning_points_at_caller_of_cross_validation():
    table = pd.concat([X, X_SHIFTED])
    first_half, second_half = np.split(np.arange(len(table)), 2)
    splits = [(first_half, second_half), (second_half, first_half)]
    with pytest.warns(ShiftWarning) as records:
        cross_val_predict(make_classifier(), table, np.tile(LABELS, 2), cv=splits)
    assert {record.filename for record in records} == {__file__}


def test_warn_at_caller_does_not_skip_script_named_like_package():
    filename = f"{Path(dbcascade.__file__).parent}_demo.py"
    script = compile("warn_at_caller('message', UserWarning)", filename, "exec")
    with pytest.warns(UserWarning, match="message") as records:
        exec(script, {"warn_at_caller": warn_at_caller})
    assert records[0].filename == filename
