"""The test that separates a counter that is a feature, such as an age, from a row index.

A row index also predicts the target if the rows are sorted by the target or by another column, and
that effect does not hold for new rows. Every doubtful case therefore counts as a row index.
"""

import numpy as np
import pandas as pd

from dbcascade.utils.arrays import Array

_MIN_ROWS = 20
_MAX_TESTED_CLASSES = 10  # the most frequent ones
# A target counts as sorted if this fraction of its steps is monotonic,
_MIN_SORTED_STEP_FRACTION = 0.9
# or if one monotonic run has this fraction of the steps, as when rows were appended after sorting.
_MIN_SORTED_RUN_FRACTION = 0.4
_POLYNOMIAL_DEGREE = 5
_MIN_R2 = 0.1  # leave-one-out
_MIN_R2_TIMES_ROWS = 10  # raises the threshold for short tables, where chance fits are better
# About 2 for independent residuals, and near 0 if the target has steps or is a random walk.
_MIN_DURBIN_WATSON = 1.0


def has_smooth_row_effect(target: pd.Series, other_columns: pd.DataFrame) -> bool:
    """Return whether `target` is a smooth function of the row index plus noise, and not by sorting.

    `target` has floats, or the categorical dtype for classes. `other_columns` has the parsed
    features that are not identifiers.
    """
    values = _convert_to_numbers(target)
    if len(values) < _MIN_ROWS or not np.isfinite(values).all() or _is_mostly_sorted(values):
        return False
    if isinstance(target.dtype, pd.CategoricalDtype):
        frequent_classes = pd.Series(values).value_counts().index[:_MAX_TESTED_CLASSES]
        responses = np.equal.outer(values, frequent_classes.to_numpy()).astype(float)
    else:
        responses = values[:, np.newaxis] / np.abs(values).max()
    if not _has_polynomial_trend(responses).any():
        return False
    return not any(_is_sort_key(column) for _, column in other_columns.items())


def _convert_to_numbers(column: pd.Series) -> Array:
    """Return numbers and dates as floats, and other values as codes in order of appearance."""
    if column.dtype.kind == "M":
        return (column - column.min()).dt.total_seconds().to_numpy()
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    return pd.factorize(column)[0]


def _is_mostly_sorted(values: Array) -> bool:
    steps = np.diff(values)
    for is_reversal in (steps < 0, steps > 0):
        run_lengths = np.diff(np.flatnonzero(is_reversal), prepend=-1, append=len(steps)) - 1
        if run_lengths.sum() >= _MIN_SORTED_STEP_FRACTION * len(steps):
            return True
        if run_lengths.max() >= _MIN_SORTED_RUN_FRACTION * len(steps):
            return True
    return False


def _is_sort_key(column: pd.Series) -> bool:
    """Return whether `column` is monotonic and not constant, apart from its missing values."""
    values = pd.Series(_convert_to_numbers(column.dropna()))
    return values.is_monotonic_increasing != values.is_monotonic_decreasing


def _has_polynomial_trend(responses: Array) -> Array:
    """Return a mask of the columns of `responses` that a polynomial in the row index predicts."""
    n_rows = len(responses)
    basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, n_rows), _POLYNOMIAL_DEGREE + 1))
    residuals = responses - basis @ (basis.T @ responses)
    leverages = (basis**2).sum(axis=1, keepdims=True)
    leave_one_out_errors = ((residuals / (1 - leverages)) ** 2).mean(axis=0)
    min_r2 = max(_MIN_R2, _MIN_R2_TIMES_ROWS / n_rows)
    is_predictive = leave_one_out_errors <= (1 - min_r2) * responses.var(axis=0)
    durbin_watson = (np.diff(residuals, axis=0) ** 2).sum(axis=0) / (residuals**2).sum(axis=0)
    return is_predictive & (durbin_watson >= _MIN_DURBIN_WATSON)
