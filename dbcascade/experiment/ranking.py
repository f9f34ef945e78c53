"""The ranking of models across datasets, by mean rank and by a normalized score."""

import pandas as pd

from dbcascade.experiment.results import Results
from dbcascade.model_selection.significance import compute_mean_ranks, drop_missing_scores


def build_score_matrix(results: Results) -> pd.DataFrame:
    """Return scores of shape (n_datasets, n_compared_models); higher is better, NaN is missing.

    Datasets that are scored on their training rows are no evidence, and are omitted.
    """
    scores = {
        dataset: results.get_compared_scores(dataset)
        for dataset, metadata in results.manifest["datasets"].items()
        if metadata["protocol"]["kind"] != "in_sample"
    }
    matrix = pd.DataFrame(scores, dtype=float).T.reindex(columns=results.compared_models)
    return results.sign * matrix


def build_complete_scores(results: Results) -> pd.DataFrame | None:
    """Return the score matrix without missing values, or None for under 2 datasets or models."""
    scores = drop_missing_scores(build_score_matrix(results))
    return scores if min(scores.shape) > 1 else None


def normalize_scores(scores: pd.DataFrame, baselines: pd.Series) -> pd.DataFrame:
    """Scale each row so that its best score is 1, and its baseline or any lower score is 0.

    A row is NaN if it has no baseline, or if no model beats the baseline.
    """
    gains = scores.sub(baselines, axis=0).clip(lower=0)
    return gains.div(gains.max(axis=1), axis=0)


def rank_across_datasets(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """Summarize each model in the complete score matrix `scores`, best mean rank first.

    The columns are `mean_rank`, the means of `normalized_score` and `fit_seconds`, and the highest
    `peak_memory_mb`.
    """
    baselines = scores.index.to_series().apply(
        results.compute_baseline_score, args=(results.metric,)
    )
    groups = results.summary[results.summary["dataset"].isin(scores.index)].groupby("model")
    return (
        compute_mean_ranks(scores)
        .to_frame("mean_rank")
        .assign(
            normalized_score=normalize_scores(scores, results.sign * baselines).mean(),
            fit_seconds=groups["fit_seconds"].mean(),
            peak_memory_mb=groups["peak_memory_mb"].max(),
        )
    )
