"""Detection of identifier columns, which leak the target if a file is sorted by class."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dbcascade.schema.column_names import ColumnLookup

ROW_NUMBER_REASON = "row numbers"

_MIN_ROWS = 8
_MIN_UNIQUE_FRACTION = 0.9  # for a column with an identifier's name; others must be fully unique
# Up to this many consecutive integers that do not start at 0 or 1 are measurements, such as years.
_MAX_MEASUREMENT_RUN = 200

_ENTITIES = (
    "row|line|record|case|sample|serial|seq|sequence|patient|subject|customer|client|user|member|"
    "employee|student|passenger|account|order|invoice|ticket|transaction|item|product|obs|code"
)
_ID_SUFFIXES = "id|no|nr|num|number|index|idx|key|code|#"
# The last alternative matches an empty name.
_ID_NAME_PATTERN = (
    rf"(.* )?(id|uuid|guid|identifier)( ({_ID_SUFFIXES}))?|id .*"
    rf"|(.* )?({_ENTITIES}) ?({_ID_SUFFIXES})"
    rf"|{_ID_SUFFIXES}|row|rownames|serial|seq|obs|s no|sl no|sr no|unnamed \d+|index level \d+"
    r"|.*(编号|序号)|"
)


def split_name(name: str) -> str:
    """Return the tokens of `name` in lower case, so "orderDate" becomes "order date"."""
    split_camel_case = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", split_camel_case)).lower()


def is_identifier_name(name: str) -> bool:
    """Return whether `name` resembles "customerID", "order_no" or "Unnamed: 0"."""
    return re.fullmatch(_ID_NAME_PATTERN, split_name(name)) is not None


def resolve_time_column(time_column: str | None, lookup: ColumnLookup) -> set[str]:
    """Return the column that `time_column` names, if any, to exempt it from exclusion."""
    name = None if time_column in ("auto", None) else lookup.find(str(time_column))
    return set() if name is None else {name}


def find_identifier_candidates(table: pd.DataFrame, names: Sequence[str]) -> list[int]:
    """Return the indices of the parsed columns that `detect_identifier` needs to check.

    This rules out most numeric columns from their names and first rows alone.
    """
    if len(table) < _MIN_ROWS:
        return []
    is_numeric = np.array([dtype.kind in "iuf" for dtype in table.dtypes])
    first_rows = table.iloc[:_MIN_ROWS, is_numeric].to_numpy(float, na_value=np.nan)
    is_candidate = ~is_numeric | [is_identifier_name(name) for name in names]
    with np.errstate(invalid="ignore"):
        is_candidate[is_numeric] |= (np.diff(first_rows, axis=0) == 1).all(axis=0)
    return np.flatnonzero(is_candidate).tolist()


def detect_identifier(name: str, column: pd.Series) -> str | None:
    """Return the reason to exclude a parsed column as an identifier, or None.

    The reasons are stored in model files.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        min_fraction = _MIN_UNIQUE_FRACTION if is_identifier_name(name) else 1
        return "unique codes" if _is_mostly_unique(column, min_fraction) else None
    if column.dtype.kind not in "iuf":
        return None
    if (
        is_identifier_name(name)
        and _is_mostly_unique(column, _MIN_UNIQUE_FRACTION)
        and (column.dropna().astype(float) % 1 == 0).all()
    ):
        return "unique whole numbers under an identifier's name"
    return ROW_NUMBER_REASON if _is_row_number(column) else None


def _is_mostly_unique(column: pd.Series, min_fraction: float) -> bool:
    n_present = column.count()
    if n_present < max(_MIN_ROWS, len(column) / 2):
        return False
    return column.nunique() >= min_fraction * n_present


def _is_row_number(column: pd.Series) -> bool:
    first_values = column.iloc[:_MAX_MEASUREMENT_RUN].to_numpy(float, na_value=np.nan)
    if len(column) < _MIN_ROWS or not (np.diff(first_values) == 1).all():
        return False
    if len(column) <= _MAX_MEASUREMENT_RUN and first_values[0] not in (0, 1):
        return False
    return bool((column.astype(float).diff().iloc[1:] == 1).all())
