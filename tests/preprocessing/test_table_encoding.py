import numpy as np
import pandas as pd
import pytest

from dbcascade.preprocessing.table_encoding import TableEncoder
from tests.model_selection.helpers import write_dataset


def test_matrix_has_numeric_columns_first_and_consistent_indices():
    features = {
        "shop": [f"shop {index % 40}" for index in range(200)],
        "day": pd.date_range("2020-01-01", periods=200),
        "price": np.arange(200) / 4,
    }
    table = write_dataset(features).to_typed_table()
    encoding = TableEncoder().fit(table).encoding_
    matrix, names = encoding(table), encoding.get_feature_names(table.schema)
    assert matrix.shape == (200, len(names))
    np.testing.assert_array_equal(matrix[:, 0], features["price"])
    assert [names[index] for index in encoding.categorical_indices] == ["cshop: code"]
    assert encoding.category_groups == [encoding.categorical_indices]
    assert encoding.continuous_indices == [0, *range(35, 40)]


@pytest.mark.parametrize("first_value", [1e10, 0], ids=["narrow range", "outlier"])
def test_offsets_keep_large_values_distinct_in_float32(first_value):
    values = np.r_[first_value, 1e10 + np.arange(1, 100) / 2]
    matrix = TableEncoder().fit_transform(write_dataset({"x": values}).to_typed_table())
    assert matrix.dtype == np.float32
    assert len(np.unique(matrix)) == 100
