import numpy as np
import pandas as pd

FIT_SMALL_GBDT = ["fit", "t.csv", "-t", "y", "-o", "m.dbc", "-j1", "--model", "gbdt"]
FIT_SMALL_GBDT += ["--set", "n_estimators=5"]


def make_noise_table(n_rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 2)), columns=["a", "b"])


def make_trend_table(n_days=120):
    """Return the daily sales of two stores, which rise steadily and peak on Saturdays."""
    days = np.repeat(np.arange(n_days), 2)
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")
    is_north = np.arange(len(days)) % 2 == 0
    noise = np.random.default_rng(0).normal(size=len(days))
    y = 0.5 * days + 40 * is_north + 40 * (dates.day_of_week == 5) + noise
    return pd.DataFrame({"date": dates, "region": np.where(is_north, "north", "south"), "y": y})


def make_visit_table(first_patient=0):
    """Return 5 similar rows for each of 60 patients, whose labels are random."""
    rng = np.random.default_rng(first_patient)
    patients = np.repeat(np.arange(60), 5)
    features = rng.normal(size=(60, 2))[patients] + rng.normal(0, 0.001, (300, 2))
    return pd.DataFrame(features, columns=["a", "b"]).assign(
        patient_id=[f"P{first_patient + patient:03}" for patient in patients],
        y=rng.choice(["ill", "well"], 60)[patients],
    )
