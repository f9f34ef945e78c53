from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade import BRBRegressor, InputError
from dbcascade.models.belief_rules.rule_files import read_rules
from tests.models.belief_rules.helpers import make_multimodal_data


def test_read_rules_rejects_missing_file():
    with pytest.raises(InputError, match=r"rules\.csv: the rules file does not exist"):
        read_rules("rules.csv")


@pytest.mark.parametrize(
    ("csv_text", "message"),
    [
        ("x1,belief_0,belief_1\n0,0.7,0.7\n", "rule 1 sum to 1.4"),
        ("x1,belief_0,belief_1\n0,1,0\n0,0,1\n", "same conditions"),
        ("x2,belief_0,belief_1\n0,1,0\n", "nearest is 'x1'"),
        ("x1,belief_low,belief_high\n0,1,0\n", "utility"),
        ("x1,belief_0,belief_1\n0,-1,0\n", "greater than or equal to 0"),
        ("x1,low,high\n0,1,0\n", "no belief columns"),
    ],
)
def test_fit_rejects_invalid_rules_file(csv_text, message):
    Path("rules.csv").write_text(csv_text)
    with pytest.raises(InputError, match=message):
        BRBRegressor(rules="rules.csv", random_state=0).fit(*make_multimodal_data(20))


@pytest.mark.parametrize(
    ("model_kind", "target", "extra_arguments"),
    [
        ("brb", "spend", []),
        ("brb", "churned", ["--set", "n_estimators=3"]),
        ("brb_adaboost", "spend", ["--set", "n_estimators=3"]),
    ],
)
def test_exported_rules_reproduce_predictions(cli, churn, model_kind, target, extra_arguments):
    table = churn.drop(columns="joined").assign(spend=churn["spend"] + 80 * churn["age"])
    table.to_csv("data.csv", index=False)
    fit_arguments = ["fit", "data.csv", "--target", target, "--model", model_kind]
    fit_arguments += ["--no-estimate", "--set", "random_state=0", *extra_arguments]

    def predict_with_explanations(model_path):
        cli("predict", model_path, "data.csv", "-o", f"{model_path}.csv", "--explain")
        return pd.read_csv(f"{model_path}.csv", dtype={"rule_weights": str})

    cli(*fit_arguments, "-o", "trained.dbc", "--set", "max_iter=10")
    assert "R1: IF " in cli("inspect", "trained.dbc", "data.csv", "--export", "rules.csv").out
    cli(*fit_arguments, "-o", "imported.dbc", "--set", "max_iter=0", "--set", "rules=rules.csv")

    trained = predict_with_explanations("trained.dbc")
    imported = predict_with_explanations("imported.dbc")
    pd.testing.assert_series_equal(trained["prediction"], imported["prediction"], atol=1e-6)
    np.testing.assert_allclose(trained.filter(regex="belief_|unassigned").sum(axis=1), 1)
    activation_weights = map(float, trained["rule_weights"][1].split(";"))
    assert sum(activation_weights) == pytest.approx(1, abs=1e-4)
