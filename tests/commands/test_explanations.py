"""The class that `predict --explain` describes."""

import json

import numpy as np
import pandas as pd


def test_estimate_and_explanations_describe_the_class_that_is_costlier_to_miss(cli):
    x = np.random.default_rng(0).normal(size=200)
    pd.DataFrame({"x": x, "y": np.where(x > 0.8, "bad", "good")}).to_csv("t.csv", index=False)
    options = ["--model=gbdt", "--set=seed=0", "--set=costs={bad: {good: 5}}", "--json"]
    result = json.loads(cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", *options).out)
    assert result["estimate"]["decisions"]["positive"] == "bad"
    assert "probability of 'bad'" in cli("predict", "m.dbc", "t.csv", "--explain").err
    output = pd.read_csv("predictions.csv")
    np.testing.assert_allclose(output.filter(regex="base|effect").sum(axis=1), output["p_bad"])
