"""The words that account for the Shapley value of a text column."""

import numpy as np

from dbcascade.inspection.shapley import ShapleyExplainer, get_outputs
from dbcascade.metrics.predictions import Predictions
from dbcascade.preprocessing.bag_of_words import TOKEN_PATTERN
from dbcascade.schema.schema import TypedTable
from dbcascade.schema.strings import factorize_strings
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.progress import iter_with_progress

MAX_LISTED_WORDS = 3
MIN_RELATIVE_EFFECT = 0.5  # of a listed word, relative to the most influential one
MAX_SCORED_WORDS = 500  # the first distinct words of a document
BATCH_SIZE = 20  # documents


def find_influential_words(
    explainer: ShapleyExplainer,
    table: TypedTable,
    predictions: Predictions,
    column_name: str,
    effects: Array,
) -> list[list[str]]:
    """Return each row's words that move its prediction most in the direction of its effect.

    `effects` are the Shapley values of the text column `column_name`; a row with 0 is skipped. A
    word's score is the sum of its contributions to the empty document and to the rest of the
    document. The first detects words that are redundant, and the second those that need a context.
    """
    codes, documents = factorize_strings(table.get_values(column_name))
    explained_outputs = explainer.predictor.select_explained_outputs(predictions)
    word_lists: list[list[str]] = [[] for _ in range(len(table))]
    row_indices = np.flatnonzero(effects)
    batches = make_batch_slices(len(row_indices), BATCH_SIZE)
    for batch_index in iter_with_progress("explaining words, batch", len(batches)):
        rows = row_indices[batches[batch_index]]
        variants = [_build_variants(documents[codes[row]]) for row in rows]
        counts = [len(row_variants) for row_variants in variants]
        variant_table = table.take(rows.repeat(counts))
        variant_table.get_values(column_name)[:] = [text for texts in variants for text in texts]
        outputs = np.split(explainer.predict_outputs(variant_table), np.cumsum(counts)[:-1])
        for row, row_variants, row_outputs in zip(rows, variants, outputs, strict=True):
            output = explained_outputs[row]
            alone, removed = np.split(row_outputs[1:, output], 2)
            scores = (
                alone - row_outputs[0, output] + get_outputs(predictions)[row, output] - removed
            )
            word_lists[row] = _select_words(row_variants[1:], scores * np.sign(effects[row]))
    return word_lists


def _build_variants(document: str) -> list[str]:
    """Return the empty document, then each distinct word, then `document` without each word."""
    spans_by_word: dict[str, list[tuple[int, int]]] = {}
    for match in TOKEN_PATTERN.finditer(document):
        spans_by_word.setdefault(match.group().lower(), []).append(match.span())
    words = list(spans_by_word)[:MAX_SCORED_WORDS]
    return ["", *words, *(_remove_spans(document, spans_by_word[word]) for word in words)]


def _remove_spans(document: str, spans: list[tuple[int, int]]) -> str:
    starts, ends = zip(*spans, strict=True)
    remaining_spans = zip((0, *ends), (*starts, len(document)), strict=True)
    return "".join(document[start:end] for start, end in remaining_spans)


def _select_words(words: list[str], scores: Array) -> list[str]:
    min_score = MIN_RELATIVE_EFFECT * scores.max(initial=0)
    ranking = np.argsort(-scores, kind="stable")[:MAX_LISTED_WORDS]
    return [words[index] for index in ranking if scores[index] > min_score]
