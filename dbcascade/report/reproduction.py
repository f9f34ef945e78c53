"""The section of a paper's reproduction page that presents one experiment.

Times depend on the hardware, so the page has only their ratios to the `reference` model's.
"""

from collections.abc import Iterator
from dataclasses import replace

from dbcascade.experiment.results import Results
from dbcascade.report import reproduction_tables, tables
from dbcascade.report.document import Block, Heading, Table
from dbcascade.report.experiment_report import get_description_paragraphs
from dbcascade.report.experiment_summary import describe_missing_trials
from dbcascade.report.figures import CaptionedFigure
from dbcascade.report.published import REPRODUCTION_CRITERION, build_published_table
from dbcascade.report.reproduction_figures import build_paper_figures


def build_experiment_parts(results: Results) -> Iterator[Block | CaptionedFigure]:
    yield Heading(results.manifest["config"]["name"])
    yield _describe_protocols(results) + describe_missing_trials(results)
    if published_table := build_published_table(results, include_times=False):
        yield REPRODUCTION_CRITERION
        yield published_table
    yield from get_description_paragraphs(results)
    for title, table in (*_build_score_tables(results), *_build_method_tables(results)):
        if table.rows:
            yield Heading(title, 3)
            yield table
    if figures := list(build_paper_figures(results)):
        yield Heading("Figures", 3)
        yield from figures


def _describe_protocols(results: Results) -> list[str]:
    datasets_by_protocol: dict[str, list[str]] = {}
    for dataset, metadata in results.manifest["datasets"].items():
        datasets_by_protocol.setdefault(metadata["method"], []).append(dataset)
    return [
        f"{', '.join(datasets)}: {protocol}." for protocol, datasets in datasets_by_protocol.items()
    ]


def _build_score_tables(results: Results) -> Iterator[tuple[str, Table]]:
    """Yield the title and table of the primary metric, and of each with a published score."""
    reported_metrics = {results.metric}
    for model_config in results.manifest["config"]["models"]:
        reported_metrics.update(model_config["published"])
    for metric_name in results.metric_names:
        if metric_name in reported_metrics:
            table = tables.build_metric_table(results, metric_name)
            if results.grids:  # bold marks the best ranked model, and grid variants are unranked
                table = replace(table, rows=[list(map(str, row)) for row in table.rows])
            yield results.get_metric(metric_name).title, table


def _build_method_tables(results: Results) -> Iterator[tuple[str, Table]]:
    """Yield the title and table of each comparison that applies. A table may have no rows."""
    yield "Test accuracy by depth (%)", reproduction_tables.build_depth_table(results)
    if reference := results.manifest["config"]["reference"]:
        time_table = reproduction_tables.build_time_table(results, reference)
        yield f"Time as a multiple of that of {reference}", time_table
    is_dynamic = ["growth" in trials[0] for trials in results.finished_trials.values()]
    if all(is_dynamic):
        yield "Growth and pruning", reproduction_tables.build_growth_table(results)
    elif any(is_dynamic):
        yield "Network sizes", tables.build_network_table(results)
    yield "Local models", tables.build_local_models_table(results, include_times=False)
