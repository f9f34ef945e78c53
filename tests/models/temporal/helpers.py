"""Generated tables in which time or groups have a known effect."""

import numpy as np
import pandas as pd

from dbcascade import BoostingCascadeClassifier, BoostingCascadeRegressor

SMALL_PARAMETERS = {"preset": "fast", "folds": 2, "n_layers": 1, "n_jobs": 1, "random_state": 0}


def make_regressor(**parameters):
    return BoostingCascadeRegressor(**SMALL_PARAMETERS | parameters)


def make_classifier(**parameters):
    return BoostingCascadeClassifier(**SMALL_PARAMETERS | parameters)


def make_series(effect, n_rows=1000, seed=0):
    """Return one row a day, whose target is `effect`, `2 * x` and noise with a deviation of 1."""
    rng = np.random.default_rng(seed)
    days = np.arange(n_rows)
    effects = {
        "trend": 0.03 * days,
        "season": 5 * np.sin(2 * np.pi * days / 365.25),
        "shift": 8.0 * (days > 0.3 * n_rows),
        "random_walk": rng.normal(0, 0.4, n_rows).cumsum(),
        "none": np.zeros(n_rows),
    }
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    X = pd.DataFrame({"date": dates, "x": rng.normal(size=n_rows)})
    return X, effects[effect] + 2 * X["x"].to_numpy() + rng.normal(size=n_rows)


def split_forward(X, y):
    """Return the first four fifths of the rows, shuffled, and the last fifth."""
    n_train = len(y) * 4 // 5
    order = np.random.default_rng(0).permutation(n_train)
    return X.iloc[order], y[order], X[n_train:], y[n_train:]


def make_visits(first_patient=0, n_patients=60, seed=0):
    """Return 6 rows a patient. `height` identifies the patient, whose effect is N(0, 3²)."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), 6)
    X = pd.DataFrame(
        {
            "patient_id": [f"P{first_patient + patient}" for patient in patients],
            "height": rng.normal(170, 10, n_patients)[patients],
            "dose": rng.normal(size=len(patients)),
        }
    )
    effects = rng.normal(0, 3, n_patients)[patients]
    return X, effects + X["dose"].to_numpy() + rng.normal(0, 0.3, len(patients))


def compute_rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def compute_coverage(model, X, y):
    lower, upper = model.predict_interval(X, 0.9).T
    return np.mean((lower <= y) & (y <= upper))
