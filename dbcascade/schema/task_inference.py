"""Heuristics that decide from a target's values between classification and regression."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np
import pandas as pd

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.identifiers import split_name
from dbcascade.schema.missing_values import mask_na_values
from dbcascade.schema.parsers.durations import DurationParser
from dbcascade.schema.parsers.numbers import parse_numbers_leniently
from dbcascade.schema.schema import Task
from dbcascade.schema.strings import to_string_array
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

# Thresholds on the number of distinct values
_MAX_UNCONDITIONAL_CLASSES = 5
_MAX_ORDINAL_CLASSES = 10  # classes if they repeat and their range is narrow
_MAX_LOW_CARDINALITY = 20

_MIN_NUMERIC_FRACTION = 0.9  # of the distinct values, for the target to count as numeric
_MIN_ROWS_PER_CODE = 5  # on average, for integers to count as class codes
_MIN_RANGE_COVERAGE = 0.75  # the fraction of the integers in the range that must occur
_MAX_UNIFORM_VARIATION = 0.35  # the counts' coefficient of variation, beyond Poisson noise
_MAX_TAIL_FRACTION = 0.25  # the rows with the largest count, relative to the most frequent count
_MAX_VANISHING_FRACTION = 0.1  # the same ratio, for five values or fewer
_MAX_POISSON_VALUE = 100  # larger counts have too many distinct values to pass for classes
_MAX_LOG_LIKELIHOOD_GAP = 4  # by which a uniform distribution may fit counts better by chance
_MIN_ROUNDING_STEP = 5  # multiples of this or more are rounded amounts, such as prices

_CLASS_NAME_PATTERN = re.compile(
    r"\b(class|label|categor(y|i)|type|group|cluster|segment|code|digit|grade|rating|star|level|stage"
    r"|severity|quality|status|diagnosis|species)(e?s)?\b"
)
_COUNT_NAME_PATTERN = re.compile(r"\b(counts?|cnt|qty|quantity)\b|^(n|nb|num|number|no of) .")
_PLURAL_NAME_PATTERN = re.compile(r"(?<!target)(?<!result)(?<!outcome)(?<![isu])s$")


@dataclass(frozen=True)
class TargetDistribution:
    """A numeric target's distinct values, in ascending order, and the row count of each."""

    values: Array
    counts: Array
    has_unit: bool

    @classmethod
    def from_counts(cls, uniques: Array, counts: Array) -> TargetDistribution | None:
        """Parse `uniques`, or return None if they are not numbers or are codes such as 007."""
        if uniques.dtype.kind not in "fiuOU":
            return None
        strings = mask_na_values(to_string_array(pd.Series(uniques, dtype=object)))
        non_missing = strings.to_pandas().dropna()
        numbers = parse_numbers_leniently(strings)
        if np.isnan(numbers).all():
            numbers = DurationParser(strings).parse(ColumnFormat(notation="hours"))
        is_finite = np.isfinite(numbers)
        if is_finite.sum() < max(3, _MIN_NUMERIC_FRACTION * len(non_missing)):
            return None
        if non_missing.str.fullmatch(r"0\d+").any():
            return None
        value_counts = pd.Series(counts[is_finite]).groupby(numbers[is_finite]).sum()
        has_unit = bool(non_missing.str.contains(r"[^-+.,\deE ]").all())
        return cls(value_counts.index.to_numpy(), value_counts.to_numpy(), has_unit)

    @property
    def is_integer(self) -> bool:
        return not (self.values % 1).any()

    @property
    def is_continuous(self) -> bool:
        """Whether the values repeat too rarely to be classes."""
        n_values = len(self.values)
        n_rows = self.counts.sum()
        if not self.is_integer:
            return n_values > min(_MAX_LOW_CARDINALITY, max(2, n_rows / 2))
        return n_values > max(_MAX_LOW_CARDINALITY, n_rows / 3) and not self._is_uniform_enumeration

    @property
    def is_count_like(self) -> bool:
        """Whether the values are small integers from 0 whose histogram has one peak and a tail."""
        if not self.is_integer or self.values[0] != 0 or self.values[-1] > _MAX_LOW_CARDINALITY:
            return False
        # The square root of a count has a standard deviation of about 0.5.
        roots = np.sqrt(self._histogram)
        tail = roots[roots.argmax() :]
        has_second_peak = (tail - np.minimum.accumulate(tail)).max() > 2
        has_thin_tail = self.counts[-1] <= _MAX_TAIL_FRACTION * self.counts.max()
        is_right_skewed = np.average(self.values, weights=self.counts) < 0.45 * self.values[-1]
        return bool(has_thin_tail and is_right_skewed and not has_second_peak)

    @property
    def has_vanishing_tail(self) -> bool:
        """Whether there are four or more values, whose frequencies fall to almost zero."""
        tail = self.counts[self.counts.argmax() :]
        is_falling = (np.diff(tail) <= 0).all() and tail[-1] <= _MAX_VANISHING_FRACTION * tail[0]
        return bool(len(self.values) >= 4 and is_falling)

    @property
    def is_poisson_like(self) -> bool:
        """Whether a Poisson distribution fits the values, and about as well as a uniform one."""
        if not self.is_integer or self.values[0] < 0 or self.values[-1] > _MAX_POISSON_VALUE:
            return False
        if np.ptp(self._histogram) <= 1:  # classes that are balanced by design
            return False
        n_rows = self.counts.sum()
        mean = np.average(self.values, weights=self.counts)
        log_factorials = np.array([lgamma(value + 1) for value in self.values])
        log_likelihood = self.counts @ (self.values * np.log(mean) - mean - log_factorials)
        if log_likelihood < -n_rows * np.log(len(self._histogram)) - _MAX_LOG_LIKELIHOOD_GAP:
            return False
        # For a Poisson sample, the deviance is chi-squared with about one degree for each value.
        deviance = 2 * (self.counts @ np.log(self.counts / n_rows) - log_likelihood)
        return bool(deviance <= 5 * len(self.values))

    def infer_task(self) -> Task | None:
        """Return the task, or None if it is ambiguous."""
        n_values = len(self.values)
        if self.is_continuous:
            return "regression"
        if n_values <= _MAX_ORDINAL_CLASSES:
            return self._infer_low_cardinality_task()
        if self.has_unit or not self.is_integer:
            return "regression"
        if self._is_uniform_enumeration:
            # With few rows per value, a score out of 100 would have the same histogram.
            is_sparse = self.counts.mean() < _MIN_ROWS_PER_CODE and np.ptp(self._histogram) > 2
            return None if is_sparse else "classification"
        if self._is_enumeration:
            return "regression" if self._has_smooth_histogram else None
        return None if self._can_be_codes else "regression"

    def _infer_low_cardinality_task(self) -> Task | None:
        n_values = len(self.values)
        if n_values <= _MAX_UNCONDITIONAL_CLASSES:
            return "classification"
        if self.has_unit:
            return "regression"
        if np.ptp(self.values) < 2 * _MAX_ORDINAL_CLASSES:
            return "classification"
        return "regression" if n_values > self.counts.sum() / 2 else None

    @cached_property
    def _histogram(self) -> Array:
        """The row count of each integer from the smallest value to the largest."""
        return np.bincount((self.values - self.values[0]).astype(int), self.counts)

    @property
    def _is_enumeration(self) -> bool:
        """Whether the values are nearly consecutive integers from 0 or 1."""
        range_size = np.ptp(self.values) + 1
        return self.values[0] in (0, 1) and len(self.values) >= _MIN_RANGE_COVERAGE * range_size

    @property
    def _is_uniform_enumeration(self) -> bool:
        """Whether the values are an enumeration with about equal counts."""
        if not self._is_enumeration or self.counts.mean() < 2:
            return False
        mean = self._histogram.mean()
        excess_std = max(0, self._histogram.var() - mean) ** 0.5
        return bool(excess_std <= _MAX_UNIFORM_VARIATION * mean)

    @property
    def _has_smooth_histogram(self) -> bool:
        """Whether adjacent values have similar counts, as amounts do and class codes need not."""
        # The square root of a count has a standard deviation of about 0.5. The first bin is
        # skipped because the target may be zero-inflated.
        roots = np.sqrt(self._histogram[1:])
        second_differences = np.diff(roots, 2)
        return bool(np.sqrt(np.mean(second_differences**2)) <= 2 + 0.2 * roots.mean())

    @property
    def _can_be_codes(self) -> bool:
        """Whether the values repeat often, are unevenly spaced, and are few or equally long."""
        steps = np.diff(self.values)
        common_step = np.gcd.reduce(steps.astype(np.int64))
        is_evenly_spaced = common_step >= _MIN_ROUNDING_STEP or np.median(steps) == common_step
        if is_evenly_spaced or self.counts.mean() < _MIN_ROWS_PER_CODE:
            return False
        lengths = {len(f"{value:.0f}") for value in self.values}
        return len(self.values) <= _MAX_LOW_CARDINALITY or len(lengths) == 1


