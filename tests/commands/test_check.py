"""`inspect MODEL TABLE`, and the drift messages of `predict`."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from dbcascade import DBNRegressor, load, save
from dbcascade.persistence.archive import read_archive
from tests.commands.helpers import FIT_SMALL_GBDT, make_noise_table
from tests.inspection.test_drift import make_loans
from tests.paths import STORED_FILES


def write_loans(path, seed, debt_factor=1.0):
    """Write three months of loans. The labels are those before `debt_factor` was applied."""
    X, y = make_loans(300, seed)
    dates = pd.Timestamp(f"202{seed}-01-01") + pd.to_timedelta(X.index * 90 // len(X), "D")
    table = X.assign(debt=debt_factor * X["debt"], date=dates, y=y)
    table.to_csv(path, index=False)
    return table


def inspect_json(cli, *arguments):
    return json.loads(cli("inspect", *arguments, "--json").out)


def test_predict_and_inspect_report_drift_without_labels(cli):
    write_loans("t.csv", 0)
    cli(*FIT_SMALL_GBDT, "--no-estimate")
    write_loans("same.csv", 1)
    assert cli("predict", "m.dbc", "same.csv").err == ""
    table = write_loans("new.csv", 1, debt_factor=2)
    messages = cli("predict", "m.dbc", "new.csv").err.splitlines()
    assert [message.split(":")[0].split(" (")[0] for message in messages] == [
        "drift in the predictions",
        "drift in the column 'debt'",
    ]
    for unlabeled in (table.drop(columns="y"), table.assign(y=None)):
        unlabeled.to_csv("new.csv", index=False)
        result = inspect_json(cli, "m.dbc", "new.csv")["table"]
        assert result["scores"] is None and result["notes"][:2] == messages
        assert result["rows"] == 300 and result["drift"]["has_drifted"]
    assert "Drift in the column 'debt'" in cli("inspect", "m.dbc", "new.csv").out


def test_scores_are_compared_with_the_stored_estimate_and_the_goal(cli):
    write_loans("t.csv", 0)
    goal = ["--set=min_recall=0.8", "--set=positive=approved"]
    estimate = json.loads(cli(*FIT_SMALL_GBDT, *goal, "--json").out)["estimate"]
    labels = [line.split(":")[0] for line in cli("inspect", "m.dbc").out.splitlines()]
    assert labels[:5] == ["Target", "Classes", "Goal", "Estimate", "Trained"]

    table = write_loans("new.csv", 1, debt_factor=3)
    result = inspect_json(cli, "m.dbc", "new.csv", "--report", "page.html")
    assert result["estimate"] == estimate
    assert 0 <= (date.today() - date.fromisoformat(result["trained"])).days <= 1
    assert result["table"]["goal"]["status"] == "missed"
    is_correct = load("m.dbc").predict(table) == table["y"]
    expected = is_correct.groupby(table["date"].dt.strftime("%Y-%m")).mean().to_dict()
    periods = result["table"]["periods"]
    assert {row["period"]: row["scores"]["accuracy"] for row in periods} == pytest.approx(expected)
    page = Path("page.html").read_text()
    assert "clearly missed" in page and "The distribution of debt" in page


def test_verdict_allows_for_the_sampling_error_of_both_scores(cli):
    write_loans("t.csv", 0)
    cli(*FIT_SMALL_GBDT)
    for debt_factor, expected in [(1, "consistent"), (3, "worse")]:
        write_loans("new.csv", 1, debt_factor)
        assert inspect_json(cli, "m.dbc", "new.csv")["table"]["versus_estimate"] == expected


def test_coverage_is_that_of_predict_interval(cli):
    X = make_noise_table(300)
    y = X["a"] + np.random.default_rng(1).normal(size=300)
    model = DBNRegressor(random_state=0).fit(X, y)
    save(model, "m.dbc")
    X.assign(y=y + 1).to_csv("new.csv", index=False)
    lower, upper = model.predict_interval(X, 0.9).T
    result = inspect_json(cli, "m.dbc", "new.csv", "--target", "y")
    assert result["table"]["coverage"] == pytest.approx((y + 1).between(lower, upper).mean())
    assert result["estimate"] is None and result["trained"] is None


def test_seeded_fits_differ_only_in_the_training_record(cli):
    write_loans("t.csv", 0)
    cli(*FIT_SMALL_GBDT, "--no-estimate")
    _, members = read_archive(Path("m.dbc"))
    save(load("m.dbc"), "again.dbc")
    assert json.loads(members.pop("training.json"))["n_rows"] == 300
    assert read_archive(Path("again.dbc"))[1] == members


def test_earlier_format_is_scored_without_drift(cli):
    directory = STORED_FILES / "format2"
    result = inspect_json(cli, directory / "gbdt.dbc", directory / "table.csv")["table"]
    assert result["drift"] is None and result["scores"]["accuracy"] > 0.5
    assert any("refit" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("loss", "expected_name", "expected_constraint"),
    [("auto", "default XGBoost", {"a": -1}), ("absolute_error", "unconstrained XGBoost", None)],
)
def test_compared_xgboost_shares_the_constraints_if_its_loss_allows(
    cli, monkeypatch, loss, expected_name, expected_constraint
):
    compared = {}

    def record_estimators(estimators, *_):
        compared.update(estimators)
        raise SystemExit

    monkeypatch.setattr("dbcascade.commands.fit.estimate_scores", record_estimators)
    make_noise_table(100).eval("y = a + b").to_csv("t.csv", index=False)
    settings = ["--set", "monotonic_cst={a: -1}", "--set", f"loss={loss}"]
    cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", *settings)
    assert compared[expected_name].monotonic_cst == expected_constraint
    assert compared[expected_name].loss == loss


def test_inspect_shows_the_weights_the_loss_and_the_constraints(cli):
    make_noise_table(100).eval("y = b - a").assign(w=range(100)).to_csv("t.csv", index=False)
    settings = ["--set=monotonic_cst={a: -1}", "--set=weight_column=w", "--no-estimate"]
    cli(*FIT_SMALL_GBDT, *settings)
    facts = inspect_json(cli, "m.dbc")["facts"]
    assert (facts["Row weights"], facts["Loss"]) == ("w", "squared error")
    assert facts["Monotonic"] == "the prediction never increases with 'a'"


def test_pr_auc_is_that_of_the_minority_class_in_training(cli):
    X, y = make_loans(400, 0)
    table, is_late_row = X.assign(y=y), X.index >= 60
    table[~(is_late_row & (y == "rejected"))].to_csv("t.csv", index=False)
    cli(*FIT_SMALL_GBDT, "--no-estimate")
    new_rows = table[~(is_late_row & (y == "approved"))]
    new_rows.to_csv("new.csv", index=False)
    probabilities = load("m.dbc").predict_proba(new_rows)[:, 1]
    expected = average_precision_score(new_rows["y"] == "rejected", probabilities)
    scores = inspect_json(cli, "m.dbc", "new.csv")["table"]["scores"]
    assert scores["pr_auc"] == pytest.approx(expected)
