"""Encoding class labels as indices, and matching equivalent labels."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dbcascade.schema.strings import normalize_string
from dbcascade.schema.task_inference import TargetDistribution
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_count

MAX_CLASSES = 1000


def encode_labels(labels: Array, *, declared: bool = False) -> tuple[Array, Array]:
    """Return the sorted classes, and the class index of each row.

    Labels that look continuous raise an InputError, unless they are `declared` to be classes.
    """
    codes, classes = pd.factorize(labels, sort=True)
    n_missing = int((codes < 0).sum())
    if n_missing:
        raise InputError(
            f"y is missing (NaN) in {format_count(n_missing, 'row')}; remove rows without a label"
        )
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("y contains infinity, which is not a valid class label")
    if all(isinstance(label, str) for label in classes):
        merged_codes, classes = pd.factorize(np.array(unify_labels(classes), object), sort=True)
        codes = merged_codes[codes]
    distribution = None if declared else TargetDistribution.from_counts(classes, np.bincount(codes))
    if distribution and distribution.is_continuous:
        raise InputError(
            f"y is continuous ({len(classes)} distinct numbers in {len(labels)} rows), but a "
            "classifier needs class labels; bin the values, or use a regressor"
        )
    check_class_count(classes)
    return classes.astype(labels.dtype), codes


def normalize_label(label: str) -> str:
    """Return a key that is equal for 1 and 1.0, for >50K and >50K., and across Unicode forms.

    Leading zeros are significant, so 7 and 007 have different keys.
    """
    label = unicodedata.normalize("NFKC", label)
    if integer_match := re.fullmatch(r"([-+]?\d+)(\.0*|,00?)", label):
        return integer_match[1]
    return label[:-1] if re.search(r"[^.]\.$", label) else label


def unify_labels(labels: Sequence[str] | Array) -> list[str]:
    """Replace each label with the shortest equivalent one in `labels`."""
    shortest_by_key: dict[str, str] = {}
    for label in sorted(labels, key=lambda label: (len(label), label)):
        shortest_by_key.setdefault(normalize_label(label), label)
    return [shortest_by_key[normalize_label(label)] for label in labels]


def get_class_indices(labels: Array, classes: Array, *, ignore_case: bool = False) -> Array:
    """Return each label's index in `classes`, or -1. Strings and numbers match each other."""

    def make_key(label: object) -> str:
        key = normalize_label(normalize_string(label))
        return key.casefold() if ignore_case or key.lower() in ("true", "false") else key

    exact_indices = {str(label): index for index, label in enumerate(classes)}
    normalized_indices = {make_key(label): index for index, label in enumerate(classes)}
    codes, uniques = pd.factorize(labels, use_na_sentinel=False)
    indices = [
        exact_indices.get(str(label), normalized_indices.get(make_key(label), -1))
        for label in uniques
    ]
    return np.array(indices)[codes]


def check_class_count(classes: Array, target_name: str = "y") -> None:
    if len(classes) < 2:
        raise InputError(f"{target_name} is constant, with only 1 class; expected at least 2")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{target_name} has {len(classes)} classes; the limit is {MAX_CLASSES}")
