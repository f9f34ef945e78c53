"""The commands for experiments: `init`, `run`, `report`, `reproduce` and `list`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbcascade.cli.arguments import DeviceOption, JobsOption, TargetOption, make_set_option
from dbcascade.cli.console import log_message, print_table, sanitize_text, show_progress
from dbcascade.cli.streams import ignore_broken_pipe
from dbcascade.utils.errors import InputError, format_count

if TYPE_CHECKING:
    from dbcascade.experiment.results import Results


class FigureFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"
    png = "png"


def handle_init(
    table: Annotated[
        Path,
        typer.Argument(
            help="Input data: a table such as a CSV, Excel or Parquet file, or a directory of "
            "images."
        ),
    ],
    target: TargetOption = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Experiment file to write. Must not exist yet.")
    ] = Path("experiment.yaml"),
    settings: Annotated[
        list[str] | None,
        make_set_option("Set a read option (`drop=a,b`), which is written to the experiment file."),
    ] = None,
) -> None:
    """Write an experiment file that compares models on a dataset."""
    from dbcascade.cli.printing import print_dataset
    from dbcascade.commands.init import write_experiment
    from dbcascade.commands.overrides import parse_read_options

    dataset = write_experiment(table, parse_read_options(settings or [], target), output)
    print_dataset(dataset)
    print(f"\nWrote {output}. Next: dbcascade run {output}")


@ignore_broken_pipe()
def handle_run(
    experiment: Annotated[
        str,
        typer.Argument(
            help="Experiment file (YAML), or the name of a bundled experiment, as shown by "
            "`dbcascade list`."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIRECTORY",
            help="Run directory for the trials, tables and reports. An existing run is resumed.",
            show_default="results/NAME",
        ),
    ] = None,
    jobs: JobsOption = None,
    settings: Annotated[
        list[str] | None,
        make_set_option(
            "Override a key of the experiment file (`protocol.repeats=5`), a hyperparameter of "
            "every model that has it (`width=64`) or of one model (`dbn.width=64`), or a read "
            "option of every dataset (`drop=a,b`)."
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Run the trials on the Dask scheduler at this address (`tcp://HOST:8786`), or "
            "start a cluster on this machine with `local`. Requires the `dask` extra.",
        ),
    ] = None,
    device: DeviceOption = None,
    save_models: Annotated[
        bool,
        typer.Option(
            "--save-models",
            help="Save each trial's fitted model under `models/` in the run directory.",
        ),
    ] = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune",
            help="Delete superseded trials, tables and models after a run in which every trial "
            "succeeded.",
        ),
    ] = False,
) -> None:
    """Run or resume an experiment, and write its tables and reports."""
    from dbcascade.commands.overrides import parse_settings
    from dbcascade.commands.run import run_experiment

    overrides = parse_settings(settings or [])
    if save_models:
        overrides["save_models"] = True
    if device:
        overrides["device"] = device.value
    with show_progress():
        results = run_experiment(
            experiment,
            out=out,
            settings=overrides,
            jobs=jobs,
            scheduler=scheduler,
            prune=prune,
            say=log_message,
        )
    _print_results(results)
    raise typer.Exit(1 if results.failures else 0)


def handle_report(
    run_dir: Annotated[
        list[Path],
        typer.Argument(
            help="Run directory written by `dbcascade run`. Several are compared on the splits "
            "that they share."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIRECTORY",
            help="Output directory for a comparison of several runs.",
            show_default="A-vs-B, next to A",
        ),
    ] = None,
    figures: Annotated[
        FigureFormat,
        typer.Option(
            help="Format in which to write the figures. SVG files are always written too."
        ),
    ] = FigureFormat.svg,
) -> None:
    """Rebuild the tables and reports of a run from its stored trials, or compare runs."""
    from dbcascade.commands.run import compare_runs, rebuild_report

    if len(run_dir) > 1:
        _print_results(compare_runs(run_dir, out, figures.value, log_message))
    elif out:
        raise InputError("--out is for comparing several run directories; got one")
    else:
        _print_results(rebuild_report(run_dir[0], figures.value, log_message))


@ignore_broken_pipe()
def handle_reproduce(
    paper: Annotated[
        str | None,
        typer.Argument(
            help="Paper to reproduce: `brb`, `cascade`, `dynamic_dbn`, `fuzzy_ensemble` or "
            "`fuzzy_network`.",
            show_default="all",
        ),
    ] = None,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIRECTORY", help="Output directory, with one subdirectory per paper."
        ),
    ] = Path("results/reproduce"),
    full: Annotated[
        bool,
        typer.Option("--full", help="Run the paper's full protocol instead of the shortened one."),
    ] = False,
    jobs: JobsOption = None,
) -> None:
    """Compare a paper's published scores with measured ones."""
    from dbcascade.commands.reproduce import PAGE_NAME, reproduce_paper, select_papers
    from dbcascade.report.published import build_published_table

    has_failures = False
    for name in select_papers(paper):
        with show_progress():
            runs = reproduce_paper(
                name, out / name, full=full, n_jobs=jobs, log_callback=log_message
            )
        has_failures |= any(results.failures for results in runs)
        for table in filter(None, map(build_published_table, runs)):
            print_table(table.header, table.rows, table.n_label_columns)
        print(f"\nReport: {out / name / PAGE_NAME}")
    raise typer.Exit(1 if has_failures else 0)


def handle_list() -> None:
    """List the bundled experiments, datasets and model kinds."""
    from dbcascade.datasets.catalog import CATALOG, describe_source, list_bundled_experiments
    from dbcascade.models.registry import MODEL_KINDS

    print("Experiments:", ", ".join(list_bundled_experiments()), end="\n\n")
    dataset_rows = [
        [name, describe_source(name), *(f"{size:,}" for size in entry.shape)]
        for name, entry in CATALOG.items()
    ]
    print_table(["Dataset", "Source", "Rows", "Columns"], dataset_rows, n_label_columns=2)
    print()
    model_rows = [
        [name, " or ".join(model_kind.class_names), model_kind.description]
        for name, model_kind in MODEL_KINDS.items()
    ]
    print_table(["Model kind", "Task", "Description"], model_rows, n_label_columns=3)


def _print_results(results: Results) -> None:
    from dbcascade.experiment.comparisons import compare_models
    from dbcascade.report.experiment_summary import (
        describe_dataset_result,
        describe_grids,
        describe_missing_trials,
        describe_reference_comparisons,
    )
    from dbcascade.report.goal_summary import describe_goals
    from dbcascade.report.ranking import build_overall_table, describe_overall_ranking
    from dbcascade.report.tables import build_overview_table

    for table in filter(None, [build_overview_table(results), build_overall_table(results)]):
        print_table(table.header, table.rows, table.n_label_columns)
        print()
    comparisons = compare_models(results)
    for dataset, dataset_comparisons in comparisons.items():
        print(
            *map(sanitize_text, describe_dataset_result(results, dataset, dataset_comparisons)),
            sep="\n  ",
        )
    for line in (
        describe_goals(results)
        + describe_overall_ranking(results)
        + describe_reference_comparisons(results, comparisons)
        + describe_grids(results)
        + describe_missing_trials(results)
    ):
        print(sanitize_text(line))
    if results.failures:
        trial_count = format_count(len(results.failures), "trial")
        print(
            f"{trial_count} failed; trials.csv has the errors. Run the experiment again to retry."
        )
    print(f"Report: {results.directory.path / 'report.html'}")
