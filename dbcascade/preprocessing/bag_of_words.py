"""Bag-of-words encoding of a text column: the log length and an indicator for each token."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from dbcascade.preprocessing.base import Encoder
from dbcascade.schema.strings import factorize_strings
from dbcascade.utils.arrays import Array

# Chinese is written without spaces, so each of its characters is a token. Stored vocabularies and
# n-gram weights depend on this pattern, so a different pattern needs a new encoding class.
TOKEN_PATTERN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
MAX_SAMPLE_DOCUMENTS = 20_000  # distinct documents from which the vocabulary is selected
MIN_DOCUMENT_FREQUENCY = 3


def extract_unique_tokens(document: str) -> set[str]:
    return set(TOKEN_PATTERN.findall(document.lower()))


@dataclass(frozen=True)
class BagOfWords:
    vocabulary: list[str]

    def get_feature_names(self, column: str) -> list[str]:
        return [f"{column}: log length", *(f"{column} has {token}" for token in self.vocabulary)]

    def __call__(self, values: Array) -> Array:
        codes, documents = factorize_strings(values)
        rows = []
        for document in documents:
            tokens = extract_unique_tokens(document)
            rows.append([np.log1p(len(document))] + [token in tokens for token in self.vocabulary])
        return np.array(rows)[codes]


@dataclass(repr=False, eq=False)
class BagOfWordsEncoder(Encoder[BagOfWords]):
    """Select the `max_tokens` tokens whose document frequency is closest to one half."""

    max_tokens: int = 24

    def _fit_encoding(self, X: Array, y: object) -> BagOfWords:
        documents = factorize_strings(X)[1][:MAX_SAMPLE_DOCUMENTS]
        counts = Counter(
            token for document in documents for token in extract_unique_tokens(document)
        )
        tokens = [token for token, count in counts.items() if count >= MIN_DOCUMENT_FREQUENCY]
        # The indicator of a token in half of the documents has the highest entropy.
        tokens.sort(key=lambda token: (abs(counts[token] - len(documents) / 2), token))
        return BagOfWords(tokens[: self.max_tokens])
