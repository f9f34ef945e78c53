from functools import partial

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError
from tests.io.helpers import load_dataset, set_block_bytes, write_file


def write_csv(table, edit_text=lambda text: text, encoding="utf-8", **csv_options):
    return write_file(edit_text(table.to_csv(index=False, **csv_options)).encode(encoding))


def write_with_pandas(table, name, method, **options):
    getattr(table, method)(name, index=False, **options)
    return name


def write_with_thousands_separators(table):
    spend = table["spend"].map("{:,.2f}".format, na_action="ignore")
    return write_csv(table.assign(spend=spend))


def write_arff(table):
    data_types = ["numeric"] * 3 + ["{basic,'café',pro}", 'date "yyyy-MM-dd"', "{yes,no}"]
    attributes = "".join(
        f"@attribute '{name}' {data_type}\n"
        for name, data_type in zip(table, data_types, strict=True)
    )
    rows = table.to_csv(index=False, header=False, na_rep="?")
    return write_file(f"% comment\n@relation r\n{attributes}@DATA\n{rows}", "table.arff")


def make_csv_writer(edit_text):
    return partial(write_csv, edit_text=edit_text)


WRITERS = {
    "semicolons and decimal commas": partial(write_csv, sep=";", decimal=","),
    "tabs": partial(write_csv, sep="\t"),
    "thousands": write_with_thousands_separators,
    "bom": partial(write_csv, encoding="utf-8-sig"),
    "utf-16": partial(write_csv, encoding="utf-16", sep="\t"),
    "windows-1252": partial(write_csv, encoding="cp1252"),
    "crlf": partial(write_csv, lineterminator="\r\n"),
    "title rows": make_csv_writer(lambda text: "Customer export\nPrinted in May,,,,,\n\n" + text),
    "empty rows": make_csv_writer(lambda text: text.replace("no\n", "no\n,,,,,\n\n", 5)),
    "empty columns": make_csv_writer(
        lambda text: "".join(f",{line},\n" for line in text.splitlines())
    ),
    "spaces": make_csv_writer(lambda text: text.replace(",", " , ")),
    "uppercase target": make_csv_writer(lambda text: text.replace("churned", "CHURNED")),
    "question marks": partial(write_csv, na_rep="?"),
    "NA": partial(write_csv, na_rep="NA"),
    "day first": partial(write_csv, date_format="%d.%m.%Y"),
    "month first": partial(write_csv, date_format="%m/%d/%y"),
    "month names": partial(write_csv, date_format="%B %d, %Y"),
    "gzip": partial(write_with_pandas, name="table.tsv.gz", method="to_csv", sep="\t"),
    "xlsx": partial(
        write_with_pandas, name="table.xlsx", method="to_excel", startrow=2, startcol=1
    ),
    "parquet": partial(write_with_pandas, name="table.parquet", method="to_parquet"),
    "arff": write_arff,
}


@pytest.mark.parametrize("write_table", WRITERS.values(), ids=WRITERS.keys())
def test_read_dataset_is_independent_of_file_format(churn, write_table):
    dataset = load_dataset(write_table(churn), "churned")
    assert dataset.column_types == {
        "age": "number",
        "spend": "number",
        "plan": "category",
        "joined": "date",
    }
    assert dataset.labels.tolist() == churn["churned"].tolist()
    for name in ("age", "spend"):
        np.testing.assert_array_equal(dataset.table[name], churn[name])
    for name in ("plan", "joined"):
        assert dataset.table[name].tolist() == churn[name].tolist()


def test_read_dataset_preserves_label_strings():
    labels = ["01", "1", "1.1", "1.10", "None", "TRUE", "+", "良性"] * 3
    rows = "".join(f"0.5, {label} \n" for label in labels)
    dataset = load_dataset(write_file(f"x,y\n{rows}0.5,\n"))
    assert dataset.labels.tolist() == labels
    assert dataset.messages == ["excluded 1 row with a missing target"]


