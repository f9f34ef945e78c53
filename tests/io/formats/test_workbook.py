import datetime

import openpyxl
import pandas as pd

from tests.io.helpers import read_for_fit, write_workbook


def test_hidden_sheet_is_read_only_if_requested():
    path = write_workbook([["x", "y"], [1, "old"]])
    workbook = openpyxl.load_workbook(path)
    visible_sheet = workbook.create_sheet("current")
    visible_sheet.append(["x", "y"])
    visible_sheet.append([2, "new"])
    workbook["Sheet"].sheet_state = "hidden"
    workbook.active = visible_sheet
    workbook.save(path)
    default_frame, _ = read_for_fit(path)
    requested_frame, _ = read_for_fit(path, sheet="Sheet")
    assert default_frame["y"].tolist() == ["new"]
    assert requested_frame["y"].tolist() == ["old"]


def test_merged_title_header_and_data_cells_are_resolved():
    rows = [["Sizes"], ["site", "size", None, "y"], [None, "w", "h"]]
    rows += [["north", 1, 2, "a"], [None, 3, None, "b"], ["south", 5, 6, "a"]]
    merged_ranges = ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "B5:C5"]
    frame, _ = read_for_fit(write_workbook(rows, merged_ranges))
    assert list(frame) == ["site", "w", "h", "y"]
    assert frame["site"].tolist() == ["north", "north", "south"]
    assert frame["h"].tolist() == ["2", "3", "6"]


def test_ods_merged_cells_are_filled():
    index = pd.MultiIndex.from_product([["north", "south"], [1, 2]], names=["site", "k"])
    pd.DataFrame({"y": list("abab")}, index).to_excel("table.ods", startrow=2)
    frame, _ = read_for_fit("table.ods")
    assert frame["site"].tolist() == ["north", "north", "south", "south"]


def test_read_workbook_converts_each_cell_type():
    names, cell_values, expected = zip(
        ("time", datetime.time(8, 5), "08:05:00"),
        ("duration", datetime.timedelta(days=1, seconds=61), "24:01:01"),
        ("date", datetime.datetime(2024, 2, 1), "2024-02-01"),
        ("code", "007", "007"),
        ("fraction", 1.234, 1.234),
        ("error", "#NAME?", ""),
        ("formula", "=1+1", ""),
        ("y", True, "TRUE"),
        strict=True,
    )
    frame, raw_table = read_for_fit(write_workbook([names, cell_values]))
    assert frame.iloc[0].to_dict() == dict(zip(names, expected, strict=True))
    assert raw_table.messages == ["read 1 cell with an error ('#NAME?') as missing"]
    assert "formulas with no saved values" in raw_table.empty_column_hint
