"""Detection of time and group structure, by a probe with a small booster.

A column matters if rows are predicted clearly worse from earlier rows, or from other groups, than
from a random sample of the same size. A time column also matters if the target has a clear trend.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np
import pandas as pd

from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.regression_targets import fit_squared_error_objective, rescale_targets
from dbcascade.base.targets import Targets
from dbcascade.boosting.base import BoosterData
from dbcascade.boosting.fixed_rounds import fit_trees, predict_raw
from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.schemes import GroupScheme, TimeScheme, ValidationScheme
from dbcascade.model_selection.splits import count_unlearnable_rows
from dbcascade.preprocessing.table_encoding import TableEncoder
from dbcascade.schema.schema import TypedTable
from dbcascade.schema.structure_columns import (
    find_group_candidates,
    find_time_candidates,
    require_time_column,
)
from dbcascade.utils.arrays import Array, subsample_indices

MIN_ROWS = 40
MAX_CANDIDATES = 3  # of each kind
MAX_UNLEARNABLE_FRACTION = 0.25  # of the rows, when the groups of a candidate are held out
MAX_PROBE_ROWS = 6000
MAX_PROBE_CELLS = 300_000  # rows times features times booster margins
MIN_LOSS_RATIO = 1.08
MIN_Z_SCORE = 3.0
MIN_TREND_CORRELATION = 0.35
MIN_TREND_Z_SCORE = 3.5
PROBE_ROUNDS = 30
PROBE_PARAMS = {
    "learning_rate": 0.25,
    "num_leaves": 15,
    "max_bin": 63,
    "min_data_in_leaf": 3,
    "min_data_in_bin": 1,
    "lambda_l2": 2.0,
    "min_data_per_group": 3,
    "cat_smooth": 1,
    "cat_l2": 1,
}


@dataclass(frozen=True)
class Structure:
    """The schemes under which the scores differ from those of random splits."""

    time: TimeScheme | None = None
    group: GroupScheme | None = None


def detect_structure(
    table: TypedTable,
    targets: Targets,
    time_column: str | None,
    extra_groups: Mapping[str, Array] | None = None,
) -> Structure:
    """Find the time column and the group column of `table` that matter for `targets`.

    `time_column` is "auto", None, or a name, which is used without a probe. `extra_groups` holds
    the group ids of candidates that are not among the features.
    """
    time_candidates = find_time_candidates(table) if time_column == "auto" else {}
    group_candidates = find_group_candidates(table) | dict(extra_groups or {})
    group_schemes = [
        scheme
        for scheme in starmap(GroupScheme, group_candidates.items())
        if table.schema.names != [scheme.column] and not _coincides_with_classes(scheme, targets)
    ]
    structure = Structure()
    if len(table) >= MIN_ROWS and (time_candidates or group_schemes):
        probe = _Probe(table, targets)
        structure = Structure(
            probe.select_scheme(list(starmap(TimeScheme, time_candidates.items()))),
            probe.select_scheme(group_schemes),
        )
    if time_column not in ("auto", None):
        structure = replace(structure, time=TimeScheme(*require_time_column(table, time_column)))
    if structure.time and structure.group and structure.time.column == structure.group.column:
        return replace(structure, group=None)
    return structure


def detect_dataset_structure(dataset: Dataset) -> Structure:
    """Apply `detect_structure` to `dataset`, including its dropped columns."""
    weights = np.ones(len(dataset.labels), np.float32)
    if dataset.task == "regression":
        targets = Targets(SquaredErrorObjective(), dataset.labels, weights)
        targets = rescale_targets(targets, fit_squared_error_objective(targets))
    else:
        class_indices = pd.Index(dataset.classes).get_indexer(dataset.labels)
        targets = Targets(SoftmaxObjective(len(dataset.classes)), class_indices, weights)
    table = dataset.to_typed_table()
    return detect_structure(table, targets, dataset.time_column, dataset.dropped_group_ids)


class _Probe:
    """Compares structured and random splits on the same test rows."""

    def __init__(self, table: TypedTable, targets: Targets) -> None:
        self._table = table
        self._targets = _clip_targets(targets)
        self._encoding = TableEncoder().fit(table).encoding_
        n_features = self._encoding(table.take(slice(1))).shape[1]
        max_rows = MAX_PROBE_CELLS // (n_features * targets.objective.n_margins)
        self._max_rows = int(np.clip(max_rows, 10 * MIN_ROWS, MAX_PROBE_ROWS))

    def select_scheme[S: ValidationScheme](self, schemes: list[S]) -> S | None:
        """Return the scheme that raises the loss most, if any raises it clearly."""
        ratios = [self._measure_effect(scheme) for scheme in schemes[:MAX_CANDIDATES]]
        return schemes[np.argmax(ratios)] if ratios and max(ratios) >= MIN_LOSS_RATIO else None

    def _measure_effect(self, scheme: ValidationScheme) -> float:
        """Return the loss ratio of `scheme`, which is `MIN_LOSS_RATIO` or more for a trend."""
        rng = np.random.default_rng(0)
        indices = scheme.sample_rows(self._max_rows, rng)
        matrix = self._encoding(self._table.take(indices))
        targets = self._targets.take(indices)
        # Sorting by content makes the result independent of the order of the rows.
        order = np.lexsort([*matrix.T, targets.values])
        data = BoosterData(matrix[order], targets.take(order))
        scheme = scheme.take(indices[order])
        ratio = self._compute_loss_ratio(data, scheme, rng)
        if ratio < MIN_LOSS_RATIO and isinstance(scheme, TimeScheme):
            return MIN_LOSS_RATIO if self._has_trend(data, scheme, rng) else ratio
        return ratio

    def _has_trend(self, data: BoosterData, scheme: TimeScheme, rng: np.random.Generator) -> bool:
        """Return whether the residuals of a model without the time column correlate with time.

        In noisy data, a trend adds little to the loss of one split, but it keeps adding later.
        """
        time_indices = self._encoding.get_indices_by_column(self._table.schema)[scheme.column]
        matrix = data.matrix.copy()
        matrix[:, time_indices] = 0
        train, test = np.array_split(rng.permutation(np.flatnonzero(~np.isnan(scheme.times))), 2)
        errors = self._compute_errors(replace(data, matrix=matrix), train, test)
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant has no correlation
            correlations = np.corrcoef(scheme.times[test], errors.T)[0, 1:]
        threshold = max(MIN_TREND_CORRELATION, MIN_TREND_Z_SCORE / len(test) ** 0.5)
        return bool((abs(correlations) >= threshold).any())

    def _compute_loss_ratio(
        self, data: BoosterData, scheme: ValidationScheme, rng: np.random.Generator
    ) -> float:
        """Return the loss under `scheme` over the random loss, or 1 if within the noise.

        The booster fits noise, and a split can repeat that error in all its test rows. So the
        training mean must fail under `scheme` too, and may stand in for the booster at random.
        """
        scheme_batches, random_batches = [], []
        for split in scheme.make_probe_splits(data.targets.strata, rng):
            halves = np.array_split(rng.permutation(split.test), 2)
            scheme_batches.append(self._compute_losses(data, split.train, np.concatenate(halves)))
            for test, other in (halves, halves[::-1]):
                candidates = np.concatenate([split.train, other])
                train = subsample_indices(candidates, len(split.train), rng)
                random_batches.append(self._compute_losses(data, train, test))
        if not scheme_batches:
            return 1
        booster_loss, prior_loss = np.hstack(scheme_batches)
        random_losses = np.hstack(random_batches)
        differences = booster_loss - random_losses[0]
        if differences.mean() <= MIN_Z_SCORE * differences.std() / len(differences) ** 0.5:
            return 1
        if prior_loss.mean() < MIN_LOSS_RATIO * random_losses.mean(axis=1).min():
            return 1
        return float(1 + differences.mean() / max(random_losses[0].mean(), 1e-12))

    def _compute_losses(self, data: BoosterData, train: Array, test: Array) -> Array:
        """Return the squared errors of the booster and of the prior: (2, n_test_rows)."""
        y = data.targets.objective.encode_targets(data.targets.values[test])
        prior_errors = data.targets.take(train).compute_prior() - y
        return (np.stack([self._compute_errors(data, train, test), prior_errors]) ** 2).sum(axis=2)

    def _compute_errors(self, data: BoosterData, train: Array, test: Array) -> Array:
        """Train on the rows at `train`, and return the errors at `test`: (n_rows, n_outputs)."""
        objective = data.targets.objective
        prior = data.targets.take(train).compute_raw_prior()
        train_data, test_data = (
            BoosterData(data.matrix[rows], data.targets.take(rows), np.tile(prior, (len(rows), 1)))
            for rows in (train, test)
        )
        trees = fit_trees(
            PROBE_PARAMS, PROBE_ROUNDS, train_data, self._encoding.categorical_indices
        )
        predictions = objective.apply_inverse_link(predict_raw(trees, test_data))
        return predictions - objective.encode_targets(test_data.targets.values)


def _coincides_with_classes(scheme: GroupScheme, targets: Targets) -> bool:
    """Return whether holding out groups leaves too many rows with a class that is not trained."""
    if targets.objective.task == "regression":
        return False
    splits = scheme.make_splits(targets.strata, np.random.default_rng(0))
    return count_unlearnable_rows(targets.values, splits) >= MAX_UNLEARNABLE_FRACTION * len(targets)


def _clip_targets(targets: Targets) -> Targets:
    """Clip the tails of a numeric target, where a few rows would hide any effect in noise."""
    if targets.objective.task == "classification":
        return targets
    values = np.clip(targets.values, *np.quantile(targets.values, [0.005, 0.995]))
    clipped = Targets(SquaredErrorObjective(), values, targets.weights)
    return rescale_targets(clipped, fit_squared_error_objective(clipped))
