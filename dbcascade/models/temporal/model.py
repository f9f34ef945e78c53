"""The fitted temporal model: a weighted mean of an additive model and several boosters."""

from dataclasses import dataclass

import numpy as np

from dbcascade.base.monotonic import MonotonicColumns
from dbcascade.base.objective import Objective
from dbcascade.base.predictor import Model
from dbcascade.base.regression_objectives import PoissonObjective, SquaredErrorObjective
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.models.temporal.additive import AdditiveModel
from dbcascade.models.temporal.level import LevelCorrection
from dbcascade.utils.arrays import Array


def orient_times(times: Array, direction: int) -> Array:
    """Return `times` for the `direction` 1, their negatives for -1, and for 0 a missing flag."""
    return (direction * times if direction else np.isnan(times)).astype(float)


@dataclass(frozen=True)
class TreeInputs:
    """The features that the boosters read."""

    time_index: int  # the matrix column with each row's time
    columns: list[int]  # without any time index
    year_length: float | None  # if set, the day of the year is appended
    monotonic_columns: MonotonicColumns | None = None  # appended last; `columns` omits them

    def __call__(self, matrix: Array, times: Array, reads_time: bool) -> Array:
        times = times.astype(matrix.dtype)[:, None]
        blocks = [matrix[:, self.columns]]
        if self.year_length:
            blocks.append(times % self.year_length)
        if reads_time:
            blocks.append(times)
        if self.monotonic_columns:
            blocks.append(self.monotonic_columns.select(matrix))
        return np.hstack(blocks)


@dataclass(frozen=True, kw_only=True)
class Member:
    """The additive model, trees on its residuals, trees alone, or the prior alone."""

    trees: TreeArrays | None = None
    reads_time: bool = False
    level: LevelCorrection | None = None
    # The fractions of the additive model's trend that continue. Each gives one prediction. If
    # empty, the member has one prediction, which starts from the prior instead.
    trend_factors: tuple[float, ...] = ()


@dataclass(frozen=True)
class TemporalModel(Model):
    inputs: TreeInputs
    additive: AdditiveModel
    prior: Array  # raw predictions, of shape (n_outputs,)
    members: list[Member]
    weights: Array  # of the members' predictions, with a sum of 1
    direction: int = 1  # see `orient_times`
    log_link: PoissonObjective | None = None  # the members' objective, if it is not the predictor's

    def predict(self, matrix: Array, objective: Objective) -> Array:
        return np.einsum("m,mro->ro", self.weights, self.predict_members(matrix, objective))[None]

    def predict_members(self, matrix: Array, objective: Objective) -> Array:
        """Return the predictions to blend, of shape (n_predictions, n_rows, n_outputs)."""
        if self.log_link is None:
            return self._predict_members(matrix, objective)
        assert isinstance(objective, SquaredErrorObjective)
        predictions = self._predict_members(matrix, self.log_link)
        return objective.scale_targets(self.log_link.unscale_targets(predictions))

    def _predict_members(self, matrix: Array, objective: Objective) -> Array:
        times = orient_times(matrix[:, self.inputs.time_index], self.direction)
        margins, trends = self.additive.predict_margins(matrix, times)
        raw_predictions = []
        for member in self.members:
            own_margins = np.zeros_like(margins)
            if member.trees:
                features = self.inputs(matrix, times, member.reads_time)
                own_margins = member.trees.predict_margins(features)
            if member.level:
                own_margins = own_margins + member.level(times)
            if not member.trend_factors:
                raw_predictions.append(self.prior + objective.from_margins(own_margins))
            for factor in member.trend_factors:
                damped_margins = margins - (1 - factor) * trends
                raw_predictions.append(objective.from_margins(damped_margins + own_margins))
        return objective.apply_inverse_link(np.stack(raw_predictions))