def infer_task(column: pd.Series, *, classes_expected: bool) -> Task:
    """Infer the task from a target column. Raise an InputError if it is ambiguous.

    With `classes_expected`, as for a model that can only classify, every target that is not
    continuous is a classification target.
    """
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]
    distribution = TargetDistribution.from_counts(counts.index.to_numpy(object), counts.to_numpy())
    if distribution is None:
        if len(counts) > max(_MAX_LOW_CARDINALITY, 2 * counts.sum() / 3):
            raise InputError(
                f"the target column {column.name!r} has {len(counts):,} distinct values in "
                f"{counts.sum():,} rows, and not all are numbers; correct the values, or set task "
                "to classification if each is a class"
            )
        return "classification"
    if classes_expected and not distribution.is_continuous:
        return "classification"
    task = distribution.infer_task()
    if task == "classification":
        task = _resolve_small_counts(split_name(str(column.name)), distribution)
    if task is None:
        values = distribution.values
        raise InputError(
            f"the target column {column.name!r} has {len(values)} distinct numbers from "
            f"{values[0]:.10g} to {values[-1]:.10g}, which could be class labels or a numeric "
            "target; set task to classification or regression"
        )
    return task


def _resolve_small_counts(name: str, distribution: TargetDistribution) -> Task | None:
    """Return the task for a few numbers that may be classes or counts, or None if it is ambiguous.

    Imbalanced class codes can have the histogram of counts, so only `name` makes them regression.
    """
    if _CLASS_NAME_PATTERN.search(name):
        return "classification"
    if _COUNT_NAME_PATTERN.search(name) and distribution.values[0] >= 0:
        return "regression"
    has_few_values = len(distribution.values) <= _MAX_UNCONDITIONAL_CLASSES
    if not distribution.is_count_like and (has_few_values or not distribution.is_poisson_like):
        return "classification"
    if _PLURAL_NAME_PATTERN.search(name):
        return "regression"
    return "classification" if has_few_values and not distribution.has_vanishing_tail else None
