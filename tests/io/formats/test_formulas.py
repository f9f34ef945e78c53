"""Workbook cells in which a 0 stands for no value."""

import datetime

import xlsxwriter

from tests.io.helpers import load_dataset


def test_placeholder_formula_results_and_zero_dates_are_missing():
    with xlsxwriter.Workbook("table.xlsx") as workbook:
        workbook.add_worksheet("notes")
        sheet = workbook.add_worksheet("data")
        date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write_row(1, 1, ["placeholder", "calculated", "zero", "day", "y"])
        for index in range(2, 8):
            sheet.write_formula(index, 1, "=1+1")
            sheet.write_formula(index, 2, "=MOD(ROW()-1,2)", value=index % 2)
            sheet.write(index, 3, 0)
            sheet.write(index, 4, datetime.date(2024, 1, index) if index > 4 else 0, date_format)
            sheet.write(index, 5, "ab"[index % 2])
    dataset = load_dataset("table.xlsx")
    assert dataset.column_types == {"calculated": "number", "zero": "number", "day": "date"}
    assert dataset.table["calculated"].tolist() == [0, 1] * 3
    assert dataset.table["day"].isna().tolist() == [True] * 3 + [False] * 3
    assert any("6 formulas with no calculated value" in message for message in dataset.messages)
