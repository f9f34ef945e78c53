"""The `fit` command: read a dataset, estimate test scores, train on all rows and save."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from dbcascade.base.constraints import DEFAULT_DECISION_PARAMS
from dbcascade.base.estimator import TableEstimator
from dbcascade.commands.estimate import estimate_scores
from dbcascade.commands.estimate_plan import plan_estimates
from dbcascade.commands.json_output import build_estimate_json
from dbcascade.commands.overrides import build_read_options
from dbcascade.commands.report_path import check_report_path
from dbcascade.commands.structure import describe_structure, resolve_structure
from dbcascade.experiment.structure import select_time_scheme
from dbcascade.io.dataset import Dataset, read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.model_selection.estimates import Estimate
from dbcascade.model_selection.leakage import describe_leaking_columns, find_target_copies
from dbcascade.model_selection.protocols import check_group_count
from dbcascade.models.fitting import (
    configure_for_dataset,
    fit_on_dataset,
    load_rules_parameter,
    restore_n_jobs,
)
from dbcascade.models.registry import (
    MODEL_KINDS,
    build_estimator,
    check_kind_parameters,
    get_estimator_classes,
    get_parameter_names,
    infer_implied_task,
)
from dbcascade.models.structure import Structure
from dbcascade.persistence.archive import is_model_file
from dbcascade.persistence.description import TrainingRecord
from dbcascade.persistence.model_file import write_model_file
from dbcascade.persistence.names import get_stored_name
from dbcascade.report.estimate_summary import summarize_estimate
from dbcascade.utils.devices import get_device_namespace
from dbcascade.utils.errors import InputError, format_items, format_unknown_name, prefix_errors
from dbcascade.utils.files import check_output_path, check_replaceable, write_text_atomic

# The parameters that define the problem, which a compared model shares with the user's model.
_GOAL_PARAMETERS = {*DEFAULT_DECISION_PARAMS, "loss", "quantile", "monotonic_cst"}
_UNCONSTRAINED_LOSSES = ("absolute_error", "quantile")  # XGBoost rejects `monotonic_cst` with them


@dataclass(frozen=True, kw_only=True)
class FitJob:
    """A dataset and an unfitted estimator that have been validated against each other."""

    dataset: Dataset
    structure: Structure
    model_kind: str
    estimator: Any
    output_path: Path

    def describe_structure(self) -> list[str]:
        return describe_structure(self.dataset, self.structure, self.estimator)

    def estimate_scores(self, n_jobs: int | None, *, time_order: bool) -> list[Estimate]:
        """Estimate the test scores of `estimator`, and of default XGBoost for comparison.

        The first estimate is the headline. With `time_order`, it is for later rows in any case.
        """
        xgboost = build_estimator("xgboost", {}, self.dataset.task)
        params = self.estimator.get_params(deep=False)
        shared_names = _GOAL_PARAMETERS & params.keys() & xgboost.get_params().keys()
        xgboost_name = "default XGBoost"
        if params.get("monotonic_cst") and params.get("loss") in _UNCONSTRAINED_LOSSES:
            shared_names.discard("monotonic_cst")
            xgboost_name = "unconstrained XGBoost"
        xgboost.set_params(**{name: params[name] for name in shared_names})
        configure_for_dataset(xgboost, self.dataset)
        estimators = {self.model_kind: self.estimator, xgboost_name: xgboost}
        seed = self.estimator.random_state or 0
        rng = np.random.default_rng(seed)
        structure = self.structure
        # The model of each split must treat time as the final model will.
        dataset = replace(
            self.dataset, time_column=structure.time.column if structure.time else None
        )
        if time_order and not structure.time:
            structure = replace(structure, time=select_time_scheme(self.dataset))
        plans = plan_estimates(dataset, structure, time_order, rng)
        return [estimate_scores(estimators, plan, seed, n_jobs) for plan in plans]

    def describe_leakage(self) -> list[str]:
        """Return a warning for each column that alone predicts the target almost perfectly."""
        return describe_leaking_columns(self.dataset, self.structure.time, self.structure.group)

    def train_and_save(self, n_jobs: int | None, estimates: list[Estimate]) -> TableEstimator:
        """Fit a clone of `estimator` on all rows, and save it with its `estimates`."""
        model = fit_on_dataset(self.estimator, self.dataset, 0, n_jobs)
        training = TrainingRecord(
            date=date.today().isoformat(),
            n_rows=len(self.dataset.labels),
            time_column=self.structure.time.column if self.structure.time else None,
            estimates=list(map(build_estimate_json, estimates)),
            summary=summarize_estimate(estimates[0]) if estimates else "",
        )
        write_model_file(restore_n_jobs(model, self.estimator), self.output_path, training)
        return model

    def write_report(
        self, path: Path, model: TableEstimator, estimates: list[Estimate], warnings: list[str]
    ) -> None:
        """Write the HTML report on the fitted `model` to `path`."""
        from dbcascade.report.model_report import (
            render_model_report,  # Matplotlib is slow to import
        )

        messages = self.describe_structure() + warnings
        write_text_atomic(path, render_model_report(self.dataset, model, estimates, messages))


def prepare_fit(
    data_path: Path,
    target: str | None,
    model_kind: str,
    settings: Mapping[str, Any],
    output_path: Path,
    *,
    force: bool = False,
    report_path: Path | None = None,
) -> FitJob:
    """Validate the arguments of `fit`, read the dataset and build the estimator.

    Checks that do not depend on the data run first, so that they fail before a slow read.
    """
    read_settings = {key: settings[key] for key in settings if key in ReadOptions.model_fields}
    model_settings = {key: settings[key] for key in settings if key not in read_settings}
    params = _build_model_params(model_kind, model_settings)
    read_options = build_read_options(read_settings, target)

    input_paths = [data_path]
    for value in (read_options.target, params.get("rules")):  # either can name a file
        if isinstance(value, str) and Path(value).is_file():
            input_paths.append(Path(value))
    check_output_path(output_path, input_paths, force=True)
    if not force:
        check_replaceable(output_path, is_model_file, "a dbcascade model")
    if report_path:
        check_report_path(report_path, input_paths, output_path)

    params = load_rules_parameter(params, Path())
    implied_task = infer_implied_task([(model_kind, params)])
    dataset = read_dataset(data_path, read_options, implied_task=implied_task)
    with prefix_errors(data_path):
        check_group_count(dataset)
        _check_no_target_copies(dataset)
        estimator = build_estimator(model_kind, params, dataset.task)
        configure_for_dataset(estimator, dataset)
        structure = resolve_structure(dataset, read_options.group)
    return FitJob(
        dataset=dataset,
        structure=structure,
        model_kind=model_kind,
        estimator=estimator,
        output_path=output_path,
    )


def _build_model_params(model_kind: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return validated estimator parameters, reading the key `seed` as `random_state`."""
    if not all(map(get_stored_name, get_estimator_classes(model_kind).values())):
        raise InputError(
            f"a {model_kind} model cannot be saved; use this baseline only with dbcascade run"
        )
    params: dict[str, Any] = {"random_state": 0}
    for key, value in settings.items():
        name = "random_state" if key == "seed" else key
        _check_parameter_name(model_kind, name)
        params[name] = value
    with prefix_errors("--set"):
        check_kind_parameters(model_kind, params)
    get_device_namespace(params.get("device", "cpu"))  # raises if the device is unavailable
    return params


def _check_parameter_name(model_kind: str, name: str) -> None:
    parameter_names = get_parameter_names(model_kind)
    if name in parameter_names:
        return
    supporting_kinds = [other for other in MODEL_KINDS if name in get_parameter_names(other)]
    if supporting_kinds:
        raise InputError(
            f"--set: {model_kind} has no parameter {name!r}; the model kinds with that "
            f"parameter are {format_items(supporting_kinds)}"
        )
    valid_keys = [*parameter_names, *ReadOptions.model_fields]
    raise InputError(f"--set: {format_unknown_name('setting', name, valid_keys)}")


def _check_no_target_copies(dataset: Dataset) -> None:
    copies = [name for name in find_target_copies(dataset) if name not in dataset.keep_columns]
    if copies:
        raise InputError(
            f"the column {copies[0]!r} is a copy of the target (target leakage); list the column "
            "in drop, or in keep if its value is known at prediction time"
        )
