"""Whether a column that counts the rows is a feature or an excluded index."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.models.baselines.boosters import XGBoostRegressionBaseline
from dbcascade.schema.dataframes import read_training_frame
from tests.schema.helpers import make_classifier

N_ROWS = 200
POSITIONS = np.linspace(0, 1, N_ROWS)
NOISE = np.random.default_rng(0).normal(size=N_ROWS)
UNIFORM = np.random.default_rng(1).random(N_ROWS)
FEATURE = np.random.default_rng(2).random(N_ROWS)
CLASSES = np.random.default_rng(3).choice(["b", "a", "c"], N_ROWS)
TREND = 5 * POSITIONS + NOISE

SMOOTH_TARGETS = {
    "linear": TREND,
    "exponential": np.exp(4 * POSITIONS + 0.05 * NOISE),
    "peak": np.sin(np.pi * POSITIONS) + 0.1 * NOISE,
    "class probability": np.where(UNIFORM < POSITIONS, "ill", "well"),
}
INDEX_TARGETS = {
    "no effect": NOISE,
    "no effect on classes": CLASSES,
    "outlier in the last row": np.append(NOISE[1:], 1000),
    "ascending": np.sort(NOISE),
    "descending with ties": np.sort(NOISE.round(1))[::-1],
    "two sorted files": np.append(np.sort(NOISE[:70]), np.sort(NOISE[70:])),
    "sorted, then appended": np.append(np.sort(NOISE[:100]), NOISE[100:]),
    "sorted by class": np.repeat(["b", "c", "a", "d"], N_ROWS // 4),
    "sorted by class, then appended": np.append(np.sort(CLASSES[:100]), CLASSES[100:]),
    "steps": 10.0 * (POSITIONS > 0.5) + NOISE,
    "random walk": NOISE.cumsum(),
}


def make_features(counter_name="age", **columns):
    return pd.DataFrame({counter_name: np.arange(1, N_ROWS + 1), "x": FEATURE, **columns})


def find_excluded_columns(features, y):
    """Return the excluded columns, after checking that a file and an estimator agree."""
    features.assign(y=y).to_csv("table.csv", index=False)
    dataset = read_dataset(Path("table.csv"), ReadOptions(target="y"))
    model = make_classifier()
    if y.dtype.kind == "f":
        model = XGBoostRegressionBaseline(n_estimators=2, random_state=0, n_jobs=1)
    assert model.fit(features, y).set_aside_ == dataset.schema.excluded_columns
    return list(model.set_aside_)


@pytest.mark.parametrize("name", SMOOTH_TARGETS)
def test_counter_with_smooth_effect_is_feature(name):
    assert find_excluded_columns(make_features(), SMOOTH_TARGETS[name]) == []


@pytest.mark.parametrize("name", INDEX_TARGETS)
def test_counter_without_smooth_effect_is_excluded(name):
    assert find_excluded_columns(make_features(), INDEX_TARGETS[name]) == ["age"]


def test_counter_with_identifier_name_is_excluded():
    features = make_features(row_id=np.arange(N_ROWS))
    assert find_excluded_columns(features, TREND) == ["row_id"]


@pytest.mark.parametrize(
    "sort_key",
    [
        -np.sort(UNIFORM),
        np.repeat(list("badc"), N_ROWS // 4),
        pd.date_range("2020", periods=N_ROWS),
    ],
    ids=["number", "category", "date"],
)
def test_index_of_rows_sorted_by_feature_is_excluded(sort_key):
    assert find_excluded_columns(make_features("n", key=sort_key), TREND) == ["n"]


def test_counter_named_as_time_column_is_feature():
    features = make_features("step")
    features.assign(y=NOISE).to_csv("table.csv", index=False)
    dataset = read_dataset(Path("table.csv"), ReadOptions(target="y", time_column="Step"))
    assert dataset.schema.names == ["step", "x"]
    assert not dataset.keep_columns
    assert read_training_frame(features, True, None, "Step").schema.names == ["step", "x"]
