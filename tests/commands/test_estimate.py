"""The test scores that `fit` estimates, and their caveats."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.commands.helpers import FIT_SMALL_GBDT, make_noise_table, make_trend_table


def test_estimate_is_at_chance_level_on_noise_sorted_by_class(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)), columns=list("abcde"))
    table.assign(y=np.arange(300) // 150).to_csv("t.csv")  # the index column leaks the class
    options = [f"--set={setting}" for setting in ("width=8", "epochs=3", "folds=2", "n_layers=1")]
    stdout = cli("fit", "t.csv", "--target", "y", "-o", "m.dbc", "-j1", *options).out
    for model in ("cascade", "default XGBoost"):
        match = re.search(model + r" +(\S+) \((\S+) to (\S+)\)", stdout)
        accuracy, low, high = map(float, match.groups())
        assert low < accuracy < high
        assert 40 < accuracy < 60


def test_estimate_tests_a_rare_class_and_reports_its_zero_recall(cli):
    table = make_noise_table(5100).assign(y="ok")
    table.loc[[10, 20, 30], "y"] = "fraud"
    table.to_csv("t.csv", index=False)
    stdout = cli(*FIT_SMALL_GBDT).out
    assert re.search(r"commonest class +99\.94 .* 50\.00 +0\.5000", stdout)
    assert "does not beat the commonest class" in stdout
    assert re.search(r"fraud +3 +0\.00 +0\.00 +0\.00", stdout)
    assert "default XGBoost never predicted the class 'fraud'" in stdout
    assert "Too rarely tested to judge: the class 'fraud', on 3 rows" in stdout


def test_time_order_reports_undefined_scores_and_duplicate_test_rows(cli):
    table = make_noise_table(100).assign(y=["bad"] * 10 + ["ok"] * 90)
    table.iloc[95:] = table.iloc[50:55].to_numpy()
    table.to_csv("t.csv", index=False)
    stdout = cli(*FIT_SMALL_GBDT, "--time-order").out
    assert re.search(r"commonest class +100\.00 +– +– +–", stdout)
    assert "the class 'bad', on 0 rows" in stdout
    assert "5 of 20 test rows also occur" in stdout


def test_time_order_tests_the_last_rows_and_then_trains_on_all(cli, regression_table):
    stdout = cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", "--model", "brb", "--time-order").out
    assert "the last 40 rows" in stdout and "RMSE" in stdout and "default XGBoost" in stdout
    assert "Trained on all 200 rows" in stdout
    cli("predict", "m.dbc", "t.csv")
    y_pred = pd.read_csv("predictions.csv")["prediction"]
    np.testing.assert_allclose(y_pred, regression_table["y"], atol=0.15)


def test_costs_apply_to_every_model_and_none_beats_the_constant_on_noise(cli):
    make_noise_table(200).assign(y=["bad", "good", "good", "good"] * 50).to_csv(
        "t.csv", index=False
    )
    options = ["--set", "costs={bad: {good: 20}}", "--json", "--report", "report.html"]
    result = cli(*FIT_SMALL_GBDT, *options)
    estimate = json.loads(result.out)["estimate"]
    expected_costs = dict.fromkeys(["gbdt", "default XGBoost", "best constant"], 0.75)
    assert estimate["mean_costs"] == pytest.approx(expected_costs, abs=0.02)
    assert estimate["metric"] == "mean_cost"
    for text in (result.err, Path("report.html").read_text(encoding="utf-8")):
        assert re.search("goal is the lowest mean cost.*no model beats a constant", text)
        assert text.index("Mean cost") < text.index("Accuracy")


def test_min_recall_is_compared_by_precision_with_flagging_every_row(cli):
    table = make_noise_table(200)
    table.assign(y=np.where(table["a"] > 0.8, "bad", "good")).to_csv("t.csv", index=False)
    options = ["--set", "positive=bad", "--set", "min_recall=0.9", "--json"]
    summary = json.loads(cli(*FIT_SMALL_GBDT, *options).out)
    assert summary["estimate"]["goal"] == "a recall of at least 90% for 'bad'"
    constant_scores = summary["estimate"]["scores"]["best constant"]
    assert constant_scores["recall"]["value"] == 1
    assert constant_scores["precision"]["value"] == pytest.approx((table["a"] > 0.8).mean())
    assert not any("beat" in note for note in summary["notes"])


def test_weight_column_weights_the_fits_the_baseline_and_the_scores(cli):
    table = make_noise_table(200).assign(y=["yes", "no", "no", "no"] * 50, w=[9, 1, 1, 1] * 50)
    table.to_csv("t.csv", index=False)
    options = ["--set", "weight_column=w", "--set", "min_child_samples=200", "--json"]
    result = cli(*FIT_SMALL_GBDT, *options)
    assert "weighted by 'w'" in result.err
    scores = json.loads(result.out)["estimate"]["scores"]
    for name in ("gbdt", "commonest class"):
        assert scores[name]["accuracy"]["value"] == pytest.approx(0.75)
    assert scores["gbdt"]["accuracy"]["low"] > 0.6

    table.drop(columns="w").to_csv("unweighted.csv", index=False)
    for path, accuracy in [("t.csv", 0.75), ("unweighted.csv", 0.25)]:
        table_json = json.loads(cli("inspect", "m.dbc", path, "--json").out)["table"]
        assert table_json["scores"]["accuracy"] == pytest.approx(accuracy)
    assert "unweighted" in table_json["notes"][-1]


def test_model_without_a_temporal_predictor_is_estimated_without_one(cli, monkeypatch):
    monkeypatch.setattr("dbcascade.models.cascade.base.fit_extrapolations", pytest.fail)
    make_trend_table().to_csv("t.csv", index=False)
    settings = ["recipe=paper", "width=4", "epochs=1", "pretrain_epochs=0", "n_layers=1", "folds=2"]
    stdout = cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", *(f"--set={s}" for s in settings)).out
    assert "The estimate tests later rows, but this model is trained without regard" in stdout


def test_quantile_loss_is_scored_against_the_training_quantile(cli):
    make_noise_table(300).rename(columns={"b": "y"}).to_csv("t.csv", index=False)
    options = ["--set", "loss=quantile", "--set", "quantile=0.9", "--json"]
    result = cli(*FIT_SMALL_GBDT, *options)
    scores = json.loads(result.out)["estimate"]["scores"]
    assert "The goal is the 0.9 quantile" in result.err
    for by_metric in scores.values():
        assert by_metric["fraction_below"]["value"] > 0.65  # 0.5 for a model of the mean
    # The lowest pinball loss of a standard normal is its density at the quantile.
    assert scores["training quantile"]["pinball_loss"]["value"] == pytest.approx(0.1755, abs=0.02)
    table_scores = json.loads(cli("inspect", "m.dbc", "t.csv", "--json").out)["table"]["scores"]
    assert table_scores["fraction_below"] == pytest.approx(0.9, abs=0.04)
