"""Parsing numbers with decimal commas, thousands separators, currencies and units."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.parsers.affixes import Affixes, is_known_unit, parse_affixes
from dbcascade.schema.strings import DictionaryEncodedColumn, map_to_numbers, to_bool_mask
from dbcascade.utils.arrays import Array

NUMBER_PATTERN = re.compile(r"(?i)[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?")  # any locale, no affixes
THOUSANDS_SEPARATORS = {".": ",", ",": "."}  # by decimal separator
_NEUTRAL_SEPARATORS = " '’"  # thousands separators in every locale
_SAMPLE_SIZE = 100
_PARTS_PATTERN = (
    r"^(?P<prefix>[^\d.,]{0,8}|[^\d.,]{0,3}(?:Rs|kr|Fr)\. ?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_NEUTRAL_SEPARATORS}]*\d)?[.,]?(?:[eE][-+]?\d+)?)"
    r"(?P<suffix>\D{0,12}| [a-z/]+[23])$"
)
_RANGE_PATTERN = (
    r"^(?P<low>[^\d-]{0,4}\d[\d.,]*)(?P<low_suffix>[^\d–-]{0,8}?) ?(?:[-–]|to) ?"
    r"(?P<high>[^\d-]{0,4}\d[\d.,]*)(?P<suffix>\D*)$"
)
# Zero in accounting notation ("$ -"), and an integer amount such as "250,- €".
_SUBSTITUTIONS = [(r"^([$€£¥]) *-$", r"\1 0"), (r"(\d)[.,][-–]+", r"\1")]
_BOOLEANS = {"true": 1.0, "false": 0.0}
_YES_NO = {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0}
_INFINITIES = {
    sign + name: float(sign + name) for sign in ("", "+", "-") for name in ("inf", "infinity")
}


def parse_plain_numbers(strings: pa.Array) -> Array | None:
    """Cast `strings` to floats, or return None unless each is a float literal or null.

    >>> parse_plain_numbers(pa.array(["1.5", "-2e3", None])).tolist()
    [1.5, -2000.0, nan]
    >>> parse_plain_numbers(pa.array(["1.5", "1,200"])) is None
    True
    """
    try:
        # A cast reads its whole input before it fails, so try a sample first.
        pc.cast(strings[:_SAMPLE_SIZE], pa.float64())
        return pc.cast(strings, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers_leniently(strings: pa.Array) -> Array:
    """Parse numbers in any unit, with the decimal separator that parses the most rows.

    >>> parse_numbers_leniently(pa.array(["1,5 kg", "1.200 €", "total"])).tolist()
    [1.5, 1200.0, nan]
    """
    numbers = parse_plain_numbers(strings)
    if numbers is not None:
        return numbers
    encoded = DictionaryEncodedColumn(strings)
    parser = NumberParser(encoded.uniques)
    candidates = [
        parser.parse(ColumnFormat(decimal=decimal, unit=None)) for decimal in THOUSANDS_SEPARATORS
    ]
    best = max(candidates, key=lambda values: encoded.counts[~np.isnan(values)].sum())
    return encoded.expand_to_rows(best, np.nan)


def has_more_decimals(values: Array, n_decimals: int) -> Array:
    """Return a mask of the values that change when rounded to `n_decimals`."""
    with np.errstate(all="ignore"):
        return abs(values.round(n_decimals) - values) > 0


class NumberParser:
    """Parses strings as numbers, by splitting each into its digits and its affixes.

    Examples
    --------
    >>> def parse_numbers(*strings, **options):
    ...     return NumberParser(pa.array(strings)).parse(ColumnFormat(**options)).tolist()

    The format decides the separators. A string that does not match it becomes NaN:

    >>> parse_numbers("1,234.5", "1'234", "1,250", "3,5")
    [1234.5, 1234.0, 1250.0, nan]
    >>> parse_numbers("1.234,5", "1 234", "1,250", "3,5", decimal=",")
    [1234.5, 1234.0, 1.25, 3.5]

    A number must have the format's unit or none:

    >>> parse_numbers("$5", "($1,250.50)", "7", "€5", unit="$")
    [5.0, -1250.5, 7.0, nan]

    Percentages become fractions, and only zero may omit the percent sign:

    >>> parse_numbers("12.5%", "0", "12.5", unit="%")
    [0.125, 0.0, nan]

    An ambiguous suffix is a multiplier only if the format has `has_multipliers`:

    >>> parse_numbers("12K", "1.2m", unit=None)
    [12000.0, 1.2]
    >>> parse_numbers("12K", "1.2m", has_multipliers=True)
    [12000.0, 1200000.0]

    A bound becomes its limit, and booleans become 1 and 0:

    >>> parse_numbers("<0.1", "10+", "TRUE", "no")
    [0.1, 10.0, 1.0, nan]
    >>> parse_numbers("TRUE", "no", notation="flag")
    [1.0, 0.0]

    With `has_ranges`, an ascending range becomes its midpoint:

    >>> parse_numbers("2100 - 2850", "50-80K", "$1 to $2", "9-3", unit="$", has_ranges=True)
    [2475.0, 65000.0, 1.5, nan]
    """

    def __init__(self, strings: pa.Array) -> None:
        self._strings = pc.utf8_normalize(strings, "NFKC")
        for pattern, replacement in _SUBSTITUTIONS:
            self._strings = pc.replace_substring_regex(self._strings, pattern, replacement)
        prefixes, self._digits, suffixes = pc.extract_regex(self._strings, _PARTS_PATTERN).flatten()
        newline = pa.scalar("\n", prefixes.type)
        pairs = pc.binary_join_element_wise(prefixes, suffixes, newline)
        self._affix_pairs = DictionaryEncodedColumn(pairs)
        self._magnitude_cache: dict[str, Array] = {}

    @cached_property
    def affixes(self) -> list[Affixes | None]:
        """The parsed form of each distinct pair of prefix and suffix, or None if it is invalid."""
        pairs = self._affix_pairs.uniques.to_pylist()
        return [parse_affixes(*pair.split("\n", 1)) for pair in pairs]

    @cached_property
    def is_boolean(self) -> Array:
        """A mask of the strings that are "true" or "false", in any letter case."""
        return ~np.isnan(map_to_numbers(pc.utf8_lower(self._strings), _BOOLEANS))

    def count_affixes(self, row_counts: Array) -> Counter[Affixes]:
        """Count the rows with each valid Affixes, given the `row_counts` of the strings.

        If no string is a single number, the upper bounds of any ranges are counted.
        """
        parser = self if any(self.affixes) else self._range_bounds[1]
        counts: Counter[Affixes] = Counter()
        totals = np.bincount(parser._affix_pairs.codes, row_counts, len(parser.affixes) + 1)
        for affixes, total in zip(parser.affixes, totals, strict=False):
            if affixes and total:
                counts[affixes] += int(total)
        return counts

    def has_thousands_separator(self, decimal: str) -> Array:
        """Return a mask of the valid numbers with a point or comma as their thousands separator."""
        has_separator = pc.match_substring(self._digits, THOUSANDS_SEPARATORS[decimal])
        return to_bool_mask(has_separator) & ~np.isnan(self._parse_magnitudes(decimal))

    def find_measurements(self, column_format: ColumnFormat) -> Array:
        """Return a mask of the strings with a currency or a unit of measurement."""
        return self._map_affixes(
            lambda affixes: is_known_unit(affixes.get_unit(column_format)), False
        )

    def find_unitless(self, column_format: ColumnFormat) -> Array:
        return self._map_affixes(lambda affixes: not affixes.get_unit(column_format), False)

    def parse(self, column_format: ColumnFormat) -> Array:
        """Return floats, with NaN for invalid strings. `column_format.decimal` must be set."""
        values = self._parse_single_numbers(column_format)
        if not column_format.has_ranges:
            return values
        low, high = (bound._parse_single_numbers(column_format) for bound in self._range_bounds)
        return np.where(low <= high, (low + high) / 2, values)

    @cached_property
    def _range_bounds(self) -> tuple[NumberParser, NumberParser]:
        """The lower and the upper bounds. A lower bound without a suffix takes the upper one's."""
        low, low_suffix, high, suffix = pc.extract_regex(self._strings, _RANGE_PATTERN).flatten()
        low_suffix = pc.if_else(pc.equal(low_suffix, ""), suffix, low_suffix)
        separator = pa.scalar("", low.type)
        return (
            NumberParser(pc.binary_join_element_wise(low, low_suffix, separator)),
            NumberParser(pc.binary_join_element_wise(high, suffix, separator)),
        )

    def _parse_single_numbers(self, column_format: ColumnFormat) -> Array:
        assert column_format.decimal
        magnitudes = self._parse_magnitudes(column_format.decimal)
        factors = self._map_affixes(lambda affixes: affixes.get_factor(column_format), np.nan)
        is_percentage = self._map_affixes(lambda affixes: affixes.suffix.strip() == "%", False)
        is_unitless = self.find_unitless(column_format)
        values = magnitudes * factors
        values[is_percentage] /= 100
        values[is_unitless & (magnitudes == 0)] = 0  # zero is the same in every unit
        if not column_format.accepts_unitless_numbers:
            return values
        keywords = _INFINITIES | _BOOLEANS
        if column_format.notation == "flag":
            keywords |= _YES_NO
        keyword_values = map_to_numbers(pc.utf8_lower(self._strings), keywords)
        return np.where(np.isnan(values), keyword_values, values)

    def _map_affixes(self, function: Callable[[Affixes], float], fill_value: float) -> Array:
        """Apply `function` to each string's affixes, with `fill_value` where they are invalid."""
        results = [function(affixes) if affixes else fill_value for affixes in self.affixes]
        return self._affix_pairs.expand_to_rows(np.array(results, type(fill_value)), fill_value)

    def _parse_magnitudes(self, decimal: str) -> Array:
        """Parse the digits alone, with NaN where their separators do not match `decimal`."""
        if decimal not in self._magnitude_cache:
            separator = f"[{THOUSANDS_SEPARATORS[decimal]}{_NEUTRAL_SEPARATORS}]"
            pattern = _build_digits_pattern(decimal, separator)
            is_valid = pc.match_substring_regex(self._digits, pattern)
            digits = pc.if_else(is_valid, self._digits, None)
            digits = pc.replace_substring_regex(digits, separator, "")
            numbers = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())
            self._magnitude_cache[decimal] = numbers.to_numpy(zero_copy_only=False)
        return self._magnitude_cache[decimal]


def _build_digits_pattern(decimal: str, separator: str) -> str:
    """Match an unsigned number. Inner groups may have two digits, as in the Indian 12,34,567."""
    grouped = rf"[1-9]\d{{0,2}}({separator}\d{{2,3}})*{separator}\d{{3}}"
    return rf"^(({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
