import pytest

from dbcascade.io.headers import deduplicate_names
from tests.io.helpers import read_for_fit, write_file


def test_deduplicate_names_appends_numbers():
    names = ["a", "a.1", "a", "a", ""]
    assert deduplicate_names(names) == ["a", "a.1", "a.2", "a.3", "Unnamed: 4"]


@pytest.mark.parametrize(
    ("header", "target"),
    [("0,1,2", "2"), ("2018,2019,2020", "2020"), ("2018,2019,2020", "-1"), ("size,7,2020", "2020")],
)
def test_find_header_accepts_numeric_names(header, target):
    rows = "".join(f"0.{i}1,{i}.5,{i % 2}\n" for i in range(20))
    frame, _ = read_for_fit(write_file(f"{header}\n{rows}"), target)
    assert list(frame) == header.split(",")
    assert len(frame) == 20


@pytest.mark.parametrize(
    ("first_row", "is_ambiguous"), [("1,2,3", True), ("1,2.5,2", False), ("2,40,1", False)]
)
def test_find_header_reads_typical_numeric_row_as_data(first_row, is_ambiguous):
    rows = "".join(f"{i + 2},{i % 9},{i % 4}\n" for i in range(20))
    frame, raw_table = read_for_fit(write_file(f"{first_row}\n{rows}"), "2")
    assert list(frame) == ["x1", "x2", "x3"]
    assert len(frame) == 21
    assert any("set header" in message for message in raw_table.messages) == is_ambiguous


@pytest.mark.parametrize("token", ["\\N", "NaT", "<NA>", "NULL"])
def test_first_row_of_missing_values_is_not_a_subheader(token):
    rows = "".join(f"{i}.5,{i * 3},{i % 2}\n" for i in range(30))
    frame, _ = read_for_fit(write_file(f"a,b,y\n{token},{token},{token}\n{rows}"), "y")
    assert len(frame) == 31
