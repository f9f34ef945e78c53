"""Resolving column names and positions.

An exact name takes precedence. Next comes the only name that is equal after
`normalize_column_name`, and last a position. A position in a string, as in the CLI and YAML, counts
from 1. An integer in an estimator's `keep` parameter is an index, and counts from 0.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from numbers import Integral

from dbcascade.utils.errors import InputError, format_items, format_unknown_name

MAX_COLUMNS = 100_000


def make_default_names(n_columns: int) -> list[str]:
    """Return the names x1, x2, ... for columns without a header."""
    return [f"x{index + 1}" for index in range(n_columns)]


def convert_labels_to_names(labels: Collection[object]) -> list[str] | None:
    """Return a data frame's column labels as strings, or None unless each is a str or an int."""
    if not all(isinstance(label, str | Integral) for label in labels):
        return None
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        duplicates = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"X has duplicate column names: {format_items(duplicates)}")
    return names


def normalize_column_name(name: str) -> str:
    """Remove differences in letter case, Unicode form, whitespace and underscores."""
    words = unicodedata.normalize("NFKC", name).replace("_", " ").split()
    return " ".join(words).casefold()


def is_position(name: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,6}", name) is not None


def check_column_count(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"the table has {n_columns} columns; the limit is {MAX_COLUMNS}")


class ColumnLookup:
    """Resolves references to a table's columns, in constant time per reference."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._names = list(columns)
        self._name_set = set(self._names)

    @cached_property
    def _names_by_normalized_name(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in self._names:
            groups[normalize_column_name(name)].append(name)
        return groups

    def match_name(self, name: str) -> str | None:
        """Return the column that matches `name` exactly, or the only one that does normalized."""
        if name in self._name_set:
            return name
        candidates = self._names_by_normalized_name.get(normalize_column_name(name), [])
        return candidates[0] if len(candidates) == 1 else None

    def find(self, name: str) -> str | None:
        """Return the column with this name or position (1 is the first, -1 the last), or None."""
        match = self.match_name(name)
        if match is not None or not is_position(name):
            return match
        position = int(name)
        if position == 0:
            return None
        return self._get_name_at(position - 1 if position > 0 else position)

    def require(self, name: str, role: str = "column") -> str:
        """Resolve `name` as `find` does, or raise an InputError that calls the column `role`."""
        match = self.find(name)
        if match is not None:
            return match
        if not is_position(name):
            raise InputError(format_unknown_name(role, name, self._names))
        raise InputError(
            f"no {role} at position {name}; expected 1 to {len(self._names)}, or -1 for the last"
        )

    def require_name_or_index(self, column: str | int) -> str:
        """Return the column with this name or, for an integer, this 0-based index."""
        match = self.match_name(str(column))
        if match is None and isinstance(column, Integral):
            match = self._get_name_at(int(column))
        if match is None:
            raise InputError(format_unknown_name("column", column, self._names))
        return match

    def _get_name_at(self, index: int) -> str | None:
        return self._names[index] if -len(self._names) <= index < len(self._names) else None


def match_required_columns(
    names: Iterable[str], required_names: Sequence[str], *, source: str
) -> list[str]:
    """Return the element of `names` that matches each of `required_names`.

    A column that matches one required name exactly cannot also match another. `source` names the
    input in the error message.
    """
    name_set = set(names)
    fallback = ColumnLookup(name_set.difference(required_names))
    matches, missing_names = [], []
    for name in required_names:
        match = name if name in name_set else fallback.match_name(name)
        if match is None:
            missing_names.append(name)
        else:
            matches.append(match)
    if missing_names:
        missing_names = list(dict.fromkeys(missing_names))
        noun = "column" if len(missing_names) == 1 else "columns"
        raise InputError(
            f"{source} lacks the {noun} {format_items(missing_names)}, which the training data had"
        )
    return matches
