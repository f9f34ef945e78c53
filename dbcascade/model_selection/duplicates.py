"""Detection of duplicated rows, as opposed to rows that are identical by chance.

A duplicate on the other side of a split leaks its label. But when the columns have few values,
identical rows occur by chance and will occur in new data too, so holding them all out together
would hide what the model has to learn. Identical rows therefore count as duplicates only if they
are far more frequent than the frequencies of their values explain.
"""

from math import ceil

import numpy as np
import pandas as pd

from dbcascade.utils.arrays import Array

SIGNIFICANCE_LEVEL = 0.05
CORRELATION_FACTOR = 4  # multiplies the expected count of a row, to allow for correlated columns
# Limits on the search for redundant columns.
MAX_SAMPLE_ROWS = 2000
MAX_PARENT_COLUMNS = 50


def detect_duplicates(matrix: Array, duplicate_ids: Array) -> Array:
    """Return, for each id in `duplicate_ids`, whether its rows are too many to be a coincidence.

    Identical rows of `matrix` share an id, and the ids are consecutive from 0.
    """
    _, first_indices, counts = np.unique(duplicate_ids, return_index=True, return_counts=True)
    is_duplicated = counts > 1
    if not is_duplicated.any():
        return is_duplicated
    from scipy.special import gammainc

    step = ceil(len(first_indices) / MAX_SAMPLE_ROWS)
    columns = _select_nonredundant_columns(matrix[first_indices[::step]])
    observed = counts[is_duplicated]
    expected = _compute_expected_counts(matrix, columns, first_indices[is_duplicated], observed)
    # gammainc(k, mean) is the probability that a Poisson count is at least k.
    p_values = gammainc(observed - 1, CORRELATION_FACTOR * expected)
    is_duplicated[is_duplicated] = p_values < SIGNIFICANCE_LEVEL
    return is_duplicated


def _compute_expected_counts(
    matrix: Array, columns: list[int], row_indices: Array, observed_counts: Array
) -> Array:
    """Return the expected count of each row in `row_indices` if `columns` were independent."""
    n_rows = len(matrix)
    probabilities = np.ones(len(row_indices))
    zero_probabilities = np.ones(len(row_indices))
    for column in columns:
        codes, unique_values = pd.factorize(matrix[:, column], use_na_sentinel=False)
        value_counts = np.bincount(codes)
        row_codes = codes[row_indices]
        counts = value_counts[row_codes]
        # Zeros and missing values co-occur, as in one-hot columns or an inactive customer's row.
        # Where they are unusually frequent, only the rarest one enters the product.
        is_zero = np.nan_to_num(unique_values[row_codes]) == 0
        is_frequent_zero = is_zero & (counts > 1.2 * value_counts.mean())
        n_singletons = (value_counts == 1).sum()
        if n_singletons > min(n_rows / 4, 0.8 * len(value_counts)):
            # In a continuous or text column, a row's own repeats must not make its value frequent.
            counts = np.where(counts < n_rows / 10, counts - observed_counts, counts)
        frequencies = counts / n_rows
        zero_probabilities = np.where(
            is_frequent_zero, np.minimum(zero_probabilities, frequencies), zero_probabilities
        )
        probabilities *= np.where(is_frequent_zero, 1, frequencies)
    return n_rows * probabilities * zero_probabilities


def _select_nonredundant_columns(unique_rows: Array) -> list[int]:
    """Return the columns that no other column determines, as a city determines its country."""
    codes = np.column_stack(
        [pd.factorize(column, use_na_sentinel=False)[0] for column in unique_rows.T]
    )
    cardinalities = codes.max(axis=0) + 1
    is_high_cardinality = 2 * cardinalities > len(unique_rows)
    filled = np.nan_to_num(unique_rows)
    is_integer = (filled % 1 == 0).all(axis=0)
    n_single_row_indicators = ((filled != 0).sum(axis=0) == 1).sum()
    is_selected = np.ones(len(cardinalities), bool)
    for parent in np.argsort(-cardinalities, kind="stable")[:MAX_PARENT_COLUMNS]:
        if not is_selected[parent]:
            continue
        first_indices = np.unique(codes[:, parent], return_index=True)[1]
        is_determined = (codes == codes[first_indices[codes[:, parent]]]).all(axis=0)
        if is_high_cardinality[parent]:
            # A nearly unique column trivially determines every other. The dependency is real only
            # if the parent encodes a category and the other column is not continuous.
            is_ordinal_code = (
                is_integer[parent] and np.ptp(filled[:, parent]) < 2 * cardinalities[parent]
            )
            is_category = is_ordinal_code or n_single_row_indicators >= cardinalities[parent]
            is_determined &= is_category & (is_integer | ~is_high_cardinality)
        is_selected &= ~is_determined
        is_selected[parent] = True
    return np.flatnonzero(is_selected).tolist()
