"""The expansion of an experiment into trials, with all validation done before any training."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from dbcascade.datasets.loading import UnavailableError, load_dataset
from dbcascade.experiment.config import DatasetEntry, EstimatorEntry, Experiment
from dbcascade.experiment.custom_metric import CustomMetric
from dbcascade.experiment.ranking_metric import resolve_metrics
from dbcascade.experiment.retained_trials import RetainedTrials
from dbcascade.experiment.structure import SplitPlan, make_split_plan
from dbcascade.experiment.variants import ModelVariant, build_variants
from dbcascade.io.dataset import Dataset, read_dataset
from dbcascade.metrics.definitions import METRICS
from dbcascade.model_selection.protocols import (
    Protocol,
    check_group_count,
    subsample_dataset,
)
from dbcascade.model_selection.schemes import TimeScheme
from dbcascade.model_selection.splits import Split
from dbcascade.models.registry import (
    check_kind_parameters,
    infer_implied_task,
    sample_hyperparameters,
)
from dbcascade.persistence.names import get_stored_name
from dbcascade.schema.schema import Task
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import get_device_namespace
from dbcascade.utils.errors import InputError, format_unknown_name, prefix_errors
from dbcascade.utils.libraries import compute_code_digest, get_library_versions

MAX_TRIALS = 100_000
SEED_HEX_DIGITS = 7
KEY_HEX_DIGITS = 24

ExternalEstimators = Mapping[str, EstimatorEntry]


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One fit of one model variant on one split of a dataset."""

    dataset: str
    variant: ModelVariant
    split_index: int
    split: Split
    seed: int
    key: str  # a hash of everything that can change the result
    saves_model: bool
    protocol: Protocol
    time_scheme: TimeScheme | None  # for all the rows of the dataset, if the splits follow it
    metric: str  # selects among the variant's candidates
    custom_metric: CustomMetric | None  # computes `metric`, unless that is built in

    @property
    def metric_sign(self) -> int:
        """1 if a higher value of `metric` is better, and otherwise -1."""
        return 1 if (self.custom_metric or METRICS[self.metric]).greater_is_better else -1

    @property
    def supports_row_test(self) -> bool:
        """Whether a significance test may compare the rows of this split, for lack of others."""
        return self.protocol.is_fixed or self.split_index == 0

    def __str__(self) -> str:
        return f"{self.dataset} / {self.variant.name} / split {self.split_index}"


@dataclass
class ExperimentPlan:
    """An experiment with its loaded datasets and its trials."""

    experiment: Experiment
    retained_trials: RetainedTrials
    metric: str = ""
    custom_metrics: dict[str, CustomMetric] = field(default_factory=dict)  # by dataset
    datasets: dict[str, Dataset] = field(default_factory=dict)
    split_plans: dict[str, SplitPlan] = field(default_factory=dict)  # by dataset
    unavailable: dict[str, str] = field(default_factory=dict)  # error messages, by dataset
    trials: list[Trial] = field(default_factory=list)

    @property
    def task(self) -> str:
        return next(iter(self.datasets.values())).task

    def collect_messages(self, dataset_name: str) -> list[str]:
        """Return the messages about how the dataset is read and scored."""
        dataset = self.datasets[dataset_name]
        messages = list(dataset.messages)
        if dataset.sample_weight is not None:
            messages.append(f"{dataset.schema.weight_column!r} weights the fits and the scores")
        metric = self.custom_metrics.get(dataset_name)
        if metric and metric.positive is not None:
            label = str(dataset.classes[metric.positive])
            messages.append(f"the scorer {self.metric} takes {label!r} as the positive class")
        return messages


def make_plan(
    experiment: Experiment,
    base_directory: Path,
    external_estimators: ExternalEstimators,
    retained_trials: RetainedTrials,
) -> ExperimentPlan:
    """Load the datasets and list the trials. Relative paths start at `base_directory`."""
    _check_model_names(experiment, [*external_estimators, *retained_trials.families])
    _check_trial_count(experiment, external_estimators)
    _check_model_parameters(experiment)
    get_device_namespace(experiment.device)  # raises if the device is unavailable
    plan = ExperimentPlan(experiment, retained_trials)
    variants = {}
    for entry in experiment.datasets:
        name, protocol = entry.title, experiment.get_protocol(entry)
        implied_task = _infer_task(experiment, name, external_estimators) or retained_trials.task
        try:
            options = entry.model_copy(update={"protocol": protocol})
            dataset = _load_entry(options, base_directory, implied_task)
            dataset = subsample_dataset(dataset, protocol, entry.max_rows, experiment.seed)
            with prefix_errors(f"dataset {name}"):
                check_group_count(dataset)
                variants[name] = build_variants(
                    experiment, name, dataset, base_directory, external_estimators
                )
        except UnavailableError as error:
            plan.unavailable[name] = str(error)
            continue
        plan.datasets[name] = dataset
        with prefix_errors(f"dataset {name}"):
            plan.split_plans[name] = make_split_plan(dataset, protocol, experiment.seed)
        variants[name] += retained_trials.build_variants(name)
    _check_single_task(plan.datasets)
    if not plan.datasets:
        raise UnavailableError(next(iter(plan.unavailable.values())))
    plan.metric, plan.custom_metrics = resolve_metrics(experiment, plan.datasets, variants)
    for name in plan.datasets:
        plan.trials += _build_trials(plan, name, variants[name])
    retained_trials.check_not_stale(
        {(trial.dataset, trial.variant.name, trial.split_index): trial.key for trial in plan.trials}
    )
    return plan


