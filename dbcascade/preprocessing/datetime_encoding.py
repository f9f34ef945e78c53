"""Encoding of a date column: days since the first training date, month, weekday, day and hour."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbcascade.preprocessing.base import Encoder
from dbcascade.utils.arrays import Array, convert_to_epoch_days

DATE_PARTS = ("month", "weekday", "day", "hour")  # the features after the elapsed days


@dataclass(frozen=True)
class DatetimeEncoding:
    origin: float  # in days since 1970

    def get_feature_names(self, column: str) -> list[str]:
        elapsed = f"days since {np.datetime64(int(self.origin), 'D')}"
        return [f"{column}: {name}" for name in (elapsed, *DATE_PARTS)]

    def __call__(self, values: Array) -> Array:
        dates = pd.DatetimeIndex(values)
        days = convert_to_epoch_days(values)
        hours = days % 1 * 24
        return np.column_stack(
            [days - self.origin, dates.month, dates.day_of_week, dates.day, hours]
        )


class DatetimeEncoder(Encoder[DatetimeEncoding]):
    def _fit_encoding(self, X: Array, y: object) -> DatetimeEncoding:
        earliest = np.fmin.reduce(convert_to_epoch_days(X))  # NaN only if every date is missing
        return DatetimeEncoding(float(np.nan_to_num(earliest) // 1))
