"""Detection of distribution shift between a column's training values and its values in new rows."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dbcascade.schema.categories import (
    UNSEEN,
    CategoryLookup,
    count_categories,
    select_frequent_categories,
)
from dbcascade.schema.missing_values import DEFAULT_NA_VALUES
from dbcascade.schema.schema import Column, ColumnProfile, Schema, TypedTable
from dbcascade.schema.structure_columns import (
    MIN_TIMES,
    detect_group_ids,
    find_time_candidates,
    is_group_name,
)
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import ShiftWarning, format_items
from dbcascade.utils.user_warnings import warn_at_caller

_MIN_ROWS = 30
# A column has shifted if at least this fraction of its new values is missing or unseen...
_MIN_SHIFTED_FRACTION = 0.9
# ...and less than this fraction of its training values was missing or rare.
_MAX_TRAINING_FRACTION = 0.5
_MAX_CHANCE_PROBABILITY = 1e-3  # of a few rows all being missing, given the training fraction
_MISSING_COUNT_Z_SCORE = 3  # an excess of this many standard deviations is reported
_MAX_UNFILTERED_CATEGORIES = 32
_MAX_PROFILE_CATEGORIES = 100_000
_MAX_TRACKED_EXAMPLES = 100
_MAX_SHOWN_EXAMPLES = 3
_TEXT_SUMMARY = "notes"  # stored in model files, and shown as "free text"


def add_column_profiles(schema: Schema, table: TypedTable) -> Schema:
    """Return `schema` with each column's profile computed from the training rows in `table`."""
    number_profiles = iter(_profile_numbers(table.numeric_values))
    columns = []
    for column, values in table.get_column_values():
        if column.column_type == "number":
            profile = next(number_profiles)
        elif column.column_type == "date":
            profile = _profile_dates(values)
        elif column.column_type == "text":
            profile = _profile_text(values)
        else:
            profile = _profile_categories(values)
        columns.append(replace(column, profile=profile))
    return replace(schema, columns=columns)


def _profile_numbers(numbers: Array) -> list[ColumnProfile]:
    """Profile all columns of `numbers`, of shape (n_rows, n_columns), at once."""
    minimums = np.fmin.reduce(numbers).astype(float).tolist()
    maximums = np.fmax.reduce(numbers).astype(float).tolist()
    missing_fractions = (_count_nans(numbers) / len(numbers)).tolist()
    return [
        ColumnProfile(
            missing_fraction=missing_fraction,
            summary=f"numbers from {low:.12g} to {high:.12g}",
            value_range=(low, high),
        )
        for low, high, missing_fraction in zip(minimums, maximums, missing_fractions, strict=True)
    ]


def _profile_dates(values: Array) -> ColumnProfile:
    days = values.astype("datetime64[D]")
    summary = f"dates from {np.fmin.reduce(days)} to {np.fmax.reduce(days)}"
    return ColumnProfile(missing_fraction=float(np.isnat(values).mean()), summary=summary)


def _profile_text(values: Array) -> ColumnProfile:
    counts = count_categories(values)
    missing_fraction = counts[""] / len(values) + _count_na_tokens(counts) / len(values)
    return ColumnProfile(missing_fraction=missing_fraction, summary=_TEXT_SUMMARY)


def _profile_categories(values: Array) -> ColumnProfile:
    counts = count_categories(values)
    categories = select_frequent_categories(
        counts, _MAX_UNFILTERED_CATEGORIES, _MAX_PROFILE_CATEGORIES
    )
    non_empty = [category for category in categories if category]
    n_repeated = sum(counts[category] for category in non_empty if counts[category] > 1)
    n_present = len(values) - counts[""]
    return ColumnProfile(
        missing_fraction=counts[""] / len(values),
        summary=format_items(non_empty, _MAX_SHOWN_EXAMPLES) or "values that do not repeat",
        categories=categories,
        rare_fraction=1 - n_repeated / max(1, n_present),
    )


def _count_nans(numbers: Array) -> Array:
    if numbers.dtype.kind != "f":
        return np.zeros(numbers.shape[1], int)
    return np.isnan(numbers).sum(axis=0)


def _count_na_tokens(counts: Counter[str]) -> int:
    """Count the rows with a non-empty missing-value token, such as "N/A"."""
    return sum(
        count for value, count in counts.items() if value and value.lower() in DEFAULT_NA_VALUES
    )


def _holds_identifiers(name: str, profile: ColumnProfile) -> bool:
    """Return whether a categorical column would be a group candidate if its categories recurred."""
    categories = np.array(profile.categories or [], object)
    return detect_group_ids(name, np.repeat(categories[categories != ""], 2)) is not None


