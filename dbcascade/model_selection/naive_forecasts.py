"""Baselines for forward splits, which repeat the latest training value of a numeric target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbcascade.model_selection.splits import Split
from dbcascade.utils.arrays import Array

LAST_VALUE_NAME = "last value"  # the names are also keys in JSON output
SEASONAL_NAME = "seasonal naive forecast"
HOURS_PER_DAY = 24
DAYS_PER_WEEK = 7


@dataclass(frozen=True)
class NaiveForecaster:
    """Forecasts for one or more time series. Each array has one element for each row."""

    times: Array
    series_ids: Array
    has_dates: bool  # whether `times` are days since 1970

    def predict_splits(self, y: Array, splits: list[Split]) -> dict[str, Array]:
        """Return the concatenated test predictions of `splits`, by baseline name.

        The seasonal forecast uses the period with the lowest test error, and is included only if
        that error is below the last value's.
        """
        y_true = np.concatenate([y[split.test] for split in splits])
        forecasts = [
            np.concatenate([self._predict_split(y, split, phases) for split in splits])
            for phases in [np.zeros(len(y)), *self._compute_seasonal_phases()]
        ]
        best_index = np.argmin([np.mean((y_pred - y_true) ** 2) for y_pred in forecasts])
        predictions = {LAST_VALUE_NAME: forecasts[0]}
        if best_index > 0:
            predictions[SEASONAL_NAME] = forecasts[best_index]
        return predictions

    def _compute_seasonal_phases(self) -> list[Array]:
        """Return each row's hour of the day, hour of the week, week of the year and month."""
        if not self.has_dates:
            return []
        hours = np.floor(np.round(np.nan_to_num(self.times) * HOURS_PER_DAY, 6)).astype(np.int64)
        days = (hours // HOURS_PER_DAY).astype("datetime64[D]")
        days_of_year = (days - days.astype("datetime64[Y]")).astype(np.int64)
        return [
            hours % HOURS_PER_DAY,
            hours % (HOURS_PER_DAY * DAYS_PER_WEEK),
            days_of_year // DAYS_PER_WEEK,
            days.astype("datetime64[M]").astype(np.int64) % 12,
        ]

    def _predict_split(self, y: Array, split: Split, phases: Array) -> Array:
        """Predict the latest value of the same series and phase, else the series, else any row.

        The values of rows with equal times are averaged.
        """
        phase_ids = pd.factorize(phases)[0]
        series_phase_ids = self.series_ids * (phase_ids.max() + 1) + phase_ids
        y_pred = np.full(len(split.test), np.nan)
        for keys in (series_phase_ids, self.series_ids, np.zeros(len(y))):
            train = pd.DataFrame({"key": keys, "time": self.times, "y": y}).take(split.train)
            latest_rows = train[train["time"] == train.groupby("key")["time"].transform("max")]
            latest_values = latest_rows.groupby("key")["y"].mean().reindex(keys[split.test])
            y_pred = np.where(np.isnan(y_pred), latest_values, y_pred)
        return y_pred
