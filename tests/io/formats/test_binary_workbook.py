"""Excel's binary workbook format. No library writes it, so the records follow [MS-XLSB]."""

import struct
import zipfile

from tests.io.helpers import load_dataset

RELATIONSHIPS = """<Relationships
xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="rId1"
Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}" Target="{}"/>
</Relationships>"""
ROW_HEADER, REAL_CELL, STRING_CELL = 0, 5, 6
BEGIN_SHEET, END_SHEET, BEGIN_BOOK, END_BOOK = 129, 130, 131, 132
BEGIN_SHEET_LIST, END_SHEET_LIST, BEGIN_CELLS, END_CELLS = 143, 144, 145, 146
DIMENSIONS, SHEET_ENTRY = 148, 156


def pack_record(record_type, payload=b""):
    """Pack a record of under 128 bytes. Its type is in groups of 7 bits."""
    type_bytes = [record_type] if record_type < 128 else [record_type | 128, record_type >> 7]
    return bytes([*type_bytes, len(payload)]) + payload


def pack_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def pack_row(row_index, row):
    records = [pack_record(ROW_HEADER, struct.pack("<I13x", row_index))]
    for column_index, value in enumerate(row):
        cell = struct.pack("<II", column_index, 0)
        if isinstance(value, str):
            records.append(pack_record(STRING_CELL, cell + pack_string(value)))
        else:
            records.append(pack_record(REAL_CELL, cell + struct.pack("<d", value)))
    return b"".join(records)


def write_binary_workbook(path, rows):
    sheet_entry = struct.pack("<II", 0, 1) + pack_string("rId1") + pack_string("data")
    workbook = [
        *map(pack_record, [BEGIN_BOOK, BEGIN_SHEET_LIST]),
        pack_record(SHEET_ENTRY, sheet_entry),
        *map(pack_record, [END_SHEET_LIST, END_BOOK]),
    ]
    sheet = [
        pack_record(BEGIN_SHEET),
        pack_record(DIMENSIONS, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)),
        pack_record(BEGIN_CELLS),
        *(pack_row(index, row) for index, row in enumerate(rows)),
        *map(pack_record, [END_CELLS, END_SHEET]),
    ]
    members = {
        "_rels/.rels": RELATIONSHIPS.format("officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": RELATIONSHIPS.format("worksheet", "worksheets/sheet1.bin"),
        "xl/workbook.bin": b"".join(workbook),
        "xl/worksheets/sheet1.bin": b"".join(sheet),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_xlsb_cells_are_read():
    rows = [[1.234, "Genève", "no"], [-2.5, "北京", "yes"]] * 10
    write_binary_workbook("table.xlsb", [["x", "city", "y"], *rows])
    dataset = load_dataset("table.xlsb")
    assert dataset.table.assign(y=dataset.labels).to_numpy().tolist() == rows
