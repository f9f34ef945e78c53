import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.io.helpers import is_na_literal, read_for_fit, write_file


@pytest.mark.parametrize(
    ("index", "index_columns"),
    [
        (pd.Index([7, 3, 4]), []),
        (pd.Index([7, 3, 4], name="id"), ["id"]),
        (pd.RangeIndex(10, 16, 2, name="id"), ["id"]),
    ],
)
def test_pandas_index_is_dropped_or_marked_as_index(index, index_columns):
    pd.DataFrame({"x": 0.5, "y": "a"}, index).to_parquet("table.parquet")
    frame, raw_table = read_for_fit("table.parquet")
    assert list(frame) == [*index_columns, "x", "y"]
    assert raw_table.index_columns == index_columns
    for name in index_columns:
        assert frame[name].tolist() == index.tolist()


def test_read_parquet_preserves_categoricals():
    table = pd.DataFrame({"zip": ["01", "02"], "grade": [1, 2]}, dtype="category")
    table.assign(y="NA").to_parquet("table.parquet")
    frame, raw_table = read_for_fit("table.parquet")
    assert raw_table.categorical == ["zip", "grade"]
    assert frame["zip"].tolist() == ["01", "02"]
    assert is_na_literal("table.parquet")


def test_read_parquet_converts_each_type():
    cases = [
        ("id", 1234567890123456789, 1234567890123456789),
        ("until", datetime.datetime(9999, 12, 31), pd.Timestamp("9999-12-31")),
        ("price", Decimal("1.10"), 1.1),
        ("time", datetime.time(8, 5), "08:05:00"),
        ("tags", ["a", "b"], ["a", "b"]),
        ("y", {"u": 1}, {"u": 1}),
    ]
    table = pa.table({name: [value, None] for name, value, _ in cases})
    parquet.write_table(table, "table.parquet", use_deprecated_int96_timestamps=True)
    frame, _ = read_for_fit("table.parquet")
    first_row = {name: frame[name].iloc[0] for name in frame}
    assert first_row == {name: expected for name, _, expected in cases}
    assert frame.iloc[1].isna().all()
    assert isinstance(frame["tags"].dtype, pd.ArrowDtype)


def test_read_parquet_restores_partition_columns():
    table = pd.DataFrame({"x": [1.5, 2.5, 3.5], "zip": ["01", "01", "a/b"], "y": list("aba")})
    table.to_parquet("partitions", partition_cols=["zip"])
    write_file("", "partitions/_SUCCESS")
    frame, _ = read_for_fit("partitions")
    assert frame.to_dict("list") == table.to_dict("list")
