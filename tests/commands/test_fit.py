"""The `fit` command: argument validation, output files and leakage checks."""

import base64
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from dbcascade import load
from tests.commands.helpers import FIT_SMALL_GBDT, make_noise_table
from tests.paths import STORED_FILES

FIT_CHURN = ["fit", "churn.csv", "--target", "churned", "--model", "gbdt", "--no-estimate", "-j1"]


@pytest.fixture(autouse=True)
def churn_file(churn, tmp_path):
    churn.to_csv(tmp_path / "churn.csv", index=False)


def test_fit_overwrites_a_non_model_file_only_with_force(cli):
    Path("thesis.txt").write_text("five years")
    assert "--force" in cli(*FIT_CHURN, "-o", "thesis.txt", expect=2).err
    assert Path("thesis.txt").read_text() == "five years"
    cli(*FIT_CHURN, "-o", "thesis.txt", "--force")
    assert load("thesis.txt").n_features_in_ == 4


def test_fit_overwrites_a_model_unless_it_is_read_only(cli):
    shutil.copyfile(STORED_FILES / "format1/dbn.dbc", "m.dbc")
    Path("m.dbc").chmod(0o444)
    assert "read-only" in cli(*FIT_CHURN, "-o", "m.dbc", expect=2).err
    assert type(load("m.dbc")).__name__ == "DBNClassifier"
    Path("m.dbc").chmod(0o644)
    cli(*FIT_CHURN, "-o", "m.dbc")
    assert type(load("m.dbc")).__name__ == "GBDTBaseline"


def test_fit_never_overwrites_its_input(cli):
    assert "also an input" in cli(*FIT_CHURN, "-o", "churn.csv", "--force", expect=2).err


def test_sigterm_while_saving_leaves_no_partial_file(cli, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    cli(*FIT_CHURN, "-o", "m.dbc", expect=143)
    assert [path.name for path in Path().iterdir()] == ["churn.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "widht=3"], "'width'"),
        (["--model", "dynamic_dbn", "--set", "preset=best"], "no parameter 'preset'.* 'cascade'"),
        (["--model", "dynamic_dbn", "--set", "max_units=0"], r"max_units\b.*\b0"),
        (["--model", "ridge"], "ridge model cannot be saved"),
        (["--report", "report.txt"], r"ends in \.html"),
        (["--report", "report.html", "--no-estimate"], "remove --no-estimate"),
    ],
)
def test_fit_rejects_invalid_options_before_reading_the_data(cli, options, message):
    assert re.search(message, cli("fit", "absent.csv", "-o", "m.dbc", *options, expect=2).err)


def test_fit_rejects_a_classification_parameter_for_a_numeric_target(cli, regression_table):
    result = cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", "--set", "metric=macro_f1", expect=2)
    assert re.search("metric .*class", result.err)


@pytest.mark.parametrize(
    ("labels", "copied_labels"),
    [(["yes", "no"], ["YES", "NO"]), ([0, 1], [0.0, 1.0]), (np.arange(60) / 7, np.arange(60) / 7)],
)
def test_fit_rejects_a_target_copy_unless_listed_in_keep(cli, labels, copied_labels):
    order = np.random.default_rng(0).permutation(60)
    table = make_noise_table(60).assign(
        y=np.resize(labels, 60)[order], copy=np.resize(copied_labels, 60)[order]
    )
    table.loc[3, "copy"] = None
    table.to_csv("t.csv", index=False)
    stderr = cli(*FIT_SMALL_GBDT, "--no-estimate", expect=2).err
    assert "'copy' is a copy of the target" in stderr and "keep" in stderr
    cli(*FIT_SMALL_GBDT, "--no-estimate", "--set", "keep=copy")


@pytest.mark.parametrize(
    ("keep", "is_accepted"),
    [
        ("Final Status", True),
        ("FINAL STATUS", True),
        ("final_status", True),
        ("4", True),
        ("-3", True),
        ("1", False),  # the position of the copy among the features
        ("-2", False),  # the same, from the end
        ("b", False),
    ],
)
def test_keep_resolves_a_target_copy_like_any_column_option(cli, keep, is_accepted):
    table = make_noise_table(60).assign(y=["yes", "no"] * 30, unused=1.5, empty=np.nan)
    table["Final Status"] = table["y"]
    table[["y", "a", "empty", "Final Status", "b", "unused"]].to_csv("t.csv", index=False)
    options = ["--no-estimate", "--set", "drop=a,unused", "--set", f"keep={keep}"]
    result = cli(*FIT_SMALL_GBDT, *options, expect=0 if is_accepted else 2)
    if is_accepted:
        assert load("m.dbc").schema_.names == ["Final Status", "b"]
    else:
        assert "'Final Status' is a copy of the target" in result.err


def test_fit_warns_about_a_leaking_column_and_continues(cli):
    table = make_noise_table(300).assign(y=["stayed", "left"] * 150)
    table["refund"] = table["b"].where(table["y"] == "left")
    table.to_csv("t.csv", index=False)
    assert re.findall(r"column '(\w+)' alone predicts", cli(*FIT_SMALL_GBDT).out) == ["refund"]
    assert Path("m.dbc").exists()


def test_fit_excludes_a_target_outlier_and_names_its_row(cli, regression_table):
    corrupted = regression_table.copy()
    corrupted.loc[5, "y"] = 1e6
    corrupted.to_csv("corrupted.csv", index=False)
    options = ["--no-estimate", "--set", "preset=fast", "--set", "n_layers=1"]
    options += ["--set", "keep_outliers=false"]
    result = cli("fit", "corrupted.csv", "-t", "y", "-o", "m.dbc", *options)
    assert "regression" in result.out and "the remaining 199 rows" in result.out
    assert "excluded 1 extreme target" in result.err and "(data row 6;" in result.err
    cli("predict", "m.dbc", "t.csv")
    output = pd.read_csv("predictions.csv")
    assert list(output) == ["prediction"]
    r2 = r2_score(regression_table["y"], output["prediction"])
    assert r2 > 0.97
    assert f"{r2:.4f}" in cli("inspect", "m.dbc", "t.csv").out


@pytest.mark.parametrize(
    ("target", "figure_label"),
    [("churned", "ROC"), ("<b>plan", "Predicted class"), ("spend", "Residual")],
)
def test_report_is_self_contained_and_escapes_html(cli, churn, target, figure_label):
    churn.rename(columns={"plan": "<b>plan"}).to_csv("t.csv", index=False)
    cli(*FIT_SMALL_GBDT, "-t", target, "--report", "report.html")
    html = Path("report.html").read_text(encoding="utf-8")
    figures = b"".join(map(base64.b64decode, re.findall('base64,([^"]+)', html))).decode()
    assert "<b>" not in html + figures
    assert not re.search('(src|href)="(?!data:|#)', html)
    for text in ("default XGBoost", "customer_id", "&lt;b&gt;plan"):
        assert text in html
    for text in (figure_label, "Mean absolute Shapley value", "Mean Shapley value"):
        assert text in figures
