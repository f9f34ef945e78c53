import gzip

import numpy as np
import pytest

from tests.io.helpers import format_rows, load_dataset, read_for_fit, set_block_bytes, write_file


def test_read_frame_exceeds_estimated_row_count(monkeypatch):
    """The estimate comes from the file size, so it is too low for a compressed file."""
    set_block_bytes(monkeypatch, 500)
    text = "x,y\n" + "".join(f"{i % 5},a\n" for i in range(2000))
    frame, _ = read_for_fit(write_file(gzip.compress(text.encode()), "table.csv.gz"))
    assert frame["x"].tolist() == [i % 5 for i in range(2000)]


@pytest.mark.parametrize("late_value", ["refused", "NA", "nan", "1.234", "1234567890123456789"])
def test_lossy_value_after_preview_leaves_column_as_strings(monkeypatch, late_value):
    set_block_bytes(monkeypatch, 200)
    values = [*map(str, range(300)), "007", late_value, "5"]
    rows = [[value, 0.5, 1] for value in values]
    frame, _ = read_for_fit(write_file(format_rows([["a", "b", "y"], *rows])))
    assert frame["a"].tolist() == values
    assert frame["b"].dtype == float


def test_requested_and_ambiguous_columns_stay_strings():
    names = ["plain", "id", "zip", "g", "zeros", "ambiguous", "y"]
    path = write_file(format_rows([names, *[[0.5, 1, 2, 3, "04", "1.234", 5]] * 3]))
    frame, _ = read_for_fit(path, string_columns=["ID"], categorical=["3"], group="g")
    assert frame.iloc[0].tolist() == [0.5, "1", "2", "3", "04", "1.234", "5"]
    for options in ({"decimal": ","}, {"string_columns": None}):
        frame, _ = read_for_fit(path, **options)
        assert frame["plain"].iloc[0] == "0.5"


@pytest.mark.parametrize(
    ("late_value", "expected"), [("7,5", 7.5), ("1.234", 1234), ("NA", None), (" 7,5 ", 7.5)]
)
def test_decimal_commas_are_read_as_numbers(monkeypatch, late_value, expected):
    set_block_bytes(monkeypatch, 500)
    rows = [f"{i % 7},25;{i % 5},5;{i % 3};{i % 2}" for i in range(300)]
    path = write_file("\n".join(["a;b;c;y", *rows, f"1;{late_value};1;1", "Source: us"]))
    dataset = load_dataset(path)
    assert {column.format.decimal for column in dataset.schema.columns} == {","}
    values = [i % 5 + 0.5 for i in range(300)] + [expected]
    np.testing.assert_array_equal(dataset.table["b"], np.array(values, float))
