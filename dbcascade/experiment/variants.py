"""The expansion of configured models and external estimators into model variants."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from dbcascade.base.estimator import TableEstimator
from dbcascade.experiment.config import (
    GOAL_KEYS,
    EstimatorEntry,
    Experiment,
    ModelEntry,
    SelectionMode,
)
from dbcascade.experiment.fingerprint import compute_fingerprint
from dbcascade.experiment.goals import build_constant_scorer, describe_model_goal
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.scoring import SCORERS, Scorer
from dbcascade.models.baselines.external import ExternalEstimatorAdapter
from dbcascade.models.fitting import configure_for_dataset, load_rules_parameter
from dbcascade.models.registry import (
    build_estimator,
    get_optional_versions,
    get_parameter_names,
    sample_hyperparameters,
)
from dbcascade.utils.errors import InputError, format_unknown_name, prefix_errors


@dataclass(frozen=True, kw_only=True)
class ModelVariant:
    """A row of the result tables: a model, one point of a grid, or a search over candidates."""

    name: str
    family: str  # the name that the variants of one grid share
    grid_params: dict[str, Any] = field(default_factory=dict)
    # Unfitted estimators by name; several if validation selects one. The values are None for an
    # external estimator of an earlier run, of which only the finished trials are available.
    candidates: dict[str, Any]
    needs_validation_scores: bool = False
    fingerprint: str = ""  # a hash of the candidates' parameters and code
    goal: str = ""  # a description of the candidates' goal, if they have one

    @property
    def has_selection(self) -> bool:
        return len(self.candidates) > 1

    @property
    def can_run(self) -> bool:
        return all(estimator is not None for estimator in self.candidates.values())


def build_baseline_scorer(variant: ModelVariant, dataset: Dataset) -> Scorer:
    """Return the scorer whose constant baseline has the goal of `variant`, if any."""
    if not variant.can_run:
        return SCORERS[dataset.task]
    return build_constant_scorer(next(iter(variant.candidates.values())), dataset.classes)


def build_variants(
    experiment: Experiment,
    dataset_name: str,
    dataset: Dataset,
    base_directory: Path,
    external_estimators: Mapping[str, EstimatorEntry],
) -> list[ModelVariant]:
    """Return the variants of all models, configured for `dataset` and fingerprinted."""
    variants = []
    for model in experiment.models:
        with prefix_errors(f"model {model.title}"):
            for variant in _expand_model_entry(
                experiment, model, dataset_name, dataset.task, base_directory
            ):
                variants.append(_finalize_variant(variant, dataset, [model.kind]))
    for name, entry in external_estimators.items():
        with prefix_errors(f"estimator {name}"):
            for variant in _expand_estimator_entry(experiment, name, entry, dataset.task):
                variants.append(_finalize_variant(variant, dataset, []))
    _check_goal_is_used(experiment, variants)
    return variants


def _check_goal_is_used(experiment: Experiment, variants: list[ModelVariant]) -> None:
    estimators = [estimator for variant in variants for estimator in variant.candidates.values()]
    for name in experiment.goal:
        if estimators and not any(hasattr(estimator, name) for estimator in estimators):
            raise InputError(f"goal: no model has the parameter {name}; remove it")


def _expand_model_entry(
    experiment: Experiment,
    model: ModelEntry,
    dataset_name: str,
    task: str,
    base_directory: Path,
) -> list[ModelVariant]:
    fixed_params = experiment.get_fixed_params(model, dataset_name)
    if experiment.device != "cpu" and "device" in get_parameter_names(model.kind):
        fixed_params = {"device": experiment.device} | fixed_params

    def build_candidate(params: dict[str, Any]) -> Any:
        all_params = load_rules_parameter(fixed_params | params, base_directory)
        return build_estimator(model.kind, all_params, task)

    if model.tune:
        param_sets = sample_hyperparameters(model.kind, model.tune, fixed_params, experiment.seed)
        return _build_family(model.title, param_sets, build_candidate, "validation")
    selection_mode = model.select or experiment.select
    return _build_family(model.title, _expand_grid(model.grid), build_candidate, selection_mode)


def _expand_estimator_entry(
    experiment: Experiment, name: str, entry: EstimatorEntry, task: str
) -> list[ModelVariant]:
    if task == "regression" and is_classifier(entry.estimator):
        raise InputError(f"the estimator {name!r} is a classifier, but the task is {task}")
    if task != "regression" and is_regressor(entry.estimator):
        raise InputError(f"the estimator {name!r} is a regressor, but the task is {task}")
    valid_params = entry.estimator.get_params()
    for key in entry.grid:
        if key not in valid_params:
            raise InputError("grid: " + format_unknown_name("parameter", key, valid_params))

    def build_candidate(params: dict[str, Any]) -> Any:
        # The outer clone copies grid values that are themselves estimators.
        estimator = clone(clone(entry.estimator).set_params(**params))
        explicit_names = list(params)
        if isinstance(estimator, TableEstimator):
            explicit_names += _list_changed_goal_params(estimator)
        else:  # its own parameters, such as the `metric` of nearest neighbors, are no goal
            estimator, explicit_names = ExternalEstimatorAdapter(estimator, entry.inputs), []
        goal = experiment.select_goal_params(estimator.get_params(deep=False), explicit_names)
        return estimator.set_params(**goal)

    selection_mode = entry.select or experiment.select
    return _build_family(name, _expand_grid(entry.grid), build_candidate, selection_mode)


def _list_changed_goal_params(estimator: TableEstimator) -> list[str]:
    params = estimator.get_params()
    return [name for name in GOAL_KEYS if params.get(name) != getattr(type(estimator), name, None)]


def _expand_grid(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Return every combination of the values in `grid`. Unlike ParameterGrid, keep key order."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _build_family(
    family: str,
    param_sets: list[dict[str, Any]],
    build_candidate: Callable[[dict[str, Any]], Any],
    selection_mode: SelectionMode,
) -> list[ModelVariant]:
    """Return a variant for each of `param_sets`, or one for all if validation selects."""
    params_by_name = {_format_variant_name(family, params): params for params in param_sets}
    candidates = {name: build_candidate(params) for name, params in params_by_name.items()}
    if selection_mode == "validation":
        return [ModelVariant(name=family, family=family, candidates=candidates)]
    return [
        ModelVariant(
            name=name,
            family=family,
            grid_params=params,
            candidates={name: candidates[name]},
            needs_validation_scores=len(candidates) > 1 and selection_mode != "none",
        )
        for name, params in params_by_name.items()
    ]


def _format_variant_name(family: str, params: dict[str, Any]) -> str:
    assignments = ", ".join(f"{key}={value}" for key, value in params.items())
    return f"{family} ({assignments})" if params else family


def _finalize_variant(
    variant: ModelVariant, dataset: Dataset, model_kinds: list[str]
) -> ModelVariant:
    """Configure the candidates for `dataset` in place, and return `variant` with a fingerprint."""
    for estimator in variant.candidates.values():
        configure_for_dataset(estimator, dataset)
    # A list makes the hash depend on the order of the candidates, which breaks ties.
    candidates = list(variant.candidates.items())
    identity = [candidates, variant.needs_validation_scores, get_optional_versions(model_kinds)]
    goals = {describe_model_goal(estimator, dataset.classes) for _, estimator in candidates}
    goal = " or ".join(sorted(goal or "none" for goal in goals)) if any(goals) else ""
    return replace(variant, fingerprint=compute_fingerprint(identity), goal=goal)
