"""The ranking that opens an experiment report, on one dataset or across several."""

from collections.abc import Iterator
from math import nan

import pandas as pd

from dbcascade.experiment.comparisons import Comparison, Comparisons
from dbcascade.experiment.ranking import (
    build_complete_scores,
    build_score_matrix,
    rank_across_datasets,
)
from dbcascade.experiment.results import Results
from dbcascade.metrics.definitions import METRICS, Metric
from dbcascade.model_selection import significance
from dbcascade.report import tables
from dbcascade.report.document import Block, Table
from dbcascade.report.experiment_summary import format_interval, is_baseline_unbeaten, join_names

MAX_TESTED_MODELS = 20
NORMALIZED_SCORE = Metric("normalized score", 1, ".3f", True)
_MEAN_RANK = Metric("mean rank", 1, ".2f", False)
_COST_METRICS = {name: METRICS[name] for name in ("fit_seconds", "peak_memory_mb")}


def build_ranking_blocks(results: Results, comparisons: Comparisons) -> Iterator[Block]:
    dataset, *other_datasets = results.manifest["datasets"]
    if overall_table := build_overall_table(results):
        yield overall_table
        yield (
            f"The normalized score is the mean {results.get_metric().name} on a scale where each "
            f"dataset's best model has 1, and the {results.manifest['baseline']} or worse has 0."
        ) + _describe_unnormalized_datasets(results)
    elif other_datasets or results.get_compared_scores(dataset).empty:
        yield tables.build_overview_table(results)
    else:
        yield _build_dataset_table(results, dataset, comparisons[dataset])


def _describe_unnormalized_datasets(results: Results) -> str:
    names = [name for name in results.manifest["datasets"] if is_baseline_unbeaten(results, name)]
    return f" It omits {join_names(names)}, where no model beats that baseline." if names else ""


def build_overall_table(results: Results) -> Table | None:
    """Return the ranking across datasets, or None for fewer than 2 datasets or models."""
    scores = build_complete_scores(results)
    if scores is None:
        return None
    ranking = rank_across_datasets(results, scores)
    metrics = {"mean_rank": _MEAN_RANK, "normalized_score": NORMALIZED_SCORE} | _COST_METRICS
    columns = _format_labels(ranking["mean_rank"]) | _format_columns(ranking, metrics)
    return Table("ranking", list(columns), list(zip(*columns.values(), strict=True)), 2)


def _build_dataset_table(results: Results, dataset: str, comparisons: list[Comparison]) -> Table:
    metric, scores = results.get_metric(), results.get_compared_scores(dataset)
    ranking = results.rank_models(dataset).loc[scores.index]
    columns = _format_labels(-results.sign * scores)
    columns[metric.title] = tables.format_scores(results, ranking, results.metric)
    if comparisons:
        leads = {item.other_model: metric.format_value(item.difference) for item in comparisons}
        intervals = {item.other_model: format_interval(item, metric) for item in comparisons}
        columns[f"Lead of {comparisons[0].model}"] = [leads.get(name, "") for name in scores.index]
        columns["95% interval"] = [intervals.get(name, "") for name in scores.index]
    columns |= _format_columns(ranking, _COST_METRICS)
    baseline_score = metric.format_value(results.compute_baseline_score(dataset, results.metric))
    baseline_row = ["", results.manifest["baseline"], baseline_score] + [""] * (len(columns) - 3)
    return Table("ranking", list(columns), [*zip(*columns.values(), strict=True), baseline_row], 2)


def _format_labels(losses: pd.Series) -> dict[str, list[str]]:
    """Return the rank and the name of each model in `losses`. Tied models share a rank."""
    ranks = losses.map("{:.12g}".format).astype(float).rank(method="min")
    return {"Rank": [f"{rank:.0f}" for rank in ranks], "Model": list(losses.index)}


def _format_columns(table: pd.DataFrame, metrics: dict[str, Metric]) -> dict[str, list[str]]:
    """Format those of the columns `metrics` that have a value, by title."""
    return {
        metric.title: list(map(metric.format_value, table[name]))
        for name, metric in metrics.items()
        if table[name].notna().any()
    }


def select_tested_models(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of the `MAX_TESTED_MODELS` models with the best mean rank, best first."""
    return scores[significance.compute_mean_ranks(scores).index[:MAX_TESTED_MODELS]]


def describe_overall_ranking(results: Results) -> list[str]:
    """Return a sentence on the best model across datasets, if there is such a ranking."""
    scores = build_complete_scores(results)
    if scores is None:
        return []
    mean_ranks = significance.compute_mean_ranks(scores)
    leaders = list(mean_ranks.index[mean_ranks == mean_ranks.iloc[0]])
    if len(leaders) > 1:
        return [f"Across {len(scores)} datasets, {join_names(leaders)} tie for the best mean rank."]
    p_values = significance.run_pairwise_wilcoxon(select_tested_models(scores))
    beaten_models = [
        model
        for model in mean_ranks.index[1:]
        if p_values.get((leaders[0], model), nan) < significance.ALPHA
    ]
    outcome = "but is not significantly better than any other model"
    if beaten_models:
        outcome = f"and is significantly better than {join_names(beaten_models)}"
    elif len(scores) < significance.compute_min_dataset_count(len(p_values)):
        outcome = "but so few datasets cannot show significance"
    return [f"Across {len(scores)} datasets, {leaders[0]} has the best mean rank, {outcome}."]


def describe_ranking_omissions(results: Results) -> list[str]:
    """Name the models and datasets that missing scores exclude from the ranking across datasets."""
    scores, all_scores = build_complete_scores(results), build_score_matrix(results)
    if scores is None or scores.shape == all_scores.shape:
        return []
    names = [*all_scores.columns.drop(scores.columns), *all_scores.index.drop(scores.index)]
    return [f"The ranking and tests across datasets omit {join_names(names)}, for missing scores."]
