"""Parsing a file's target column as class labels or as numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dbcascade.schema.column_format import ColumnFormat, Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.labels import get_class_indices, normalize_label, unify_labels
from dbcascade.schema.missing_values import LABEL_NA_VALUES, NA_LIKE_LABELS, NUMERIC_LABEL_NA_VALUES
from dbcascade.schema.parsers.numbers import NUMBER_PATTERN
from dbcascade.schema.schema import Target
from dbcascade.schema.strings import DictionaryEncodedColumn, to_string_array
from dbcascade.schema.type_inference import infer_column_type
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_count, format_items

_REGION_PATTERN = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM|MENA|ROW|Europe|Asia")
_INTEGER = r"0|-?[1-9]\d{0,14}"  # without leading zeros, and exact in float64


@dataclass(frozen=True)
class LabeledRows:
    """The rows whose target is not missing."""

    indices: Array
    excluded_counts: dict[str, int]  # the other rows, by missing-value token; "" is an empty value

    @classmethod
    def from_missing_mask(
        cls, encoded: DictionaryEncodedColumn, is_missing: Array, column_name: object
    ) -> LabeledRows:
        """Exclude the null rows, and the rows whose distinct value is marked in `is_missing`."""
        indices = np.flatnonzero(~encoded.expand_to_rows(is_missing, True))
        if not len(indices):
            raise InputError(f"the target column {column_name!r} is empty")
        n_empty = len(encoded.codes) - int(encoded.counts.sum())
        return cls(indices, {"": n_empty} | encoded.count_selected_values(is_missing))

    def format_messages(self, row_prefix: str = "") -> list[str]:
        """Report the excluded rows. `row_prefix`, such as "test ", precedes the word "row"."""
        messages = []
        for token, count in self.excluded_counts.items():
            if not count:
                continue
            reason = f"whose target is {token!r}" if token else "with a missing target"
            remedy = "; set na_label=keep if that is a label" if token == "NA" else ""
            messages.append(f"excluded {format_count(count, row_prefix + 'row')} {reason}{remedy}")
        return messages


def parse_labels(
    column: pd.Series,
    label_case: str | None,
    na_label: str | None,
    is_na_quoted: Callable[[], bool],
) -> tuple[Array, LabeledRows]:
    """Return the labels of the labeled rows: numbers or booleans if all are, otherwise strings.

    `is_na_quoted` returns whether the file has "NA" in quotes, which makes it a label. It may read
    the file again, so it is called only if needed.
    """
    encoded = DictionaryEncodedColumn(to_string_array(column))
    uniques = encoded.uniques.to_pylist()
    missing_labels = _find_missing_labels(uniques, keep_numeric_na=na_label == "keep")
    if "NA" in uniques and _is_na_missing(uniques, column.name, na_label, is_na_quoted):
        missing_labels.add("NA")
    is_missing = np.array([value in missing_labels for value in uniques], bool)
    labeled_rows = LabeledRows.from_missing_mask(encoded, is_missing, column.name)
    used_codes, codes = np.unique(encoded.codes[labeled_rows.indices], return_inverse=True)
    labels = unify_labels([uniques[code] for code in used_codes])
    labels = _apply_label_case(labels, encoded.counts[used_codes], label_case, column.name)
    return _convert_labels(labels)[codes], labeled_rows


def parse_targets_with_schema(
    column: pd.Series,
    target: Target,
    label_case: str | None,
    user_locale: Locale,
    file_locale: Locale,
) -> tuple[Array, LabeledRows]:
    """Parse a test file's target column consistently with the training `target`.

    `file_locale` is the locale of the file's feature columns.
    """
    if target.classes is not None:
        return _match_labels_to_classes(column, target.classes, label_case or target.label_case)
    training_format = target.format or ColumnFormat(unit=None)
    default_locale = Locale(file_locale.decimal or training_format.decimal)
    parser = NumericTargetParser(column, user_locale, default_locale)
    numbers, column_format = parser.read(parser.locale)
    # This raises an InputError if the unit differs from the training unit.
    ColumnParser(column).read("number", replace(column_format, unit=training_format.unit))
    return numbers, parser.labeled_rows


def _match_labels_to_classes(
    column: pd.Series, classes: Array, label_case: str | None
) -> tuple[Array, LabeledRows]:
    """Replace each label with its equivalent in `classes`, and keep the unseen labels.

    If an unseen label is not a number, all labels become strings.
    """
    encoded = DictionaryEncodedColumn(to_string_array(column))
    uniques = np.array(encoded.uniques.to_pylist(), object)
    class_indices = get_class_indices(uniques, classes, ignore_case=label_case == "merge")
    missing_labels = _find_missing_labels([*uniques, *map(str, classes)]) | {"NA"}
    is_missing = (class_indices < 0) & np.isin(uniques, list(missing_labels))
    labeled_rows = LabeledRows.from_missing_mask(encoded, is_missing, column.name)
    used_codes, codes = np.unique(encoded.codes[labeled_rows.indices], return_inverse=True)
    uniques = uniques[used_codes]
    class_indices = class_indices[used_codes]
    is_unseen = class_indices < 0
    if is_unseen.all():
        raise InputError(
            f"the target column {column.name!r} has the labels {format_items(uniques)}; expected "
            f"at least one of the training classes {format_items(classes.tolist())}"
        )
    unseen_strings = unify_labels(uniques[is_unseen])
    unseen_labels = _convert_labels(unseen_strings)
    all_numeric = classes.dtype.kind in "if" and unseen_labels.dtype.kind in "if"
    all_boolean = classes.dtype == bool and not unseen_strings
    if not (all_numeric or all_boolean):
        classes = np.array([str(label) for label in classes], object)
        unseen_labels = np.array(unseen_strings, object)
    labels = classes[class_indices]
    labels[is_unseen] = unseen_labels
    return labels[codes], labeled_rows


def _find_missing_labels(values: Sequence[str], *, keep_numeric_na: bool = False) -> set[str]:
    """Return the values, other than "NA", that are missing-value tokens instead of labels."""
    missing_labels = {value for value in values if value.lower() in LABEL_NA_VALUES}
    if not keep_numeric_na and _has_numeric_labels(values):
        missing_labels |= {value for value in values if value.lower() in NUMERIC_LABEL_NA_VALUES}
    return missing_labels


def _drop_na_and_errors(values: Sequence[str]) -> list[str]:
    return [value for value in values if value != "NA" and value.lower() not in LABEL_NA_VALUES]


def _has_numeric_labels(values: Sequence[str]) -> bool:
    """Return whether `values` consists of two or more numbers and any missing-value tokens."""
    labels = {
        value
        for value in _drop_na_and_errors(values)
        if value.lower() not in NUMERIC_LABEL_NA_VALUES
    }
    return len(labels) > 1 and all(NUMBER_PATTERN.fullmatch(label) for label in labels)


def _is_na_missing(
    values: Sequence[str],
    column_name: object,
    na_label: str | None,
    is_na_quoted: Callable[[], bool],
) -> bool:
    """Return whether "NA" among `values` is a missing value. Raise if that is ambiguous."""
    if na_label is not None:
        return na_label != "keep"
    if is_na_quoted():
        return False
    other_labels = _drop_na_and_errors(values)
    if not _has_numeric_labels(values) and _can_na_be_label(other_labels):
        raise InputError(
            f"in the target column {column_name!r}, NA could be a missing value or a label like "
            f"{format_items(other_labels, 3)}; set na_label to missing or keep"
        )
    return True


def _can_na_be_label(other_labels: Collection[str]) -> bool:
    """Return whether NA is a plausible class beside `other_labels`, as in North America."""
    if len(other_labels) == 1:
        return True
    if set(other_labels) == {"YES", "NO"}:  # NO also matches the pattern of a region code
        return False
    return any(
        _REGION_PATTERN.fullmatch(label) or label.lower() in NA_LIKE_LABELS
        for label in other_labels
    )


def _apply_label_case(
    labels: list[str], counts: Array, label_case: str | None, column_name: object
) -> list[str]:
    """Merge labels that differ only in case into the most frequent one, keep them, or raise."""
    keys = [normalize_label(label).casefold() for label in labels]
    variants_by_key: dict[str, list[str]] = defaultdict(list)  # most frequent first
    for index in np.argsort(-counts, kind="stable"):
        if labels[index] not in variants_by_key[keys[index]]:
            variants_by_key[keys[index]].append(labels[index])
    if label_case == "merge":
        return [variants_by_key[key][0] for key in keys]
    conflicts = [variants for variants in variants_by_key.values() if len(variants) > 1]
    if conflicts and label_case is None:
        raise InputError(
            f"the labels {format_items(conflicts[0])} in column {column_name!r} differ only in "
            "case; set label_case to merge if they are one class, or to keep if they are not"
        )
    return labels


def _convert_labels(labels: list[str]) -> Array:
    """Convert to the dtype that pandas would infer, if the labels are then written unchanged."""
    if all(re.fullmatch(rf"({_INTEGER})\.0", label) for label in labels):
        return np.array(labels, float)
    if all(re.fullmatch(rf"({_INTEGER})(\.0)?", label) for label in labels):
        return np.array(labels, float).astype(np.int64)
    if set(labels) == {"False", "True"}:
        return np.array(labels) == "True"
    return np.array(labels, object)


class NumericTargetParser:
    """Parses a regression target in two steps.

    The constructor finds `labeled_rows`. `read` parses the values later, because the features of
    those rows may determine the decimal separator.
    """

    def __init__(self, column: pd.Series, user_locale: Locale, default_locale: Locale) -> None:
        self._parser = ColumnParser(column)
        self._user_locale = user_locale
        column_type, column_format, self.locale = infer_column_type(
            self._parser, user_locale, default_locale
        )
        if column_type != "number":
            raise InputError(
                f"the target column {column.name!r} has the type {column_type!r}, but regression "
                "needs numbers"
            )
        self.labeled_rows = self._find_labeled_rows(column_format)

    def _find_labeled_rows(self, column_format: ColumnFormat) -> LabeledRows:
        parser = self._parser
        numbers = parser.get_plain_numbers()
        if numbers is not None and not np.isnan(numbers).any():
            return LabeledRows(np.arange(len(numbers)), {})
        is_missing = parser.find_na_tokens(column_format.na_values)
        return LabeledRows.from_missing_mask(parser.encoded, is_missing, parser.column.name)

    def read(self, default_locale: Locale) -> tuple[Array, ColumnFormat]:
        """Return the targets of `labeled_rows`, and their format."""
        _, column_format, _ = infer_column_type(self._parser, self._user_locale, default_locale)
        numbers = self._parser.read("number", column_format)[self.labeled_rows.indices]
        infinite_indices = self.labeled_rows.indices[~np.isfinite(numbers)]
        if len(infinite_indices):
            column = self._parser.column
            row_number = column.index[infinite_indices[0]]
            raise InputError(
                f"the target column {column.name!r} is infinite in data row {row_number}"
            )
        return numbers, column_format
