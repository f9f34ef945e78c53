import numpy as np
import pytest

from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.models.structure import detect_structure
from dbcascade.schema.dataframes import read_training_frame
from tests.models.temporal.helpers import make_series, make_visits


def detect_columns(X, y):
    targets = Targets(SquaredErrorObjective(), y, np.ones(len(y), np.float32))
    structure = detect_structure(read_training_frame(X, True, None), targets, "auto")
    return [scheme.column for scheme in (structure.time, structure.group) if scheme]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("effect", ["trend", "season", "random_walk"])
def test_time_effect_is_detected_in_any_row_order(effect, step):
    X, y = make_series(effect, 400)
    assert detect_columns(X[::step], y[::step]) == ["date"]


@pytest.mark.parametrize("seed", range(5))
def test_date_and_identifier_without_effect_are_ignored(seed):
    X, y = make_series("none", 300, seed)
    X["customer_id"] = np.random.default_rng(seed).integers(50, size=len(X))
    assert detect_columns(X, y) == []


def test_time_effect_is_detected_despite_missing_dates():
    X, y = make_series("trend", 400)
    X.loc[::4, "date"] = None
    assert detect_columns(X, y) == ["date"]


def test_time_effect_is_detected_with_three_years():
    X, y = make_series("none", 300)
    years = 2020 + np.arange(len(y)) % 3
    assert detect_columns(X[["x"]].assign(year=years), y + 5 * years) == ["year"]


def test_weak_trend_is_detected():
    X, y = make_series("none", 300)
    assert detect_columns(X, y + np.linspace(0, 2.5, 300)) == ["date"]


def test_birth_date_is_an_attribute_even_with_an_effect():
    X, y = make_series("trend", 400)
    assert detect_columns(X.rename(columns={"date": "birth_date"}), y) == []


def test_identifier_is_detected_by_its_codes_under_any_name():
    X, y = make_visits()
    assert detect_columns(X.rename(columns={"patient_id": "who"}), y) == ["who"]


def test_informative_category_is_not_a_group():
    X, y = make_series("none", 400)
    job_indices = np.arange(len(y)) % 8
    jobs = np.array(["cook", "nurse", "clerk", "pilot", "judge", "miner", "actor", "guard"])
    assert detect_columns(X.assign(job=jobs[job_indices]), y + job_indices) == []


def test_noise_that_the_booster_carries_forward_is_no_time_effect(churn):
    X = churn.dropna().drop(columns="customer_id")
    y = X.pop("spend").to_numpy()
    assert detect_columns(X, y) == []
