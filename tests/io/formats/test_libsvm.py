import pytest

from dbcascade import InputError
from tests.io.helpers import read_for_fit, read_for_predict, write_file


@pytest.mark.parametrize("file_name", ["table.libsvm", "a9a"])
def test_read_libsvm_fills_omitted_features_with_zero(file_name):
    frame, raw_table = read_for_fit(write_file("+1 1:0.5 3:2 # c\n-1 2:4\n", file_name), "1")
    assert list(frame) == ["class", "x1", "x2", "x3"]
    assert raw_table.target == "class"
    assert frame.to_numpy().tolist() == [[1, 0.5, 0, 2], [-1, 0, 4, 0]]


def test_read_libsvm_includes_all_expected_columns():
    frame, _ = read_for_predict(write_file("1 1:7\n", "table.svm"), ["x0", "x1", "x2"])
    assert frame.iloc[0].to_dict() == {"class": 1, "x0": 0, "x1": 7, "x2": 0}


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 2000000000:1", "limit is 100000"), (f"1 {10**12}:1", "limit"), ("1 2:a", "data row 2")],
)
def test_read_libsvm_rejects_invalid_row(line, message):
    with pytest.raises(InputError, match=message):
        read_for_fit(write_file(f"1 1:1\n{line}\n", "table.libsvm"))
