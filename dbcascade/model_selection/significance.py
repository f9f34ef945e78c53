"""Significance tests for comparing models. All p-values are two-sided.

A `scores` frame has a row for each dataset and a column for each model, and greater is better.
"""

from collections.abc import Collection, Sequence
from itertools import combinations, count

import numpy as np
import pandas as pd
from scipy import stats

from dbcascade.utils.arrays import Array

ALPHA = 0.05
_TIE_DECIMALS = 12  # smaller differences are rounding errors
_TIE_TOLERANCE = 1e-12


def compute_corrected_standard_error(values: Array, test_train_ratio: float) -> float:
    """Compute the standard error of a mean over overlapping splits (Nadeau and Bengio, 2003)."""
    return float(np.sqrt((1 / len(values) + test_train_ratio) * np.var(values, ddof=1)))


def run_corrected_t_test(differences: Array, test_train_ratio: float) -> float:
    """Return the p-value of the corrected resampled t-test on one score difference per split."""
    standard_error = compute_corrected_standard_error(differences, test_train_ratio)
    effect = abs(differences.mean())
    if standard_error < _TIE_TOLERANCE:
        # The t statistic is undefined for a constant difference, so use the sign test.
        return 1.0 if effect < _TIE_TOLERANCE else 2.0 ** (1 - len(differences))
    return float(2 * stats.t.sf(effect / standard_error, len(differences) - 1))


def compute_corrected_t_interval(
    differences: Array, test_train_ratio: float
) -> tuple[float, float]:
    """Compute the confidence interval of the mean difference that matches the corrected t-test."""
    standard_error = compute_corrected_standard_error(differences, test_train_ratio)
    margin = stats.t.isf(ALPHA / 2, len(differences) - 1) * standard_error
    return float(differences.mean() - margin), float(differences.mean() + margin)


def compute_accuracy_interval(
    misclassified_a: Collection[int], misclassified_b: Collection[int], n_rows: int
) -> tuple[float, float]:
    """Compute the confidence interval of a's accuracy minus b's (Bonett and Price, 2012)."""
    errors_a, errors_b = set(misclassified_a), set(misclassified_b)
    only_a = (len(errors_a - errors_b) + 1) / (n_rows + 2)
    only_b = (len(errors_b - errors_a) + 1) / (n_rows + 2)
    difference = only_b - only_a
    margin = stats.norm.isf(ALPHA / 2) * np.sqrt((only_a + only_b - difference**2) / (n_rows + 2))
    return max(-1.0, float(difference - margin)), min(1.0, float(difference + margin))


def run_mcnemar_test(misclassified_a: Collection[int], misclassified_b: Collection[int]) -> float:
    """Return the p-value of McNemar's exact test on two models' misclassified row indices."""
    errors_a, errors_b = set(misclassified_a), set(misclassified_b)
    n_only_a, n_only_b = len(errors_a - errors_b), len(errors_b - errors_a)
    return min(1.0, float(2 * stats.binom.cdf(min(n_only_a, n_only_b), n_only_a + n_only_b, 0.5)))


def adjust_holm(p_values: Sequence[float]) -> Array:
    """Apply the Holm-Bonferroni adjustment. A NaN stays NaN and counts as a nonsignificant test."""
    order = np.argsort(p_values)
    multipliers = np.arange(len(order), 0, -1)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * multipliers)
    return np.minimum(adjusted, 1)[np.argsort(order)]


def drop_missing_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Drop the models or else the datasets with a missing score, whichever retains more scores.

    A missing score says nothing about a model's rank, so no test may count it.
    """
    scores = scores.dropna(how="all").dropna(how="all", axis=1)
    candidates = scores.dropna(axis=1), scores.dropna()
    return max(candidates, key=lambda table: (min(table.shape) > 1, table.size))


def _rank_models(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank the models on each dataset. The highest score has rank 1."""
    return scores.round(_TIE_DECIMALS).rank(axis=1, ascending=False)


def compute_mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Return each model's mean rank over the datasets, best first."""
    return _rank_models(scores).mean().sort_values(kind="stable")


def run_friedman_test(scores: pd.DataFrame) -> float:
    """Return the p-value of the Friedman test. `scores` must have at least 3 models."""
    ranks = _rank_models(scores).to_numpy()
    if not np.ptp(ranks, axis=1).any():
        return 1.0
    return float(stats.friedmanchisquare(*ranks.T).pvalue)


def run_pairwise_wilcoxon(
    scores: pd.DataFrame, pairs: Sequence[tuple[str, str]] | None = None
) -> dict[tuple[str, str], float]:
    """Return Holm-adjusted Wilcoxon signed-rank p-values for `pairs`, by default for all pairs."""
    pairs = pairs or list(combinations(scores.columns, 2))
    p_values = []
    for model_a, model_b in pairs:
        differences = (scores[model_a] - scores[model_b]).dropna().round(_TIE_DECIMALS)
        differences = differences[differences != 0]
        p_values.append(stats.wilcoxon(differences).pvalue if len(differences) > 1 else 1.0)
    return dict(zip(pairs, adjust_holm(p_values).tolist(), strict=True))


def compute_min_dataset_count(n_pairs: int) -> int:
    """Return the fewest datasets on which `run_pairwise_wilcoxon` can reach significance."""
    return next(n_datasets for n_datasets in count(1) if n_pairs * 2.0 ** (1 - n_datasets) < ALPHA)


def find_cliques(
    ranked_models: Sequence[str], p_values: dict[tuple[str, str], float]
) -> list[tuple[int, int]]:
    """Find the maximal ranges of `ranked_models` in which no pair differs significantly.

    Return the first and the last index of each range, for a critical difference diagram.
    """
    significant_pairs = {frozenset(pair) for pair, p_value in p_values.items() if p_value < ALPHA}
    cliques: list[tuple[int, int]] = []
    for first in range(len(ranked_models)):
        last = first
        for candidate in ranked_models[first + 1 :]:
            members = ranked_models[first : last + 1]
            if any(frozenset((member, candidate)) in significant_pairs for member in members):
                break
            last += 1
        if last > first and (not cliques or last > cliques[-1][1]):
            cliques.append((first, last))
    return cliques