def test_labels_differing_in_case_require_label_case():
    path = write_file("x,y\n1,Yes\n5,Yes\n2,yes\n3,no\n")
    with pytest.raises(InputError, match=r"'Yes', 'yes'.*label_case"):
        load_dataset(path)
    assert load_dataset(path, label_case="merge").classes.tolist() == ["Yes", "no"]
    assert len(load_dataset(path, label_case="keep").classes) == 3


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("x;y\n1.234;a\n5.678;b\n", "set decimal", {"decimal": ","}, 1234),
        (
            "x,y\n01/02/2024,a\n03/04/2024,b\n",
            "set day_first",
            {"day_first": True},
            pd.Timestamp("2024-02-01"),
        ),
    ],
)
def test_ambiguous_locale_error_names_option(text, message, options, expected):
    path = write_file(text)
    with pytest.raises(InputError, match=f"column 'x', data row 1.*{message}"):
        load_dataset(path)
    assert load_dataset(path, **options).table["x"].iloc[0] == expected


INVALID_FILES = {
    "empty": "",
    "no rows": "x,y\n",
    "constant": "x,y\n1,a\n2,a\n",
    "nearest is 'why'": "x,why\n1,a\n2,b\n",
    "3 cells": "x,y\n1,a\n2,b\n3,a\n4,b,c\n",
    "limit is 1000": "x,y\n" + "".join(f"1,c{i // 2}\n" for i in range(2002)),
    "99 distinct values": "x,y\n" + "".join(f"1,c{i}\n" for i in range(99)),
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_read_dataset_error_names_file_and_cause(message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        load_dataset(write_file(INVALID_FILES[message]))


def test_read_dataset_excludes_identifiers_but_not_measurements():
    rng = np.random.default_rng(0)
    n_rows = 60
    table = pd.DataFrame(
        {
            "code": [f"AB-{i}" for i in range(n_rows)],
            "PatientID": 5 * np.arange(n_rows),
            "income": 7 * rng.permutation(n_rows) + 1000,
            "width": rng.random(n_rows),
            "y": np.arange(n_rows) // 30,
        }
    )
    path = write_file(table.to_csv())
    dataset = load_dataset(path)
    assert list(dataset.column_types) == ["income", "width"]
    assert len(dataset.messages) == 3
    assert "PatientID" in load_dataset(path, keep="patientid").column_types
    identifier_only = load_dataset(write_csv(table[["PatientID", "y"]]))
    assert list(identifier_only.column_types) == ["PatientID"]


def test_keep_positions_count_the_columns_of_the_file():
    path = write_file("y,a,b,c\nu,1.5,2.5,3.5\nv,4.5,5.5,6.5\n")
    assert load_dataset(path, drop="a", keep=["3", "C"]).keep_columns == {"b", "c"}


def test_read_dataset_without_header():
    dataset = load_dataset(write_file("1,14.2,a\n2,13.1,b\n1,12.9,a\n", "wine.data"), "1")
    assert dataset.labels.tolist() == [1, 2, 1]
    assert dataset.table["x2"].tolist() == [14.2, 13.1, 12.9]


@pytest.mark.parametrize("late_value", ["2.5", "", "NA", " 7 ", "#N/A", '"1,234.5"'])
def test_read_dataset_is_independent_of_block_size(monkeypatch, late_value):
    rows = [f"{i},{i % 7}.25,0{i % 3},'=a{i % 2},0{i % 2}" for i in range(400)]
    rows[390:392] = [f"390,{late_value},01,b,01", ",,,,"]
    path = write_file("\n".join(["id,x,zip,word,y", *rows]))
    expected = load_dataset(path, "-1", categorical=["ZIP"])
    set_block_bytes(monkeypatch, 2000)
    actual = load_dataset(path, "-1", categorical=["ZIP"])
    pd.testing.assert_frame_equal(actual.table, expected.table)
    assert actual.labels.tolist() == expected.labels.tolist()
    assert actual.messages == expected.messages
