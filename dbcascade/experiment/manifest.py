"""The manifest of a run: the configuration, versions, datasets and trials needed to repeat it."""

import json
import platform
from pathlib import Path
from typing import Any

import numpy as np
from loky import cpu_count

from dbcascade.base.goal_scorers import DecisionScorer
from dbcascade.experiment.config import DatasetEntry
from dbcascade.experiment.plan import ExperimentPlan, Trial
from dbcascade.experiment.run_directory import FORMAT_VERSION, Manifest
from dbcascade.experiment.variants import build_baseline_scorer
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection.caveats import count_test_rows
from dbcascade.model_selection.leakage import describe_leaking_columns
from dbcascade.models.registry import get_optional_versions
from dbcascade.utils.errors import format_count
from dbcascade.utils.libraries import compute_code_digest, get_library_versions


def build_manifest(plan: ExperimentPlan) -> Manifest:
    """Return the manifest of `plan` after a JSON round trip, so that it equals a stored copy."""
    experiment = plan.experiment
    entries = {entry.title: entry for entry in experiment.datasets}
    optional_versions = get_optional_versions([model.kind for model in experiment.models])
    manifest = {
        "tool": "dbcascade",
        "format": FORMAT_VERSION,
        "task": plan.task,
        "metric": plan.metric,
        "custom_metric": _describe_custom_metric(plan),
        "baseline": _get_baseline_name(plan),
        "config": experiment.model_dump(mode="json"),
        "versions": get_library_versions() | optional_versions | {"code": compute_code_digest()},
        "hardware": {
            "cpus": cpu_count(),
            "processor": get_processor_name(),
            "system": platform.platform(),
        },
        "datasets": {name: _describe_dataset(plan, entries[name]) for name in plan.datasets},
        "unavailable": plan.unavailable,
        "models": _describe_models(plan),
        "params": {name: _collect_model_params(plan, name) for name in plan.datasets},
        "trials": [_describe_trial(trial) for trial in plan.trials],
    }
    return json.loads(json.dumps(manifest, default=repr))


def _get_baseline_name(plan: ExperimentPlan) -> str:
    """Return the name of the constant baseline, which depends on the goals of the models."""
    names = {
        build_baseline_scorer(trial.variant, plan.datasets[trial.dataset]).baseline_name
        for trial in plan.trials
        if trial.split_index == 0
    }
    return names.pop() if len(names) == 1 else DecisionScorer.baseline_name


def _describe_custom_metric(plan: ExperimentPlan) -> dict[str, Any] | None:
    metric = next(iter(plan.custom_metrics.values()), None)
    keys = ("name", "fingerprint", "greater_is_better")
    return {key: getattr(metric, key) for key in keys} if metric else None


def _describe_dataset(plan: ExperimentPlan, entry: DatasetEntry) -> dict[str, Any]:
    dataset = plan.datasets[entry.title]
    split_plan = plan.split_plans[entry.title]
    ignored = split_plan.ignored_structure
    schemes = (split_plan.time_scheme or ignored.time, ignored.group)
    metric = plan.custom_metrics.get(entry.title)
    return {
        "sha256": dataset.digest,
        "rows": len(dataset.labels),
        "columns": dataset.table.shape[1],
        "classes": dataset.classes.tolist(),
        "positive": SCORERS[plan.task].select_positive_class(dataset.labels),
        "constraints": getattr(metric.scorer, "constraints", []) if metric else [],
        "tested": _count_test_rows_by_class(plan, entry.title),
        "protocol": split_plan.protocol.model_dump(),
        "method": _describe_split_method(plan, entry),
        "notes": plan.collect_messages(entry.title),
        "giveaways": describe_leaking_columns(dataset, *schemes) if entry.path else [],
        "ignored_columns": split_plan.ignored_columns,
        "drifting_columns": split_plan.drifting_columns,
    }


def _describe_trial(trial: Trial) -> dict[str, Any]:
    return {
        "dataset": trial.dataset,
        "model": trial.variant.name,
        "split": trial.split_index,
        "seed": trial.seed,
        "key": trial.key,
        "saves_model": trial.saves_model,
    }


def _describe_models(plan: ExperimentPlan) -> dict[str, dict[str, Any]]:
    models: dict[str, dict[str, Any]] = {}
    for trial in plan.trials:
        variant = trial.variant
        if variant.name not in models:
            models[variant.name] = {
                "family": variant.family,
                "swept": variant.grid_params,
                "fingerprints": {},
                "goals": {},
                "candidates": list(variant.candidates),
            }
        models[variant.name]["fingerprints"][trial.dataset] = variant.fingerprint
        models[variant.name]["goals"][trial.dataset] = variant.goal
    return models


def _collect_model_params(plan: ExperimentPlan, dataset_name: str) -> dict[str, Any]:
    """Return the parameters of every candidate estimator on one dataset, by candidate name."""
    params = {}
    for trial in plan.trials:
        if trial.dataset == dataset_name and trial.split_index == 0 and trial.variant.can_run:
            for name, candidate in trial.variant.candidates.items():
                estimator = getattr(candidate, "estimator", candidate)  # unwraps an adapter
                params[name] = estimator.get_params(deep=False)
    return params | plan.retained_trials.params.get(dataset_name, {})


def _count_test_rows_by_class(plan: ExperimentPlan, dataset_name: str) -> list[int]:
    """Count the rows of each class that are in the test set of at least one split."""
    dataset = plan.datasets[dataset_name]
    if dataset.task == "regression":
        return []
    is_test_row = np.zeros(len(dataset.labels), bool)
    for trial in plan.trials:
        if trial.dataset == dataset_name:
            is_test_row[trial.split.test] = True
    return count_test_rows(dataset, np.flatnonzero(is_test_row)).tolist()


def _describe_split_method(plan: ExperimentPlan, entry: DatasetEntry) -> str:
    split_plan = plan.split_plans[entry.title]
    protocol = split_plan.protocol
    dataset = plan.datasets[entry.title]
    description = protocol.describe(split_plan.time_column)
    if entry.group:
        description += f", grouped by {entry.group}"
    if entry.max_rows == len(dataset.labels):
        description += f", on a random subset of {entry.max_rows:,} rows"
    elif entry.max_rows and entry.max_rows == dataset.n_train:
        description += f", on a random subset of {entry.max_rows:,} training rows"
    if split_plan.time_scheme and protocol.kind not in ("official", "in_sample"):
        n_missing = int(np.isnan(split_plan.time_scheme.times).sum())
        if n_missing:
            description += f", excluding {format_count(n_missing, 'row')} with a missing time"
    return description


def get_processor_name() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    if cpuinfo_path.exists():
        for line in cpuinfo_path.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
