"""Inference of the task, classification or regression, from the target column."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError, load
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.schema.task_inference import infer_task

RNG = np.random.default_rng(0)
N_ROWS = 600
AMBIGUOUS_TARGET = RNG.choice([101, 205, 212, 330, 418, 523, 640, 777], N_ROWS)
REGRESSION_TARGETS = {
    "measurements": RNG.normal(size=N_ROWS),
    "prices in fifties": 50 * RNG.integers(2, 26, N_ROWS),
    "whole-dollar prices": RNG.lognormal(5, 0.5, N_ROWS).round(),
    "delivery minutes": RNG.gamma(9, 3.5, N_ROWS).round(),
    "counts": RNG.poisson(RNG.gamma(2, 2, N_ROWS)),
    "money": [f"${amount}" for amount in RNG.integers(5, 20, N_ROWS)],
    "durations": [f"{minutes // 60}:{minutes % 60:02}" for minutes in RNG.integers(0, 900, N_ROWS)],
}
CLASSIFICATION_TARGETS = {
    "grades": RNG.integers(1, 6, N_ROWS),
    "scores out of ten": RNG.binomial(10, 0.6, N_ROWS).clip(3, 9),
    "codes from 0": np.arange(N_ROWS) % 100,
    "codes from 1": RNG.integers(1, 41, N_ROWS),
    "codes with leading zeros": [f"{code:03}" for code in RNG.integers(0, 30, N_ROWS)],
    "two values": RNG.choice([-1.5, 2.5], N_ROWS),
}


def write_target(target):
    table = pd.DataFrame({"x": np.random.default_rng(1).random(len(target)), "y": target})
    table.to_csv("table.csv", index=False)
    return Path("table.csv")


def run_fit(cli, target, *options, expect=0):
    arguments = ["-t", "y", "-o", "m.dbc", "--no-estimate", "--set=seed=0", *options]
    return cli("fit", write_target(target), *arguments, expect=expect)


@pytest.mark.parametrize("name", REGRESSION_TARGETS)
def test_infer_task_detects_regression(name):
    dataset = read_dataset(write_target(REGRESSION_TARGETS[name]), ReadOptions(target="y"))
    assert dataset.task == "regression"


@pytest.mark.parametrize("name", CLASSIFICATION_TARGETS)
def test_infer_task_detects_classification(name):
    dataset = read_dataset(write_target(CLASSIFICATION_TARGETS[name]), ReadOptions(target="y"))
    assert dataset.task == "classification"


def test_ambiguous_target_requires_task_unless_model_only_classifies(cli):
    error = run_fit(cli, AMBIGUOUS_TARGET, expect=2).err
    assert "set task to classification or regression" in error
    result = run_fit(cli, AMBIGUOUS_TARGET, "--model=fuzzy_network", "--set=epochs=1")
    assert "8 classes" in result.out


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (CLASSIFICATION_TARGETS["grades"], "regression"),
        (REGRESSION_TARGETS["prices in fifties"], "classification"),
    ],
)
def test_task_option_overrides_inference(cli, target, task):
    result = run_fit(cli, target, "--model=dbn", "--set=epochs=1", f"--set=task={task}")
    assert f"the task is {task}" in result.out
    assert hasattr(load("m.dbc"), "classes_") == (task == "classification")


def test_target_listed_as_categorical_is_classification(cli):
    options = ["--model=xgboost", "--set=n_estimators=2", "--set=categorical=y"]
    assert "8 classes" in run_fit(cli, AMBIGUOUS_TARGET, *options).out


@pytest.mark.parametrize("target", [RNG.integers(0, 101, 200), [f"lot {i}" for i in range(50)]])
def test_target_with_few_rows_per_value_requires_task(cli, target):
    assert "set task" in run_fit(cli, target, expect=2).err


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("visits", RNG.poisson(2.5, N_ROWS).clip(0, 8), "regression"),
        ("claims", RNG.poisson(0.6, N_ROWS).clip(0, 3), "regression"),
        ("room_count", RNG.integers(1, 6, N_ROWS), "regression"),
        ("grade", RNG.poisson(2.5, N_ROWS).clip(0, 8), "classification"),
        ("y", RNG.integers(0, 10, N_ROWS), "classification"),
        ("y", RNG.binomial(9, 0.7, N_ROWS), "classification"),
        ("y", np.arange(30) % 7 + 1, "classification"),
        ("y", np.repeat(range(7), [300, 5, 90, 150, 40, 9, 6]), "classification"),
        ("y", np.repeat(range(3), [493, 97, 10]), "classification"),
        ("y", np.repeat(range(4), [300, 150, 90, 60]), "classification"),
    ],
)
def test_small_counts_differ_from_class_codes(name, target, expected):
    assert infer_task(pd.Series(target, name=name), classes_expected=False) == expected


@pytest.mark.parametrize("counts", [[50, 120, 150, 130, 80, 40, 20, 7, 3], [493, 97, 9, 1]])
def test_small_counts_without_telling_name_require_task(counts):
    target = pd.Series(np.repeat(range(len(counts)), counts), name="ClaimNb")
    with pytest.raises(InputError, match="set task"):
        infer_task(target, classes_expected=False)


@pytest.mark.parametrize("n_rows", [50, 300])
@pytest.mark.parametrize("mean", [2, 3, 4, 6, 9])
def test_poisson_counts_are_never_classes_under_neutral_name(mean, n_rows):
    for seed in range(5):
        target = pd.Series(np.random.default_rng(seed).poisson(mean, n_rows), name="y")
        with suppress(InputError):
            assert (
                infer_task(target, classes_expected=False) == "regression" or target.nunique() < 6
            )