def _is_open_ended(column: Column, value_range: tuple[float, float]) -> bool:
    """Return whether a number column holds times or identifiers, which grow in new rows."""
    values = np.linspace(*value_range, MIN_TIMES)[:, None]
    table = TypedTable(Schema(columns=[column]), values, [])
    return is_group_name(column.name) or bool(find_time_candidates(table))


@dataclass
class _ColumnCounts:
    """Running row counts for one column of the new data."""

    category_lookup: CategoryLookup | None  # None unless the column is categorical
    n_missing: int = 0
    n_unseen: int = 0
    n_below_range: int = 0
    n_above_range: int = 0
    unseen_examples: Counter[str] = field(default_factory=Counter)

    def add_strings(self, values: Array) -> None:
        counts = count_categories(values)
        self.n_missing += counts.pop("", 0)
        if self.category_lookup is None:
            self.n_missing += _count_na_tokens(counts)
            return
        uniques = list(counts)
        indices = self.category_lookup.get_indices(uniques)
        unseen = Counter(
            {uniques[i]: counts[uniques[i]] for i in np.flatnonzero(indices == UNSEEN)}
        )
        self.n_unseen += unseen.total()
        examples = (self.unseen_examples + unseen).most_common(_MAX_TRACKED_EXAMPLES)
        self.unseen_examples = Counter(dict(examples))
        # A token such as NA matches the empty category if the training data had missing values.
        is_missing = indices == self.category_lookup.missing_index
        self.n_missing += sum(counts[uniques[i]] for i in np.flatnonzero(is_missing))


