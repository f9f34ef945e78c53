"""Counting categories, and matching values to them after a spreadsheet has reformatted them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dbcascade.schema.missing_values import CATEGORY_NA_VALUES
from dbcascade.schema.strings import factorize_strings
from dbcascade.utils.arrays import Array

UNSEEN = -1  # the index of a value that matches no category
_BOOLEAN_SYNONYMS = {"true": "yes", "false": "no"}


def count_categories(values: Array) -> Counter[str]:
    """Count the rows of each NFKC-normalized category. Missing values count as the category ""."""
    codes, categories = factorize_strings(values)
    code_counts = np.bincount(codes % len(categories))  # the missing code, -1, becomes the last
    counts: Counter[str] = Counter()
    for category, count in zip(categories, code_counts, strict=False):
        counts[unicodedata.normalize("NFKC", category)] += int(count)
    return counts


def select_frequent_categories(
    counts: Counter[str], max_unfiltered: int, max_categories: int
) -> list[str]:
    """Return the categories in descending order of count.

    If there are more than `max_unfiltered`, return at most `max_categories`, and none that occurs
    only once.
    """
    categories = sorted(counts, key=lambda category: (-counts[category], category))
    if len(categories) <= max_unfiltered:
        return categories
    return [category for category in categories[:max_categories] if counts[category] > 1]


class CategoryLookup:
    """Maps strings to their indices in a list of categories.

    With `loose=False`, only differences in letter case and a trailing ".0" are ignored.
    """

    def __init__(self, categories: Sequence[str], *, loose: bool = True) -> None:
        self._indices = {category: index for index, category in enumerate(categories)}
        self._normalizes_values = loose
        self.missing_index = self._indices.get("")

    def get_indices(self, values: Sequence[str]) -> Array:
        """Return the category index of each value, or UNSEEN."""
        return np.array([self._get_index(value) for value in values], int)

    def _get_index(self, value: str) -> int:
        if value in self._indices:
            return self._indices[value]
        if self._normalizes_values:
            fallback = self._normalized_indices.get(_normalize_category(value), UNSEEN)
            return self._indices.get(unicodedata.normalize("NFKC", value), fallback)
        case_variants = (value.lower(), value.upper(), value.title())
        for variant in (*case_variants, value.removesuffix(".0"), value + ".0"):
            if variant in self._indices:
                return self._indices[variant]
        return UNSEEN

    @cached_property
    def _normalized_indices(self) -> dict[str, int]:
        """The index for each normalized category. A key that two categories share is UNSEEN."""
        indices: dict[str, int] = {}
        for category, index in self._indices.items():
            key = _normalize_category(category)
            indices[key] = UNSEEN if key in indices else index
        return indices


def _normalize_category(value: str) -> str:
    """Remove differences in case, whitespace, zero padding, booleans and missing-value tokens."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    if integer_match := re.fullmatch(r"0*(\d+?)(\.0+|,0)?", key):
        return integer_match[1]
    if key in CATEGORY_NA_VALUES:
        return ""
    return _BOOLEAN_SYNONYMS.get(key, key)
