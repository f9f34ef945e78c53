"""One-hot encoding of a categorical column, with an ordinal code if it has high cardinality."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbcascade.preprocessing.base import Encoder
from dbcascade.schema.categories import (
    UNSEEN,
    CategoryLookup,
    count_categories,
    select_frequent_categories,
)
from dbcascade.schema.strings import factorize_strings
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class CategoryEncoding:
    """An indicator for each of the most frequent categories, or a single one for two categories.

    With more than `max_one_hot_categories` categories, two more columns follow: the log count of
    the category, and its ordinal code for tree models.
    """

    categories: list[str]  # most frequent first; "" is the missing value
    counts: Array  # of each category in training
    max_one_hot_categories: int
    normalizes_values: bool  # whether an equivalent value matches, such as TRUE for Yes

    @cached_property
    def _lookup(self) -> CategoryLookup:
        return CategoryLookup(self.categories, loose=self.normalizes_values)

    @property
    def has_ordinal_code(self) -> bool:
        return len(self.categories) > self.max_one_hot_categories

    def get_feature_names(self, column: str) -> list[str]:
        names = [f"{column} = {category or '(empty)'}" for category in self.categories]
        if not names:
            return [column]
        if len(names) == 2:
            return names[1:]
        names = names[: self.max_one_hot_categories]
        if self.has_ordinal_code:
            names += [f"{column}: log count", f"{column}: code"]
        return names

    def __call__(self, values: Array) -> Array:
        value_codes, unique_values = factorize_strings(values)
        indices = self._lookup.get_indices(unique_values)[value_codes]
        return self._features_by_index.take(indices - UNSEEN, axis=0)

    @cached_property
    def _features_by_index(self) -> Array:
        """The features of an unseen value, and then those of each category."""
        indices = np.arange(UNSEEN, len(self.categories))
        ordinal_codes = np.where(indices == UNSEEN, np.nan, indices)[:, None]
        if len(self.categories) in (0, 2):
            return ordinal_codes
        n_indicators = min(len(self.categories), self.max_one_hot_categories)
        indicators = indices[:, None] == np.arange(n_indicators)
        if not self.has_ordinal_code:
            return indicators
        counts = np.where(indices == UNSEEN, 1, self.counts[indices])
        return np.hstack([indicators, np.log(counts)[:, None], ordinal_codes])


@dataclass(repr=False, eq=False)
class CategoryEncoder(Encoder[CategoryEncoding]):
    max_one_hot_categories: int = 32
    max_categories: int = 5000

    def _fit_encoding(self, X: Array, y: object) -> CategoryEncoding:
        category_counts = count_categories(X)
        categories = select_frequent_categories(
            category_counts, self.max_one_hot_categories, self.max_categories
        )
        counts = np.array([category_counts[category] for category in categories])
        return CategoryEncoding(
            categories, counts, self.max_one_hot_categories, normalizes_values=True
        )
