"""The results of several run directories as one, on the splits that all of them have."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from dbcascade.base.goal_scorers import DecisionScorer
from dbcascade.experiment.prediction_files import TEST_SET_COLUMNS
from dbcascade.experiment.records import select_metric
from dbcascade.experiment.results import Results
from dbcascade.experiment.run_directory import Manifest, RunDirectory, TrialRecord
from dbcascade.utils.errors import InputError, format_count

# A hash of the test rows with their targets and weights, the number of training rows, and the
# number of earlier splits with the same two values, which differ only in their seeds.
type _SplitId = tuple[str, int, int]


def merge_runs(runs: Mapping[str, Results], directory: RunDirectory) -> Results:
    """Combine `runs`, by label, for a report in `directory`. The first run supplies the metric."""
    first_label, first_run = next(iter(runs.items()))
    _check_metrics(runs)
    family_counts = Counter(family for run in runs.values() for family in _list_families(run))
    shared_families = {family for family, count in family_counts.items() if count > 1}
    manifest = _build_empty_manifest(runs, shared_families)
    records = []
    for dataset, metadata in first_run.manifest["datasets"].items():
        shared_trials = _find_shared_trials(runs, dataset)
        if not shared_trials:
            continue
        n_splits = len({record["split"] for record in shared_trials[first_label]})
        method = f"{metadata['method']}; {format_count(n_splits, 'split')} shared by the runs"
        manifest["datasets"][dataset] = metadata | {"method": method}
        for label, trials in shared_trials.items():
            run = runs[label]
            for trial in trials:
                prefix = _get_prefix(label, run.manifest["models"][trial["model"]], shared_families)
                records.append(_adopt_record(trial, prefix, run.directory, manifest))
    if not records:
        raise InputError(
            f"the runs {', '.join(runs)} share no split; expected a dataset with the same rows and "
            "targets in each, split by the same protocol and seed"
        )
    return Results(directory, manifest, records)


def _check_metrics(runs: Mapping[str, Results]) -> None:
    """Raise InputError if a run lacks the first one's custom metric. All have the built-in ones."""
    first_label, first_run = next(iter(runs.items()))
    custom_metric = first_run.manifest.get("custom_metric")
    for label, run in runs.items():
        if custom_metric and run.manifest.get("custom_metric") != custom_metric:
            raise InputError(
                f"{first_label} has the metric {custom_metric['name']!r}, which {label} lacks; "
                f"run {label} again with that metric or goal, or list {label} first"
            )


def _list_families(run: Results) -> set[str]:
    return {metadata["family"] for metadata in run.manifest["models"].values()}


def _get_prefix(label: str, metadata: dict[str, Any], shared_families: Collection[str]) -> str:
    """Return the prefix that distinguishes a model from its namesakes in the other runs."""
    return f"{label}/" if metadata["family"] in shared_families else ""


def _build_empty_manifest(runs: Mapping[str, Results], shared_families: set[str]) -> Manifest:
    """Return a manifest with the models of all `runs`, and no datasets yet."""
    first_label, first_run = next(iter(runs.items()))
    models = {}
    for label, run in runs.items():
        for name, metadata in run.manifest["models"].items():
            prefix = _get_prefix(label, metadata, shared_families)
            goals = {
                dataset: metadata.get("goals", {}).get(_match_dataset(run, dataset, properties))
                for dataset, properties in first_run.manifest["datasets"].items()
            }
            family = prefix + metadata["family"]
            models[prefix + name] = metadata | {"family": family, "goals": goals}
    baselines = {run.manifest["baseline"] for run in runs.values()}
    reference = first_run.manifest["config"]["reference"]
    config: dict[str, Any] = {
        "name": " against ".join(runs),
        "description": "",
        "models": [],
        "reference": f"{first_label}/{reference}" if reference in shared_families else reference,
    }
    return first_run.manifest | {
        "config": config,
        "baseline": baselines.pop() if len(baselines) == 1 else DecisionScorer.baseline_name,
        "sources": {label: run.manifest for label, run in runs.items()},
        "models": models,
        "datasets": {},
        "unavailable": {},
    }


def _find_shared_trials(runs: Mapping[str, Results], dataset: str) -> dict[str, list[TrialRecord]]:
    """Return each run's trials on the shared splits of the first run's `dataset`, or {} if none.

    The trials take the first run's dataset name and split numbers.
    """
    first_label, first_run = next(iter(runs.items()))
    metadata = first_run.manifest["datasets"][dataset]
    names = {label: _match_dataset(run, dataset, metadata) for label, run in runs.items()}
    splits = {label: _identify_splits(run, names[label]) for label, run in runs.items()}
    shared_ids = [key for key in splits[first_label] if all(key in ids for ids in splits.values())]
    if not shared_ids:
        return {}
    shared_trials = {}
    for label, run in runs.items():
        numbers = {splits[label][key]: splits[first_label][key] for key in shared_ids}
        trials = [
            record | {"dataset": dataset, "split": numbers[record["split"]]}
            for record in run.records
            if record["dataset"] == names[label] and record["split"] in numbers
        ]
        models = list(run.manifest["models"])
        trials.sort(key=lambda trial: (models.index(trial["model"]), trial["split"]))
        shared_trials[label] = trials
    return shared_trials


def _match_dataset(run: Results, name: str, metadata: dict[str, Any]) -> str | None:
    """Return the dataset of `run` with the same name and classes, or else the same content."""
    datasets = run.manifest["datasets"]
    if name in datasets and datasets[name]["classes"] == metadata["classes"]:
        return name
    return next((key for key in datasets if datasets[key]["sha256"] == metadata["sha256"]), None)


def _identify_splits(run: Results, dataset: str | None) -> dict[_SplitId, int]:
    """Return the number of each split of `dataset` that has a finished trial in `run`."""
    finished_trials = {
        record["split"]: record
        for record in run.records
        if record["dataset"] == dataset
        and record["status"] == "ok"
        and run.get_predictions_path(record).exists()
    }
    occurrences: Counter[tuple[str, int]] = Counter()
    numbers = {}
    for number, record in sorted(finished_trials.items()):
        rows = pd.read_csv(run.get_predictions_path(record), usecols=TEST_SET_COLUMNS.__contains__)
        digest = hashlib.sha256(pd.util.hash_pandas_object(rows).to_numpy()).hexdigest()
        content = digest, record["train_rows"]
        numbers[*content, occurrences[content]] = number
        occurrences[content] += 1
    return numbers


def _adopt_record(
    trial: TrialRecord, prefix: str, directory: RunDirectory, manifest: Manifest
) -> TrialRecord:
    """Return a copy of `trial`, from the run in `directory`, for the merged `manifest`."""
    record: TrialRecord = trial | {"model": prefix + trial["model"], "directory": directory}
    if record["status"] == "ok":
        record["predictions"] = str(directory.path / record["predictions"])
        record.pop("pseudovalues", None)  # of its own run's metric
        record.setdefault(manifest["metric"], float("nan"))  # format 1 lacks some metrics
        select_metric(record, manifest)
    return record
