"""The test that separates short text, such as product names and URLs, from unique codes.

A value that occurs once is useless as a category, but the words that it shares with other values
can still predict the target.
"""

import re

import numpy as np
import pandas as pd

from dbcascade.schema.identifiers import is_identifier_name
from dbcascade.utils.arrays import Array

_MIN_ROWS = 20
_MIN_SINGLETON_FRACTION = 0.25  # of the rows; it estimates how many new rows will be unseen
_MAX_TESTED_VALUES = 3000
_MAX_TESTED_CLASSES = 10  # the most frequent ones
_N_PERMUTATIONS = 50
_MIN_Z_SCORE = 4

# Digits are ignored, as a serial number predicts the target of any table that is sorted by it.
_HEXADECIMAL_PATTERN = re.compile(r"\b(?=[a-f]*\d)[\da-f]+\b")
_UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"  # Thai, Japanese and Chinese
_WORD_PATTERN = re.compile(rf"[{_UNSPACED_SCRIPTS}]|[^\W\d_{_UNSPACED_SCRIPTS}]{{2,}}")
# A sample's file is often named after its class.
_FILE_NAME_PATTERN = r"(?i)\.(?:jpe?g|png|gif|bmp|tiff?|dcm|wav|mp[34]|au|txt|csv|npy)$"


def can_be_short_text(name: str, column: pd.Series) -> bool:
    """Return whether a categorical `column` has many singletons, and is not an identifier."""
    counts = column.value_counts(sort=False)
    n_singletons = (counts == 1).sum()
    if n_singletons < max(_MIN_ROWS, _MIN_SINGLETON_FRACTION * counts.sum()):
        return False
    has_file_names = counts.index[:_MIN_ROWS].astype(str).str.contains(_FILE_NAME_PATTERN).all()
    return not (has_file_names or is_identifier_name(name))


def has_predictive_words(column: pd.Series, target: pd.Series) -> bool:
    """Return whether the distinct values that share a word have similar targets.

    Each distinct value contributes one row, so the words must predict the targets of other values.
    `target` has floats, or the categorical dtype for classes.
    """
    rng = np.random.default_rng(0)
    indices = np.flatnonzero(~column.duplicated() & column.notna())
    indices = rng.permutation(indices)[:_MAX_TESTED_VALUES]
    value_ids, word_ids = _find_shared_words(column.iloc[indices].tolist())
    if not len(word_ids):
        return False
    responses = _center_responses(target.iloc[indices])
    observed = _score_words(responses[value_ids], word_ids)
    null_scores = [
        _score_words(rng.permutation(responses)[value_ids], word_ids)
        for _ in range(_N_PERMUTATIONS)
    ]
    margin = _MIN_Z_SCORE * np.std(null_scores) + 1e-9  # the scores may differ only by rounding
    return bool(observed > np.mean(null_scores) + margin)


def _find_shared_words(values: list[str]) -> tuple[Array, Array]:
    """Return the value index and the word id of each occurrence of a word in several values."""
    word_lists = [
        sorted(set(_WORD_PATTERN.findall(_HEXADECIMAL_PATTERN.sub("", value.lower()))))
        for value in values
    ]
    words = pd.Series(word_lists, dtype=object).explode().dropna()
    words = words[words.duplicated(keep=False).to_numpy()]
    return words.index.to_numpy(), pd.factorize(words)[0]


def _center_responses(target: pd.Series) -> Array:
    """Return class indicators or ranks with mean 0, of shape (n_rows, n_outputs)."""
    if isinstance(target.dtype, pd.CategoricalDtype):
        codes = target.cat.codes
        frequent_codes = codes.value_counts().index[:_MAX_TESTED_CLASSES]
        responses = np.equal.outer(codes.to_numpy(), frequent_codes.to_numpy())
    else:
        responses = target.rank(pct=True).fillna(0.5).to_numpy()[:, np.newaxis]
    return responses - responses.mean(axis=0)


def _score_words(responses: Array, word_ids: Array) -> float:
    """Return the sum of squares that the words' mean responses explain."""
    sums = np.array([np.bincount(word_ids, response) for response in responses.T])
    return float((sums**2 / np.bincount(word_ids)).sum())
