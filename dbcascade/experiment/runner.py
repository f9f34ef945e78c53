"""Running or resuming an experiment: only the trials missing from its run directory are run."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from dbcascade.experiment.custom_metric import get_custom_definition
from dbcascade.experiment.dask_backend import connect_to_cluster, run_trials_on_cluster
from dbcascade.experiment.execution import run_trials_locally
from dbcascade.experiment.manifest import build_manifest
from dbcascade.experiment.plan import ExperimentPlan, Trial
from dbcascade.experiment.prediction_files import read_predictions
from dbcascade.experiment.results import Results
from dbcascade.experiment.run_directory import RunDirectory, TrialRecord
from dbcascade.experiment.trial import TrialResult, add_custom_scores
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.definitions import METRICS
from dbcascade.utils.errors import format_items
from dbcascade.utils.progress import get_progress_listener
from dbcascade.utils.threads import resolve_n_jobs

Executor = Callable[[list[Trial], Mapping[str, Dataset]], Generator[tuple[Trial, TrialResult]]]
LogCallback = Callable[[str], None]


@contextmanager
def run_missing_trials(
    plan: ExperimentPlan,
    directory: RunDirectory,
    n_jobs: int | None,
    scheduler: str | None,
    log_callback: LogCallback,
) -> Iterator[Results]:
    """Run the trials of `plan` that `directory` lacks, and yield the results of all its trials.

    `scheduler` is a Dask address, "local" or None. `directory` stays locked until the block exits.
    """
    n_cores = resolve_n_jobs(n_jobs)
    with ExitStack() as stack:
        executor: Executor = partial(run_trials_locally, n_cores=n_cores)
        if scheduler:
            client = stack.enter_context(connect_to_cluster(scheduler, n_cores))
            executor = partial(run_trials_on_cluster, client)
        stack.enter_context(directory.lock())
        directory.check_owner(plan.experiment.name)  # another run may have started since planning
        manifest = build_manifest(plan)
        trials = _select_trials_to_run(plan, directory, log_callback)
        if trials:
            directory.write_pending_manifest(manifest)
        _run_and_store_trials(trials, plan, directory, executor, log_callback)
        _rescore_finished_trials(plan, directory)
        yield Results.from_directory(directory, manifest)


def _select_trials_to_run(
    plan: ExperimentPlan, directory: RunDirectory, log_callback: LogCallback
) -> list[Trial]:
    """Return the unfinished trials that can run, and log the models of those that cannot."""
    missing_trials = [
        trial
        for trial in plan.trials
        if not directory.has_finished_trial(trial.key, trial.saves_model)
    ]
    skipped_families = dict.fromkeys(
        trial.variant.family for trial in missing_trials if not trial.variant.can_run
    )
    if skipped_families:
        log_callback(
            f"some trials of {format_items(skipped_families)} are missing; to run them, call "
            "run_experiment from Python with those estimators"
        )
    return [trial for trial in missing_trials if trial.variant.can_run]


def _run_and_store_trials(
    trials: list[Trial],
    plan: ExperimentPlan,
    directory: RunDirectory,
    executor: Executor,
    log_callback: LogCallback,
) -> None:
    n_total = sum(
        trial.variant.can_run or directory.has_finished_trial(trial.key) for trial in plan.trials
    )
    n_done = n_total - len(trials)
    if n_done:
        log_callback(f"{n_done} of {n_total} trials are already in {directory.path}")
    report_progress = get_progress_listener()
    report_progress("trials", n_done, n_total)
    with closing(executor(trials, plan.datasets)) as completed_trials:
        for trial, result in completed_trials:
            directory.write_trial(
                trial.key, result.record, result.predictions_csv, result.model_bytes
            )
            n_done += 1
            outcome = _format_outcome(result.record, trial)
            log_callback(f"[{n_done}/{n_total}] {trial}: {outcome}")
            report_progress("trials", n_done, n_total)


def _rescore_finished_trials(plan: ExperimentPlan, directory: RunDirectory) -> None:
    """Add the custom metric to the trials that lack it, from their stored predictions."""
    for trial in plan.trials:
        if trial.custom_metric is None:
            continue
        record = directory.read_record(trial.key)
        is_scored = trial.custom_metric.fingerprint in record.get("custom_scores", {})
        if is_scored or not directory.has_finished_trial(trial.key):
            continue
        dataset = plan.datasets[trial.dataset]
        path = directory.get_trial_path(trial.key, "csv")
        predictions = read_predictions(path, dataset.classes.tolist()).predictions
        if dataset.task == "classification":
            predictions = predictions.decode_labels(dataset.classes)
        directory.write_trial(trial.key, add_custom_scores(record, trial, dataset, predictions))


def _format_outcome(record: TrialRecord, trial: Trial) -> str:
    if "error" in record:
        return f"failed: {record['error']}"
    if custom := trial.custom_metric:
        metric = get_custom_definition(custom.key, custom.name, custom.greater_is_better)
        score = record["custom_scores"][custom.fingerprint]["score"]
    else:
        metric, score = METRICS[trial.metric], record[trial.metric]
    return f"{metric.title} {metric.format_value(score)} in {record['fit_seconds']:.1f} s"
