"""Features of column pairs, such as ratios and differences, which a tree can only approximate.

For example, the numbers of rooms and of households both mostly measure the size of a district, and
their ratio holds the remaining information. `PairwiseDifferences` is selected without the target,
while `ArithmeticFeatures` starts from columns that are ranked by importance.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import ceil

import numpy as np

from dbcascade.preprocessing.base import Encoder
from dbcascade.preprocessing.scaling import impute_column_means
from dbcascade.utils.arrays import Array

MAX_SAMPLE_ROWS = 5000
MIN_CORRELATION = 0.5
MAX_MAGNITUDE = 1e30  # within the range of float32

# Model files store these codes, which are indices into `OPERATIONS`.
_SUBTRACT, _DIVIDE, _MULTIPLY = range(3)
OPERATIONS = (np.subtract, np.divide, np.multiply)


def _rank_correlated_pairs(correlations: Array, max_pairs: int) -> tuple[Array, Array, Array]:
    """Return the `max_pairs` column pairs of greatest absolute correlation, strongest first.

    `correlations` is a square matrix. The result has the first column, the second column and the
    signed correlation of each pair.
    """
    first, second = np.triu_indices(len(correlations), 1)
    pair_correlations = correlations[first, second]
    ranking = np.argsort(-abs(pair_correlations), kind="stable")[:max_pairs]
    return first[ranking], second[ranking], pair_correlations[ranking]


@dataclass(frozen=True)
class PairwiseDifferences:
    """Append a weighted difference of two columns to the matrix, for each of `pairs`.

    Every field has shape (2, n_pairs).
    """

    pairs: Array
    log_floors: Array  # a column is clipped to this minimum and log-transformed, unless it is NaN
    weights: Array

    def __call__(self, matrix: Array) -> Array:
        first, second = (
            _apply_log_transform(matrix[:, self.pairs[side]], self.log_floors[side])
            * self.weights[side]
            for side in (0, 1)
        )
        return np.hstack([matrix, first - second], dtype=matrix.dtype)


@dataclass(repr=False, eq=False)
class PairwiseDifferenceEncoder(Encoder[PairwiseDifferences]):
    """Select the `max_pairs` most correlated pairs among the first `n_numeric_columns` columns."""

    max_pairs: int
    n_numeric_columns: int

    def _fit_encoding(self, X: Array, y: object) -> PairwiseDifferences:
        step = ceil(len(X) / MAX_SAMPLE_ROWS)
        sample = X[::step, : self.n_numeric_columns].astype(float)
        sample = impute_column_means(sample, np.isfinite(sample))
        log_floors = _compute_log_floors(sample)
        standardized, stds = _standardize_columns(_apply_log_transform(sample, log_floors))
        first, second, correlations = _rank_correlated_pairs(
            standardized.T @ standardized / len(standardized), self.max_pairs
        )
        is_correlated = abs(correlations) >= MIN_CORRELATION
        pairs = np.array([first[is_correlated], second[is_correlated]])
        signs = np.array([np.ones(pairs.shape[1]), np.sign(correlations[is_correlated])])
        return PairwiseDifferences(pairs, log_floors[pairs], signs / stds[pairs])


def _compute_log_floors(sample: Array) -> Array:
    """Return half the least positive value of each non-negative, right-skewed column, else NaN.

    Such columns are log-transformed, so that their difference compares them by ratio.
    """
    skewness = np.mean(_standardize_columns(sample)[0] ** 3, axis=0)
    is_skewed = (sample.min(axis=0) >= 0) & (skewness > 1)
    min_positive = sample.min(axis=0, where=sample > 0, initial=MAX_MAGNITUDE)
    return np.where(is_skewed, min_positive / 2, np.nan)


def _apply_log_transform(matrix: Array, log_floors: Array) -> Array:
    return np.where(np.isnan(log_floors), matrix, np.log(np.maximum(matrix, log_floors)))


def _standardize_columns(matrix: Array) -> tuple[Array, Array]:
    """Return the standardized columns and their standard deviations (inf if constant)."""
    stds = np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), np.inf)
    return (matrix - matrix.mean(axis=0)) / stds, stds


@dataclass(frozen=True)
class ArithmeticFeatures:
    """Compute differences, ratios and products of column pairs."""

    operations: Array  # (n_features, 3): two column indices and an operation code

    @cached_property
    def _operands_by_code(self) -> tuple[list[Array], Array]:
        """The column pairs (2, n_pairs) of each operation, and each feature's index among them."""
        codes = self.operations[:, 2]
        pairs = [self.operations[codes == code, :2].T for code in range(len(OPERATIONS))]
        return pairs, codes.argsort(kind="stable").argsort()

    def __call__(self, matrix: Array) -> Array:
        pairs, order = self._operands_by_code
        with np.errstate(all="ignore"):
            blocks = [
                operation(matrix[:, first], matrix[:, second])
                for operation, (first, second) in zip(OPERATIONS, pairs, strict=True)
                if len(first)
            ]
            features = np.concatenate(blocks, axis=1, dtype=np.float32)[:, order]
        return features.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)


def propose_arithmetic_features(
    sample: Array, ranked_columns: Array, n_important: int, n_correlated: int
) -> ArithmeticFeatures:
    """Propose candidate features from `ranked_columns`, which are sorted by importance.

    Each pair of the first `n_important` columns gets every operation. The `n_correlated` pairs of
    greatest Spearman correlation in `sample` get a difference and a ratio.
    """
    operations = {
        (*pair, code)
        for pair in combinations(ranked_columns[:n_important], 2)
        for code in (_SUBTRACT, _DIVIDE, _MULTIPLY)
    }
    ranks = np.nan_to_num(sample[:, ranked_columns]).argsort(axis=0).argsort(axis=0)
    correlated_pairs = _rank_correlated_pairs(np.atleast_2d(np.corrcoef(ranks.T)), n_correlated)
    for first, second, correlation in zip(*correlated_pairs, strict=True):
        if abs(correlation) > MIN_CORRELATION:
            pair = ranked_columns[first], ranked_columns[second]
            operations |= {(*pair, _SUBTRACT), (*pair, _DIVIDE)}
    return ArithmeticFeatures(np.array(sorted(operations)))
