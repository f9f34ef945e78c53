"""The columns with a monotonic constraint, which only constrained boosters may read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from dbcascade.preprocessing.table_encoding import TableEncoding
from dbcascade.schema.schema import Schema
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class MonotonicColumns:
    indices: list[int]  # in the feature matrix
    signs: Array  # 1 where the last output must not decrease, and -1 where it must not increase

    @classmethod
    def from_signs(cls, signs: Mapping[str, int], encoding: TableEncoding, schema: Schema) -> Self:
        """Locate the numeric columns that `signs` names."""
        indices_by_column = encoding.get_indices_by_column(schema)
        indices = [indices_by_column[name][0] for name in signs]
        return cls(indices, np.array(list(signs.values()), np.int8))

    def select(self, matrix: Array) -> Array:
        """Return the constrained columns, oriented so that the output increases in each."""
        return matrix[:, self.indices] * self.signs

    def hide(self, matrix: Array) -> Array:
        """Return `matrix` with zeros in the constrained columns."""
        hidden = matrix.copy()
        hidden[:, self.indices] = 0
        return hidden
