"""Engineered features that individual learners read. Each fold fits its own, on its own rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.lightgbm_trees import compute_feature_gains
from dbcascade.model_selection.splits import Split, make_kfold_splits
from dbcascade.preprocessing.hashed_lookup import HashedLookupTable
from dbcascade.preprocessing.pairwise_features import (
    ArithmeticFeatures,
    propose_arithmetic_features,
)
from dbcascade.preprocessing.target_encoding import TargetMeanEncoder
from dbcascade.utils.arrays import Array, subsample_indices

N_CROSS_FITTING_FOLDS = 5
SEARCH_SAMPLE_SIZE = 4000
MAX_DISCRETE_VALUES = 30  # a numeric column with at most this many values also acts as a category
N_TOP_COLUMNS = 7  # whose pairs and triples are candidates
N_CORRELATED_PAIRS = 120
MAX_ARITHMETIC_FEATURES = 16
MAX_COMBINATIONS = 10

type ColumnGroup = list[int]  # columns of the matrix whose joint value is one category


@dataclass(frozen=True)
class EngineeredFeatures:
    encoding: ArithmeticFeatures | HashedLookupTable
    # For target means: their categories, and their values for the fold's training rows.
    column_groups: Sequence[ColumnGroup] = ()
    cross_fitted: Array | None = None

    def take(self, indices: Array) -> EngineeredFeatures:
        if self.cross_fitted is None:
            return self
        return replace(self, cross_fitted=self.cross_fitted[indices])

    def refit(self, data: TrainingData, rng: np.random.Generator) -> EngineeredFeatures:
        """Return the same features, with any target means computed from all rows of `data`."""
        if not self.column_groups:
            return self
        rows = _CrossFittedRows.from_data(data, np.arange(len(data.matrix)), rng)
        return rows.fit_target_means(self.column_groups)


@dataclass(frozen=True)
class _CrossFittedRows:
    matrix: Array
    y: Array  # (n_rows, n_margins)
    splits: list[Split]

    @classmethod
    def from_data(
        cls, data: TrainingData, indices: Array, rng: np.random.Generator
    ) -> _CrossFittedRows:
        targets = data.targets.take(indices)
        y = targets.objective.encode_targets(targets.values)[:, -targets.objective.n_margins :]
        group_ids = data.split_group_ids[indices]
        splits = make_kfold_splits(targets.strata, group_ids, N_CROSS_FITTING_FOLDS, rng)
        return cls(data.matrix[indices], y, splits)

    def fit_target_means(self, column_groups: Sequence[ColumnGroup]) -> EngineeredFeatures:
        encoder = TargetMeanEncoder(column_groups)
        cross_fitted = encoder.fit_transform(self.matrix, self.y, splits=self.splits)
        return EngineeredFeatures(encoder.encoding_, column_groups, cross_fitted)


def fit_engineered_features(
    data: TrainingData, indices: Array, should_search: bool, rng: np.random.Generator
) -> dict[str, EngineeredFeatures]:
    """Fit features on the rows at `indices`, and return them by `EngineeredFeatureName`.

    Unless `should_search`, the only features are the target means of ordinal-coded categories.
    """
    single_groups = [[column] for column in data.categorical_indices]
    if not single_groups and not should_search:
        return {}
    rows = _CrossFittedRows.from_data(data, indices, rng)
    features = {}
    if single_groups:
        features["target_means"] = features["combinations"] = rows.fit_target_means(single_groups)
    if not should_search:
        return features

    sample_indices = subsample_indices(np.arange(len(indices)), SEARCH_SAMPLE_SIZE, rng)
    sample, targets = rows.matrix[sample_indices], data.targets.take(indices[sample_indices])
    sample[:, data.encoding.redundant_indices] = 0  # LightGBM skips a constant column
    gains = compute_feature_gains(sample, targets, rng)
    n_unique = np.array([len(np.unique(sample[:, i])) for i in range(data.n_numeric_columns)])
    if arithmetic := _search_arithmetic_features(sample, targets, gains, n_unique, rng):
        features["arithmetic"] = EngineeredFeatures(arithmetic)
    if candidates := _propose_combinations(data.encoding.category_groups, gains, n_unique):
        blocks = TargetMeanEncoder(candidates).compute_out_of_fold(rows.matrix, rows.y, rows.splits)
        sample_blocks = [block[sample_indices] for block in blocks]
        selected = _select_by_gain(sample, sample_blocks, targets, MAX_COMBINATIONS, rng)
        if groups := single_groups + [candidates[index] for index in selected]:
            features["combinations"] = rows.fit_target_means(groups)
    return features


def _search_arithmetic_features(
    sample: Array, targets: Targets, gains: Array, n_unique: Array, rng: np.random.Generator
) -> ArithmeticFeatures | None:
    """Select differences, ratios and products of the numeric columns with over two values."""
    columns = np.flatnonzero(n_unique > 2)
    if len(columns) < 2:
        return None
    ranked_columns = columns[np.argsort(-gains[columns], kind="stable")]
    candidates = propose_arithmetic_features(
        sample, ranked_columns, N_TOP_COLUMNS, N_CORRELATED_PAIRS
    )
    blocks = candidates(sample).T[:, :, None]  # one block of one column for each candidate
    selected = _select_by_gain(sample, blocks, targets, MAX_ARITHMETIC_FEATURES, rng)
    return ArithmeticFeatures(candidates.operations[selected]) if len(selected) else None


def _propose_combinations(
    category_groups: list[ColumnGroup], gains: Array, n_unique: Array
) -> list[ColumnGroup]:
    """Return the pairs and triples of the discrete columns that have the highest `gains`."""
    discrete_groups = [[i] for i, count in enumerate(n_unique) if 1 < count <= MAX_DISCRETE_VALUES]
    ranked_groups = sorted(discrete_groups + category_groups, key=lambda group: -gains[group].sum())
    return [
        list(chain(*members))
        for size in (2, 3)
        for members in combinations(ranked_groups[:N_TOP_COLUMNS], size)
    ]


def _select_by_gain(
    sample: Array,
    blocks: Sequence[Array] | Array,
    targets: Targets,
    max_blocks: int,
    rng: np.random.Generator,
) -> Array:
    """Return the indices of the column `blocks` with the highest split gain beside `sample`."""
    gains = compute_feature_gains(np.hstack([sample, *blocks]), targets, rng)[sample.shape[1] :]
    block_gains = gains.reshape(len(blocks), -1).sum(axis=1)
    best_indices = np.argsort(-block_gains, kind="stable")[:max_blocks]
    return best_indices[block_gains[best_indices] > 0]
