"""The columns that schema inference excludes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dbcascade import InputError
from tests.schema.helpers import make_classifier


def make_sorted_table_with_identifiers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"code": [f"C{i:05}" for i in range(200)], "n": range(200)})
    return table.assign(noise=rng.random(200)), np.arange(200) // 100


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.list_(pa.int64()))])
def test_list_columns_are_excluded(dtype):
    tags = pd.Series([[1], [2, 3]] * 10, dtype=dtype)
    table = pd.DataFrame({"x": np.arange(20) % 2, "tags": tags})
    model = make_classifier().fit(table, table["x"])
    assert model.set_aside_ == {"tags": "it holds lists or records"}
    assert model.score(table, table["x"]) == 1


def test_identifier_columns_are_excluded():
    table, labels = make_sorted_table_with_identifiers()
    model = make_classifier().fit(table, labels)
    assert model.set_aside_ == {"code": "unique codes", "n": "row numbers"}
    assert model.n_features_in_ == 3
    assert list(model.feature_names_in_) == list(table)
    expected = model.predict_proba(table)
    np.testing.assert_array_equal(model.predict_proba(table.assign(n=0)), expected)
    np.testing.assert_array_equal(model.predict_proba(table[["noise"]]), expected)


def test_keep_includes_identifier_by_name():
    table, labels = make_sorted_table_with_identifiers()
    assert list(make_classifier(keep=["n"]).fit(table, labels).set_aside_) == ["code"]
    with pytest.raises(InputError, match=r"keep: unknown column 'kode'; .*'code'"):
        make_classifier(keep="kode").fit(table, labels)


def test_keep_includes_identifier_by_index():
    table, labels = make_sorted_table_with_identifiers()
    array = table[["n", "noise"]].to_numpy()
    model = make_classifier().fit(array, labels)
    assert model.set_aside_ == {"x1": "row numbers"}
    assert model.predict(array).shape == (200,)
    assert make_classifier(keep=[0]).fit(array, labels).set_aside_ == {}