class ShiftDetector:
    """Counts missing, unseen and out-of-range values in new rows, one batch at a time.

    New identifiers and later times are not shifts. Their columns are recognized from `schema`, or
    listed in `structure_columns`.
    """

    def __init__(self, schema: Schema, structure_columns: Collection[str] = ()) -> None:
        self._columns = {column.name: column for column in schema.columns}
        self._structure_columns = structure_columns
        self._n_rows = 0
        self._profiles = {
            column.name: column.profile for column in schema.columns if column.profile
        }
        ranges = [profile.value_range for profile in self._profiles.values() if profile.value_range]
        self._minimums, self._maximums = np.reshape(ranges, (-1, 2)).T
        self._counts: dict[str, _ColumnCounts] = {}
        for name, profile in self._profiles.items():
            lookup = None if profile.categories is None else CategoryLookup(profile.categories)
            self._counts[name] = _ColumnCounts(lookup)

    def update(self, table: TypedTable) -> None:
        """Add a batch of rows to the counts."""
        self._n_rows += len(table)
        if not self._profiles:
            return
        numbers = table.numeric_values
        nan_counts = iter(_count_nans(numbers).tolist())
        below_range_counts = iter((numbers < self._minimums).sum(axis=0).tolist())
        above_range_counts = iter((numbers > self._maximums).sum(axis=0).tolist())
        for column, values in table.get_column_values():
            counts = self._counts[column.name]
            if column.column_type == "number":
                counts.n_missing += next(nan_counts)
                counts.n_below_range += next(below_range_counts)
                counts.n_above_range += next(above_range_counts)
            elif column.column_type == "date":
                counts.n_missing += int(np.isnat(values).sum())
            else:
                counts.add_strings(values)

    def find_shifted_columns(self) -> dict[str, str]:
        """Return a message for each column whose values are almost all newly missing or unseen."""
        messages: dict[str, str] = {}
        for name, profile in self._profiles.items():
            input_name = self._columns[name].source or name
            if _is_newly_missing(self._counts[name].n_missing, self._n_rows, profile):
                messages.setdefault(input_name, self._describe_missing(name))
            elif self._is_mostly_unseen(name):
                messages[input_name] = self._describe_unseen(name)
        return messages

    def _is_mostly_unseen(self, name: str) -> bool:
        counts = self._counts[name]
        n_present = self._n_rows - counts.n_missing
        n_compared = n_present if n_present >= _MIN_ROWS else self._n_rows
        return (
            self._n_rows >= _MIN_ROWS
            and _has_shifted(counts.n_unseen, n_compared, self._profiles[name].rare_fraction)
            and not self._has_identifiers(name)
        )

    def format_messages(self, *, only_new_missing: bool = False) -> list[str]:
        """Report unseen categories, excess missing values, and columns mostly out of range.

        `only_new_missing` leaves the columns that had missing values in training to a drift test.
        """
        if not self._profiles and self._n_rows >= _MIN_ROWS:
            return ["the model has no column profiles; refit the model to detect shifted columns"]
        messages = []
        for name, profile in self._profiles.items():
            counts = self._counts[name]
            expected_missing = self._n_rows * profile.missing_fraction
            binomial_std = (expected_missing * (1 - profile.missing_fraction)) ** 0.5
            max_missing = expected_missing + _MISSING_COUNT_Z_SCORE * binomial_std
            is_skipped = self._columns[name].source or (only_new_missing and expected_missing)
            if counts.n_missing > max_missing and not is_skipped:
                messages.append(self._describe_missing(name))
            if counts.n_unseen and self._has_identifiers(name):
                messages.append(self._describe_new_identifiers(name))
            elif counts.n_unseen:
                messages.append(self._describe_unseen(name))
        return messages + self.format_range_messages()

    def format_range_messages(self) -> list[str]:
        """Report the number columns whose values are mostly outside the training range."""
        names = filter(self._is_mostly_out_of_range, self._profiles)
        return [self._describe_out_of_range(name) for name in names]

    def _has_identifiers(self, name: str) -> bool:
        return name in self._structure_columns or _holds_identifiers(name, self._profiles[name])

    def _is_mostly_out_of_range(self, name: str) -> bool:
        counts, value_range = self._counts[name], self._profiles[name].value_range
        max_count = max(_MIN_ROWS, self._n_rows) / 2
        if value_range is None or counts.n_below_range + counts.n_above_range <= max_count:
            return False
        if name in self._structure_columns or _is_open_ended(self._columns[name], value_range):
            return counts.n_below_range > max_count and not is_group_name(name)
        return True

    def _describe_new_identifiers(self, name: str) -> str:
        return (
            f"{self._counts[name].n_unseen:,} of {self._n_rows:,} rows belong to new groups in the "
            f"column {name!r}"
        )

    def _describe_missing(self, name: str) -> str:
        profile = self._profiles[name]
        summary = "free text" if profile.summary == _TEXT_SUMMARY else profile.summary
        return (
            f"the column {name!r} has missing values in {self._counts[name].n_missing:,} of "
            f"{self._n_rows:,} rows; the training data had {summary}, with "
            f"{profile.missing_fraction:.0%} missing"
        )

    def _describe_out_of_range(self, name: str) -> str:
        counts = self._counts[name]
        n_out_of_range = counts.n_below_range + counts.n_above_range
        return (
            f"the column {name!r} is out of range in {n_out_of_range:,} of "
            f"{self._n_rows:,} rows; the training data had {self._profiles[name].summary}, so "
            "check the column's unit"
        )

    def _describe_unseen(self, name: str) -> str:
        counts = self._counts[name]
        examples = [value for value, _ in counts.unseen_examples.most_common()]
        return (
            f"the column {name!r} has unseen values in {counts.n_unseen:,} of {self._n_rows:,} "
            f"rows ({format_items(examples, _MAX_SHOWN_EXAMPLES)}); the training data had "
            f"{self._profiles[name].summary}"
        )


def _has_shifted(count: int, n_rows: int, training_fraction: float) -> bool:
    return count >= _MIN_SHIFTED_FRACTION * n_rows and training_fraction < _MAX_TRAINING_FRACTION


def _is_newly_missing(n_missing: int, n_rows: int, profile: ColumnProfile) -> bool:
    """Return whether a column is nearly empty or, in a few rows, entirely so and not by chance."""
    if n_rows < _MIN_ROWS:
        is_chance = n_rows < 2 or profile.missing_fraction**n_rows > _MAX_CHANCE_PROBABILITY
        if is_chance or n_missing < n_rows:
            return False
    return _has_shifted(n_missing, n_rows, profile.missing_fraction)


def _has_empty_column(table: TypedTable) -> bool:
    return bool((_count_nans(table.numeric_values) == len(table)).any()) or any(
        (pd.isna(values) | (values.astype(str) == "")).all() for values in table.non_numeric_values
    )


def warn_on_shift(table: TypedTable, structure_columns: Collection[str] = ()) -> None:
    """Issue a ShiftWarning for each column of `table` that has shifted or is out of range."""
    if len(table) < 2 or (len(table) <= _MIN_ROWS / 2 and not _has_empty_column(table)):
        return
    detector = ShiftDetector(table.schema, structure_columns)
    detector.update(table)
    for message in [*detector.find_shifted_columns().values(), *detector.format_range_messages()]:
        warn_at_caller(message, ShiftWarning)
