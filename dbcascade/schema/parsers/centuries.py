"""The century of two-digit years, which is the one that puts them in a window of 100 years."""

import datetime
from typing import Any

import numpy as np

from dbcascade.schema.column_format import DEFAULT_FIRST_YEAR
from dbcascade.utils.arrays import Array

# The cost of each year between the present and the last date, beside 1 for each year of the span.
_FUTURE_YEAR_COST = 1.0
_PAST_YEAR_COST = 0.5


def expand_year(year: str) -> str:
    """Add the century of the default window to a two-digit `year`."""
    return year if len(year) == 4 else str(_wrap_years(int(year), DEFAULT_FIRST_YEAR))


def move_to_window(dates: Array, first_year: int) -> Array:
    """Move the datetime64 `dates` by whole centuries, to the 100 years from `first_year`."""
    years, months = _get_years(dates), dates.astype("M8[M]")
    offsets = 12 * (_wrap_years(years, first_year) - years)
    return months + offsets.astype("m8[M]") + (dates - months)


def select_first_year(dates: Array, has_short_year: Array | bool = False) -> int:
    """Return the first year of the window in which `dates` form the most plausible span.

    That span is short and ends near the present, in the past rather than the future. Only the dates
    marked in `has_short_year` can move. The window extends equally far on both sides of the span.

    >>> select_first_year(np.array(["2045", "1975", "1999"], "M8[us]"), has_short_year=True)
    1923
    """
    is_present = ~np.isnat(dates)
    short_years = np.unique(_get_years(dates[is_present & has_short_year]))
    full_dates = dates[is_present & np.logical_not(has_short_year)]
    if len(full_dates):
        full_dates = np.array([full_dates.min(), full_dates.max()])
    elif not len(short_years):
        return DEFAULT_FIRST_YEAR
    current_year = datetime.date.today().year
    first_years = np.arange(current_year - 150, current_year + 1)
    full_years = np.tile(_get_years(full_dates), (len(first_years), 1))
    years = np.hstack([_wrap_years(short_years, first_years[:, None]), full_years])
    minima, maxima = years.min(axis=1), years.max(axis=1)
    leads = maxima - current_year
    costs = maxima - minima + np.maximum(_FUTURE_YEAR_COST * leads, -_PAST_YEAR_COST * leads)
    best = costs.argmin()
    if maxima[best] - minima[best] < 100:
        return int(minima[best] + maxima[best]) // 2 - 49
    # Four-digit years span more than a century, often because of a placeholder such as 9999.
    return select_first_year(dates[is_present & has_short_year], has_short_year=True)


def _get_years(dates: Array) -> Array:
    return dates.astype("M8[Y]").astype(np.int64) + 1970


def _wrap_years(years: Any, first_year: Any) -> Any:
    return first_year + (years - first_year) % 100
