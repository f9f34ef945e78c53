import numpy as np
import pandas as pd

from dbcascade.preprocessing.hashed_lookup import (
    HashedLookupTable,
    build_hash_multipliers,
    compute_hash_keys,
)


def test_hash_keys_partition_rows_like_groupby():
    X = np.random.default_rng(0).choice([0.0, -0.0, 1.5, np.nan], size=(100, 4))
    column_groups = [[0], [1, 3]]
    columns, multipliers = build_hash_multipliers(column_groups)
    keys = compute_hash_keys(X[:, columns], multipliers)
    for group, group_keys in zip(column_groups, keys.T, strict=True):
        expected = pd.DataFrame(X).groupby(group, sort=False, dropna=False).ngroup()
        np.testing.assert_array_equal(pd.factorize(group_keys)[0], expected)


def test_empty_table_returns_unknown_values():
    columns, multipliers = build_hash_multipliers([[0]])
    table = HashedLookupTable(columns, multipliers, np.empty(0, np.uint64), np.array([[7.0]]))
    np.testing.assert_array_equal(table(np.eye(2)), [[7], [7]])
