"""What `fit` says about extreme targets that it keeps."""

import json

import numpy as np
import pytest

from tests.commands.helpers import make_noise_table


@pytest.mark.parametrize(
    ("kind", "values", "expected_phrases", "absent_phrase"),
    [
        ("dbn", [1e4, 2e4], ["50.0%", "keep_outliers=false", "loss=absolute_error"], "plausible"),
        ("dbn", [3e4], ["50.0%", "1 likely typing error got a plausible value"], "data rows"),
        ("gbdt", [3e4], ["data row 1;", "loss=absolute_error"], "keep_outliers"),
    ],
)
def test_fit_names_extreme_targets(cli, kind, values, expected_phrases, absent_phrase):
    y = np.append(values, np.linspace(100, 200, 200))
    make_noise_table(len(y)).assign(y=y).to_csv("t.csv", index=False)
    options = ["--model", kind, "--no-estimate", "--json"]
    result = cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", *options)
    message = json.loads(result.out)["notes"][-1]
    assert message in result.err and f"Trained on all {len(y)} rows" in result.err
    assert [phrase for phrase in expected_phrases if phrase not in message] == []
    assert absent_phrase not in message
