"""Parsing the text around a number's digits: sign, bound, currency, multiplier and unit."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.parsers.units import is_measurement_unit, standardize_unit

_MULTIPLIERS = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9, "万": 1e4, "亿": 1e8}
_UNAMBIGUOUS_MULTIPLIERS = ("K", "k", "M", "B", "万", "亿")  # directly after the digits
_CURRENCY_CODES = (
    "AED ARS AUD BDT BGN BHD BOB BRL CAD CHF CLP CNY COP CRC CZK DKK DOP DZD EGP ETB EUR GBP GHS "
    "GTQ HKD HRK HUF IDR ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NPR "
    "NZD OMR PEN PHP PKR PLN QAR RMB RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU "
    "VND XAF XOF ZAR"
)
_CURRENCY_ABBREVIATIONS = (
    "kr",
    "kr.",
    "Kč",
    "Ft",
    "Fr.",
    "RM",
    "Rp",
    "Rs",
    "Rs.",
    "zł",
    "元",
    "円",
)
_CURRENCIES = {*_CURRENCY_CODES.split(), *_CURRENCY_ABBREVIATIONS}
_CURRENCY_ALIASES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD", "R$": "BRL", "zł": "PLN"}

_PREFIX_PATTERN = re.compile(
    r"(?P<bound>[<>]=?|[≤≥~≈])? ?(?P<sign>[-+−])? ?(?P<currency>.*?) ?(?P<inner_sign>[-+−])?"
)
_SUFFIX_PATTERN = re.compile(r"(?P<bound>\+)?(?P<suffix>.*?)(?P<sign>-)?")
# Most single letters directly after the digits are part of a code, such as the seat 12A.
_UNIT_PATTERN = re.compile(r" (sq\.? |cu\.? |fl\.? )?\S{1,8}|[a-zA-Z°μ/]{2,5}|[ghlms%°]")
_CASE_SENSITIVE_UNIT_PATTERN = re.compile(r"[kKMGT]?[bB](/s|ps)|[MGT][bB]|[mM](W|Wh|V|J|Pa|Hz)")


@dataclass(frozen=True)
class Affixes:
    """The parsed prefix and suffix of a number."""

    sign: int
    is_bound: bool  # as in <0.10 or 10+
    currency: str
    suffix: str  # a unit or a multiplier, with its leading space if it has one

    @property
    def can_be_multiplier(self) -> bool:
        return self.suffix.strip().lower() in _MULTIPLIERS

    @property
    def multiplier(self) -> float:
        """The value of the suffix, if `can_be_multiplier`."""
        return _MULTIPLIERS[self.suffix.strip().lower()]

    def has_multiplier(self, column_format: ColumnFormat) -> bool:
        if self.suffix in _UNAMBIGUOUS_MULTIPLIERS:
            return True
        return column_format.has_multipliers and self.can_be_multiplier

    def get_unit(self, column_format: ColumnFormat) -> str:
        """Return the currency and the normalized unit, or "" if there is neither.

        >>> parse_affixes("", " Years").get_unit(ColumnFormat())
        'year'
        >>> parse_affixes("", " Mb/s").get_unit(ColumnFormat())
        'Mb/s'
        """
        unit = "" if self.has_multiplier(column_format) else self.suffix.strip()
        if not _CASE_SENSITIVE_UNIT_PATTERN.fullmatch(unit):
            unit = unit.lower()
        if len(unit) > 2 and unit.isalpha() and unit.islower():
            unit = unit.removesuffix("s")
        return standardize_unit(f"{self.currency} {unit}".strip())

    def get_factor(self, column_format: ColumnFormat) -> float:
        """Return the sign times the multiplier, or NaN if the unit is not `column_format.unit`.

        >>> parse_affixes("-$", "K").get_factor(ColumnFormat(unit="$"))
        -1000.0
        >>> parse_affixes("", " lb").get_factor(ColumnFormat(unit="kg"))
        nan
        """
        unit = self.get_unit(column_format)
        scale = self.multiplier if self.has_multiplier(column_format) else 1
        # In a column of meters, 12 means 12 m, but the unit of 12k is unknown.
        has_implied_unit = not unit and (scale == 1 or is_currency(column_format.unit or ""))
        has_expected_unit = column_format.unit is None or unit == standardize_unit(
            column_format.unit
        )
        if has_expected_unit or (has_implied_unit and column_format.accepts_unitless_numbers):
            return self.sign * scale
        return float("nan")


def is_currency(token: str) -> bool:
    """Return whether `token` is a currency code, abbreviation or symbol.

    >>> [is_currency(token) for token in ("CHF", "kr.", "HK$", "kg")]
    [True, True, True, False]
    """
    has_symbol = bool(token) and unicodedata.category(token[-1]) == "Sc"
    return token in _CURRENCIES or (has_symbol and bool(re.fullmatch("[A-Z]{0,3} ?.", token)))


def is_known_unit(unit: str) -> bool:
    """Return whether a result of `Affixes.get_unit` has a currency or is a unit of measurement."""
    return is_measurement_unit(unit) or is_currency(unit.partition(" ")[0])


@lru_cache(maxsize=4096)
def parse_affixes(prefix: str, suffix: str) -> Affixes | None:
    """Parse the text before and after the digits, or return None if the value is not a number.

    >>> parse_affixes("<", " kg")
    Affixes(sign=1, is_bound=True, currency='', suffix=' kg')

    A currency may be on either side, and parentheses are the accounting notation for a minus:

    >>> parse_affixes("(", "k €)")
    Affixes(sign=-1, is_bound=False, currency='EUR', suffix='k')

    Codes such as 12A and times such as 3 pm are not numbers:

    >>> parse_affixes("", "A"), parse_affixes("", " pm")
    (None, None)
    """
    if prefix in ('="', "'"):  # spreadsheet escapes that keep a number as text
        prefix = ""
        suffix = suffix.removesuffix('"')
    prefix = prefix.replace("–", "-")
    signs = []
    if "(" in prefix and ")" in suffix:
        signs.append("-")
        prefix = prefix.replace("(", "", 1)
        suffix = suffix.replace(")", "", 1)
    prefix_match = _PREFIX_PATTERN.fullmatch(prefix)
    suffix_match = _SUFFIX_PATTERN.fullmatch(suffix)
    if not prefix_match or not suffix_match:
        return None
    signs += filter(None, [prefix_match["sign"], prefix_match["inner_sign"], suffix_match["sign"]])
    currency, suffix = prefix_match["currency"], suffix_match["suffix"]
    if not currency:
        currency, suffix = _split_trailing_currency(suffix)
    if len(signs) > 1 or not _is_valid_suffix(suffix) or (currency and not is_currency(currency)):
        return None
    return Affixes(
        sign=-1 if signs and signs[0] != "+" else 1,
        is_bound=bool(prefix_match["bound"] or suffix_match["bound"]),
        currency=_CURRENCY_ALIASES.get(currency, currency),
        suffix=suffix,
    )


def _is_valid_suffix(suffix: str) -> bool:
    if not suffix or suffix in _UNAMBIGUOUS_MULTIPLIERS:
        return True
    return bool(_UNIT_PATTERN.fullmatch(suffix)) and suffix.strip().lower() not in ("am", "pm")


def _split_trailing_currency(suffix: str) -> tuple[str, str]:
    """Split the suffix of "12 €" or "12k EUR" into (currency, remainder)."""
    for token in (suffix.rpartition(" ")[2], suffix[-1:]):
        remainder = suffix.removesuffix(token).rstrip()
        if is_currency(token) and (not remainder or remainder.strip().lower() in _MULTIPLIERS):
            return token, remainder
    return "", suffix
