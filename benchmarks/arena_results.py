"""The TabArena, ablation and direct comparison sections of the results page."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from benchmarks.pages import NOT_RUN, build_dataset_table, compute_fit_time_ratio, pair_fits
from benchmarks.suite import (
    ABLATIONS,
    ARENA_BASELINES,
    ARENA_DATASETS,
    BEST_CASCADE,
    CASCADE,
    CATBOOST,
    DEVELOPMENT_DATASETS,
    EVALUATION_DATASETS,
    GENERATED_SHAPES,
    LARGE_ARENA_ROWS,
    PRESETS,
    REFERENCE,
    SLOW_PEERS,
    ModelSpec,
)
from dbcascade.datasets.catalog import CATALOG
from dbcascade.model_selection.significance import compute_mean_ranks
from dbcascade.report.document import Block, Heading, Table

RATIO_BOUNDS = (0.75, 1.33)
N_BOOTSTRAP_SAMPLES = 5000
HALVES = {"Development": DEVELOPMENT_DATASETS, "Evaluation": EVALUATION_DATASETS}
LARGE_DATASETS = [name for name in ARENA_DATASETS if CATALOG[name].shape[0] >= LARGE_ARENA_ROWS]
SUBSETS = HALVES | {f"{LARGE_ARENA_ROWS:,} rows or more": LARGE_DATASETS}


def compute_score_ratios(fits: pd.DataFrame, title: str, reference_title: str) -> pd.DataFrame:
    """Return per-dataset means over the splits that both models ran, and their score `ratio`."""
    means = pair_fits(fits, title, reference_title).groupby("dataset").mean(numeric_only=True)
    return means.assign(ratio=means["score"] / means["score_reference"])


def _stack_score_ratios(
    fits: pd.DataFrame, titles: Sequence[str], reference_title: str
) -> pd.DataFrame:
    """Return the `ratio` to the model `reference_title` for each `model` and `dataset`."""
    ratios = {title: compute_score_ratios(fits, title, reference_title) for title in titles}
    return pd.concat(ratios, names=["model"]).reset_index()


def _compute_log_ratios(ratios: pd.Series) -> pd.Series:
    return np.log(ratios.clip(*RATIO_BOUNDS))


def _format_geometric_mean(ratios: pd.Series) -> str:
    if ratios.empty:
        return NOT_RUN
    return f"{np.exp(_compute_log_ratios(ratios).mean()):.3f}"


def _format_bootstrap_interval(ratios: pd.Series) -> str:
    rng = np.random.default_rng(0)
    samples = rng.choice(_compute_log_ratios(ratios), (N_BOOTSTRAP_SAMPLES, len(ratios)))
    low, high = np.exp(np.quantile(samples.mean(axis=1), [0.025, 0.975]))
    return f"{low:.3f} to {high:.3f}"


def _format_wins_and_losses(ratios: pd.Series) -> str:
    return f"{(ratios < 1).sum()} to {(ratios > 1).sum()}"


def _build_ratio_table(fits: pd.DataFrame, titles: Sequence[str]) -> Table:
    header = ["Model", "Datasets", "Score ratio", "95% interval", *SUBSETS]
    header += ["Worst ratio", "Fit time (s)"]
    rows = []
    for title in titles:
        means = compute_score_ratios(fits, title, REFERENCE.title)
        ratios = means["ratio"]
        ratios_by_subset = [ratios[ratios.index.isin(names)] for names in SUBSETS.values()]
        rows.append(
            [
                title,
                str(len(means)),
                _format_geometric_mean(ratios),
                _format_bootstrap_interval(ratios),
                *map(_format_geometric_mean, ratios_by_subset),
                f"{ratios.max():.2f}",
                f"{means['fit_seconds'].sum():.0f}",
            ]
        )
    return Table("", header, rows)


def _format_head_to_head(fits: pd.DataFrame, title: str) -> list[str]:
    """Format the cascade's wins and losses, p-value and fit time ratio against `title`."""
    if title == CASCADE.title:
        return ["", "", ""]
    means = compute_score_ratios(fits, CASCADE.title, title)
    ratios = means["ratio"]
    return [
        _format_wins_and_losses(ratios),
        f"{wilcoxon(np.log(ratios)).pvalue:.2g}",
        f"{compute_fit_time_ratio(means):.2f}",
    ]


def _build_rank_table(fits: pd.DataFrame, titles: Sequence[str]) -> Table:
    first_splits = fits[fits["model"].isin(titles) & (fits["split"] == 0)]
    scores = first_splits.pivot_table("score", "dataset", "model").dropna()
    subsets = {"All": ARENA_DATASETS, **HALVES}
    ranks_by_subset = [
        compute_mean_ranks(-scores[scores.index.isin(names)]) for names in subsets.values()
    ]
    header = ["Model", *(f"Mean rank, {name.lower()}" for name in subsets)]
    header += ["dbcascade wins to losses", "p", "dbcascade time / model time"]
    rows = []
    for title in titles:
        ranks = [f"{subset_ranks[title]:.2f}" for subset_ranks in ranks_by_subset]
        rows.append([title, *ranks, *_format_head_to_head(fits, title)])
    return Table("", header, rows)


