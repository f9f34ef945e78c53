"""Detection of number columns that hold months as YYYYMM, or days as YYYYMMDD."""

import re

import numpy as np
import pandas as pd

from dbcascade.schema.identifiers import is_identifier_name, split_name
from dbcascade.utils.arrays import Array

ZERO_DATES = ("0", "0.0", "000000", "00000000")  # missing values
_SAMPLE_SIZE = 100
_MIN_YEAR, _MAX_YEAR = 1900, 2100
_DATE_NAME_PATTERN = re.compile(r"month|period|date|datum|yyyy|\b(ym|ymd|dt|day|monat|mois|mes)\b")
# Without such a name, this many distinct values must be valid. By chance, 1 in 8 numbers is.
_MIN_DISTINCT_VALUES = 12


def find_compact_date_columns(table: pd.DataFrame) -> list[str]:
    """Return the names of the numeric columns of `table` whose values are all compact dates."""
    is_numeric = np.array([dtype.kind in "iuf" for dtype in table.dtypes])
    sample = table.iloc[:: max(1, len(table) // _SAMPLE_SIZE), is_numeric]
    is_candidate = (sample.to_numpy(float, na_value=np.nan) > _MIN_YEAR * 100).any(axis=0)
    return [
        name
        for name in table.columns[is_numeric][is_candidate]
        if _holds_compact_dates(name, table[name].to_numpy(float, na_value=np.nan))
    ]


def _holds_compact_dates(name: str, values: Array) -> bool:
    values = values[~np.isnan(values) & (values != 0)]
    if values.min() < _MIN_YEAR * 100 or values.max() > _MAX_YEAR * 10_000:
        return False
    values = np.unique(values)
    has_days = values[0] > _MIN_YEAR * 10_000
    year_months = values // 100 if has_days else values
    years, months = np.divmod(year_months, 100)
    if (values % 1).any() or years.max() > _MAX_YEAR or is_identifier_name(name):
        return False
    days = values if has_days else values * 100 + 1
    if pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce").hasnans:
        return False
    if not has_days and months.max() <= 4 and years[0] < years[-1]:
        return False  # the values are quarters or terms
    is_counter = values[0] // 100 == values[-1] // 100  # such as 200001 to 200012
    has_enough_values = len(values) >= _MIN_DISTINCT_VALUES and not is_counter
    return has_enough_values or bool(_DATE_NAME_PATTERN.search(split_name(name)))
