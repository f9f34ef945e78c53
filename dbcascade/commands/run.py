"""The `run` and `report` commands: run an experiment's trials, and write its reports."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dbcascade.experiment.loading import (
    list_input_files,
    load_estimators,
    load_experiment,
    resolve_experiment_path,
)
from dbcascade.experiment.merging import merge_runs
from dbcascade.experiment.plan import make_plan
from dbcascade.experiment.results import Results
from dbcascade.experiment.retained_trials import RetainedTrials
from dbcascade.experiment.run_directory import RunDirectory
from dbcascade.experiment.runner import run_missing_trials
from dbcascade.report.build import build_report_files
from dbcascade.utils.errors import InputError, format_count, prefix_errors
from dbcascade.utils.files import make_file_stem


def run_experiment(
    experiment: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    estimators: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    full: bool = False,
    prune: bool = False,
    say: Callable[[str], None] = lambda message: None,
) -> Results:
    """Run an experiment, or resume it, and write its tables and reports.

    Parameters
    ----------
    experiment : path, str or mapping
        A YAML file, the name of a bundled one, or the same content as a mapping. In a mapping,
        "metric" may be a callable: a scorer of `(estimator, X, y)` or a function of
        `(y_true, y_pred)`.
    out : path or None
        The run directory. The default is results/NAME.
    estimators : mapping or None
        Custom scikit-learn estimators by name, to compare on the same splits. A value may also be a
        mapping with the keys "estimator", "grid", "select" and "inputs". If None, the finished
        trials of the custom estimators in the directory's last run are retained.
    settings : mapping or None
        Overrides of the experiment's keys, as for `--set`.
    jobs : int or None
        The number of CPU cores to use. The default is all of them.
    scheduler : str or None
        The address of a Dask scheduler to run the trials on, or "local" to start one.
    full : bool
        Whether to apply the experiment's `full` settings.
    prune : bool
        Whether to delete the superseded trials, tables and models after a complete run.
    say : callable
        A logging callback, called with each message about the data and each finished trial.

    Returns
    -------
    Results
        The scores and predictions of every trial.
    """
    source = (
        experiment if isinstance(experiment, Mapping) else resolve_experiment_path(str(experiment))
    )
    with prefix_errors("experiment" if isinstance(experiment, Mapping) else str(experiment)):
        config = load_experiment(source, settings or {}, full=full)
        directory = RunDirectory(Path(out) if out else Path("results", make_file_stem(config.name)))
        directory.check_owner(config.name)
        base_directory = Path()
        if isinstance(source, Path):
            base_directory = source.parent
            directory.check_inputs_not_overwritten([source])
        directory.check_inputs_not_overwritten(list_input_files(config, base_directory))
        retained_trials = (
            RetainedTrials.from_directory(directory, config)
            if estimators is None
            else RetainedTrials()
        )
        plan = make_plan(config, base_directory, load_estimators(estimators or {}), retained_trials)
    for name in plan.datasets:
        for message in plan.collect_messages(name):
            say(f"{name}: {message}")
    for reason in plan.unavailable.values():
        say(f"not run: {reason}")
    with run_missing_trials(plan, directory, jobs, scheduler, say) as results:
        if not directory.is_published(results.manifest):
            archive_path = directory.publish(
                build_report_files(results, log_callback=say), say, results.manifest
            )
            if archive_path and not prune:
                say(f"moved the previous results to {archive_path}; run --prune deletes them")
        if prune:
            _prune_if_complete(results, say)
    return results


def _prune_if_complete(results: Results, log_callback: Callable[[str], None]) -> None:
    """Prune only after a complete run: a superseded trial may be the only result for its split."""
    has_failures = any(record["status"] != "ok" for record in results.records)
    if has_failures or results.manifest["unavailable"]:
        log_callback("nothing was pruned, because the run is incomplete")
    else:
        n_pruned = results.directory.prune()
        log_callback(f"pruned {format_count(n_pruned, 'superseded trial')}")


def rebuild_report(path: Path, figure_format: str, log_callback: Callable[[str], None]) -> Results:
    """Rewrite the tables and reports in the run directory `path` from its stored trials."""
    directory = RunDirectory(path)
    directory.read_manifest()  # rejects any other directory before a lock file is created in it
    with directory.lock():
        results = Results.from_directory(directory, directory.read_manifest())
        directory.publish(build_report_files(results, figure_format, log_callback), log_callback)
    return results


def compare_runs(
    paths: Sequence[Path],
    output_path: Path | None,
    figure_format: str,
    log_callback: Callable[[str], None],
) -> Results:
    """Write one report on the splits that the run directories `paths` share, changing none.

    The default `output_path` is A-vs-B, next to the first of them.
    """
    resolved_paths = [path.resolve() for path in paths]
    if len(set(resolved_paths)) < len(paths):
        raise InputError("a run directory is named twice; expected different directories")
    labels = [path.name for path in resolved_paths]
    default_name = "-vs-".join(labels)
    if len(set(labels)) < len(labels):
        labels = [path.as_posix() for path in paths]
        default_name = "-vs-".join(map(make_file_stem, labels))
    runs = {}
    for label, directory in zip(labels, map(RunDirectory, paths), strict=True):
        runs[label] = Results.from_directory(directory, directory.read_manifest())
    directory = RunDirectory(output_path or resolved_paths[0].parent / default_name)
    directory.check_comparison_output()
    results = merge_runs(runs, directory)
    with directory.lock():
        directory.publish(build_report_files(results, figure_format, log_callback), log_callback)
    return results
