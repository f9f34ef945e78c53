"""The `predict` command."""

import json
import subprocess
import sys
import uuid
from datetime import time
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dbcascade import DBNClassifier, load, save
from tests.paths import STORED_FILES

FIT_XGBOOST = ["fit", "t.csv", "-t", "y", "-o", "m.dbc", "--model", "xgboost", "--no-estimate"]
# Strings that a spreadsheet would convert to a number, a formula or a hyperlink.
AMBIGUOUS_IDS = ["007", "=1+1", "http://example.org/x", "北京\ta", "1e5", "{=A1}"]
PREDICT_AND_LIST_MODULES = """
import json, sys
from dbcascade.cli import app
for model_path, data_path in json.loads(sys.argv[1]):
    app(["predict", model_path, data_path], standalone_mode=False)
print(*sys.modules)
"""


def predict_table(cli, table, *options):
    table.to_csv("new.csv", index=False)
    cli("predict", "m.dbc", "new.csv", "-o", "out.csv", *options)
    return pd.read_csv("out.csv")


def test_predict_matches_columns_by_name(cli, churn, churn_cascade):
    expected = predict_table(cli, churn)
    assert list(expected) == ["prediction", "vote_1", "vote_2", "vote_3", "vote_4", "p_no", "p_yes"]
    assert (expected["prediction"] == churn["churned"]).mean() > 0.95
    reordered = churn.drop(columns="churned").assign(extra="x").iloc[:, ::-1]
    pd.testing.assert_frame_equal(predict_table(cli, reordered), expected)


def test_predict_does_not_depend_on_the_batch_size(cli, churn, churn_cascade, monkeypatch):
    expected = predict_table(cli, churn)
    pd.testing.assert_frame_equal(predict_table(cli, churn[:1]), expected[:1], atol=1e-6)
    monkeypatch.setattr("dbcascade.io.formats.delimited.BLOCK_BYTES", 2000)
    pd.testing.assert_frame_equal(predict_table(cli, churn), expected, atol=1e-6)


def test_predict_copies_id_columns_and_accepts_an_allowed_shift(cli, churn, churn_cascade):
    shifted = churn.assign(plan="new", age=None)
    output = predict_table(cli, shifted, "--id", "customer_id", "--set", "allow_shift=plan,age")
    assert output["customer_id"].tolist() == churn["customer_id"].tolist()


def test_predict_writes_nothing_for_invalid_input(cli, churn, churn_cascade):
    churn.drop(columns="age").to_csv("no_age.csv", index=False)
    churn.assign(age="old").to_csv("text_age.csv", index=False)
    assert "lacks the column 'age'" in cli("predict", "m.dbc", "no_age.csv", expect=2).err
    assert "'old' is not a number" in cli("predict", "m.dbc", "text_age.csv", expect=2).err
    assert "also an input" in cli("predict", "m.dbc", "churn.csv", "-o", "churn.csv", expect=2).err
    assert not Path("predictions.csv").exists()


def test_predict_uses_the_stored_column_types(cli):
    table = pd.DataFrame({"code": ["01", "1", "x"] * 30, "y": ["a", "b", "b"] * 30})
    table.to_csv("t.csv", index=False)
    cli(*FIT_XGBOOST)
    assert predict_table(cli, table[:2])["prediction"].tolist() == ["a", "b"]


def test_predict_escapes_labels_that_look_like_formulas(cli):
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5] * 20, "y": ["=1+1", "-", "-3"] * 20})
    table.to_csv("t.csv", index=False)
    cli(*FIT_XGBOOST)
    assert predict_table(cli, table[:3])["prediction"].tolist() == ["'=1+1", "-", "-3"]
    assert cli("predict", "m.dbc", "t.csv").err.count("an apostrophe before 20 cells") == 1
    assert "apostrophe" not in cli("predict", "m.dbc", "t.csv", "-o", "out.jsonl").err


def test_predict_accepts_a_model_fitted_on_an_array(cli):
    x = np.random.default_rng(0).normal(size=(60, 3))
    model = DBNClassifier(random_state=0).fit(x, x[:, 0] > 0)
    save(model, "m.dbc")
    table = pd.DataFrame(x, columns=list("abc"))
    assert predict_table(cli, table)["prediction"].tolist() == model.predict(x).tolist()


@pytest.mark.parametrize(
    ("extension", "read_output", "escaped_formula"),
    [
        ("csv.gz", partial(pd.read_csv, dtype={"customer_id": str}), "'=1+1"),
        ("TSV", partial(pd.read_csv, sep="\t", dtype={"customer_id": str}), "'=1+1"),
        ("parquet", pd.read_parquet, "=1+1"),
        ("jsonl", partial(pd.read_json, lines=True, dtype=False), "=1+1"),
        ("xlsx", partial(pd.read_excel, engine="openpyxl", dtype={"customer_id": object}), "=1+1"),
    ],
)
def test_extension_selects_the_output_format_and_ids_stay_strings(
    cli, churn, churn_cascade, monkeypatch, extension, read_output, escaped_formula
):
    churn["customer_id"] = AMBIGUOUS_IDS + [f"c{i}" for i in range(len(AMBIGUOUS_IDS), len(churn))]
    churn.to_csv("new.csv", index=False)
    monkeypatch.setattr("dbcascade.commands.predict.compute_batch_size", lambda n_outputs: 100)
    cli("predict", "m.dbc", "new.csv", "-o", f"out.{extension}", "--id", "customer_id")
    output = read_output(f"out.{extension}")
    expected_ids = churn["customer_id"].replace("=1+1", escaped_formula)
    assert output["customer_id"].tolist() == expected_ids.tolist()
    probabilities = load("m.dbc").predict_proba(churn)
    np.testing.assert_allclose(output["p_yes"], probabilities[:, 1], atol=1e-12)
    if extension == "xlsx":
        id_cells = openpyxl.load_workbook("out.xlsx").active["A"]
        assert {(cell.data_type, cell.hyperlink) for cell in id_cells} == {("s", None)}


