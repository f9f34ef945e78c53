"""Encoding of a typed table as one matrix, without use of the target."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbcascade.preprocessing.bag_of_words import BagOfWords, BagOfWordsEncoder
from dbcascade.preprocessing.base import Encoder
from dbcascade.preprocessing.category_encoding import CategoryEncoder, CategoryEncoding
from dbcascade.preprocessing.datetime_encoding import DatetimeEncoder, DatetimeEncoding
from dbcascade.schema.schema import Column, Schema, TypedTable
from dbcascade.utils.arrays import Array, make_batch_slices

MAX_MAGNITUDE = 1e30  # larger values, including infinities, are clipped

ColumnEncoding = CategoryEncoding | BagOfWords | DatetimeEncoding
_ENCODERS_BY_COLUMN_TYPE: dict[str, type[Encoder[Any]]] = {
    "category": CategoryEncoder,
    "text": BagOfWordsEncoder,
    "date": DatetimeEncoder,
}


@dataclass(frozen=True, kw_only=True)
class TableEncoding:
    """The numeric columns in table order, with NaN for missing values, then the encoded others."""

    offsets: Array  # subtracted from the numeric columns, to preserve precision in float32
    max_magnitude: float
    use_float64: bool  # otherwise the matrix is float32
    encodings: list[ColumnEncoding]  # one for each non-numeric column
    categorical_indices: list[int]  # the matrix columns that hold ordinal category codes

    def _iter_encodings(self) -> Iterator[tuple[ColumnEncoding, list[int]]]:
        """Yield each encoding with the indices of its matrix columns."""
        start = len(self.offsets)
        for encoding in self.encodings:
            stop = start + _count_features(encoding)
            yield encoding, list(range(start, stop))
            start = stop

    def _get_feature_indices(self, encoding_class: type) -> list[int]:
        return [
            index
            for encoding, indices in self._iter_encodings()
            if isinstance(encoding, encoding_class)
            for index in indices
        ]

    @property
    def category_groups(self) -> list[list[int]]:
        """For each categorical column, the matrix columns that identify its category."""
        return [
            indices[-1:] if encoding.has_ordinal_code else indices
            for encoding, indices in self._iter_encodings()
            if isinstance(encoding, CategoryEncoding)
        ]

    @property
    def redundant_indices(self) -> list[int]:
        """The indicators of categories that also have an ordinal code, which suffices for trees."""
        return [
            index
            for encoding, indices in self._iter_encodings()
            if isinstance(encoding, CategoryEncoding) and encoding.has_ordinal_code
            for index in indices[: encoding.max_one_hot_categories]
        ]

    @property
    def continuous_indices(self) -> list[int]:
        """The matrix columns that come from numeric and date columns."""
        return [*range(len(self.offsets)), *self._get_feature_indices(DatetimeEncoding)]

    @property
    def text_feature_indices(self) -> list[int]:
        return self._get_feature_indices(BagOfWords)

    def get_indices_by_column(self, schema: Schema) -> dict[str, list[int]]:
        """Return the matrix columns of each column of `schema`, by name."""
        numeric_names = [column.name for column in schema.columns if column.column_type == "number"]
        indices_by_column = {name: [index] for index, name in enumerate(numeric_names)}
        encoded_columns = zip(_get_non_numeric_columns(schema), self._iter_encodings(), strict=True)
        return indices_by_column | {
            column.name: indices for column, (_, indices) in encoded_columns
        }

    def get_feature_names(self, schema: Schema) -> list[str]:
        """Return the name of each matrix column."""
        names = [column.name for column in schema.columns if column.column_type == "number"]
        for encoding, column in zip(self.encodings, _get_non_numeric_columns(schema), strict=True):
            names += encoding.get_feature_names(column.name)
        return names

    def __call__(self, table: TypedTable) -> Array:
        blocks = [
            encoding(values)
            for encoding, values in zip(self.encodings, table.non_numeric_values, strict=True)
        ]
        n_numeric = table.numeric_values.shape[1]
        n_features = n_numeric + sum(block.shape[1] for block in blocks)
        matrix = np.empty((len(table), n_features), np.float64 if self.use_float64 else np.float32)
        for batch in make_batch_slices(len(table)):
            shifted = table.numeric_values[batch].astype(float) - self.offsets
            matrix[batch, :n_numeric] = np.clip(shifted, -self.max_magnitude, self.max_magnitude)
        if blocks:
            np.concatenate(blocks, axis=1, out=matrix[:, n_numeric:], casting="unsafe")
        return matrix


@dataclass(repr=False, eq=False)
class TableEncoder(Encoder[TableEncoding]):
    """Fit an encoder for each non-numeric column. With `use_float64`, every offset is 0."""

    use_float64: bool = False

    def _fit_encoding(self, X: TypedTable, y: object) -> TableEncoding:
        n_features = X.numeric_values.shape[1]
        offsets = np.zeros(n_features) if self.use_float64 else _compute_offsets(X.numeric_values)
        columns = _get_non_numeric_columns(X.schema)
        encodings, categorical_indices = [], []
        for column, values in zip(columns, X.non_numeric_values, strict=True):
            encoder = _ENCODERS_BY_COLUMN_TYPE[column.column_type]()
            encoding = encoder.fit(values).encoding_
            encodings.append(encoding)
            n_features += _count_features(encoding)
            if isinstance(encoding, CategoryEncoding) and encoding.has_ordinal_code:
                categorical_indices.append(n_features - 1)
        return TableEncoding(
            offsets=offsets,
            max_magnitude=MAX_MAGNITUDE,
            use_float64=self.use_float64,
            encodings=encodings,
            categorical_indices=categorical_indices,
        )


def _get_non_numeric_columns(schema: Schema) -> list[Column]:
    return [column for column in schema.columns if column.column_type != "number"]


def _count_features(encoding: ColumnEncoding) -> int:
    return len(encoding.get_feature_names(""))


def _compute_offsets(values: Array) -> Array:
    """Return the offset to subtract from each column so that large values differ in float32."""
    minima = np.fmin.reduce(values).astype(float)
    maxima = np.fmax.reduce(values).astype(float)
    with np.errstate(invalid="ignore"):
        has_narrow_range = (abs(minima) > 1e3 * (maxima - minima)) & (maxima > minima)
    offsets = np.where(has_narrow_range, minima, 0)
    if values.dtype.itemsize < 4 or values.dtype == np.float32:
        return offsets
    # A few outliers, such as a 0, widen the range. So also look for values that actually collide.
    step = max(1, len(values) // 2000, values.size // 10**7)
    sample = np.sort(np.clip(values[::step].astype(float), -MAX_MAGNITUDE, MAX_MAGNITUDE), axis=0)
    is_distinct = np.diff(sample, axis=0) > 0
    is_collision = _find_float32_collisions(sample - offsets, is_distinct)
    for column in np.flatnonzero(is_collision.sum(axis=0) > 0.01 * is_distinct.sum(axis=0)):
        colliding_values = sample[1:, column][is_collision[:, column]]
        median = colliding_values[len(colliding_values) // 2]
        remaining = _find_float32_collisions(sample[:, column] - median, is_distinct[:, column])
        if 2 * remaining.sum() < len(colliding_values) and abs(median) > 1e3:
            offsets[column] = median
    return offsets


def _find_float32_collisions(sorted_values: Array, is_distinct: Array) -> Array:
    """Return a mask of the consecutive pairs that are distinct but equal in float32."""
    return is_distinct & (np.diff(sorted_values.astype(np.float32), axis=0) == 0)
