"""Duplicate rows share a split group, and rows that are identical by chance do not."""

import re

import numpy as np
import pandas as pd
import pytest

from dbcascade.model_selection.protocols import compute_dataset_group_ids
from dbcascade.model_selection.splits import compute_duplicate_ids, compute_split_group_ids
from dbcascade.preprocessing.table_encoding import TableEncoder
from tests.model_selection.helpers import write_dataset

N_ROWS = 1000


def format_categories(codes):
    return [f"level {code}" for code in codes]


def make_categorical_columns(rng, names, n_categories, n_rows=N_ROWS):
    return {name: format_categories(rng.integers(n_categories, size=n_rows)) for name in names}


def make_redundant_columns(rng):
    city = rng.integers(30, size=N_ROWS)
    return {
        "city": format_categories(city),
        "country": format_categories(city // 3),
        "code": 100 + 7 * city,
    }


def make_zero_inflated_rows(rng):
    return rng.gamma(2, size=(N_ROWS, 8)).round(2) * (rng.random((N_ROWS, 1)) < 0.6)


def make_correlated_flags(rng):
    return (rng.integers(2, size=(N_ROWS, 1)) ^ (rng.random((N_ROWS, 4)) < 0.2)).astype(int)


CHANCE_REPEAT_TABLES = {
    "3 binary columns": lambda rng: rng.integers(2, size=(N_ROWS, 3)),
    "10 binary columns": lambda rng: rng.integers(2, size=(N_ROWS, 10)),
    "skewed": lambda rng: rng.choice(4, (N_ROWS, 4), p=[0.7, 0.2, 0.07, 0.03]),
    "20 categories": lambda rng: make_categorical_columns(rng, "a", 20),
    "100 categories": lambda rng: make_categorical_columns(rng, "a", 100),
    "2 categorical columns": lambda rng: make_categorical_columns(rng, "ab", 12),
    "one-hot": lambda rng: np.hstack([np.eye(k)[rng.integers(k, size=N_ROWS)] for k in (3, 4, 9)]),
    "redundant": make_redundant_columns,
    "redundant and independent": lambda rng: (
        make_redundant_columns(rng) | {"sex": rng.integers(2, size=N_ROWS)}
    ),
    "replicated design": lambda rng: np.tile(
        [[a, b] for a in (0.1, 0.5, 2.5) for b in (20.5, 30.5, 37.5)], (50, 1)
    ),
    "zero-inflated": make_zero_inflated_rows,
    "correlated": make_correlated_flags,
}
DISTINCT_ROW_TABLES = {
    "5 continuous columns": lambda rng: rng.normal(size=(520, 5)),
    "2 rounded columns": lambda rng: rng.normal(size=(520, 2)).round(2),
    "1 continuous column": lambda rng: rng.normal(size=(520, 1)),
    "integers": lambda rng: rng.integers(100, size=(520, 4)),
    "ratings": lambda rng: rng.integers(1, 6, size=(520, 6)),
    "flags": lambda rng: rng.integers(2, size=(520, 16)),
    "categories": lambda rng: make_categorical_columns(rng, "abcde", 8, n_rows=520),
}


def compute_outer_and_inner_group_ids(dataset):
    """Return the split group ids of an evaluation protocol and of an estimator's inner folds."""
    matrix = TableEncoder().fit_transform(dataset.to_typed_table())
    inner_ids = compute_split_group_ids(matrix, compute_duplicate_ids(matrix))
    return compute_dataset_group_ids(dataset), inner_ids


@pytest.mark.parametrize("name", CHANCE_REPEAT_TABLES)
def test_chance_repeats_are_not_grouped(name):
    dataset = write_dataset(CHANCE_REPEAT_TABLES[name](np.random.default_rng(0)))
    for group_ids in compute_outer_and_inner_group_ids(dataset):
        assert len(set(group_ids)) > 0.97 * len(group_ids)


@pytest.mark.parametrize("n_copies", [25, 200])
@pytest.mark.parametrize("name", DISTINCT_ROW_TABLES)
def test_oversampled_rows_are_grouped(name, n_copies):
    table = pd.DataFrame(DISTINCT_ROW_TABLES[name](np.random.default_rng(0)))
    source_indices = np.r_[np.arange(500), np.repeat(np.arange(500, 520), n_copies)]
    for group_ids in compute_outer_and_inner_group_ids(write_dataset(table.iloc[source_indices])):
        assert pd.Series(group_ids).groupby(source_indices).nunique().max() == 1


@pytest.mark.parametrize(("n_distinct", "n_copies"), [(300, 2), (40, 30), (10, 100)])
def test_fully_duplicated_table_has_one_group_per_distinct_row(n_distinct, n_copies):
    X = np.random.default_rng(0).normal(size=(n_distinct, 4))
    dataset = write_dataset(np.tile(X, (n_copies, 1)))
    assert len(set(compute_dataset_group_ids(dataset))) == n_distinct


def test_duplicates_merge_their_groups():
    X = np.random.default_rng(0).normal(size=(40, 3))
    X[39] = X[0]
    group_ids = compute_dataset_group_ids(write_dataset(np.c_[X, np.arange(40) // 4], group="c3"))
    assert len(set(group_ids)) == 9
    assert set(group_ids[:4]) == set(group_ids[36:])


@pytest.mark.usefixtures("quick_runs")
def test_duplicated_noise_scores_at_chance_unless_copies_is_split(cli, experiment):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 4)), rng.integers(2, size=150)
    write_dataset(np.tile(X, (12, 1)), np.tile(y, 12))
    output = cli("fit", "t.csv", "-t", "y", "-o", "m.dbc", "--model", "gbdt").out
    assert float(re.search(r"gbdt +([\d.]+)", output)[1]) < 65
    path = experiment(
        datasets=[{"path": "t.csv", "target": "y"}],
        models=["gbdt"],
        protocol={"kind": "kfold", "folds": 2},
    )
    cli("run", path)
    assert pd.read_csv("results/study/summary.csv")["accuracy"][0] < 0.65
    cli("run", path, "--set", "protocol.copies=split")
    assert pd.read_csv("results/study/summary.csv")["accuracy"][0] > 0.95
