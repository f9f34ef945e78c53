"""The section of the results page for the classic classification datasets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.pages import NOT_RUN, build_dataset_table, compute_fit_time_ratio, pair_fits
from benchmarks.suite import CASCADE, CLASSIC_DATASETS, CLASSIC_MODELS, CLASSIC_TEST_SIZE, XGBOOST
from dbcascade.model_selection.significance import ALPHA, compute_mean_ranks, run_corrected_t_test
from dbcascade.report.document import Block, Table

MODEL_TITLES = [model.title for model in CLASSIC_MODELS]
ERROR_OFFSET = 0.2  # percentage points; keeps near-zero error rates from dominating a ratio
SUMMARY_COLUMNS = [
    "Error ratio",
    "Log-loss ratio",
    "Mean rank",
    "Fit time (s)",
    "dbcascade time / model time",
]


def _compute_ratio_to_xgboost(
    fits: pd.DataFrame, title: str, metric: str, offset: float = 0.0
) -> float:
    """Return the geometric mean over datasets of the ratio of `metric` + `offset`."""
    means = pair_fits(fits, title, XGBOOST.title).groupby("dataset").mean(numeric_only=True)
    ratios = (means[metric] + offset) / (means[f"{metric}_reference"] + offset)
    return np.exp(np.log(ratios).mean())


def _build_summary_table(fits: pd.DataFrame) -> Table:
    ranks = compute_mean_ranks(-fits.pivot_table("error", "dataset", "model"))
    rows = []
    for title in MODEL_TITLES:
        if title not in ranks:
            rows.append([title, *(NOT_RUN for _ in SUMMARY_COLUMNS)])
            continue
        fit_seconds = fits.loc[fits["model"] == title, "fit_seconds"].sum()
        time_ratio = compute_fit_time_ratio(pair_fits(fits, CASCADE.title, title))
        rows.append(
            [
                title,
                f"{_compute_ratio_to_xgboost(fits, title, 'error', ERROR_OFFSET):.3f}",
                f"{_compute_ratio_to_xgboost(fits, title, 'log_loss'):.3f}",
                f"{ranks[title]:.2f}",
                f"{fit_seconds:.0f}",
                f"{time_ratio:.2f}",
            ]
        )
    return Table("", ["Model", *SUMMARY_COLUMNS], rows)


def _describe_losses_to_xgboost(fits: pd.DataFrame) -> str:
    errors = fits.pivot_table("error", ["dataset", "split"], "model")
    errors = errors.reindex(columns=[CASCADE.title, XGBOOST.title]).dropna()
    test_train_ratio = CLASSIC_TEST_SIZE / (1 - CLASSIC_TEST_SIZE)
    losses = []
    for dataset_name, split_errors in errors.groupby("dataset"):
        differences = (split_errors[CASCADE.title] - split_errors[XGBOOST.title]).to_numpy()
        if differences.mean() > 0:
            p_value = run_corrected_t_test(differences, test_train_ratio)
            suffix = ", significant" if p_value < ALPHA else ""
            losses.append(
                f"{dataset_name} by {differences.mean():.2f} points (p = {p_value:.2f}{suffix})"
            )
    return (
        "Datasets where dbcascade has a higher error than XGBoost, with the corrected resampled "
        f"t-test: {'; '.join(losses) or 'none'}."
    )


def build_classic_blocks(fits: pd.DataFrame) -> Iterator[Block]:
    finished_titles = [title for title in MODEL_TITLES if title in set(fits["model"])]
    yield _build_summary_table(fits)
    yield "Error rate (%):"
    yield build_dataset_table(fits, CLASSIC_DATASETS, finished_titles, "error", decimals=2)
    yield _describe_losses_to_xgboost(fits)
