import numpy as np

from dbcascade.model_selection.naive_forecasts import NaiveForecaster
from dbcascade.model_selection.splits import Split


def test_last_value_is_by_series_and_averages_equal_times():
    times = np.array([2, 1, 2, 1, 3, 3, 3])
    series_ids = np.array([0, 0, 0, 1, 0, 1, 2])
    y = np.array([10.0, 99, 20, 7, 0, 0, 0])
    forecaster = NaiveForecaster(times, series_ids, has_dates=False)
    predictions = forecaster.predict_splits(y, [Split(np.arange(4), np.arange(4, 7))])
    assert list(predictions) == ["last value"]
    assert predictions["last value"].tolist() == [15, 7, 15]  # the third series is unseen


def test_seasonal_forecast_is_included_only_if_it_beats_the_last_value():
    days = np.arange(42.0)
    forecaster = NaiveForecaster(days, np.zeros(42, int), has_dates=True)
    splits = [Split(np.arange(28), np.arange(28, 42))]
    predictions = forecaster.predict_splits(days % 7, splits)
    np.testing.assert_array_equal(predictions["seasonal naive forecast"], days[28:] % 7)
    assert list(forecaster.predict_splits(days, splits)) == ["last value"]
