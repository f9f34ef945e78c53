"""The report section on statistical significance, within each dataset and across datasets."""

from collections.abc import Iterator

import pandas as pd

from dbcascade.experiment.comparisons import (
    Comparisons,
    count_outcomes,
    get_reference_model,
)
from dbcascade.experiment.ranking import build_complete_scores, build_score_matrix
from dbcascade.experiment.results import Results
from dbcascade.model_selection import significance
from dbcascade.report.comparison_plots import plot_critical_difference
from dbcascade.report.document import Block, Heading, Table
from dbcascade.report.experiment_summary import (
    format_interval,
    format_p_relation,
    format_p_value,
    group_reference_comparisons,
)
from dbcascade.report.figures import CaptionedFigure, assign_model_colors
from dbcascade.report.ranking import MAX_TESTED_MODELS, select_tested_models
from dbcascade.utils.errors import format_count

MAX_EXPANDED_COMPARISONS = 10


def build_significance_section(
    results: Results, comparisons: Comparisons
) -> Iterator[Block | CaptionedFigure]:
    if not any(comparisons.values()):
        return
    yield Heading("Significance")
    reference = get_reference_model(results)
    if reference:
        yield from _build_reference_section(results, comparisons, reference)
    if (scores := build_complete_scores(results)) is not None:
        yield from _build_across_datasets_section(results, scores)
    yield from _build_within_dataset_section(results, comparisons, reference)


def _build_reference_section(
    results: Results, comparisons: Comparisons, reference: str
) -> Iterator[Block]:
    comparisons_by_model = group_reference_comparisons(results, comparisons)
    if not comparisons_by_model:
        return
    scores = build_score_matrix(results).dropna(how="all")
    pairs = [(reference, model) for model in comparisons_by_model]
    p_values = significance.run_pairwise_wilcoxon(scores, pairs)
    rows = []
    for model, model_comparisons in comparisons_by_model.items():
        wins, ties, losses = count_outcomes(model_comparisons, significant=False)
        significant_wins, _, significant_losses = count_outcomes(
            model_comparisons, significant=True
        )
        counts = [wins, ties, losses, significant_wins, significant_losses]
        rows.append([model, *map(str, counts), format_p_value(p_values[reference, model])])
    yield Heading(f"{reference} against each other model", 3)
    yield (
        f"The number of datasets on which {reference} has a better, equal or worse mean "
        f"{results.get_metric().name}, and on which the difference is significant."
    )
    header = ["Against", "Wins", "Ties", "Losses", "Significant wins", "Significant losses"]
    yield Table("reference", [*header, "Wilcoxon, Holm's p"], rows)
    yield from _describe_insufficient_power(len(scores), len(pairs))


def _build_across_datasets_section(
    results: Results, scores: pd.DataFrame
) -> Iterator[Block | CaptionedFigure]:
    n_datasets, n_models = scores.shape
    yield Heading("Across datasets", 3)
    if n_models > 2:
        p_value = significance.run_friedman_test(scores)
        yield f"Friedman's test over {n_datasets} datasets gives {format_p_relation(p_value)}."
    if n_models > MAX_TESTED_MODELS:
        yield f"Only the {MAX_TESTED_MODELS} models with the best mean rank are compared below."
    scores = select_tested_models(scores)
    mean_ranks = significance.compute_mean_ranks(scores)
    p_values = significance.run_pairwise_wilcoxon(scores)
    yield from _describe_insufficient_power(n_datasets, len(p_values))
    cliques = significance.find_cliques(list(mean_ranks.index), p_values)
    yield CaptionedFigure(
        "critical-difference",
        "Mean ranks. A bar joins models that do not differ significantly in Holm-adjusted "
        "Wilcoxon tests.",
        plot_critical_difference(mean_ranks, cliques, assign_model_colors(results)),
    )
    yield Heading("Pairwise tests across datasets", 3, collapsed=True)
    rows = [[*pair, format_p_value(p_value)] for pair, p_value in p_values.items()]
    yield Table("wilcoxon", ["Model", "Against", "Wilcoxon, Holm's p"], rows, n_label_columns=2)


def _describe_insufficient_power(n_datasets: int, n_pairs: int) -> Iterator[str]:
    min_datasets = significance.compute_min_dataset_count(n_pairs)
    if n_datasets < min_datasets:
        yield (
            f"With {format_count(n_pairs, 'pair')} of models, Wilcoxon's test needs at least "
            f"{min_datasets} datasets to reach significance, and has {n_datasets}. The absence of "
            "a significant difference is not evidence that the models are equal."
        )


def _build_within_dataset_section(
    results: Results, comparisons: Comparisons, reference: str | None
) -> Iterator[Block]:
    metric = results.get_metric()
    rows = [
        [
            dataset,
            comparison.model,
            comparison.other_model,
            metric.format_value(comparison.difference),
            format_interval(comparison, metric),
            format_p_value(comparison.p_value),
            format_p_value(comparison.adjusted_p_value),
        ]
        for dataset, dataset_comparisons in comparisons.items()
        for comparison in dataset_comparisons
    ]
    if reference:
        model_title, scope = "Reference", "the reference model's comparisons"
    else:
        model_title, scope = "Best", "every pair of models, since any model could have been best"
    yield Heading("Within each dataset", 3, collapsed=len(rows) > MAX_EXPANDED_COMPARISONS)
    yield (
        f"{reference or 'The best model'} against every other, on {metric.name}. A difference is "
        f"significant if Holm's p is below {significance.ALPHA}. The adjustment is for {scope}. "
        "A positive difference favors the first model. The intervals are not adjusted."
    )
    yield _describe_tests(comparisons)
    header = ["Dataset", model_title, "Against", "Difference", "95% interval", "p", "Holm's p"]
    yield Table("significance", header, rows, n_label_columns=3)


def _describe_tests(comparisons: Comparisons) -> list[str]:
    datasets_by_test: dict[str, list[str]] = {}
    for dataset, dataset_comparisons in comparisons.items():
        for test in dict.fromkeys(comparison.test for comparison in dataset_comparisons):
            datasets_by_test.setdefault(test, []).append(dataset)
    return [f"{', '.join(datasets)}: {test}." for test, datasets in datasets_by_test.items()]
