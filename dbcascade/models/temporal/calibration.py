"""The errors of forward splits, prepared for calibrating intervals and decision rules."""

from dataclasses import replace

import numpy as np

from dbcascade.base.extrapolation import LaterRows
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.schemes import TimeScheme
from dbcascade.model_selection.splits import Split
from dbcascade.models.temporal import defaults
from dbcascade.models.temporal.members import FeatureRoles, select_stable_columns
from dbcascade.models.temporal.model import orient_times
from dbcascade.utils.arrays import Array


def fit_later_rows(
    data: TrainingData,
    scheme: TimeScheme,
    splits: list[Split],
    predictions: Array,
    direction: int = 1,
    growth_rate: float = 0.0,
) -> tuple[LaterRows, OutOfFoldPredictions]:
    """Measure how the errors grow with the horizon, and return each test row's error scale.

    `predictions` (n_rows, n_outputs) are for the test rows of all `splits`, in their order.
    """
    times = orient_times(scheme.times, direction)
    test_indices = np.concatenate([split.test for split in splits])
    horizons = np.concatenate([times[test] - times[train].max() for train, test in splits])
    rows = LaterRows(
        scheme.column,
        last_time=float(np.nanmax(times)),
        validated_horizon=float(horizons.max()),
        error_growth=0.0,
        has_dates=data.schema.column_types[scheme.column] == "date",
        direction=direction,
        growth_rate=growth_rate,
    )
    y = data.targets.values[test_indices]
    errors = abs(predictions - data.targets.objective.encode_targets(y)).sum(axis=1)
    level_scales = rows.compute_level_scales(times[test_indices] - rows.last_time)
    relative_horizons = horizons / rows.validated_horizon
    error_growth = _estimate_error_growth(relative_horizons, errors / level_scales)
    error_scales = level_scales * (1 + error_growth * relative_horizons)
    out_of_fold = OutOfFoldPredictions(np.arange(len(y)), predictions[None], error_scales)
    return replace(rows, error_growth=error_growth), out_of_fold


def build_validation_data(
    data: TrainingData, splits: list[Split], roles: FeatureRoles, direction: int = 1
) -> TrainingData:
    """Return the test rows of all splits, on which intervals and decision rules are calibrated.

    A model of the error must not learn when errors occurred. So each split is one group, and
    columns that follow time are zeroed.
    """
    validation_data = data.take(np.concatenate([split.test for split in splits]))
    times = orient_times(validation_data.matrix[:, roles.time_index], direction)
    stable_columns = select_stable_columns(validation_data.matrix, times, roles)
    matrix = np.zeros_like(validation_data.matrix)
    matrix[:, stable_columns] = validation_data.matrix[:, stable_columns]
    split_ids = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    return replace(validation_data, matrix=matrix, groups=split_ids, keep_rows=True)


def _estimate_error_growth(relative_horizons: Array, errors: Array) -> float:
    """Fit `errors = intercept * (1 + growth * relative_horizons)`, and return the growth."""
    growth = 0.0
    if np.ptp(relative_horizons) and errors.any():
        slope, intercept = np.polyfit(relative_horizons, errors, 1)
        growth = slope / intercept if intercept > 0 else np.inf
    return float(np.clip(growth, defaults.MIN_ERROR_GROWTH, defaults.MAX_ERROR_GROWTH))
