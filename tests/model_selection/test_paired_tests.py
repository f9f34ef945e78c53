"""The false positive rate, the power and the coverage of the paired tests, by simulation."""

import pytest
from scipy import stats

from tests.model_selection.null_simulation import (
    SCENARIOS,
    TIME_SCENARIOS,
    estimate_power_and_coverage,
    estimate_rejection_rate,
    simulate_comparison,
)


@pytest.mark.parametrize("name", ["one holdout", "5 folds, 3 times", "one holdout of groups"])
def test_paired_test_false_positive_rate_is_near_alpha(name):
    n_runs = 80
    n_rejections = estimate_rejection_rate(SCENARIOS[name], n_runs) * n_runs
    assert 0 < n_rejections <= stats.binom.ppf(0.995, n_runs, 0.05)


@pytest.mark.parametrize("name", ["one holdout", "5 folds", "one holdout, RMSE"])
def test_interval_covers_expected_difference(name):
    n_runs = 50
    _, coverage = estimate_power_and_coverage(SCENARIOS[name], n_runs)
    assert coverage * n_runs >= stats.binom.ppf(0.005, n_runs, 0.95)


@pytest.mark.parametrize("name", SCENARIOS)
def test_paired_test_detects_large_difference(name):
    assert estimate_rejection_rate(SCENARIOS[name], 4, advantage=1.5) >= 0.75


@pytest.mark.parametrize(
    "name",
    [
        "autocorrelated noise",
        "trend in each column, 3 times as steep",
        "time-ordered holdout, random walk of scale 1 in each column",
    ],
)
def test_false_positive_rate_in_time_order_is_at_most_alpha(name):
    assert estimate_rejection_rate(TIME_SCENARIOS[name], 80) <= 0.05


@pytest.mark.parametrize("name", ["independent noise", "time-ordered holdout"])
def test_large_difference_is_detected_in_time_order_without_drift(name):
    result, difference = simulate_comparison(TIME_SCENARIOS[name], seed=0, advantage=1.5)
    assert result.p_value < 0.05
    assert result.low < difference < result.high < 0
