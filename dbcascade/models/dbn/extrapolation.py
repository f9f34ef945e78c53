"""A network's prediction intervals for small tables, other times and unseen groups.

Unlike a cascade, a network gets no second model. Its predictions stay the same, and refits that
hold out more rows, later rows or whole groups measure their errors.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dbcascade.base.extrapolation import ExtrapolatedRows, UndatedRows, UnseenGroups
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.parameters import estimator_dataclass
from dbcascade.base.predictor import Extrapolation, Model, Predictor
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.interval_fitting import (
    MAX_CALIBRATION_ROWS,
    IntervalRegressor,
    fit_intervals,
)
from dbcascade.inspection.intervals import ConformalIntervals
from dbcascade.model_selection.schemes import (
    GroupScheme,
    TimeScheme,
    make_forward_splits,
    separate_groups,
)
from dbcascade.model_selection.splits import Split, make_kfold_splits
from dbcascade.models.structure import detect_structure
from dbcascade.models.temporal.calibration import build_validation_data, fit_later_rows
from dbcascade.models.temporal.members import FeatureRoles
from dbcascade.utils.arrays import Array, make_batch_slices, subsample_indices

# Each kind of refit trains on no more rows in all than the network itself.
FORWARD_BOUNDS = [(0.35, 0.65), (0.65, 1.0)]
N_GROUP_FOLDS = 2
# If the validation set has fewer rows than a coverage of 0.95 needs, folds provide them.
MIN_CALIBRATION_ROWS = 20
N_SMALL_TABLE_FOLDS = 3
MIN_ROWS_FOR_FOLDS = 30

type Calibration = tuple[ExtrapolatedRows, ConformalIntervals]


@estimator_dataclass
class ExtrapolatedIntervalRegressor(IntervalRegressor):
    """Base class for regressors that only widen their intervals where time or groups matter."""

    time_column: str | None = "auto"

    def _fit_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        predictor, diagnostics = super()._fit_predictor(data, rng)
        if self._needs_calibration_folds(predictor, len(data.matrix)):
            predictor = replace(predictor, intervals=self._calibrate_folds(data, rng))
        if predictor.intervals is None:
            return predictor, diagnostics
        structure = detect_structure(data.select_table_rows(), data.targets, self.time_column)
        calibrations: list[Calibration] = []
        if structure.time:
            calibrations += self._calibrate_times(predictor.model, data, structure.time, rng)
        if structure.group:
            calibrations.append(self._calibrate_groups(data, structure.group, rng))
        extrapolations = [
            Extrapolation(rows, replace(predictor, intervals=intervals, background=None), 0.0)
            for rows, intervals in calibrations
        ]
        return replace(predictor, extrapolations=extrapolations), diagnostics

    def _needs_calibration_folds(self, predictor: Predictor[Any], n_rows: int) -> bool:
        if isinstance(predictor.intervals, ConformalIntervals):
            return predictor.intervals.n_rows < MIN_CALIBRATION_ROWS
        return self.get_params()["recipe"] == "modern" and n_rows >= MIN_ROWS_FOR_FOLDS

    def _calibrate_folds(self, data: TrainingData, rng: np.random.Generator) -> ConformalIntervals:
        """Calibrate on as many folds as give `MIN_CALIBRATION_ROWS`."""
        strata, group_ids = data.targets.strata, data.split_group_ids
        splits = make_kfold_splits(strata, group_ids, N_SMALL_TABLE_FOLDS, rng)
        row_counts = np.cumsum([len(split.test) for split in splits])
        splits = splits[: np.searchsorted(row_counts, MIN_CALIBRATION_ROWS) + 1]
        return fit_intervals(self._predict_out_of_fold(data, splits, rng), data)

    def _calibrate_times(
        self, model: Model, data: TrainingData, scheme: TimeScheme, rng: np.random.Generator
    ) -> Iterator[Calibration]:
        """Yield the intervals of later rows, earlier rows and rows without a time."""
        roles = FeatureRoles.from_data(data, scheme.column)
        splits = make_forward_splits(scheme.times, FORWARD_BOUNDS)
        if data.groups is not None:
            splits = separate_groups(splits, data.groups, len(splits), rng) or splits
        predictions = self._predict_splits(data, splits, rng)
        rows, out_of_fold = fit_later_rows(data, scheme, splits, predictions)
        intervals = fit_intervals(out_of_fold, build_validation_data(data, splits, roles))
        yield rows, intervals
        yield replace(rows, direction=-1, last_time=-float(np.nanmin(scheme.times))), intervals

        sample = data.take(
            subsample_indices(np.arange(len(data.matrix)), MAX_CALIBRATION_ROWS, rng)
        )
        sample.matrix[:, [roles.time_index, *roles.date_parts.values()]] = np.nan
        predictions = _predict_rows(model, sample, np.arange(len(sample.matrix)))
        out_of_fold = OutOfFoldPredictions(np.arange(len(predictions)), predictions[None])
        yield UndatedRows(scheme.column), fit_intervals(out_of_fold, sample)

    def _calibrate_groups(
        self, data: TrainingData, scheme: GroupScheme, rng: np.random.Generator
    ) -> Calibration:
        splits = make_kfold_splits(data.targets.strata, scheme.group_ids, N_GROUP_FOLDS, rng)
        out_of_fold = self._predict_out_of_fold(data, splits, rng)
        intervals = fit_intervals(out_of_fold, replace(data, groups=scheme.group_ids))
        rows = UnseenGroups.from_table(data.select_table_rows(), scheme.column)
        return replace(rows, drops_column=False), intervals

    def _predict_out_of_fold(
        self, data: TrainingData, splits: list[Split], rng: np.random.Generator
    ) -> OutOfFoldPredictions:
        test_indices = np.concatenate([split.test for split in splits])
        return OutOfFoldPredictions(test_indices, self._predict_splits(data, splits, rng)[None])

    def _predict_splits(
        self, data: TrainingData, splits: list[Split], rng: np.random.Generator
    ) -> Array:
        """Refit on each of `splits`, and concatenate the predictions for their test rows."""
        predictions = [
            _predict_rows(self._fit_model(data.take(train), rng).model, data, test)
            for train, test in splits
        ]
        return np.concatenate(predictions)


def _predict_rows(model: Model, data: TrainingData, indices: Array) -> Array:
    batches = [
        model.predict(data.matrix[indices[batch]], data.targets.objective)[0]
        for batch in make_batch_slices(len(indices))
    ]
    return np.concatenate(batches)
