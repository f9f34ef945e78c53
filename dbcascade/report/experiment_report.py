"""The sections of an experiment report, in order."""

from collections.abc import Iterator

from dbcascade.experiment.comparisons import Comparison, Comparisons, compare_models
from dbcascade.experiment.results import Results
from dbcascade.experiment.run_directory import Manifest
from dbcascade.metrics.definitions import RESOURCE_METRICS
from dbcascade.report import experiment_summary as summary
from dbcascade.report import tables
from dbcascade.report.document import Block, Heading
from dbcascade.report.figures import (
    CaptionedFigure,
    build_dataset_figures,
    build_sweep_figures,
    build_time_figures,
)
from dbcascade.report.goal_summary import describe_goals
from dbcascade.report.published import REPRODUCTION_CRITERION, build_published_table
from dbcascade.report.ranking import (
    build_ranking_blocks,
    describe_overall_ranking,
    describe_ranking_omissions,
)
from dbcascade.report.significance import build_significance_section

MAX_MODELS_PER_CLASS_TABLE = 8
MAX_LISTED_FAILURES = 20


def build_report_parts(results: Results) -> Iterator[Block | CaptionedFigure]:
    comparisons = compare_models(results)
    yield Heading(results.manifest["config"]["name"], 1)
    yield Heading("Ranking")
    yield from build_ranking_blocks(results, comparisons)
    yield from describe_goals(results)
    yield from _build_conclusion_section(results, comparisons)
    if caveats := list(_build_caveat_blocks(results)):
        yield Heading("Caveats")
        yield from caveats
    yield from _build_published_section(results)
    yield from get_description_paragraphs(results)
    yield from _build_score_section(results)
    for figure in build_time_figures(results):
        yield Heading("Score against time")
        yield figure
    yield from build_significance_section(results, comparisons)
    yield from _build_model_sections(results)
    if sweep_figures := list(build_sweep_figures(results)):
        yield Heading("Hyperparameter sweeps", collapsed=True)
        yield from sweep_figures
    for dataset in results.manifest["datasets"]:
        yield from _build_dataset_section(results, dataset, comparisons[dataset])
    yield from _build_method_section(results)


def get_description_paragraphs(results: Results) -> list[str]:
    lines = results.manifest["config"]["description"].split("\n")
    return [line for line in lines if line.strip()]


def describe_hardware(results: Results) -> str:
    return _format_environment(results.manifest)


def _format_environment(manifest: Manifest) -> str:
    hardware, versions = manifest["hardware"], manifest["versions"]
    software = ", ".join(f"{name} {versions[name]}" for name in versions if name != "code")
    return f"Run on {hardware['cpus']} CPUs ({hardware['processor']}) with {software}."


def _build_conclusion_section(results: Results, comparisons: Comparisons) -> Iterator[Block]:
    sentences = describe_overall_ranking(results)
    sentences += summary.describe_reference_comparisons(results, comparisons)
    for dataset, dataset_comparisons in comparisons.items():
        sentences.append(summary.describe_conclusion(results, dataset, dataset_comparisons))
        if summary.is_baseline_unbeaten(results, dataset):
            sentences += [
                f"{dataset}: {text}" for text in summary.describe_baseline(results, dataset)
            ]
    yield Heading("Conclusions")
    yield sentences


def _build_caveat_blocks(results: Results) -> Iterator[Block]:
    sentences = [
        f"{dataset}: {sentence}"
        for dataset in results.manifest["datasets"]
        for sentence in summary.describe_caveats(results, dataset)
    ]
    sentences += describe_ranking_omissions(results)
    sentences += summary.describe_missing_trials(results) + summary.describe_grids(results)
    if sentences:
        yield sentences
    if unfinished := [trial for trial in results.records if trial["status"] != "ok"]:
        yield (
            f"{len(unfinished)} of {len(results.records)} trials have no result; "
            "run the experiment again to retry them."
        )
        yield [
            f"{trial['dataset']}, {trial['model']}, split {trial['split']}: "
            f"{trial.get('error', 'not run')}"
            for trial in unfinished[:MAX_LISTED_FAILURES]
        ]


def _build_published_section(results: Results) -> Iterator[Block]:
    if table := build_published_table(results):
        yield Heading("Published and measured scores")
        yield REPRODUCTION_CRITERION
        yield table


def _build_score_section(results: Results) -> Iterator[Block]:
    yield Heading("Scores")
    emphasis = "with the best in bold"
    if results.grids:
        emphasis = "with the best ranked model in bold; a grid's variants are not ranked"
    yield f"Mean ± standard deviation over the splits, {emphasis}."
    for metric_name in dict.fromkeys([results.metric, *results.metric_names, *RESOURCE_METRICS]):
        is_primary = metric_name == results.metric
        if is_primary or results.summary[metric_name].notna().any():
            yield Heading(results.get_metric(metric_name).title, 3, collapsed=not is_primary)
            yield tables.build_metric_table(results, metric_name)


def _build_model_sections(results: Results) -> Iterator[Block]:
    for title, table in [
        ("Network sizes", tables.build_network_table(results)),
        ("Local models", tables.build_local_models_table(results)),
    ]:
        if table.rows:
            yield Heading(title, collapsed=True)
            yield table


def _build_dataset_section(
    results: Results, dataset: str, comparisons: list[Comparison]
) -> Iterator[Block | CaptionedFigure]:
    models = list(results.rank_models(dataset).index[:MAX_MODELS_PER_CLASS_TABLE])
    if not models:
        return
    yield Heading(f"{dataset} in detail", collapsed=True)
    if details := summary.describe_details(results, dataset, comparisons):
        yield details
    if results.is_classification:
        for metric_name, title in [("recall", "Recall"), ("f1", "F1")]:
            yield f"{title} (%) by class, over the test rows of all splits."
            yield tables.build_class_table(results, dataset, models, metric_name)
    yield from build_dataset_figures(results, dataset)


def _build_method_section(results: Results) -> Iterator[Block]:
    yield Heading("Data and method", collapsed=True)
    yield tables.build_dataset_table(results)
    messages = [
        f"{dataset}: {message}."
        for dataset, metadata in results.manifest["datasets"].items()
        for message in metadata["notes"]
    ]
    messages += _describe_external_inputs(results)
    if messages:
        yield messages

    sources = results.manifest.get("sources")  # the manifests of compared runs, by label
    for label, manifest in (sources or {"": results.manifest}).items():
        yield (
            f"{label and f'{label}: '}{_format_environment(manifest)} The seed was "
            f"{manifest['config']['seed']}; manifest.json has the full configuration."
        )
    if thread_counts := sorted(set(results.trials["threads"].dropna())):
        counts = " or ".join(f"{count:.0f}" for count in thread_counts)
        yield f"Each trial used {counts} of the CPUs."


def _describe_external_inputs(results: Results) -> list[str]:
    """Describe the input encoding that each user-supplied estimator received."""
    datasets_by_input: dict[tuple[str, str], list[str]] = {}
    for trial in results.records:
        if encoding := trial.get("inputs"):
            family = results.manifest["models"][trial["model"]]["family"]
            datasets_by_input.setdefault((family, encoding), []).append(trial["dataset"])
    return [
        f"{family} received {encoding} inputs on {', '.join(dict.fromkeys(datasets))}."
        for (family, encoding), datasets in datasets_by_input.items()
    ]
