"""Parsing a file's column of row weights."""

import numpy as np
import pandas as pd

from dbcascade.schema.column_format import Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.type_inference import infer_column_type
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


def parse_weights(column: pd.Series, user_locale: Locale, default_locale: Locale) -> Array:
    """Return `column` as floats of shape (n_rows,), which are finite, non-negative and not all 0.

    Raise InputError otherwise. The locales are as in `infer_column_types`.
    """
    parser = ColumnParser(column)
    column_type, column_format, _ = infer_column_type(parser, user_locale, default_locale)
    if column_type == "number":
        weights = parser.read("number", column_format)
    else:
        unique_weights = parser.number_parser.parse(column_format)
        weights = parser.encoded.expand_to_rows(unique_weights, np.nan)
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        index = int(is_valid.argmin())
        value = parser.text[index].as_py()
        raise InputError(
            f"the weight column {column.name!r} is {repr(value) if value else 'empty'} in data row "
            f"{column.index[index]}; expected a finite, non-negative number"
        )
    if not weights.any():
        raise InputError(
            f"the weight column {column.name!r} is 0 in every row; expected a positive weight"
        )
    return weights
