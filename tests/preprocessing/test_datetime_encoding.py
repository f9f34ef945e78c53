import numpy as np

from dbcascade.preprocessing.datetime_encoding import DatetimeEncoder


def test_encoding_gives_elapsed_days_and_calendar_fields():
    dates = np.array(["2024-02-28T06:00", "2024-03-01T18:00", "NaT"], "datetime64[us]")
    expected = [[0.25, 2, 2, 28, 6], [2.75, 3, 4, 1, 18], [np.nan] * 5]
    np.testing.assert_allclose(DatetimeEncoder().fit_transform(dates), expected)
