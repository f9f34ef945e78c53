"""Training the members of the temporal model on the rows up to some time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.base import BoosterData
from dbcascade.boosting.fixed_rounds import fit_trees, predict_raw
from dbcascade.models.temporal import defaults
from dbcascade.models.temporal.additive import AdditiveModel
from dbcascade.models.temporal.additive_training import fit_additive, fit_basis
from dbcascade.models.temporal.change_point import find_change_point
from dbcascade.models.temporal.level import compute_period_residuals, fit_level_correction
from dbcascade.models.temporal.model import Member, TemporalModel, TreeInputs, orient_times
from dbcascade.preprocessing.datetime_encoding import DATE_PARTS
from dbcascade.schema.structure_columns import is_group_name
from dbcascade.utils.arrays import Array, make_batch_slices, subsample_indices


@dataclass(frozen=True)
class FeatureRoles:
    """The indices of the matrix columns that the temporal model treats specially."""

    time_index: int
    date_parts: dict[str, int]  # of the time column; empty if that is numeric
    entity_indices: list[int]  # category codes and numeric identifiers

    @classmethod
    def from_data(cls, data: TrainingData, time_column: str) -> FeatureRoles:
        indices_by_column = data.encoding.get_indices_by_column(data.schema)
        time_index, *part_indices = indices_by_column[time_column]
        identifier_indices = [
            indices[0]
            for name, indices in indices_by_column.items()
            if data.schema.column_types[name] == "number" and is_group_name(name)
        ]
        date_parts = dict(zip(DATE_PARTS, part_indices, strict=False))
        return cls(time_index, date_parts, data.categorical_indices + identifier_indices)


def fit_members(
    data: TrainingData,
    indices: Array,
    roles: FeatureRoles,
    config: defaults.TemporalConfig,
    rng: np.random.Generator,
) -> TemporalModel:
    """Fit every member on the rows at `indices`, and return them with equal weights."""
    objective = config.log_link or data.targets.objective
    max_rows = defaults.MAX_CELLS // (data.matrix.shape[1] * objective.n_margins)
    max_rows = config.sample_fraction * min(max_rows, defaults.MAX_SAMPLE_ROWS, len(indices))
    indices = subsample_indices(indices, max(int(max_rows), config.min_sample_rows), rng)
    matrix, targets = data.matrix[indices], data.targets.take(indices)
    if config.log_link:
        assert isinstance(targets.objective, SquaredErrorObjective)
        values = config.log_link.scale_targets(targets.objective.unscale_targets(targets.values))
        targets = replace(targets, objective=objective, values=values.clip(0))
    times = orient_times(matrix[:, roles.time_index], config.direction)
    recent_targets = _weight_by_recency(targets, times)

    columns = select_stable_columns(matrix, times, roles)
    monotonic_indices = data.monotonic_columns.indices if data.monotonic_columns else []
    columns = [column for column in columns if column not in monotonic_indices]
    additive = _fit_additive_member(matrix, times, recent_targets, columns, roles)
    has_seasons = additive.basis.n_harmonics > 0
    if not has_seasons:
        columns = [column for column in columns if column != roles.date_parts.get("month")]
    year_length = defaults.DAYS_PER_YEAR if has_seasons else None
    inputs = TreeInputs(roles.time_index, columns, year_length, data.monotonic_columns)
    additive_predictions = _predict_additive(additive, matrix, times, objective)
    level = fit_level_correction(additive_predictions, targets, times)
    # The constant member shrinks the blend where the others fit noise.
    members = [Member(level=level, trend_factors=defaults.TREND_FACTORS), Member()]

    prior = recent_targets.compute_raw_prior()
    prior_predictions = np.tile(prior, (len(matrix), 1))
    categorical_indices = np.flatnonzero(np.isin(columns, data.categorical_indices)).tolist()
    for member in config.tree_members:
        train = BoosterData(
            inputs(matrix, times, member.reads_time),
            targets if member.reads_time else recent_targets,
            additive_predictions if member.fits_residuals else prior_predictions,
        )
        if monotonic_indices:
            signs = np.zeros(train.matrix.shape[1], int)
            signs[-len(monotonic_indices) :] = 1
            train = replace(train, monotonic_signs=signs)
        params = _build_tree_params(member, config, len(matrix), rng)
        trees = fit_trees(params, config.n_rounds, train, categorical_indices)
        level = fit_level_correction(predict_raw(trees, train), targets, times)
        trend_factors = defaults.TREND_FACTORS if member.fits_residuals else ()
        members.append(
            Member(
                trees=trees, reads_time=member.reads_time, level=level, trend_factors=trend_factors
            )
        )
    n_predictions = sum(len(member.trend_factors) or 1 for member in members)
    weights = np.full(n_predictions, 1 / n_predictions)
    return TemporalModel(
        inputs, additive, prior, members, weights, config.direction, config.log_link
    )


def _fit_additive_member(
    matrix: Array, times: Array, targets: Targets, columns: list[int], roles: FeatureRoles
) -> AdditiveModel:
    """Fit the additive model, and refit it if its level shifts at some time."""
    has_seasons = bool(roles.date_parts) and np.ptp(times) >= defaults.MIN_SEASONAL_DAYS
    # Harmonics replace the month, and the day of the month would only fit noise.
    calendar_indices = [roles.date_parts.get("month"), roles.date_parts.get("day")]
    columns = [column for column in columns if column not in calendar_indices]
    basis = fit_basis(matrix, times, columns, roles.entity_indices, has_seasons)
    additive = fit_additive(basis, matrix, times, targets)

    predictions = _predict_additive(additive, matrix, times, targets.objective)
    period_times, residuals = compute_period_residuals(predictions, targets, times)
    time_terms = basis.compute_time_terms(period_times)
    levels = residuals + time_terms @ additive.weights[: basis.n_time_inputs]
    change_point = find_change_point(period_times, levels, time_terms)
    if change_point is None:
        return additive
    basis = replace(basis, shift_times=(change_point.time,))
    if change_point.explains_seasons and np.ptp(times) < defaults.MIN_REPEATED_SEASON_DAYS:
        basis = replace(basis, n_harmonics=0)
    return fit_additive(basis, matrix, times, targets)


def _predict_additive(
    additive: AdditiveModel, matrix: Array, times: Array, objective: Objective
) -> Array:
    margins = [
        additive.predict_margins(matrix[batch], times[batch])[0]
        for batch in make_batch_slices(len(matrix))
    ]
    return objective.from_margins(np.concatenate(margins))


def _build_tree_params(
    member: defaults.TreeMember,
    config: defaults.TemporalConfig,
    n_rows: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    params = defaults.TREE_PARAMS | member.params
    max_leaf_size = 2 + n_rows // defaults.MIN_POSSIBLE_LEAVES
    return params | {
        "learning_rate": config.learning_rate,
        "min_data_in_leaf": min(params["min_data_in_leaf"], max_leaf_size),
        "seed": int(rng.integers(2**30)),
    }


def select_stable_columns(matrix: Array, times: Array, roles: FeatureRoles) -> list[int]:
    """Return the columns whose values will recur: no time index, and no cycle seen only in part."""
    centered_times = times - times.mean()
    excluded_indices = {roles.time_index}
    for part, index in roles.date_parts.items():
        if np.ptp(times) < defaults.MIN_DAYS_BY_DATE_PART[part]:
            excluded_indices.add(index)
    for index, values in enumerate(matrix.T):
        is_present = ~np.isnan(values)
        if is_present.sum() > 2:
            with np.errstate(invalid="ignore", divide="ignore"):  # a constant has no correlation
                correlation = np.corrcoef(values[is_present], centered_times[is_present])[0, 1]
            if abs(correlation) > defaults.MAX_TIME_CORRELATION:
                excluded_indices.add(index)
    return [index for index in range(matrix.shape[1]) if index not in excluded_indices]


def _weight_by_recency(targets: Targets, times: Array) -> Targets:
    ages = (times.max() - times) / (np.ptp(times) or 1)
    weights = targets.weights * np.exp(-defaults.RECENCY_DECAY * ages)
    return replace(targets, weights=(weights / weights.mean()).astype(np.float32))
