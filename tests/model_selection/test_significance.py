"""The significance tests against SciPy, statsmodels and their textbook formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from dbcascade.model_selection import significance


@pytest.fixture
def scores():
    """Scores of 3 models on 12 datasets, where only the model "c" is clearly better."""
    values = np.random.default_rng(0).normal([0, 0.2, 2], size=(12, 3))
    return pd.DataFrame(values, columns=list("abc"))


def test_mcnemar_matches_statsmodels():
    expected = mcnemar([[80, 4], [13, 3]], exact=True).pvalue
    assert significance.run_mcnemar_test(range(16), range(13, 20)) == pytest.approx(expected)


def test_corrected_t_test_is_paired_t_test_with_inflated_variance():
    differences = np.random.default_rng(0).normal(0.01, 0.01, 10)
    uncorrected = stats.ttest_1samp(differences, 0)
    assert significance.run_corrected_t_test(differences, 0) == pytest.approx(uncorrected.pvalue)
    statistic = uncorrected.statistic / np.sqrt(1 + 10 * 3 / 7)
    expected = 2 * stats.t.sf(statistic, 9)
    assert significance.run_corrected_t_test(differences, 3 / 7) == pytest.approx(expected)


def test_friedman_matches_formula(scores):
    mean_ranks = significance.compute_mean_ranks(scores)
    statistic = 12 * 12 / (3 * 4) * ((mean_ranks**2).sum() - 3 * 4**2 / 4)
    assert significance.run_friedman_test(scores) == pytest.approx(stats.chi2.sf(statistic, 2))


def test_pairwise_wilcoxon_matches_scipy_with_holm_adjustment(scores):
    p_values = significance.run_pairwise_wilcoxon(scores)
    unadjusted = [stats.wilcoxon(scores[a], scores[b]).pvalue for a, b in p_values]
    expected = multipletests(unadjusted, method="holm")[1]
    np.testing.assert_allclose(list(p_values.values()), expected)


def test_find_cliques_joins_models_with_no_significant_difference(scores):
    models = list(significance.compute_mean_ranks(scores).index)
    assert models[0] == "c"
    assert significance.find_cliques(models, significance.run_pairwise_wilcoxon(scores)) == [(1, 2)]


@pytest.mark.parametrize("n_models", [2, 3, 6])
def test_min_dataset_count_is_smallest_that_can_be_significant(n_models):
    def compute_min_p_value(n_datasets):
        noise = np.random.default_rng(0).random((n_datasets, n_models)) / 2
        return min(
            significance.run_pairwise_wilcoxon(pd.DataFrame(np.arange(n_models) + noise)).values()
        )

    min_count = significance.compute_min_dataset_count(n_models * (n_models - 1) // 2)
    assert compute_min_p_value(min_count) < 0.05 <= compute_min_p_value(min_count - 1)


def test_drop_missing_scores_retains_the_most_scores(scores):
    unscored = scores.assign(d=np.nan)
    pd.testing.assert_frame_equal(significance.drop_missing_scores(unscored), scores)
    failed_once = scores.assign(a=scores["a"].drop(0))
    pd.testing.assert_frame_equal(significance.drop_missing_scores(failed_once), scores[1:])
    scored_once = scores.assign(d=scores["a"][:1])
    pd.testing.assert_frame_equal(significance.drop_missing_scores(scored_once), scores)
