"""The estimates of `fit` for later rows and for unseen groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade.commands.estimate_plan import plan_estimates
from dbcascade.commands.structure import resolve_structure
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from tests.commands.helpers import make_noise_table, make_trend_table, make_visit_table

FIT_XGBOOST = ["fit", "t.csv", "-t", "y", "-o", "m.dbc", "-j1", "--model", "xgboost"]


@pytest.fixture
def fit_json(cli, monkeypatch):
    """Return a function that fits a table with few bootstrap resamples, and returns the JSON."""
    monkeypatch.setattr("dbcascade.commands.estimate.MIN_RESAMPLES", 20)
    monkeypatch.setattr("dbcascade.commands.estimate.EXTRA_RESAMPLES", 0)

    def fit_table(table, *options):
        table.to_csv("t.csv", index=False)
        return json.loads(cli(*FIT_XGBOOST, "--json", *options).out)

    return fit_table


def get_splits(result):
    return [estimate["split"] for estimate in result["estimates"]]


def get_score(estimate, metric, model="xgboost"):
    return estimate["scores"][model][metric]["value"]


def make_plans(table, **options):
    table.to_csv("t.csv", index=False)
    dataset = read_dataset(Path("t.csv"), ReadOptions(target="y", **options))
    structure = resolve_structure(dataset, options.get("group"))
    return plan_estimates(dataset, structure, False, np.random.default_rng(0))


def test_headline_is_for_later_rows_in_any_row_order(fit_json):
    table = make_trend_table()
    result = fit_json(table)
    forward, random = result["estimates"]
    assert get_splits(result) == ["time", "random"]
    assert result["estimate"] == forward
    # Trees stay flat while the trend adds 0.5 a day, over test periods of 12 days.
    assert get_score(forward, "mae") > max(3, get_score(random, "mae"))
    assert get_score(forward, "rmse", "seasonal naive forecast") < 10  # for each region
    assert get_score(forward, "rmse", "last value") < get_score(forward, "rmse", "training mean")
    assert any("time column 'date'" in note for note in result["notes"])
    assert fit_json(table.sample(frac=1, random_state=0))["estimates"] == result["estimates"]


def test_time_column_none_restores_the_random_estimate(fit_json):
    result = fit_json(make_trend_table(), "--set", "time_column=none")
    assert get_splits(result) == ["random"]
    assert result["estimate"]["method"] == "5-fold cross-validation of all 240 rows"


def test_date_without_an_effect_is_used_only_with_time_order(fit_json):
    table = make_noise_table(240).assign(date=make_trend_table()["date"])
    table["y"] = table["a"] + table.pop("b")
    assert get_splits(fit_json(table)) == ["random"]
    result = fit_json(table, "--time-order")
    assert "forward splits by 'date'" in result["estimate"]["method"]
    assert fit_json(table[::-1], "--time-order")["estimate"] == result["estimate"]


@pytest.mark.parametrize(
    "options", [[], ["--set", "drop=patient_id"], ["--set", "group=patient_id"]], ids=str
)
def test_headline_is_at_chance_level_for_unseen_groups(fit_json, options):
    result = fit_json(make_visit_table(), *options)
    unseen, known = result["estimates"]
    assert get_splits(result) == ["group", "random"]
    assert get_score(unseen, "accuracy") < 0.7
    assert get_score(known, "accuracy") > 0.85
    assert not any("drop" in note for note in result["notes"])


def test_terminal_and_report_label_both_estimates(cli):
    make_visit_table().to_csv("t.csv", index=False)
    stdout = cli(*FIT_XGBOOST, "--report", "report.html").out
    for text in (stdout, Path("report.html").read_text(encoding="utf-8")):
        assert "--set group=NAME" in text
        assert text.index("For unseen groups") < text.index("training rows (known groups)")


@pytest.mark.parametrize(("name", "message"), [("dat", "'date'"), ("region", "type category")])
def test_invalid_time_column_fails_before_any_output(cli, name, message):
    make_trend_table().to_csv("t.csv", index=False)
    result = cli(*FIT_XGBOOST, "--no-estimate", "--set", f"time_column={name}", expect=2)
    assert "time_column" in result.err and message in result.err
    assert not result.out


def test_groups_that_coincide_with_the_classes_fail_before_the_estimate(cli):
    table = make_noise_table(60).assign(site=["north", "south"] * 30, y=["p", "n"] * 30)
    table.to_csv("t.csv", index=False)
    result = cli(*FIT_XGBOOST, "--set", "group=site", expect=2)
    assert "the groups coincide with the classes" in result.err
    assert "Accuracy" not in result.out


def test_forward_split_may_lack_a_weighted_class(fit_json):
    table = make_noise_table(120).assign(step=np.arange(120) // 2, y=["p", "n"] * 54 + ["new"] * 12)
    result = fit_json(table, "--set", "time_column=step", "--set", "class_weight={new: 2}")
    recalls = {entry["label"]: entry["recalls"] for entry in result["estimate"]["classes"]}
    assert recalls["new"]["xgboost"] == 0


def test_forward_splits_keep_the_users_groups_whole():
    table = make_visit_table().assign(visit=np.tile(np.arange(5), 60))
    plans = make_plans(table, group="patient_id", time_column="visit")
    assert [plan.split for plan in plans] == ["time", "group", "random"]
    groups, visits = plans[0].dataset.groups, plans[0].dataset.table["visit"].to_numpy()
    for train, test in plans[0].splits:
        assert visits[train].max() < visits[test].min()
        assert set(groups[train]).isdisjoint(groups[test])


def test_grouped_dataset_has_the_identifier_as_groups_instead_of_a_feature():
    plan, _ = make_plans(make_visit_table())
    assert plan.grouped_dataset.schema.names == list(plan.grouped_dataset.table) == ["a", "b"]
    np.testing.assert_array_equal(plan.grouped_dataset.groups, np.repeat(np.arange(60), 5))


def test_large_dataset_has_one_split_for_each_estimate():
    forward, random = make_plans(make_trend_table(2600), time_column="date")
    assert [len(split.test) for split in forward.splits + random.splits] == [1040, 1040]


def test_interval_for_later_rows_allows_for_autocorrelated_errors(fit_json):
    rng = np.random.default_rng(0)
    steps = np.arange(2000) // 2
    y = rng.normal(size=20)[steps // 50]  # a level that lasts 100 rows
    result = fit_json(pd.DataFrame({"step": steps, "y": y}), "--set", "time_column=step")
    interval = result["estimate"]["scores"]["xgboost"]["mae"]
    # Independent rows would give a relative width below 0.1.
    assert (interval["high"] - interval["low"]) / interval["value"] > 0.25
