"""Fitting a model on a `Dataset`, for the commands and the experiment runner alike.

A model is a `TableEstimator` or an `ExternalEstimatorAdapter`. Both have the hooks used here.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

from sklearn.base import clone

from dbcascade.base.constraints import DecisionParameters
from dbcascade.base.label_metrics import BINARY_SCORERS, find_label_one
from dbcascade.datasets.catalog import DATA_DIRECTORY_VARIABLE, find_local_file
from dbcascade.datasets.loading import UnavailableError
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS
from dbcascade.models.belief_rules.rule_files import read_rules
from dbcascade.models.registry import set_unset_params
from dbcascade.models.structure import detect_dataset_structure
from dbcascade.preprocessing.scaling import have_common_range
from dbcascade.schema.image_shapes import check_image_shape


def load_rules_parameter(params: Mapping[str, Any], base_directory: Path) -> dict[str, Any]:
    """Replace a file name in the parameter `rules` with the file's content.

    An edit to the file then reruns the trials, and no worker needs the file.
    """
    name = params.get("rules")
    if not isinstance(name, str):
        return dict(params)
    path = base_directory / name if Path(name).suffix else find_local_file(name)
    if path is None:
        raise UnavailableError(
            f"the rules {name!r} are not bundled; put {name}.csv in {DATA_DIRECTORY_VARIABLE}"
        )
    return {**params, "rules": read_rules(path)}


def configure_for_dataset(estimator: Any, dataset: Dataset) -> None:
    """Pass on the image shape and the time column of `dataset`, and raise what `fit` would."""
    params = estimator.get_params()
    requires_shape = params.get("augment") is True or params.get("scan") is True
    if "scan" in params and (requires_shape or _has_images(dataset)):
        set_unset_params(estimator, image_shape=dataset.image_shape)
    if requires_shape:
        check_image_shape(estimator.get_params().get("image_shape"), dataset.table.shape[1])
    if params.get("time_column") == "auto":
        estimator.set_params(time_column=dataset.time_column)
    if isinstance(estimator, DecisionParameters) and estimator.metric in BINARY_SCORERS:
        _set_default_positive(estimator, dataset)
    estimator._check_dataset(dataset)


def _set_default_positive(estimator: Any, dataset: Dataset) -> None:
    """Make the minority class the positive one, unless `positive` or the label 1 defines it."""
    if estimator.positive is None and find_label_one(dataset.classes) is None:
        index = SCORERS[dataset.task].select_positive_class(dataset.labels)
        estimator.set_params(positive=None if index is None else dataset.classes.tolist()[index])


def _has_images(dataset: Dataset) -> bool:
    """Distinguish images from other 3-D arrays, such as series whose columns differ in unit."""
    if dataset.schema.image_shape:
        return True
    if not dataset.image_shape or prod(dataset.image_shape) != dataset.table.shape[1]:
        return False
    minima = dataset.table.min().to_numpy(float)
    maxima = dataset.table.max().to_numpy(float)
    return have_common_range(minima, maxima)


def fit_on_dataset(prototype: Any, dataset: Dataset, seed: int, n_jobs: int | None) -> Any:
    """Fit a clone of `prototype`, using `seed` and `n_jobs` where it does not set its own."""
    estimator = set_unset_params(clone(prototype), random_state=seed, n_jobs=n_jobs)
    if dataset.task == "classification" and estimator._needs_cross_validation(dataset.classes):
        dataset = assign_dropped_groups(dataset)
    return estimator._fit_dataset(dataset, seed)


def assign_dropped_groups(dataset: Dataset) -> Dataset:
    """Set `groups` from a dropped identifier, if the other columns reveal its groups."""
    if dataset.groups is None and dataset.dropped_group_ids:
        group = detect_dataset_structure(replace(dataset, time_column=None)).group
        if group and group.column in dataset.dropped_group_ids:
            return replace(dataset, groups=group.group_ids)
    return dataset


def restore_n_jobs(model: Any, prototype: Any) -> Any:
    """Reset `n_jobs` before `model` is saved, since it may be loaded on another machine."""
    params = prototype.get_params()
    if "n_jobs" in params:
        model.set_params(n_jobs=params["n_jobs"])
    return model


def predict_dataset(model: Any, dataset: Dataset) -> Predictions:
    return model._predict_dataset(dataset)


def fit_and_predict(
    prototype: Any, train: Dataset, test: Dataset, seed: int, n_jobs: int | None
) -> Predictions:
    """Fit on `train` and predict `test`. With one training class, predict that class."""
    if len(train.classes) == 1:
        return SCORERS[train.task].predict_baseline(train.labels, len(test.labels))
    return predict_dataset(fit_on_dataset(prototype, train, seed, n_jobs), test)
