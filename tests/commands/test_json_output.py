"""The `--json` output of `fit` and `inspect`."""

import json

import pytest

from dbcascade import load
from tests.commands.helpers import FIT_SMALL_GBDT
from tests.paths import ROOT


def test_json_output_is_one_strict_object_with_documented_keys(cli, churn):
    churn.rename(columns={"churned": "y"}).to_csv("t.csv", index=False)
    fit_json = json.loads(cli(*FIT_SMALL_GBDT, "--json").out, parse_constant=pytest.fail)
    inspect_json = json.loads(cli("inspect", "m.dbc", "t.csv", "--json").out)
    assert fit_json["classes"] == inspect_json["classes"] == ["no", "yes"]
    assert fit_json["estimate"]["scores"]["commonest class"]["accuracy"]["low"] is None
    accuracy = (load("m.dbc").predict(churn) == churn["churned"]).mean()
    assert inspect_json["table"]["scores"]["accuracy"] == pytest.approx(accuracy)
    manual = (ROOT / "docs/pipelines.md").read_text(encoding="utf-8")
    keys = [*fit_json, *fit_json["estimate"], *inspect_json, *inspect_json["table"]]
    assert [key for key in keys if f"`{key}`" not in manual] == []
