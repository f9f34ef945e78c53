"""An additive model: a trend, annual seasons, splines of the numbers and a level for each entity.

Each row has a few non-zero inputs, which are represented by their indices and values. Prediction
therefore needs no sparse matrix library.
"""

from dataclasses import dataclass

import numpy as np

from dbcascade.utils.arrays import Array


@dataclass(frozen=True, kw_only=True)
class AdditiveBasis:
    """The inputs of the additive model."""

    last_time: float
    time_span: float
    year_length: float  # in the unit of the times
    n_harmonics: int  # 0 if the training period is too short to show a season
    shift_times: tuple[float, ...] = ()  # after each, the level changes by a constant
    spline_columns: list[int]
    knots: list[Array]  # of each spline column
    level_columns: list[int]
    levels: list[Array]  # the sorted values of each level column that get their own terms

    @property
    def n_level_terms(self) -> int:
        """The number of inputs for each level: a constant, a trend and the first harmonic."""
        return 4 if self.n_harmonics else 2

    @property
    def n_time_inputs(self) -> int:
        return 2 + 2 * self.n_harmonics + len(self.shift_times)

    @property
    def n_inputs(self) -> int:
        n_spline_inputs = sum(len(knots) + 1 for knots in self.knots)
        return (
            self.n_time_inputs + n_spline_inputs + self.n_level_terms * sum(map(len, self.levels))
        )

    def __call__(self, matrix: Array, times: Array) -> tuple[Array, Array]:
        """Return the indices and the values of each row's inputs, both of shape (n_rows, k)."""
        time_terms = self.compute_time_terms(times)
        indices = [np.broadcast_to(np.arange(self.n_time_inputs), time_terms.shape)]
        values = [time_terms]
        offset = self.n_time_inputs
        for column, knots in zip(self.spline_columns, self.knots, strict=True):
            spline_indices, spline_values = _evaluate_spline(matrix[:, column], knots)
            indices.append(offset + spline_indices)
            values.append(spline_values)
            offset += len(knots) + 1
        n_terms = self.n_level_terms
        for column, levels in zip(self.level_columns, self.levels, strict=True):
            level_indices = np.searchsorted(levels, matrix[:, column]).clip(max=len(levels) - 1)
            is_known = levels[level_indices] == matrix[:, column]
            indices.append(offset + n_terms * level_indices[:, None] + np.arange(n_terms))
            values.append(is_known[:, None] * time_terms[:, :n_terms])
            offset += n_terms * len(levels)
        return np.hstack(indices), np.hstack(values)

    def compute_time_terms(self, times: Array) -> Array:
        """Return 1, the trend (0 at `last_time`), two terms by harmonic, and one by shift."""
        terms = [np.ones(len(times)), (times - self.last_time) / self.time_span]
        for harmonic in range(1, self.n_harmonics + 1):
            angles = 2 * np.pi * harmonic * times / self.year_length
            terms += [np.sin(angles), np.cos(angles)]
        return np.column_stack(terms + [times <= time for time in self.shift_times])


def _evaluate_spline(values: Array, knots: Array) -> tuple[Array, Array]:
    """Evaluate linear B-splines that are constant beyond the knots. A last one indicates NaN."""
    positions = np.interp(values, knots, np.arange(len(knots)))
    positions = np.nan_to_num(positions, nan=len(knots))
    lower = np.minimum(positions.astype(int), len(knots) - 1)
    fractions = positions - lower
    return np.column_stack([lower, lower + 1]), np.column_stack([1 - fractions, fractions])


@dataclass(frozen=True)
class AdditiveModel:
    basis: AdditiveBasis
    weights: Array  # (n_inputs, n_margins)
    slopes: Array  # the trend weights among `weights`, with 0 elsewhere

    def predict_margins(self, matrix: Array, times: Array) -> tuple[Array, Array]:
        """Return the margins, and the part of them that is trend after the training period."""
        indices, values = self.basis(matrix, times)
        margins = np.einsum("rk,rkm->rm", values, self.weights[indices])
        trends = np.einsum("rk,rkm->rm", values, self.slopes[indices])
        return margins, trends * (times > self.basis.last_time)[:, None]
