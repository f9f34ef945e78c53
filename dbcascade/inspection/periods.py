"""Division of rows into a few periods of time."""

import numpy as np
import pandas as pd

from dbcascade.utils.arrays import Array

MAX_PERIODS = 13
MIN_MEAN_ROWS = 25  # in a period
_FREQUENCIES = ("D", "W", "M", "Q", "Y")


def split_into_periods(times: Array) -> dict[str, Array]:
    """Return the row indices of each period by its label, in order. Missing times are omitted.

    Dates use the finest calendar unit that gives few enough periods. Numbers, and years if there
    are too many, are merged into ranges.
    """
    indices = np.flatnonzero(~pd.isna(times))
    max_periods = int(np.clip(len(indices) // MIN_MEAN_ROWS, 1, MAX_PERIODS))
    if times.dtype.kind == "M":
        codes, labels = _factorize_dates(times[indices], max_periods)
    else:
        numbers, codes = np.unique(times[indices], return_inverse=True)
        labels = np.char.mod("%.12g", numbers)
    periods = {}
    for members in filter(len, np.array_split(np.arange(len(labels)), max_periods)):
        first, last = members[[0, -1]]
        label = labels[first] if first == last else f"{labels[first]} to {labels[last]}"
        periods[str(label)] = indices[(first <= codes) & (codes <= last)]
    return periods


def _factorize_dates(dates: Array, max_periods: int) -> tuple[Array, Array]:
    for frequency in _FREQUENCIES:
        codes, periods = pd.DatetimeIndex(dates).to_period(frequency).factorize(sort=True)
        if len(periods) <= max_periods:
            break
    return codes, periods.astype(str).str.replace("/", " to ").to_numpy()
