"""The predictors that a cascade adds for other times and for unseen groups."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from dbcascade.base.extrapolation import UnseenGroups
from dbcascade.base.predictor import Extrapolation
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.schemes import GroupScheme, TimeScheme
from dbcascade.model_selection.splits import merge_group_ids
from dbcascade.models.structure import Structure
from dbcascade.models.temporal import defaults
from dbcascade.utils.deadlines import allocate_time_budget

# Where time and groups both matter, the second cascade omits these to limit the total fit time.
SLOW_COMPONENTS = ("networks", "feature_search", "plain_booster")


def fit_extrapolations(
    estimator: Any, data: TrainingData, structure: Structure, rng: np.random.Generator
) -> list[Extrapolation]:
    """Fit a predictor for each scheme of `structure`, in order of precedence."""
    extrapolations = []
    if structure.group:
        with allocate_time_budget(0.6 if structure.time else 1):
            extrapolations.append(
                _fit_unseen_groups(estimator, data, structure.group, structure.time, rng)
            )
    if structure.time:
        extrapolations += _fit_other_times(
            estimator, data, structure.time, defaults.LATER_ROWS, rng
        )
    return extrapolations


def _fit_other_times(
    estimator: Any,
    data: TrainingData,
    scheme: TimeScheme,
    later_config: defaults.TemporalConfig,
    rng: np.random.Generator,
) -> list[Extrapolation]:
    """Fit the predictors for later rows, earlier rows and rows without a time."""
    # This module imports SciPy's solvers.
    from dbcascade.models.temporal.training import fit_temporal_model, fit_undated_model

    n_jobs = estimator.n_jobs
    with allocate_time_budget(0.7):
        later_fit = fit_temporal_model(data, scheme, later_config, n_jobs, rng)
    with allocate_time_budget(0.5):
        earlier_fit = fit_temporal_model(data, scheme, defaults.EARLIER_ROWS, n_jobs, rng)
    extrapolations = []
    for fit in (later_fit, earlier_fit, fit_undated_model(data, scheme, n_jobs, rng)):
        predictor = estimator._build_predictor(fit.result, fit.validation_data)
        predictor = replace(predictor, background=None)
        extrapolations.append(Extrapolation(fit.rows, predictor, fit.main_weight))
    return extrapolations


def _fit_unseen_groups(
    estimator: Any,
    data: TrainingData,
    scheme: GroupScheme,
    time_scheme: TimeScheme | None,
    rng: np.random.Generator,
) -> Extrapolation:
    """Fit a second cascade without the identifier, and validate it across groups.

    With a `time_scheme`, that cascade has its own predictors for other times.
    """
    table = data.select_table_rows()
    rows = UnseenGroups.from_table(table, scheme.column)
    features = rows.select_features(table)
    schema = replace(features.schema, target=data.schema.target)
    groups = scheme.group_ids
    if data.groups is not None:
        groups = merge_group_ids(groups, data.groups)
    group_data = TrainingData.from_table(
        features, schema, data.targets, data.sample_weight, groups, use_float64=False
    )
    group_data = estimator._add_monotonic_columns(group_data)
    extrapolations = []
    if time_scheme:
        with allocate_time_budget(0.5):
            config = defaults.LATER_ROWS_OF_UNSEEN_GROUPS
            extrapolations = _fit_other_times(estimator, group_data, time_scheme, config, rng)
        estimator = copy(estimator).set_params(
            preset="fast",
            max_layers=min(estimator.max_layers, 2),
            without=[*estimator.without, *SLOW_COMPONENTS],
        )
    predictor, _ = estimator._fit_main_predictor(group_data, rng)
    predictor = replace(predictor, background=None, extrapolations=extrapolations)
    return Extrapolation(rows, predictor, main_weight=0.0)
