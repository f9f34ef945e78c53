"""Detection of rows that lie further ahead than any forward split predicted."""

from typing import Any

import numpy as np

from dbcascade.base.extrapolation import LaterRows
from dbcascade.base.predictor import FeatureMap, Predictor
from dbcascade.schema.schema import TypedTable
from dbcascade.utils.errors import ShiftWarning
from dbcascade.utils.user_warnings import warn_at_caller

SECONDS_PER_DAY = 86_400


class HorizonChecker:
    """Counts the rows beyond a predictor's validated horizon, one batch at a time."""

    def __init__(self, predictor: Predictor[Any]) -> None:
        self._later_rows = predictor.find_extrapolated_rows(LaterRows)
        self._n_rows = 0
        self._n_beyond = 0

    def update(self, table: TypedTable) -> None:
        self._n_rows += len(table)
        if rows := self._later_rows:
            self._n_beyond += int((rows.compute_horizons(table) > rows.validated_horizon).sum())

    def format_messages(self) -> list[str]:
        rows = self._later_rows
        if rows is None or not self._n_beyond:
            return []
        limit = rows.last_time + rows.validated_horizon
        limit_text = f"{limit:.12g}"
        if rows.has_dates:
            timestamp = np.datetime64(round(limit * SECONDS_PER_DAY), "s")
            limit_text = str(np.datetime_as_string(timestamp, unit="auto"))
        return [
            f"the column {rows.column!r} is after {limit_text} in {self._n_beyond:,} of "
            f"{self._n_rows:,} rows; no validation split predicted that far ahead, so the errors "
            "may be larger than estimated"
        ]


def warn_on_horizon(table: TypedTable, predictor: Predictor[Any] | FeatureMap[Any]) -> None:
    """Issue a ShiftWarning if any row of `table` lies beyond the validated horizon."""
    if isinstance(predictor, Predictor):
        checker = HorizonChecker(predictor)
        checker.update(table)
        for message in checker.format_messages():
            warn_at_caller(message, ShiftWarning)
