"""The histograms that a model stores as background data."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from dbcascade.base.background import RARE_CATEGORY, Background
from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.schema import Column, Schema, TypedTable


def compute_histograms(frame, column_type):
    schema = Schema(columns=[Column(name, column_type, ColumnFormat()) for name in frame])
    return Background.from_table(TypedTable.from_frame(schema, frame)).get_histograms(schema)


@settings(max_examples=30)
@given(st.integers(1, 3000), st.integers(1, 500), st.floats(0, 1))
def test_histogram_keeps_the_fraction_of_missing_values(n_rows, n_values, missing_fraction):
    rng = np.random.default_rng(0)
    column = np.where(
        rng.random(n_rows) < missing_fraction, np.nan, rng.integers(n_values, size=n_rows)
    )
    [(values, weights)] = compute_histograms(pd.DataFrame({"x": column}), "number")
    assert np.isin(values[~np.isnan(values)], column).all()
    np.testing.assert_allclose(weights.sum(), 1)
    np.testing.assert_allclose(weights[np.isnan(values)].sum(), np.isnan(column).mean())


def test_rare_categories_are_neither_stored_nor_counted_as_missing():
    frame = pd.DataFrame({"name": ["a"] * 4 + [" a", "Ann", "Bob", "Bob", None, "Cy"]})
    [(values, weights)] = compute_histograms(frame, "category")
    assert dict(zip(values, weights, strict=True)) == {"a": 0.5, RARE_CATEGORY: 0.4, "": 0.1}


def test_histograms_do_not_depend_on_which_values_share_a_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 4))
    expected = compute_histograms(pd.DataFrame(X).add_prefix("x"), "number")
    shuffled = pd.DataFrame(rng.permuted(X, axis=0)).add_prefix("x")
    np.testing.assert_array_equal(compute_histograms(shuffled, "number"), expected)
