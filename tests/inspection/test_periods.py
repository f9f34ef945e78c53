import numpy as np
import pandas as pd
import pytest

from dbcascade.inspection.periods import MAX_PERIODS, split_into_periods


@pytest.mark.parametrize(
    ("n_days", "first_label"),
    [(7, "2024-01-01"), (31, "2024-01-01 to 2024-01-07"), (366, "2024-01"), (700, "2024Q1")],
)
def test_dates_use_the_finest_calendar_unit_that_fits(n_days, first_label):
    dates = pd.date_range("2024-01-01", periods=n_days).repeat(30).to_numpy()
    assert next(iter(split_into_periods(dates[::-1]))) == first_label


@pytest.mark.parametrize("n_rows", [1, 60, 3000])
def test_periods_partition_the_rows_that_have_a_time_in_order(n_rows):
    times = np.r_[np.nan, np.random.default_rng(0).integers(1990, 2030, n_rows)]
    periods = list(split_into_periods(times).values())
    assert len(periods) <= MAX_PERIODS
    assert sorted(np.concatenate(periods)) == list(range(1, n_rows + 1))
    assert (np.diff(np.concatenate([np.sort(times[indices]) for indices in periods])) >= 0).all()