def _build_paired_table(
    fits: pd.DataFrame, labels: Sequence[str], pairs: dict[tuple[str, ...], tuple[str, str]]
) -> Table:
    """Tabulate the ratios of a model to a reference, on the splits that both ran.

    `pairs` maps the cells under `labels` to the titles of the model and of its reference.
    """
    header = [*labels, "Splits", "Score ratio", "95% interval", "Wins to losses", "Fit time ratio"]
    rows = []
    for cells, titles in pairs.items():
        means = compute_score_ratios(fits, *titles)
        if means.empty:
            rows.append([*cells, *[NOT_RUN] * (len(header) - len(cells))])
            continue
        rows.append(
            [
                *cells,
                str(len(pair_fits(fits, *titles))),
                _format_geometric_mean(means["ratio"]),
                _format_bootstrap_interval(means["ratio"]),
                _format_wins_and_losses(means["ratio"]),
                f"{compute_fit_time_ratio(means):.2f}",
            ]
        )
    return Table("", header, rows, n_label_columns=len(labels))


def _build_variant_table(fits: pd.DataFrame, variants: Sequence[ModelSpec]) -> Table:
    pairs = {(variant.title,): (variant.title, CASCADE.title) for variant in variants}
    return _build_paired_table(fits, ["Variant"], pairs)


def _build_generated_time_table(fits: pd.DataFrame) -> Table:
    titles = [CASCADE.title, CATBOOST.title]
    seconds = fits.pivot_table("fit_seconds", "dataset", "model", aggfunc="median")
    seconds = seconds.reindex(index=list(GENERATED_SHAPES), columns=titles)
    seconds["ratio"] = seconds[CASCADE.title] / seconds[CATBOOST.title]
    cells = seconds.map("{:.2f}".format, na_action="ignore").astype(object).fillna(NOT_RUN)
    rows = [
        ["{:,} x {}".format(*shape), *cells.loc[name]] for name, shape in GENERATED_SHAPES.items()
    ]
    return Table("", ["Rows x columns", *(f"{title} (s)" for title in titles), "Ratio"], rows)


def build_arena_blocks(fits: pd.DataFrame, generated_fits: pd.DataFrame) -> Iterator[Block]:
    """Compare all models in `fits`, which must include `CASCADE` and `REFERENCE`."""
    finished_titles = set(fits["model"])
    baselines = [model.title for model in ARENA_BASELINES if model.title in finished_titles]
    presets = [model.title for model in PRESETS if model.title in finished_titles]
    titles = [CASCADE.title, *baselines]

    yield "Scores are ratios to the reference model, bagged LightGBM. Lower is better."
    yield _build_ratio_table(fits, [CASCADE.title, *presets, *baselines])
    missing_titles = [
        model.title for model in (*ARENA_BASELINES, *PRESETS) if model.title not in finished_titles
    ]
    if missing_titles:
        yield f"Not run: {'; '.join(missing_titles)}."
    yield (
        "Ranks use the first split of each dataset that every model ran. The p-values are from "
        "the Wilcoxon test over datasets, without adjustment."
    )
    yield _build_rank_table(fits, titles)

    cascade_fits = fits[fits["model"] == CASCADE.title]
    latencies_ms = 1000 * cascade_fits.groupby("dataset")["single_row_seconds"].mean()
    yield (
        f"Single-row prediction latency is {latencies_ms.median():.1f} ms on the median dataset "
        f"and {latencies_ms.max():.1f} ms on the slowest."
    )

    if not generated_fits.empty:
        yield "Fit time against default CatBoost on generated tables, as the median over seeds:"
        yield _build_generated_time_table(generated_fits)

    ratios = _stack_score_ratios(fits, titles, REFERENCE.title)
    for half_name, dataset_names in HALVES.items():
        yield Heading(f"{half_name} half", 3)
        yield build_dataset_table(ratios, dataset_names, titles, "ratio", decimals=3)


def build_ablation_blocks(fits: pd.DataFrame) -> Iterator[Block]:
    yield (
        "Ratios to the default cascade, on every split of the development half. A score ratio "
        "above 1 is worse. Each variant is paired with the default on the same splits and seeds, "
        "and the interval is a bootstrap of those paired ratios over datasets. Wins and losses "
        "count datasets."
    )
    yield _build_variant_table(fits, ABLATIONS)
    yield "The same ratios for the presets, on the first split of all datasets:"
    yield _build_variant_table(fits, PRESETS)


def build_direct_comparison_blocks(fits: pd.DataFrame) -> Iterator[Block]:
    """Compare the cascade with `SLOW_PEERS`, given the first split's `fits` of each of them."""
    dataset_names = fits["dataset"].unique()
    row_counts = [CATALOG[name].shape[0] for name in dataset_names]
    yield (
        f"The first split of the {len(dataset_names)} TabArena datasets that every model finished, "
        f"with {min(row_counts):,} to {max(row_counts):,} rows. The ratios are the cascade's over "
        "the peer's, so below 1 the cascade is more accurate or faster."
    )
    titles = [CASCADE.title, BEST_CASCADE.title]
    peer_titles = [peer.title for peer in SLOW_PEERS]
    pairs = {pair: pair for pair in product(titles, peer_titles)}
    yield _build_paired_table(fits, ["Model", "Peer"], pairs)
    yield "Each score divided by the default cascade's:"
    ratios = _stack_score_ratios(fits, titles + peer_titles, CASCADE.title)
    yield build_dataset_table(ratios, dataset_names, titles + peer_titles, "ratio", decimals=3)
