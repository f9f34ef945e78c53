"""Hashed TF-IDF features of a text column: n-grams of its words, characters and shape.

Each n-gram is hashed to a bucket, so a model stores no text. Stored weights depend on the hash
function, so a different hash function needs a new encoding class.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from dbcascade.preprocessing.bag_of_words import TOKEN_PATTERN
from dbcascade.schema.strings import factorize_strings
from dbcascade.utils.arrays import Array, make_batch_slices

MIN_DOCUMENT_FREQUENCY = 2
_WORD_NGRAM_SIZES = range(1, 3)
_CHARACTER_NGRAM_SIZES = range(2, 5)
_DOCUMENT_BATCH_SIZE = 1000
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _count_ngrams(symbols: Array, lengths: Array, sizes: range, bits: int) -> sparse.csr_array:
    """Count the hashed n-grams of each size in `sizes`. Return shape (n_documents, 2**bits).

    `symbols` is the concatenation of the documents, and `lengths` has their symbol counts.
    """
    document_ids = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    hashes = np.zeros(len(symbols), np.uint64)
    rows, buckets = [], []
    for size in range(1, sizes.stop):
        # Extend the hash of the n-gram that starts at each position by one symbol.
        last_symbols = symbols[size - 1 :]
        hashes = hashes[: len(last_symbols)]
        hashes = (hashes ^ (hashes >> np.uint64(29))) + last_symbols + np.uint64(1)
        hashes *= _HASH_MULTIPLIER
        if size in sizes:
            last_document_ids = document_ids[size - 1 :]
            is_within_document = document_ids[: len(last_symbols)] == last_document_ids
            rows.append(last_document_ids[is_within_document])
            buckets.append((hashes[is_within_document] >> np.uint64(64 - bits)).astype(np.int32))
    coordinates = np.concatenate(rows), np.concatenate(buckets)
    ones = np.ones(len(coordinates[0]), np.float32)
    return sparse.csr_array((ones, coordinates), (len(lengths), 2**bits))


def _count_word_ngrams(documents: Sequence[str], bits: int) -> sparse.csr_array:
    token_lists = [TOKEN_PATTERN.findall(document) for document in documents]
    codes, unique_tokens = pd.factorize(np.fromiter(chain(*token_lists), object))
    checksums = [zlib.crc32(token.encode(errors="replace")) for token in unique_tokens]
    lengths = np.array([len(tokens) for tokens in token_lists])
    return _count_ngrams(np.array(checksums, np.uint64)[codes], lengths, _WORD_NGRAM_SIZES, bits)


def _count_character_ngrams(documents: Sequence[str], bits: int) -> sparse.csr_array:
    padded = [f" {' '.join(document.split())} " if document else "" for document in documents]
    code_points = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<u4")
    lengths = np.array([len(document) for document in padded])
    return _count_ngrams(code_points.astype(np.uint64), lengths, _CHARACTER_NGRAM_SIZES, bits)


def _get_character_shape(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "0" if character.isdigit() else character


def convert_to_shapes(documents: Sequence[str]) -> list[str]:
    """Replace each letter by its case and each digit by 0, which leaves the format of the text.

    >>> convert_to_shapes(["Call 0800-42!", "Été"])
    ['Aaaa 0000-00!', 'Aaa']
    """
    table = {
        ord(character): _get_character_shape(character) for character in set().union(*documents)
    }
    return [document.translate(table) for document in documents]


@dataclass(frozen=True)
class NGramHasher:
    bits: int = 20  # there are 2**bits buckets
    max_document_length: int = 3000  # in characters; longer documents are truncated
    counts_shapes: bool = False

    def __call__(self, values: Array) -> list[sparse.csr_array]:
        """Return word, character and any shape n-gram counts, each of shape (n_rows, 2**bits)."""
        codes, unique_values = factorize_strings(values)
        documents = [value[: self.max_document_length] for value in unique_values]
        batches = make_batch_slices(len(documents), _DOCUMENT_BATCH_SIZE)
        batch_counts = [self._count_batch(documents[batch]) for batch in batches]
        return [sparse.vstack(blocks, "csr")[codes] for blocks in zip(*batch_counts, strict=True)]

    def _count_batch(self, documents: Sequence[str]) -> list[sparse.csr_array]:
        lowercase = [document.lower() for document in documents]
        counts = [
            _count_word_ngrams(lowercase, self.bits),
            _count_character_ngrams(lowercase, self.bits),
        ]
        if self.counts_shapes:
            counts.append(_count_character_ngrams(convert_to_shapes(documents), self.bits))
        return counts


@dataclass(frozen=True)
class TfidfWeights:
    buckets: Array  # the selected buckets, sorted
    idf: Array  # the smoothed inverse document frequency of each

    @classmethod
    def from_counts(cls, counts: sparse.csr_array, max_features: int) -> TfidfWeights:
        """Select the `max_features` most frequent buckets that occur in at least two documents."""
        n_documents, n_buckets = counts.shape
        frequencies = np.bincount(counts.indices, minlength=n_buckets)
        buckets = np.flatnonzero(frequencies >= MIN_DOCUMENT_FREQUENCY)
        ranking = np.argsort(-frequencies[buckets], kind="stable")
        buckets = np.sort(buckets[ranking[:max_features]])
        idf = 1 + np.log((1 + n_documents) / (1 + frequencies[buckets]))
        return cls(buckets.astype(np.int32), idf.astype(np.float32))

    def __call__(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Return the TF-IDF of `counts`, with sublinear term frequency and unit L2 row norms."""
        weights = counts[:, self.buckets]
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        norms = np.sqrt(weights.power(2).sum(axis=1))
        weights.data /= np.repeat(norms, np.diff(weights.indptr))
        return weights
