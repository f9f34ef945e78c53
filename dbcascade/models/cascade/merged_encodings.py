"""Merging of many learners' scalers or engineered features into one encoding of each class.

A call costs about as much for one row as for a hundred, so fewer calls make a single row faster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dbcascade.preprocessing.hashed_lookup import HashedLookupTable
from dbcascade.preprocessing.pairwise_features import ArithmeticFeatures
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.utils.arrays import Array

_SALT = np.uint64(0x9E3779B97F4A7C15)  # its multiples separate the hashes of different tables


class MergedEncoding(NamedTuple):
    encoding: Callable[[Array], Array]
    n_outputs: int
    output_indices: list[Array]  # for each original encoding: its columns of the output


@dataclass(frozen=True)
class MergedLookupTable:
    """The column groups of several tables, whose `values` end in each table's unknown row."""

    table: HashedLookupTable
    table_indices: Array  # (n_groups,): the original table of each group

    def __call__(self, matrix: Array) -> Array:
        indices = self.table.get_indices(matrix)
        n_keys = len(self.table.keys)
        indices = np.where(indices == n_keys, n_keys + self.table_indices, indices)
        return self.table.values[indices].reshape(len(matrix), -1)


def _split_range(lengths: Sequence[int], start: int = 0) -> list[Array]:
    """Return consecutive ranges of `lengths`, beginning at `start`."""
    return np.split(start + np.arange(sum(lengths)), np.cumsum(lengths)[:-1])


def _merge_arithmetic_features(features: Sequence[ArithmeticFeatures]) -> MergedEncoding:
    all_operations = np.concatenate([item.operations for item in features])
    operations, indices = np.unique(all_operations, axis=0, return_inverse=True)
    ranges = _split_range([len(item.operations) for item in features])
    return MergedEncoding(
        ArithmeticFeatures(operations), len(operations), [indices[part] for part in ranges]
    )


def _merge_scalers(scalers: Sequence[Scaler]) -> MergedEncoding:
    """Merge scalers that have the same clipping and no piecewise-linear encoding."""
    scaled = _split_range([len(scaler.columns) for scaler in scalers])
    n_scaled = sum(map(len, scaled))
    indicator_columns = [
        indices[scaler.missing_indicator_columns]
        for scaler, indices in zip(scalers, scaled, strict=True)
    ]
    indicators = _split_range(list(map(len, indicator_columns)), n_scaled)
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(scaler, name) for scaler in scalers])
        for name in ("columns", "centers", "scales", "fill_values")
    }
    merged = replace(
        scalers[0], missing_indicator_columns=np.concatenate(indicator_columns), **arrays
    )
    output_indices = list(map(np.append, scaled, indicators, strict=True))
    return MergedEncoding(merged, sum(map(len, output_indices)), output_indices)


def _merge_lookup_tables(all_tables: Sequence[HashedLookupTable]) -> MergedEncoding:
    contents = [
        tuple(array.tobytes() for array in (t.columns, t.multipliers, t.keys, t.values))
        for t in all_tables
    ]
    distinct_tables = dict(zip(contents, all_tables, strict=True))  # a fold's learners share one
    tables = list(distinct_tables.values())
    columns = np.unique(np.concatenate([table.columns for table in tables]))
    group_counts = [table.multipliers.shape[1] for table in tables]
    table_indices = np.arange(len(tables)).repeat(group_counts)
    salts = np.arange(len(tables), dtype=np.uint64) * _SALT
    multipliers = np.zeros((len(columns) + 1, len(table_indices)), np.uint64, order="F")
    for table, groups in zip(tables, _split_range(group_counts), strict=True):
        rows = np.append(np.searchsorted(columns, table.columns), len(columns))
        multipliers[rows[:, None], groups] = table.multipliers
    multipliers[-1] += salts[table_indices]
    keys = np.concatenate([table.keys + salt for table, salt in zip(tables, salts, strict=True)])
    order = np.argsort(keys)
    known_values = np.concatenate([table.values[:-1] for table in tables])[order]
    values = np.vstack([known_values, *(table.values[-1] for table in tables)])
    merged = HashedLookupTable(columns, multipliers, keys[order], values)
    ranges = _split_range([count * values.shape[1] for count in group_counts])
    ranges_by_content = dict(zip(distinct_tables, ranges, strict=True))
    return MergedEncoding(
        MergedLookupTable(merged, table_indices),
        sum(map(len, ranges)),
        [ranges_by_content[content] for content in contents],
    )


_MERGE_FUNCTIONS: dict[type, Callable[[Any], MergedEncoding]] = {
    ArithmeticFeatures: _merge_arithmetic_features,
    HashedLookupTable: _merge_lookup_tables,
    Scaler: _merge_scalers,
}


def merge_encodings(
    encodings: Sequence[Any], start: int
) -> tuple[list[Callable[[Array], Array]], list[Array], int]:
    """Merge the `encodings` of each class, and ignore None.

    The merged outputs are concatenated from the column index `start`. Return the merged encodings,
    the columns of each of `encodings`, and the index after the last column.
    """
    merged_encodings = []
    columns = [np.arange(0)] * len(encodings)
    for encoding_class, merge in _MERGE_FUNCTIONS.items():
        indices = [i for i, encoding in enumerate(encodings) if type(encoding) is encoding_class]
        if not indices:
            continue
        merged = merge([encodings[index] for index in indices])
        for index, output_indices in zip(indices, merged.output_indices, strict=True):
            columns[index] = start + output_indices
        merged_encodings.append(merged.encoding)
        start += merged.n_outputs
    return merged_encodings, columns, start
