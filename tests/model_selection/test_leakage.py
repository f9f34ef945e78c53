from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.model_selection.leakage import describe_leaking_columns, find_leaking_columns


@pytest.mark.parametrize(
    ("add_target", "expected_columns"),
    [
        (lambda table: table.assign(y=np.exp(table["a"])), ["a"]),
        (lambda table: table.assign(y=table["a"] + table["b"] / 2), []),
        (lambda table: table.assign(y=table["a"] > 1.5), ["a"]),
        (lambda table: table.assign(y=table.index < 5), []),
        (lambda table: pd.concat([table[:50].assign(y=["p", "n"] * 25)] * 20), []),
    ],
    ids=["monotonic function", "strong feature", "rare class", "rare noise", "duplicated noise"],
)
def test_find_leaking_columns_flags_only_near_perfect_predictors(add_target, expected_columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["a", "b"])
    add_target(table).to_csv("t.csv", index=False)
    dataset = read_dataset(Path("t.csv"), ReadOptions(target="y"))
    assert find_leaking_columns(dataset) == expected_columns


def test_warning_about_a_recurring_identifier_advises_group_instead_of_drop():
    patients = np.repeat(np.arange(40), 10)
    labels = np.random.default_rng(0).choice(["ill", "well"], 40)[patients]
    table = pd.DataFrame({"patient_id": patients, "noise": np.sin(np.arange(400)), "y": labels})
    table.to_csv("t.csv", index=False)
    [warning] = describe_leaking_columns(read_dataset(Path("t.csv"), ReadOptions(target="y")))
    assert "group=patient_id" in warning
    assert "drop" not in warning
