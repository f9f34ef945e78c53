"""Headers of two rows, and the rows above a header."""

import pytest

from tests.io.helpers import format_rows, load_dataset, read_for_predict, write_file


def write_survey(options):
    padding = [""] * (len(options) - 1)
    rows = [["id", "Drinks", *padding, "Age", "y"], ["", *options, "Response", "Response"]]
    for index in range(20):
        answers = [option * ((index + offset) % 3 > 0) for offset, option in enumerate(options)]
        rows.append([900 + 7 * index, *answers, ["young", "old"][index % 2], "ab"[index // 10]])
    return write_file(format_rows(rows))


@pytest.mark.parametrize("target", ["y", "-1"])
@pytest.mark.parametrize(
    "options", [["Tea", "Milk"], [f"drink {letter}" for letter in "abcdefghi"]]
)
def test_two_header_rows_are_merged(options, target):
    path = write_survey(options)
    dataset = load_dataset(path, target)
    names = [*(f"Drinks: {option}" for option in options), "Age"]
    assert dataset.schema.names == names
    assert dataset.labels.tolist() == ["a"] * 10 + ["b"] * 10
    assert "read the column names from two header rows" in dataset.messages
    frame, _ = read_for_predict(path, names)
    assert list(frame) == ["id", *names, "y"]


def test_names_from_one_header_row_still_match_a_stored_model():
    frame, _ = read_for_predict(write_survey(["Tea", "Milk"]), ["Drinks", "Unnamed: 2", "Age"])
    assert list(frame) == ["id", "Drinks", "Unnamed: 2", "Age", "y"]


def test_rows_above_the_header_are_reported():
    dataset = load_dataset(write_file("Sales 2024,,\n\na,b,y\n1,2,p\n3,4,q\n"))
    assert dataset.messages == ["skipped 1 row above the table, starting with 'Sales 2024'"]
