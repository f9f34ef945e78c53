"""The tokens that denote a missing value. Those that match in any letter case are in lower case.

The sets differ by column type, because a token that cannot be a number may still be a valid
category or label. Stored models read their input with these sets, so a change to one changes their
predictions.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.strings import normalize_string, to_bool_mask, to_string_array
from dbcascade.utils.arrays import Array

_COMMON_NA_VALUES = ("?", "n/a", "nan", "null", "none")
_EXCEL_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!")

# Equivalent to an empty value in a categorical column. These are the tokens that pandas may have
# converted to NaN before `fit`, and "?". Others, such as "-" and "missing", can be real categories.
CATEGORY_NA_VALUES = frozenset({*_COMMON_NA_VALUES, "na", "#n/a", "<na>"})

# Missing in every number or date column.
DEFAULT_NA_VALUES = CATEGORY_NA_VALUES | {
    *("", "n.a.", "nat", "missing", "-", "--", "–", "—", "."),
    *("\\n", "0000-00-00", "0000-00-00 00:00:00"),  # from MySQL exports
    *_EXCEL_ERRORS,
}

# Missing in every classification target.
LABEL_NA_VALUES = frozenset({*_EXCEL_ERRORS, "#name?"})
# Missing only if the other labels are numbers: "None" is a class beside "Mild" and "Severe".
# "NA" is absent because the `na_label` option decides it.
NUMERIC_LABEL_NA_VALUES = (DEFAULT_NA_VALUES | {"nil", "n.a"}) - {"na"}
# Classes beside which "NA" may be one too.
NA_LIKE_LABELS = frozenset({*_COMMON_NA_VALUES, "nil"})

# Syntax of the ARFF format: these apply to every column type, but only unquoted and in this case.
ARFF_NA_VALUES = frozenset({"?", "<null>"})
# R writes this unquoted for a missing value, and quoted for a string.
R_NA_VALUE = "NA"

_NA_PHRASE_PATTERN = re.compile(
    r"#.*|\W+|unk(nown)?|tb[acd]|n\.?/?d\.?|nil|blank|empty|error|pending|refused|undefined"
    r"|invalid|unavailable|(not?|don'?t) .*"
)
_PLACEHOLDER_PATTERN = re.compile(r"[-–—?.]*|#.*|n\.?/?a\.?|missing|unknown|-?inf")


def normalize_na_tokens(strings: pa.Array) -> pa.Array:
    """Convert `strings` to the form in which they are compared with missing-value tokens.

    A spreadsheet's overflow marker is as wide as its column, so any run of # becomes ####.
    """
    return pc.replace_substring_regex(pc.utf8_lower(strings), "^#{2,}$", "####")


def mask_na_values(strings: pa.Array) -> pa.Array:
    """Replace the strings in `DEFAULT_NA_VALUES`, in any letter case, with null."""
    is_missing = pc.is_in(pc.utf8_lower(strings), pa.array(DEFAULT_NA_VALUES))
    return pc.if_else(is_missing, None, strings)


def normalize_user_na_values(na_values: object) -> tuple[str, ...]:
    """Convert the `na_values` option, which is None, a value or a list, to lower-case strings."""
    if na_values is None:
        return ()
    values = np.ravel(np.array(na_values, object))
    return tuple(normalize_string(value).lower() for value in values)


def mask_user_na_values(frame: pd.DataFrame, na_values: Sequence[str]) -> pd.DataFrame:
    """Return `frame` with missing values in place of the normalized `na_values`."""
    if not na_values:
        return frame
    frame = frame.copy(deep=False)
    for index, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "iuf":
            is_missing = find_na_numbers(column.to_numpy(float, na_value=np.nan), na_values)
        else:
            strings = pc.utf8_lower(to_string_array(column))
            is_missing = to_bool_mask(pc.is_in(strings, pa.array(na_values, strings.type)))
        if is_missing.any():
            frame.isetitem(index, column.mask(is_missing).array)
    return frame


def find_na_numbers(numbers: Array, na_values: Sequence[str]) -> Array:
    """Return a mask of the `numbers` that equal one of `na_values`, as -999.0 equals "-999"."""
    return np.isin(numbers, pd.to_numeric(pd.Series(na_values), errors="coerce").to_numpy(float))


def is_na_phrase(token: str) -> bool:
    """Return whether a lower-case `token`, such as "unknown", states that there is no value.

    Type inference uses this to select a column's additional `na_values`.
    """
    return _NA_PHRASE_PATTERN.fullmatch(token) is not None


def is_placeholder(value: str) -> bool:
    """Return whether `value` is no evidence of whether its row is data or a subheader.

    This runs before a column's type and `na_values` are known, so it also accepts "unknown" and
    "inf". `is_na_phrase` cannot be used instead, because it matches units such as "%".
    """
    token = value.lower()
    return token in DEFAULT_NA_VALUES or _PLACEHOLDER_PATTERN.fullmatch(token) is not None
