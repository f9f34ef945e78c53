"""Detection of formatted numbers, durations and dates in a column of strings.

The format that parses the most rows is selected. The values that it does not parse are *tokens*,
such as LO, "unknown" or 12..5. They decide the result:

- If they show that the values are codes or a few levels, the column is categorical.
- If they are few and carry no information, they are missing values.
- Otherwise the column has `has_tokens`, and is read as numbers or dates plus a category.

A number in another unit or locale is not a token. Parsing rejects it.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat, ColumnType
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.missing_values import is_na_phrase
from dbcascade.schema.parsers.affixes import Affixes, is_currency
from dbcascade.schema.parsers.units import is_measurement_unit
from dbcascade.schema.strings import search_pattern
from dbcascade.utils.arrays import Array

type TypeAndFormat = tuple[ColumnType, ColumnFormat]

MAX_LOW_CARDINALITY = 20  # distinct values
_MAX_STRAY_FRACTION = 0.05  # up to this fraction of the values says nothing about a column's type
_MAX_EXTRA_NA_VALUES = 5
MIN_FREQUENT_ROWS = 3
_MAX_UNITS = 4  # with more, the letters after the digits are part of a code
_SAMPLE_SIZE = 200  # distinct values, on which a long column's possible types are tested
_MIN_SAMPLED_UNIQUES = 2000

_NUMBER_LIKE = r"[0-9０-９]|^(true|false|[-+]?inf|[$€£¥] *-$)"
_ZIP_PLUS_FOUR = r"^\d{5}[- ]\d{4}$"
# As in PC 17599, 85123A and 1.2.3, but not in "approx 1200" or "25ish".
_CODE = r"[A-Z]{2}|[A-Z]\W?\d|\d\W?[A-Z]|\d\W+\d|\d[a-f]$"
_LETTER_SUFFIX = r"\d ?[A-Za-z]$"
_OPEN_INTERVAL = r"^[<>≤≥]|^\d+ ?[-+]$"


def detect_parsed_type(parser: ColumnParser, *, allow_tokens: bool) -> TypeAndFormat | None:
    """Return the type and format of a column of strings, or None unless it has numbers or dates.

    Without `allow_tokens`, only words become missing values, and parsing rejects other tokens.
    """
    possible_types = _find_possible_types(parser)
    return _TypeDetector(parser, allow_tokens).detect(possible_types) if possible_types else None


def _find_possible_types(parser: ColumnParser) -> set[str]:
    """Return the types that parse any of a sample, which saves parsing a long column as each."""
    uniques = parser.encoded.uniques
    if len(uniques) < _MIN_SAMPLED_UNIQUES:
        return {"number", "duration", "date"}
    sample = ColumnParser(uniques[:: len(uniques) // _SAMPLE_SIZE].to_pandas())
    formats: dict[str, TypeAndFormat] = {
        "number": ("number", ColumnFormat(unit=None, has_ranges=True)),
        "duration": ("number", ColumnFormat(notation="hours")),
        "date": ("date", ColumnFormat()),
    }
    return {
        name
        for name, candidate in formats.items()
        if sample.find_parsed_in_any_locale(*candidate).mean() > _MAX_STRAY_FRACTION
    }


class _TypeDetector:
    """Every mask has one element for each distinct string."""

    def __init__(self, parser: ColumnParser, allow_tokens: bool) -> None:
        self._parser = parser
        self._allow_tokens = allow_tokens
        self._counts = parser.encoded.counts
        self._is_number_like = search_pattern(parser.normalized_uniques, _NUMBER_LIKE)
        self._is_filled = ~parser.find_na_tokens()
        words = self._get_tokens(self._is_filled & ~self._is_number_like) or []
        na_phrases = tuple(filter(is_na_phrase, words))
        self._is_present = ~parser.find_na_tokens(na_phrases)  # only these decide the type
        self._is_low_cardinality = self._is_present.sum() <= MAX_LOW_CARDINALITY

    def detect(self, possible_types: Collection[str]) -> TypeAndFormat | None:
        if not self._is_majority(self._is_number_like):
            return None
        if search_pattern(self._parser.encoded.uniques, _ZIP_PLUS_FOUR).any():
            return None
        best = self._select_format(possible_types)
        if best is None or self._has_interval_categories(*best):
            return None
        column_type, column_format = best
        is_parsed = self._find_parsed(column_type, column_format)
        if self._is_mixed_with_categories(column_type, column_format, is_parsed):
            return None
        return column_type, self._add_tokens(column_type, column_format)

    def _count_rows(self, mask: Array) -> int:
        return int(self._counts[mask].sum())

    def _is_majority(self, mask: Array) -> bool:
        """Return whether `mask` has most of the rows, or most of many distinct values."""
        mask = mask & self._is_present
        if 2 * self._count_rows(mask) > self._count_rows(self._is_present):
            return True
        return not self._is_low_cardinality and 2 * mask.sum() > self._is_present.sum()

    def _is_stray(self, mask: Array) -> bool:
        """Return whether `mask` has a negligible fraction of the rows."""
        return self._count_rows(mask) <= _MAX_STRAY_FRACTION * self._count_rows(self._is_present)

    def _get_tokens(self, mask: Array) -> list[str] | None:
        """Return the normalized strings in `mask`, or None if there are more than a few."""
        tokens = pc.unique(self._parser.normalized_uniques.filter(mask))
        return sorted(tokens.to_pylist()) if len(tokens) <= _MAX_EXTRA_NA_VALUES else None

    # Selecting the format

    def _select_format(self, possible_types: Collection[str]) -> TypeAndFormat | None:
        """Return the first of the formats that parse the most rows."""
        best, max_rows = None, 0
        n_number_like_rows = self._count_rows(self._is_present & self._is_number_like)
        for candidate in self._iter_formats(possible_types):
            n_rows = self._count_rows(self._find_parsed(*candidate))
            if n_rows > max_rows:
                best, max_rows = candidate, n_rows
            if max_rows >= n_number_like_rows:
                break
        return best

    def _iter_formats(self, possible_types: Collection[str]) -> Iterator[TypeAndFormat]:
        parser = self._parser
        if "number" in possible_types:
            number_format = self._infer_number_format()
            yield "number", number_format
        if "duration" in possible_types:
            yield "number", ColumnFormat(notation=parser.duration_parser.infer_notation())
        if "date" in possible_types and not parser.date_parser.has_code_like_periods:
            yield "date", ColumnFormat(year_first=parser.date_parser.is_likely_year_first())
        # In a column of them, values such as 555-1234 are codes and not ranges.
        has_codes = self._is_majority(search_pattern(parser.encoded.uniques, r"^\d+-\d+$"))
        if "number" in possible_types and not (self._is_low_cardinality or has_codes):
            yield "number", replace(number_format, has_ranges=True)

    def _find_parsed(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        """Return a mask of the strings that parse with the best locale choice."""
        results = self._parser.parse_in_each_locale(column_type, column_format)
        return max((~np.isnan(values) for values in results), key=self._count_rows)

    def _infer_number_format(self) -> ColumnFormat:
        number_parser = self._parser.number_parser
        if number_parser.is_boolean[self._is_present & self._is_number_like].all():
            return ColumnFormat(notation="flag")
        affix_counts = number_parser.count_affixes(self._counts)
        unitless_format = ColumnFormat(has_multipliers=_has_multipliers(affix_counts))
        unit_counts = self._count_units(unitless_format)
        n_unitless = unit_counts.pop("", 0)
        if not unit_counts:
            return unitless_format
        [(unit, n_with_unit)] = unit_counts.most_common(1)
        unit_format = replace(unitless_format, unit=unit)
        # Zero is often written without the unit.
        n_unitless -= self._count_rows(self._parser.parse_uniques("number", unitless_format) == 0)
        if n_with_unit >= n_unitless or is_currency(unit):
            return unit_format
        is_optional = len(unit_counts) == 1 and self._is_optional_unit(unitless_format, unit_format)
        return unit_format if is_optional else unitless_format

    def _count_units(self, column_format: ColumnFormat) -> Counter[str]:
        unit_counts: Counter[str] = Counter()
        for affixes, count in self._parser.number_parser.count_affixes(self._counts).items():
            unit_counts[affixes.get_unit(column_format)] += count
        return unit_counts

    def _is_optional_unit(self, unitless_format: ColumnFormat, unit_format: ColumnFormat) -> bool:
        """Return whether the numbers with the unit are typical of those without, as 30 years is."""
        if not unit_format.accepts_unitless_numbers:
            return False
        unitless = self._parse_numbers(unitless_format)
        values = self._parse_numbers(unit_format)
        has_unit = np.isnan(unitless) & ~np.isnan(values)
        has_space = search_pattern(self._parser.encoded.uniques, " ")[has_unit].all()
        is_unit = has_space or is_measurement_unit(unit_format.unit or "")  # unlike AB in 49AB
        if not (is_unit and has_unit.any()) or np.isnan(unitless).all():
            return False
        low, high = np.nanquantile(unitless, [0.25, 0.75])
        return bool(low <= np.median(values[has_unit]) <= high)

    def _parse_numbers(self, column_format: ColumnFormat) -> Array:
        return np.fmin(*self._parser.parse_in_each_locale("number", column_format))

    # Telling categories from numbers

    def _has_interval_categories(
        self, column_type: ColumnType, column_format: ColumnFormat
    ) -> bool:
        """Return whether the values are a few intervals, such as <=50K and >50K, or 50- and 55-."""
        if column_type != "number" or not self._is_low_cardinality:
            return False
        strings = self._parser.encoded.uniques.filter(self._is_present)
        if search_pattern(strings, _OPEN_INTERVAL).all() and search_pattern(strings, "-$").any():
            return True
        if not any(affixes and affixes.is_bound for affixes in self._parser.number_parser.affixes):
            return False
        values = self._parse_numbers(column_format)[self._is_present]
        return len(np.unique(values, equal_nan=False)) < len(values)

    def _is_mixed_with_categories(
        self, column_type: ColumnType, column_format: ColumnFormat, is_parsed: Array
    ) -> bool:
        """Return whether the values that are not parsed show that the column is categorical."""
        is_other = self._is_present & ~is_parsed
        if not is_other.any():
            return False
        if self._is_low_cardinality:
            # One word leaves ratings numeric. J, Q and K, or 12A and 12B, make them all levels.
            are_distinct = 2 * is_parsed.sum() > self._count_rows(is_parsed)
            has_codes = (is_other & self._is_number_like).any()
            if has_codes:
                return self._count_rows(is_other) > 1 or is_parsed.sum() < _MAX_EXTRA_NA_VALUES
            has_one_word = len(self._get_tokens(is_other) or []) == 1
            return not (is_parsed.sum() >= 3 and (has_one_word or are_distinct))
        is_token = is_other & self._find_tokens(column_type, column_format)
        if not self._is_majority(~is_token):
            return True
        has_digits = is_token & self._is_number_like
        if column_type == "date" or column_format.is_duration:
            return not self._is_stray(has_digits) and int(has_digits.sum()) > _MAX_EXTRA_NA_VALUES
        if self._is_mostly_fractional(column_format):
            return False
        if len(self._count_units(column_format)) > _MAX_UNITS + 1 and not self._is_stray(is_other):
            return True
        strings = self._parser.encoded.uniques
        if not self._is_stray(has_digits & search_pattern(strings, _CODE)):
            return True
        # A code such as 49A recurs as the numbers do, and a typing error does not.
        are_suffixed = search_pattern(strings, _LETTER_SUFFIX)[is_other].all()
        return bool(
            are_suffixed and 2 <= np.median(self._counts[is_parsed]) <= self._counts[is_other].max()
        )

    def _is_mostly_fractional(self, column_format: ColumnFormat) -> bool:
        """Return whether most distinct numbers are non-integers, which codes are not."""
        values = self._parse_numbers(column_format)
        return bool(np.mean(values[np.isfinite(values)] % 1 > 0) > 0.5)

    # Reading the tokens

    def _find_tokens(self, column_type: ColumnType, column_format: ColumnFormat) -> Array:
        """Return a mask of the tokens. Many numbers with a unit among unitless ones are none."""
        is_token = self._parser.find_tokens(column_type, column_format)
        if column_type == "number" and not column_format.is_duration and is_token.any():
            has_unit = is_token & self._parser.number_parser.find_measurements(column_format)
            # One letter is as likely to be a flag, such as H for a high laboratory value.
            has_unit &= ~search_pattern(self._parser.encoded.uniques, _LETTER_SUFFIX)
            if not self._is_stray(has_unit):
                return is_token & ~has_unit
        return is_token

    def _add_tokens(self, column_type: ColumnType, column_format: ColumnFormat) -> ColumnFormat:
        """Return `column_format` with `na_values` or `has_tokens`, so that it reads the tokens."""
        is_token = self._parser.find_tokens(column_type, column_format)
        is_unit_conflict = is_token & ~self._find_tokens(column_type, column_format)
        if not self._allow_tokens or is_unit_conflict.any():
            words = self._get_tokens(is_token & ~self._is_number_like)
            return replace(column_format, na_values=tuple(words or ()))
        tokens = self._get_tokens(is_token)
        if tokens is None or self._are_informative(tokens):
            return replace(column_format, has_tokens=True)
        return replace(column_format, na_values=tuple(tokens))

    def _are_informative(self, tokens: list[str]) -> bool:
        """Return whether a token is frequent, and means more than the other missing values do."""
        frequent_tokens = [
            token
            for token in tokens
            if self._count_rows(self._is_filled & self._parser.find_na_tokens((token,)))
            >= MIN_FREQUENT_ROWS
        ]
        n_missing = len(self._parser.column) - self._count_rows(self._is_filled)
        n_meanings = len(frequent_tokens) + (n_missing >= MIN_FREQUENT_ROWS)
        return n_meanings > 1 or not all(map(is_na_phrase, frequent_tokens))


def _has_multipliers(column_affixes: Collection[Affixes]) -> bool:
    """Return whether suffixes such as "m" and " K" are multipliers.

    One of them alone may be meters or kelvins. Beside a currency or each other, they multiply.
    """
    if any(affixes.suffix and not affixes.can_be_multiplier for affixes in column_affixes):
        return False
    multipliers = {affixes.multiplier for affixes in column_affixes if affixes.can_be_multiplier}
    has_currency = any(affixes.currency for affixes in column_affixes)
    return len(multipliers) >= (1 if has_currency else 2)
