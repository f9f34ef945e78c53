"""The commands that use a saved model: `predict` and `inspect`."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from dbcascade.cli.arguments import (
    JsonOption,
    ModelArgument,
    TableArgument,
    make_set_option,
)
from dbcascade.cli.console import (
    capture_goal_warnings,
    log_message,
    log_messages,
    print_json,
    show_progress,
)
from dbcascade.cli.streams import is_stdout, redirect_stdout_to_stderr, resolve_output_path
from dbcascade.utils.errors import format_count

DEFAULT_EXPLAINED_FEATURES = 3


def handle_predict(
    model: ModelArgument,
    table: TableArgument,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="File to write, or `-` for CSV on stdout. The extension selects the format: "
            "`.csv`, `.tsv` or `.jsonl` (each with an optional `.gz`), `.parquet` or `.xlsx`.",
        ),
    ] = Path("predictions.csv"),
    id_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--id",
            metavar="COLUMN",
            help="Input column to copy to the output, such as an identifier. May be repeated, or "
            "be a list such as `a,b`.",
        ),
    ] = None,
    explain: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="[N]",
            help="Add the N features with the largest absolute Shapley values for each prediction "
            f"({DEFAULT_EXPLAINED_FEATURES} if N is omitted). For a belief rule base, add the "
            "activated rules instead.",
        ),
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="COVERAGE",
            help="Add the bounds `lower` and `upper` of a prediction interval with this coverage, "
            "such as 0.9. Regression only.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        make_set_option(
            "Set a read option (`decimal=,`), accept a distribution shift in some columns "
            "(`allow_shift=a,b`), or replace a cascade classifier's decision rule (`positive`, "
            "`min_recall`, `min_precision`, `costs`)."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace the output file even if it is not an earlier output."
        ),
    ] = False,
) -> None:
    """Write a saved model's prediction for each input row."""
    from dbcascade.commands.overrides import parse_predict_options
    from dbcascade.commands.predict import ExtraOutputs, predict_file

    options = parse_predict_options(settings or [])
    extras = ExtraOutputs(
        id_columns=id_columns or [], n_explained_features=explain, interval_coverage=interval
    )
    with (
        resolve_output_path(output, ".csv") as output_path,
        redirect_stdout_to_stderr(is_stdout(output)),
    ):
        with capture_goal_warnings(), show_progress():
            result = predict_file(model, table, options, output_path, extras, force=force)
        log_messages(result.messages)
        print(f"Wrote {format_count(result.n_rows, 'prediction')} to {output}")


def expand_explain_flag(arguments: list[str]) -> list[str]:
    """Give `--explain` its default if no integer follows, as Typer has no optional values."""
    expanded = []
    for argument, next_argument in pairwise([*arguments, ""]):
        if argument == "--explain" and not next_argument.removeprefix("-").isdecimal():
            expanded.append(f"--explain={DEFAULT_EXPLAINED_FEATURES}")
        else:
            expanded.append(argument)
    return expanded


def handle_inspect(
    model: ModelArgument,
    table: Annotated[
        Path | None,
        typer.Argument(
            help="New data to compare with the training data. With labels, also compute scores and "
            "permutation importances."
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            "--target",
            "-t",
            metavar="COLUMN",
            help="Target column of `table`, by name or by position (1 is the first column, -1 the "
            "last).",
            show_default="the model's target",
        ),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="RULES.csv", help="Write the rules of a belief rule base to this CSV file."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None, make_set_option("Set a read option for `table` (`sheet=test`).")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="PAGE.html", help="Also write the results as an HTML page."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Describe a saved model, and check it on a table for drift and against its estimate."""
    from dbcascade.cli.printing import print_check, print_inspection
    from dbcascade.commands.inspect import inspect_file, write_report
    from dbcascade.commands.overrides import parse_read_options
    from dbcascade.commands.report_path import check_report_path

    if report:
        check_report_path(report, [path for path in (model, table) if path], model)
    with show_progress():
        inspection = inspect_file(model, export, table, log_message)
        read_options = parse_read_options(settings or [], target)
        check = None
        if table:
            from dbcascade.commands.check import check_file

            check = check_file(inspection, table, read_options)
        if report:
            write_report(report, inspection, check)
    if as_json:
        from dbcascade.commands.json_output import build_inspect_json

        print_json(build_inspect_json(inspection, check))
        return
    print_inspection(inspection)
    if check:
        print_check(check)
    if report:
        print(f"\nWrote {report}")