def test_parquet_id_columns_keep_their_values(cli, churn, churn_cascade):
    table = pa.Table.from_pandas(churn[:1].assign(month=pd.Period("2024-02", "M")))
    ids = {
        "key": pa.array([uuid.UUID(int=1).bytes], pa.uuid()),
        "amount": pa.array([Decimal("1234567890123456789.01")]),
        "a,b": pa.array([time(1, 2, 3, 4)]),
    }
    for name, column in ids.items():
        table = table.append_column(name, column)
    pq.write_table(table, "new.parquet")
    arguments = ["predict", "m.dbc", "new.parquet", "--id", "month,key, amount", "--id", "a,b"]
    cli(*arguments, "-o", "out.parquet")
    assert pq.read_table("out.parquet").select(range(4)).equals(table.select(["month", *ids]))
    cli(*arguments, "-o", "out.csv")
    assert pd.read_csv("out.csv", dtype=str).iloc[0, :4].tolist() == [
        "2024-02",
        "00000000-0000-0000-0000-000000000001",
        "1234567890123456789.01",
        "01:02:03.000004",
    ]


@pytest.mark.parametrize(
    ("name", "write_frame"),
    [
        ("out.csv.gz", partial(pd.DataFrame.to_csv, index=False)),
        ("out.jsonl", partial(pd.DataFrame.to_json, orient="records", lines=True)),
        ("out.parquet", pd.DataFrame.to_parquet),
        ("out.xlsx", partial(pd.DataFrame.to_excel, sheet_name="predictions")),
        ("out.xlsx", lambda frame, name: Path(name).write_bytes(b"\xff not a workbook")),
    ],
)
def test_predict_replaces_only_its_own_output(cli, churn, churn_cascade, name, write_frame):
    churn[:2].to_csv("new.csv", index=False)
    write_frame(pd.DataFrame({"prediction": ["yes"], "comment": ["checked"]}), name)
    content = Path(name).read_bytes()
    arguments = ["predict", "m.dbc", "new.csv", "-o", name]
    assert "pass --force" in cli(*arguments, expect=2).err
    assert Path(name).read_bytes() == content
    cli(*arguments, "--force", "--id", "customer_id", "--explain")
    cli(*arguments)


def test_predict_does_not_write_into_a_parquet_input(cli, churn, churn_cascade):
    churn.to_parquet("parts", partition_cols=["churned"])
    result = cli("predict", "m.dbc", "parts", "-o", "parts/out.parquet", "--force", expect=2)
    assert "a part of the input table" in result.err


def test_predict_rejects_an_unknown_extension(cli, churn_cascade):
    assert ".parquet" in cli("predict", "m.dbc", "churn.csv", "-o", "out.xls", expect=2).err
    assert not Path("out.xls").exists()


def test_cascade_prediction_imports_no_training_library(cli, churn_cascade):
    """The stored cascades add model components that these small fits do not select."""
    rng = np.random.default_rng(0)
    # Additive effects of high-cardinality categories make the fit select the feature cross model.
    codes = pd.DataFrame(rng.integers(50, size=(600, 3)), columns=["a", "b", "c"])
    table = ("code" + codes.astype(str)).assign(y=np.sin(codes).sum(axis=1))
    table.to_csv("t.csv", index=False)
    options = [f"--set={setting}" for setting in ("width=4", "epochs=2", "folds=2", "n_layers=2")]
    cli("fit", "t.csv", "-t", "y", "-o", "regressor.dbc", "--no-estimate", *options)
    inputs = [("m.dbc", "churn.csv"), ("regressor.dbc", "t.csv")]
    directory = STORED_FILES / "format2"
    for name in ("costs", "derived", "skewed"):
        inputs.append((str(directory / f"{name}.dbc"), str(directory / "table.csv")))
    command = [sys.executable, "-c", PREDICT_AND_LIST_MODULES, json.dumps(inputs)]
    modules = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "dbcascade.models.cascade.feature_crosses" in modules
    assert "dbcascade.models.cascade.kernel_ridge" in modules
    assert not modules & {"sklearn", "scipy", "xgboost", "lightgbm", "numba"}


def test_predict_keeps_a_table_that_merely_ends_in_prediction(cli, churn, churn_cascade):
    churn[:2].to_csv("new.csv", index=False)
    arguments = ["predict", "m.dbc", "new.csv", "-o", "out.csv", "--id", "Customer_ID"]
    Path("out.csv").write_text("customer_id,notes,prediction\n1,call back,yes\n")
    assert "pass --force" in cli(*arguments, expect=2).err
    assert "call back" in Path("out.csv").read_text()
    Path("out.csv").write_text("customer_id,prediction\n1,yes\n")
    cli(*arguments)
    assert len(pd.read_csv("out.csv")) == 2