def _check_model_names(experiment: Experiment, external_names: list[str]) -> None:
    configured_names = [model.title for model in experiment.models]
    names = configured_names + external_names
    if not names:
        raise InputError("models: expected at least one model, such as `- kind: cascade`")
    for name in external_names:
        if name in configured_names:
            raise InputError(f"two models are named {name!r}; give each a unique name")
    if experiment.reference and experiment.reference not in names:
        raise InputError("reference: " + format_unknown_name("model", experiment.reference, names))


def _check_trial_count(experiment: Experiment, external_estimators: ExternalEstimators) -> None:
    grids = [model.grid for model in experiment.models]
    grids += [entry.grid for entry in external_estimators.values()]
    n_variants = sum(prod(map(len, grid.values())) for grid in grids)
    protocols = map(experiment.get_protocol, experiment.datasets)
    n_splits = sum(protocol.repeats * protocol.splits_per_repeat for protocol in protocols)
    n_trials = n_variants * n_splits
    if n_trials > MAX_TRIALS:
        raise InputError(f"the experiment has {n_trials:,} trials; the limit is {MAX_TRIALS:,}")


def _check_model_parameters(experiment: Experiment) -> None:
    for model in experiment.models:
        fixed_params = {key: value for key, value in model.params.items() if key not in model.grid}
        grid_params = [{key: value} for key, values in model.grid.items() for value in values]
        with prefix_errors(f"model {model.title}"):
            for params in (fixed_params, *grid_params, *model.by_dataset.values()):
                check_kind_parameters(model.kind, params)
            if model.tune:  # raises if the kind has no search space
                sample_hyperparameters(model.kind, model.tune, fixed_params, experiment.seed)


def _check_single_task(datasets: Mapping[str, Dataset]) -> None:
    names_by_task = {dataset.task: name for name, dataset in datasets.items()}
    if len(names_by_task) > 1:
        raise InputError(
            f"the datasets mix classification ({names_by_task['classification']}) and regression "
            f"({names_by_task['regression']}); use one experiment for each task"
        )


def _infer_task(
    experiment: Experiment, dataset_name: str, external_estimators: ExternalEstimators
) -> Task | None:
    """Return the task that the models imply, or None if they support both tasks."""
    task = infer_implied_task(
        (model.kind, experiment.get_fixed_params(model, dataset_name) | model.grid)
        for model in experiment.models
    )
    if task:
        return task
    estimators = [entry.estimator for entry in external_estimators.values()]
    if any(map(is_classifier, estimators)):
        return "classification"
    return "regression" if any(map(is_regressor, estimators)) else None


def _load_entry(entry: DatasetEntry, base_directory: Path, implied_task: Task | None) -> Dataset:
    if entry.path is None:
        return load_dataset(entry.title, entry, implied_task)
    path = base_directory / Path(entry.path).expanduser()
    test_path = base_directory / Path(entry.test_path).expanduser() if entry.test_path else None
    return read_dataset(path, entry, test_path, implied_task)


def _build_trials(
    plan: ExperimentPlan, dataset_name: str, variants: list[ModelVariant]
) -> list[Trial]:
    """Return a trial for each of `variants` and each split of one dataset."""
    experiment = plan.experiment
    dataset = plan.datasets[dataset_name]
    split_plan = plan.split_plans[dataset_name]
    custom_metric = plan.custom_metrics.get(dataset_name)
    protocol, splits = split_plan.protocol, split_plan.splits
    split_hashes = [_hash_split(split) for split in splits]
    dataset_identity = [
        dataset.digest,
        dataset.time_column,
        {name: _hash_integers(ids) for name, ids in dataset.dropped_group_ids.items()},
        protocol.is_time_ordered,
        protocol.copies,
        split_plan.time_column,
    ]
    shared_identity = [get_library_versions(), compute_code_digest(), dataset_identity]
    trials = []
    for variant in variants:
        can_save = all(get_stored_name(type(model)) for model in variant.candidates.values())
        selection_metric = plan.metric if variant.has_selection else ""
        if custom_metric and (variant.has_selection or variant.grid_params):
            selection_metric = custom_metric.fingerprint
        model_identity = [variant.name, variant.fingerprint, selection_metric]
        for split_index, split in enumerate(splits):
            # All models share the seed of a split, so that only their parameters differ.
            seed = int(_hash_json(experiment.seed, split_index)[:SEED_HEX_DIGITS], 16)
            key_hash = _hash_json(shared_identity, model_identity, split_hashes[split_index], seed)
            trial = Trial(
                dataset=dataset_name,
                variant=variant,
                split_index=split_index,
                split=split,
                seed=seed,
                key=key_hash[:KEY_HEX_DIGITS],
                saves_model=experiment.save_models and can_save,
                protocol=protocol,
                time_scheme=split_plan.time_scheme,
                metric=plan.metric,
                custom_metric=custom_metric,
            )
            trials.append(trial)
    return trials


def _hash_split(split: Split) -> str:
    return _hash_integers(np.r_[split.train, -1, split.test])  # -1 separates the two sets


def _hash_integers(values: Array) -> str:
    return hashlib.sha256(values.astype("<i8")).hexdigest()


def _hash_json(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
