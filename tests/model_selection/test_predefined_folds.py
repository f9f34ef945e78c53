from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

from dbcascade import InputError, run_experiment
from dbcascade.experiment.comparisons import compare_models
from dbcascade.experiment.loading import load_experiment
from dbcascade.experiment.plan import make_plan
from dbcascade.experiment.retained_trials import RetainedTrials

N_ROWS = 60


def write_config(folds, protocol=None, **dataset_options):
    x, noise = np.random.default_rng(0).normal(size=(2, N_ROWS))
    table = {"x": x, "site": np.arange(N_ROWS) // 3, "part": np.resize(folds, N_ROWS)}
    pd.DataFrame(table | {"y": x + noise}).to_csv("t.csv", index=False)
    return {
        "datasets": [{"path": "t.csv", "target": "y"} | dataset_options],
        "protocol": {"fold_column": "part"} | (protocol or {}),
        "models": ["ridge", {"kind": "ridge", "name": "underfit", "params": {"alpha": 50}}],
    }


def plan_experiment(config):
    return make_plan(load_experiment(config, {}), Path(), {}, RetainedTrials())


@pytest.mark.parametrize(
    ("folds", "expected_folds"),
    [([10, 2, -1, 0], [10, 2, -1, 0]), (["b", "a"], [1, 0]), (["train", "test"], [-1, 0])],
)
def test_splits_match_predefined_split(folds, expected_folds):
    plan = plan_experiment(write_config(folds))
    expected_splits = PredefinedSplit(np.resize(expected_folds, N_ROWS)).split()
    for split, expected in zip(plan.split_plans["t"].splits, expected_splits, strict=True):
        assert [list(indices) for indices in split] == [list(indices) for indices in expected]
    assert "part" not in plan.datasets["t"].table


@pytest.mark.parametrize(
    ("folds", "options", "expected_message"),
    [
        ([1], {}, "expected at least 2 values"),
        ([1, None], {}, "is empty in data row 2"),
        ([0, 1], {"group": "site"}, "puts the group '0' in 2 folds"),
        ([0, 1], {"protocol": {"kind": "rolling"}}, "fold_column defines the splits"),
    ],
)
def test_invalid_folds_are_rejected(folds, options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        plan_experiment(write_config(folds, **options))


@pytest.mark.usefixtures("quick_runs")
def test_repeats_of_predefined_folds_add_no_evidence():
    runs = [run_experiment(write_config([0, 1, 2], {"repeats": n}), jobs=1) for n in (1, 2)]
    once, twice = (compare_models(results)["t"][0].p_value for results in runs)
    assert 0 < once == pytest.approx(twice)
