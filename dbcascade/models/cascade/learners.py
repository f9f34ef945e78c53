"""Adapting the named learners to the size of one cascade's data."""

from dataclasses import dataclass
from math import ceil, log2
from typing import Any

import numpy as np

from dbcascade.boosting.base import BoostingConfig
from dbcascade.models.cascade import defaults
from dbcascade.models.cascade.learner_defaults import (
    LEARNERS,
    EngineeredFeatureName,
    LearnerDefaults,
    LearnerNames,
)


@dataclass(frozen=True, kw_only=True)
class LearnerConfig:
    """One learner of a layer: its hyperparameters, its inputs and its initial predictions."""

    method: Any  # a `BoostingConfig`, or a scikit-learn estimator
    reads_columns: bool = True
    n_selected_columns: int | None = None  # that each fold selects; None reads all columns
    engineered_features: EngineeredFeatureName | None = None
    feature_slice: slice | None = None  # of the networks' selected features
    warm_start: bool = False  # starts from the blend of the previous stage instead of the prior

    @property
    def splits_on_categories(self) -> bool:
        """Whether ordinal codes are declared categorical, which target means make unnecessary."""
        has_target_means = self.engineered_features in ("target_means", "combinations")
        return self.reads_columns and not has_target_means


@dataclass(frozen=True, kw_only=True)
class LayerDimensions:
    """The size of the problem that a first-layer learner solves."""

    n_rows: int  # training rows, summed over the folds
    n_folds: int
    n_columns: int  # without the redundant ones
    has_redundant_columns: bool
    n_features: int  # selected from the networks
    n_margins: int
    reads_columns: bool

    @property
    def n_selected_columns(self) -> int | None:
        """The maximum number of columns that each fold selects, or None if all are used."""
        if self.is_very_wide:
            return defaults.N_SELECTED_COLUMNS
        if self.has_redundant_columns:  # all others, including those appended to the matrix
            return self.n_columns + defaults.N_PAIRWISE_DIFFERENCES
        return None

    @property
    def is_very_wide(self) -> bool:
        return self.n_columns > defaults.MAX_UNSELECTED_COLUMNS

    @property
    def n_used_columns(self) -> int:
        return defaults.N_SELECTED_COLUMNS if self.is_very_wide else self.n_columns

    @property
    def is_high_cost(self) -> bool:
        """Whether the table is wide, and the compute budget allows few full rounds."""
        cells_per_round = self.n_rows * self.n_margins * self.n_used_columns
        is_wide = self.n_columns > defaults.WIDE_COLUMNS
        return (
            is_wide and cells_per_round > defaults.COMPUTE_BUDGET / defaults.MIN_AFFORDABLE_ROUNDS
        )

    @property
    def allows_feature_search(self) -> bool:
        return (
            self.n_rows / self.n_folds >= defaults.MIN_SEARCH_ROWS
            and self.n_rows <= defaults.MAX_SEARCH_ROWS
            and self.n_columns <= defaults.MAX_SEARCH_COLUMNS
            and self.n_margins <= defaults.MANY_MARGINS
            and not self.is_high_cost
        )


def configure_layer(
    names: LearnerNames, dimensions: LayerDimensions, round_factor: float, has_feature_search: bool
) -> list[LearnerConfig]:
    """Adapt the learners `names` to `dimensions`. `round_factor` comes from the preset."""
    learners = []
    for index, name in enumerate(names):
        learner = LEARNERS[name]
        feature_slice = _select_feature_slice(learner, index, dimensions)
        n_inputs = len(range(dimensions.n_features)[feature_slice or slice(0)])
        if reads_columns := dimensions.reads_columns:
            n_inputs += dimensions.n_used_columns
        config = LearnerConfig(
            method=_configure_boosting(
                learner, n_inputs, dimensions, round_factor, has_feature_search
            ),
            reads_columns=reads_columns,
            n_selected_columns=dimensions.n_selected_columns if reads_columns else None,
            engineered_features=learner.engineered_features if reads_columns else None,
            feature_slice=feature_slice,
            warm_start=learner.warm_start,
        )
        learners.append(config)
    return learners


def _select_feature_slice(
    learner: LearnerDefaults, index: int, dimensions: LayerDimensions
) -> slice | None:
    """Give each learner of a layer different network features, so that the learners differ."""
    if dimensions.reads_columns:
        return slice(index, None, 8) if learner.warm_start else None
    return slice(index, None, 4) if index < dimensions.n_features else slice(None)


def _configure_boosting(
    learner: LearnerDefaults,
    n_inputs: int,
    dimensions: LayerDimensions,
    round_factor: float,
    has_feature_search: bool,
) -> BoostingConfig:
    column_fraction = min(learner.max_column_fraction, max(64, 2 * n_inputs**0.5) / n_inputs)
    cells_per_round = dimensions.n_rows * dimensions.n_margins * column_fraction * n_inputs
    budgeted_rounds = defaults.COMPUTE_BUDGET / cells_per_round
    max_rounds = np.clip(budgeted_rounds, defaults.MIN_ROUNDS, learner.max_rounds) * round_factor

    params = learner.params | {"learning_rate": learner.params["learning_rate"] / round_factor}
    n_rows = dimensions.n_rows // dimensions.n_folds
    if learner.rows_per_leaf:
        max_leaves = max(defaults.MIN_LEAVES, n_rows // learner.rows_per_leaf)
        max_bins = max(defaults.MIN_BINS, n_rows // defaults.ROWS_PER_BIN)
        params = _limit_tree_size(params, max_leaves, max_bins)
    if dimensions.n_margins > defaults.MANY_MARGINS:
        rows_per_class = n_rows // dimensions.n_margins
        params = _limit_tree_size(params, max(6, rows_per_class // 4), max(24, rows_per_class // 2))
    if learner.library == "lightgbm":
        params["feature_fraction"] = column_fraction
    elif "colsample_bynode" in params:  # it samples again at each node, so it starts from more
        params["colsample_bytree"] = min(1, 1.6 * column_fraction)
    else:
        params["colsample_bytree"] = column_fraction

    # A warm-started learner often has nothing to correct, which a third of the folds can show.
    has_probe = learner.warm_start and dimensions.n_folds > 2
    return BoostingConfig(
        library=learner.library,
        params=params,
        max_rounds=int(max_rounds),
        n_iter_no_change=learner.n_iter_no_change,
        min_relative_improvement=3e-4 if has_feature_search and not learner.warm_start else 1e-3,
        n_probe_folds=ceil(dimensions.n_folds / 3) if has_probe else None,
    )


def _limit_tree_size(params: dict[str, Any], max_leaves: int, max_bins: int) -> dict[str, Any]:
    limits = {
        "num_leaves": max_leaves,
        "max_depth": ceil(log2(max_leaves)),
        "max_bin": max_bins,
    }
    return params | {name: min(params[name], limits[name]) for name in limits if name in params}
