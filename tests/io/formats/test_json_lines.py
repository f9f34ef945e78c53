import json
from pathlib import Path

import pandas as pd
import pytest

from dbcascade import InputError
from tests.io.helpers import is_na_literal, read_for_fit, write_file
from tests.schema.helpers import fit_file


def test_read_json_lines_accepts_missing_keys_and_mixed_types():
    records = [
        {"id": 1234567890123456789, "v": 1, "mixed": 1.5, "y": "NA"},
        {"v": 2.5, "mixed": "low", "y": None, "tags": {"a": 1}},
    ]
    path = write_file("\n".join(map(json.dumps, records)), "table.jsonl")
    frame, _ = read_for_fit(path)
    assert frame["id"].tolist() == [1234567890123456789, pd.NA]
    assert frame["v"].tolist() == [1, 2.5]
    assert frame["mixed"].tolist() == ["1.5", "low"]
    assert isinstance(frame["tags"].dtype, pd.ArrowDtype)
    assert is_na_literal(path)


def test_read_json_lines_error_names_line():
    with pytest.raises(InputError, match="line 2 is not a JSON object"):
        read_for_fit(write_file('{"y": 1}\n{"y": \n', "table.jsonl"))


def test_id_keeps_nested_and_boolean_values(cli):
    pd.DataFrame({"x": [0.5, 1.5] * 10, "y": ["a", "b"] * 10}).to_csv("train.csv", index=False)
    fit_file(cli, "train.csv")
    keys = [{"id": [1, "é"]}, [], "text", None]
    records = [{"x": 0.5, "key": key, "is_new": bool(key)} for key in keys]
    Path("next.jsonl").write_text("\n".join(map(json.dumps, records)))
    for name in ("out.jsonl", "out.csv", "out.xlsx", "out.parquet"):
        cli("predict", "m.dbc", "next.jsonl", "--id", "x,key,is_new", "-o", name)
    rows = map(json.loads, Path("out.jsonl").read_bytes().splitlines())
    assert [{name: row[name] for name in records[0]} for row in rows] == records
    workbook = pd.read_excel("out.xlsx", engine="openpyxl")
    for table in (pd.read_csv("out.csv"), workbook, pd.read_parquet("out.parquet")):
        assert list(map(json.loads, table["key"].dropna())) == keys[:-1]


def test_nested_id_is_written_as_strict_json(cli):
    pd.DataFrame({"x": [0.5, 1.5] * 10, "y": ["a", "b"] * 10}).to_csv("train.csv", index=False)
    fit_file(cli, "train.csv")
    Path("next.jsonl").write_text('{"x": 0.5, "key": [NaN, -Infinity]}')
    cli("predict", "m.dbc", "next.jsonl", "--id", "key", "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_bytes())["key"] == [None, "-Infinity"]
