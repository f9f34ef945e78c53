"""Arguments and terminal output of the `fit` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dbcascade.cli.arguments import (
    DeviceOption,
    JobsOption,
    JsonOption,
    TableArgument,
    TargetOption,
    make_set_option,
)
from dbcascade.cli.console import (
    capture_goal_warnings,
    log_message,
    log_messages,
    print_blocks,
    print_json,
    show_progress,
)
from dbcascade.cli.streams import (
    ignore_broken_pipe,
    is_stdout,
    redirect_stdout_to_stderr,
    resolve_output_path,
)
from dbcascade.utils.errors import InputError

if TYPE_CHECKING:
    from dbcascade.base.predictor import Diagnostics
    from dbcascade.commands.fit import FitJob


@ignore_broken_pipe()
def handle_fit(
    table: TableArgument,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="Model file to write, or `-` for stdout. An existing model file is replaced.",
        ),
    ],
    target: TargetOption = None,
    model: Annotated[
        str, typer.Option(metavar="KIND", help="Model kind to train, as shown by `dbcascade list`.")
    ] = "cascade",
    settings: Annotated[
        list[str] | None,
        make_set_option(
            "Set a hyperparameter of the model (`preset=fast`), a read option (`drop=a,b`) or "
            "the random seed (`seed=1`)."
        ),
    ] = None,
    should_estimate: Annotated[
        bool,
        typer.Option(
            "--estimate/--no-estimate",
            help="Estimate the test scores by cross-validation or on held-out rows before training "
            "the final model.",
        ),
    ] = True,
    time_order: Annotated[
        bool,
        typer.Option(
            "--time-order",
            help="Estimate the scores on later rows even if no effect of time is detected. The "
            "order is that of the time column or, if there is none, that of the rows.",
        ),
    ] = False,
    jobs: JobsOption = None,
    device: DeviceOption = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Replace the output file even if it is read-only or is not a model file.",
        ),
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="PAGE.html",
            help="Also write an HTML report with the estimated scores and the feature "
            "importances. Cannot be combined with `--no-estimate`.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate test scores, train on all rows and save the model."""
    from dbcascade.cli.printing import print_dataset
    from dbcascade.commands.extreme_targets import describe_extreme_targets
    from dbcascade.commands.fit import prepare_fit
    from dbcascade.commands.json_output import build_fit_json
    from dbcascade.commands.overrides import parse_settings
    from dbcascade.report.estimate_summary import build_estimate_blocks

    if report and not should_estimate:
        raise InputError("--report requires the estimate; remove --no-estimate")
    if as_json and is_stdout(output):
        raise InputError("--json and -o - both write to stdout; pass a file name to -o")
    overrides = parse_settings(settings or [])
    if device:
        overrides["device"] = device.value
    with (
        resolve_output_path(output) as model_path,
        redirect_stdout_to_stderr(as_json or is_stdout(output)),
    ):
        job = prepare_fit(
            table, target, model, overrides, model_path, force=force, report_path=report
        )
        print_dataset(job.dataset)
        if structure_messages := job.describe_structure():
            print()
            print_blocks([structure_messages])
        estimates = []
        if should_estimate:
            with show_progress():
                estimates = job.estimate_scores(jobs, time_order=time_order)
            print()
            print_blocks(build_estimate_blocks(estimates))
        leakage_warnings = job.describe_leakage()
        for warning in leakage_warnings:
            print(warning)
        with capture_goal_warnings() as goal_warnings, show_progress():
            fitted_model = job.train_and_save(jobs, estimates)
        target_messages = describe_extreme_targets(job.dataset, fitted_model)
        log_messages(target_messages)
        _print_training_summary(job, fitted_model.diagnostics_, output)
        warnings = leakage_warnings + target_messages + goal_warnings
        if report:
            with show_progress():
                job.write_report(report, fitted_model, estimates, warnings)
            print(f"Wrote {report}")
    if as_json:
        print_json(build_fit_json(job, fitted_model, estimates, warnings))


def _print_training_summary(job: FitJob, diagnostics: Diagnostics[Any], output_path: Path) -> None:
    if diagnostics.timed_out:
        log_message(f"training stopped early at the time_limit of {job.estimator.time_limit:g} s")
    if getattr(job.estimator, "keep_rows", False):
        log_message("with keep_rows, the model memorizes training rows, which its file may reveal")
    n_rows = len(job.dataset.labels)
    training_rows = f"all {n_rows:,} rows"
    if n_outliers := len(diagnostics.outliers):
        training_rows = f"the remaining {n_rows - n_outliers:,} rows"
    print(f"\nTrained on {training_rows} and saved as {output_path}")
