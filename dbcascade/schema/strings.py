"""Conversion of columns to strings, and dictionary encoding."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.utils.arrays import Array


def normalize_string(value: Any) -> str:
    """Convert `value` to a stripped string, so that 1, 1.0 and " 1" all become "1"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def factorize_strings(values: Array) -> tuple[Array, list[str]]:
    """Return a code for each row, and the distinct values as normalized strings.

    Missing values have the code -1, which indexes a final empty string.
    """
    if len(values) == 1 and isinstance(values[0], str | Integral):  # several times faster
        return np.zeros(1, np.intp), [normalize_string(values[0]), ""]
    codes, uniques = pd.factorize(values)
    return codes, [*map(normalize_string, uniques), ""]


def to_string_array(column: pd.Series) -> pa.Array:
    """Convert `column` to stripped strings, with null for missing values and empty strings."""
    if pd.api.types.infer_dtype(column) == "string":
        strings = pa.array(column, pa.large_string(), from_pandas=True)
        if isinstance(strings, pa.ChunkedArray):
            strings = strings.combine_chunks()
        strings = pc.utf8_trim_whitespace(strings)
    elif column.dtype == object:  # cannot be factorized, as the values may be unhashable
        normalized = [
            None if is_missing else normalize_string(value)
            for value, is_missing in zip(column, column.isna(), strict=True)
        ]
        strings = pa.array(normalized, pa.large_string())
    else:
        codes, uniques = pd.factorize(column)
        dictionary = pa.array([*map(normalize_string, uniques), None], pa.large_string())
        strings = dictionary.take(codes % len(dictionary))
    is_empty = pc.equal(pc.binary_length(strings), 0)
    return pc.if_else(is_empty, None, strings) if pc.any(is_empty).as_py() else strings


class DictionaryEncodedColumn:
    """Strings as distinct values and a code for each row, so that each value is parsed once.

    `uniques` is in order of first appearance. Null rows have the code `len(uniques)`.
    """

    def __init__(self, strings: pa.Array) -> None:
        encoded = pc.dictionary_encode(strings)
        self.uniques: pa.Array = encoded.dictionary
        self.codes: Array = pc.fill_null(encoded.indices, len(self.uniques)).to_numpy()

    @cached_property
    def counts(self) -> Array:
        """The number of rows with each distinct value."""
        return np.bincount(self.codes, minlength=len(self.uniques) + 1)[:-1]

    def expand_to_rows(self, values: Array, fill_value: Any) -> Array:
        """Map `values` of shape (n_uniques,) to shape (n_rows,). Null rows get `fill_value`."""
        return np.append(values, fill_value)[self.codes]

    def count_selected_values(self, mask: Array) -> dict[str, int]:
        """Return the row count of each distinct value for which `mask` is True."""
        values = self.uniques.filter(mask).to_pylist()
        return dict(zip(values, self.counts[mask].tolist(), strict=True))


def to_bool_mask(values: pa.Array) -> Array:
    """Convert Arrow booleans to NumPy, with False for null."""
    return pc.fill_null(values, False).to_numpy(zero_copy_only=False)


def search_pattern(strings: pa.Array, pattern: str) -> Array:
    """Return a mask of the strings that contain a match of the RE2 `pattern`."""
    return to_bool_mask(pc.match_substring_regex(strings, pattern))


def map_to_numbers(strings: pa.Array, mapping: Mapping[str, float]) -> Array:
    """Return the value in `mapping` for each string, or NaN if there is none."""
    indices = pc.index_in(strings, pa.array(list(mapping), strings.type))
    return pa.array(mapping.values(), pa.float64()).take(indices).to_numpy(zero_copy_only=False)
