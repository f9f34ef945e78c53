import numpy as np
import pytest

from dbcascade import InputError
from tests.io.helpers import (
    format_rows,
    load_dataset,
    read_for_fit,
    read_for_predict,
    set_block_bytes,
    write_file,
    write_workbook,
)


def make_data_rows(n_rows):
    rng = np.random.default_rng(0)
    return [
        [str(rng.choice(["p", "q"])), round(rng.random(), 2), int(rng.integers(1, 50)), i % 2]
        for i in range(n_rows)
    ]


def make_total_row(label, rows):
    return [label, *(round(sum(row[index] for row in rows), 2) for index in (1, 2, 3))]


HEADER = ["shop", "v", "n", "y"]
ROWS = make_data_rows(40)
MEANS = [total / len(ROWS) for total in make_total_row("", ROWS)[1:]]
# Case name -> insertion index, row, and the row's description in the message.
NON_DATA_ROWS = {
    "total": (40, make_total_row("Total", ROWS), "row of totals"),
    "total in Chinese": (40, make_total_row("合计", ROWS), "row of totals"),
    "total on top": (0, make_total_row("Grand total:", ROWS), "row of totals"),
    "unlabeled total": (40, make_total_row("", ROWS), "row of totals"),
    "stale total": (40, ["TOTAL", 77.7, 5000, 1], "row of totals"),
    "total of one column": (40, ["Total", "", 12, ""], "row of totals"),
    "means": (40, ["Average", *MEANS], "row of totals"),
    "repeated header": (20, ["Shop", " v", "n", "y"], "additional header row"),
    "units": (0, ["", "kg", "(pieces)", "-"], "additional header row"),
    "units with digits": (0, ["name", "kg", "1/day", "0/1"], "additional header row"),
    "one unit": (0, ["", "°C", "", ""], "additional header row"),
    "questions": (0, ["Which shop?", "How much?", "How many?", "Again?"], "additional header row"),
    "separators": (7, ["", " ", "", ""], "empty row"),
    "blank line": (7, [], "empty row"),
    "source": (40, ["Source: the tills"], "footnote"),
}


@pytest.fixture(params=["fit", "predict in small blocks", "workbook"])
def filter_rows(request, monkeypatch):
    """Return a function that writes rows to a file, and returns the frame and messages read."""

    def write_and_read(rows):
        if request.param == "workbook":
            frame, raw_table = read_for_fit(write_workbook(rows))
        elif request.param == "fit":
            frame, raw_table = read_for_fit(write_file(format_rows(rows)))
        else:
            set_block_bytes(monkeypatch, 50)
            frame, raw_table = read_for_predict(write_file(format_rows(rows)))
        return frame, raw_table.messages

    return write_and_read


@pytest.mark.parametrize("case", NON_DATA_ROWS)
def test_non_data_row_is_skipped_and_reported(filter_rows, case):
    index, non_data_row, description = NON_DATA_ROWS[case]
    frame, messages = filter_rows([HEADER, *ROWS[:index], non_data_row, *ROWS[index:]])
    assert frame["v"].astype(float).tolist() == [row[1] for row in ROWS]
    assert frame.index.tolist() == [number for number in range(1, 42) if number != index + 1]
    assert messages == [f"skipped 1 {description} (data row {index + 1})"]


def test_subtotals_and_grand_total_are_skipped(filter_rows):
    east = [*ROWS[:15], make_total_row("East Total", ROWS[:15])]
    west = [*ROWS[15:], make_total_row("West Total", ROWS[15:])]
    frame, messages = filter_rows([HEADER, *east, *west, make_total_row("Grand Total", ROWS)])
    assert len(frame) == 40
    assert messages == ["skipped 3 rows of totals (data rows 16, 42, 43)"]


def test_total_with_decimal_commas_is_skipped():
    text = format_rows([HEADER, *ROWS, make_total_row("Summe", ROWS)])
    frame, _ = read_for_fit(write_file(text.replace(",", ";").replace(".", ",")))
    assert len(frame) == 40


def test_total_with_label_in_later_column_is_skipped(filter_rows):
    rows = [["a", "b", "c", *row] for row in ROWS]
    total_row = ["", "", "", *make_total_row("Total", ROWS)]
    frame, _ = filter_rows([["i", "j", "k", *HEADER], *rows, total_row])
    assert len(frame) == 40


@pytest.mark.parametrize(
    "footer",
    [["All,{},{}"], ["YTD,{},{}"], ["Mean,5,6", "Min,1,1", "Max,9,9", "Std Dev,2,3"], ["---,-,--"]],
    ids=lambda lines: lines[0],
)
def test_margins_statistics_and_horizontal_rules_are_skipped(footer):
    rows = [("east" if i % 2 else "west", i % 7, 1.5 * i) for i in range(40)]
    sums = [sum(row[index] for row in rows) for index in (1, 2)]
    footer_text = "\n".join(line.format(*sums) for line in footer)
    dataset = load_dataset(write_file(format_rows([("region", "n", "y"), *rows]) + footer_text))
    assert len(dataset.labels) == 40
    assert dataset.messages[0].startswith(f"skipped {len(footer)} row")


@pytest.mark.parametrize("indices", [range(0, 40, 3), [5], [0], [38, 39], [2, 39]])
def test_category_named_total_is_kept(filter_rows, indices):
    rows = [["Total", *row[1:]] if index in indices else row for index, row in enumerate(ROWS)]
    frame, messages = filter_rows([HEADER, *rows])
    assert frame["shop"].tolist() == [row[0] for row in rows]
    assert messages == []


def test_category_named_average_is_kept(filter_rows):
    rows = [[["Good", "Average"][i % 2], 2020 + i % 3, "ab"[i % 2]] for i in range(40)]
    frame, messages = filter_rows([["grade", "year", "y"], *rows])
    assert len(frame) == 40
    assert messages == []


def test_ambiguous_total_in_target_column_raises():
    path = write_file(format_rows([HEADER, *ROWS, ["Total", 0.5, 7, 1]]))
    with pytest.raises(InputError, match="data row 41 is a 'Total' row"):
        read_for_fit(path, "shop")


def test_ambiguous_total_is_kept_and_reported(filter_rows):
    frame, messages = filter_rows([HEADER, *ROWS, ["Total", 0.5, 7, 1]])
    assert len(frame) == 41
    assert messages[0].startswith("kept data row 41")


@pytest.mark.parametrize(
    "first_row",
    [["rare shop", 0.5, 3, 1], ["p", "refused", "refused", ""], ["new", "NA", "?", "unknown"]],
)
def test_atypical_first_row_is_not_a_subheader(filter_rows, first_row):
    frame, messages = filter_rows([HEADER, first_row, *ROWS])
    assert len(frame) == 41
    assert messages == []


def test_questions_above_categorical_columns_are_skipped(filter_rows):
    rows = [[row[0], "ab"[row[3]]] for row in ROWS]
    frame, _ = filter_rows([["shop", "y"], ["Which shop?", "Which group?"], *rows])
    assert set(frame["y"]) == {"a", "b"}


def test_header_repeated_in_another_order_raises(filter_rows):
    with pytest.raises(InputError, match=r"data row 41 repeats the header.*another order"):
        filter_rows([HEADER, *ROWS, ["v", "shop", "n", "y"], [0.5, "p", 1, 0]])


def test_data_row_equal_to_numeric_header_is_kept():
    frame, _ = read_for_fit(write_file("0,1,2\n5,5,0\n0,1,2\n"), "2", header=True)
    assert len(frame) == 2
