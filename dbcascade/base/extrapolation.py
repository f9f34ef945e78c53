"""The kinds of rows that random validation does not represent: other times and unseen groups."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbcascade.schema.categories import UNSEEN, CategoryLookup, count_categories
from dbcascade.schema.schema import TypedTable
from dbcascade.schema.strings import factorize_strings
from dbcascade.schema.structure_columns import convert_to_times
from dbcascade.utils.arrays import Array

MAX_LOG_GROWTH = 20.0  # keeps the intervals of distant rows finite


@dataclass(frozen=True)
class ExtrapolatedRows(ABC):
    """Rows whose value in `column` lies outside the training data."""

    column: str

    @abstractmethod
    def select(self, table: TypedTable) -> Array:
        """Return a mask of the rows of `table` that are of this kind."""

    def select_features(self, table: TypedTable) -> TypedTable:
        """Return the columns of `table` that the predictor for these rows reads."""
        return table

    def compute_error_scales(self, table: TypedTable) -> Array:
        """Return the factor by which each row's prediction interval widens."""
        return np.ones(len(table))


@dataclass(frozen=True)
class LaterRows(ExtrapolatedRows):
    """Rows after the training period. Times are in days for a date column.

    With the `direction` -1, all times are negated, so these are the rows before that period.
    """

    last_time: float
    validated_horizon: float  # the furthest that a forward split predicted ahead
    error_growth: float  # the relative increase of the error over `validated_horizon`
    has_dates: bool
    direction: int = 1
    growth_rate: float = 0.0  # of a target that grows exponentially, and so of its errors

    def select(self, table: TypedTable) -> Array:
        return self.compute_horizons(table) > 0

    def compute_error_scales(self, table: TypedTable) -> Array:
        horizons = self.compute_horizons(table)
        horizon_scales = 1 + self.error_growth * horizons / self.validated_horizon
        return horizon_scales * self.compute_level_scales(horizons)

    def compute_level_scales(self, horizons: Array) -> Array:
        """Return the size of the target at `horizons`, relative to that at `last_time`."""
        return np.exp(np.minimum(self.growth_rate * horizons, MAX_LOG_GROWTH))

    def compute_horizons(self, table: TypedTable) -> Array:
        """Return each row's time minus `last_time`, or NaN if its time is missing."""
        return self.direction * convert_to_times(table.get_values(self.column)) - self.last_time


@dataclass(frozen=True)
class UndatedRows(ExtrapolatedRows):
    """Rows whose time is missing."""

    def select(self, table: TypedTable) -> Array:
        return np.isnan(convert_to_times(table.get_values(self.column)))


@dataclass(frozen=True)
class UnseenGroups(ExtrapolatedRows):
    """Rows whose identifier occurred in fewer than two training rows."""

    known_values: list[str] | Array  # an array for a numeric column
    drops_column: bool = True  # whether the predictor for these rows lacks the identifier

    @classmethod
    def from_table(cls, table: TypedTable, column: str) -> UnseenGroups:
        values = table.get_values(column)
        if table.schema.column_types[column] == "number":
            numbers, counts = np.unique(values, return_counts=True)
            return cls(column, numbers[counts > 1])
        category_counts = count_categories(values).items()
        return cls(column, sorted(name for name, count in category_counts if name and count > 1))

    @cached_property
    def _lookup(self) -> CategoryLookup:
        return CategoryLookup(list(self.known_values))

    def select(self, table: TypedTable) -> Array:
        values = table.get_values(self.column)
        if isinstance(self.known_values, np.ndarray):
            return ~np.isin(values, self.known_values)
        codes, distinct_values = factorize_strings(values)
        return self._lookup.get_indices(distinct_values)[codes] == UNSEEN

    def select_features(self, table: TypedTable) -> TypedTable:
        return table.drop_column(self.column) if self.drops_column else table
