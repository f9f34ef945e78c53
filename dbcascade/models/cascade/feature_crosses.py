"""The auxiliary model of categories: a linear model of their values, pairs and triples.

A network reads only the most frequent values of a category, and a tree soon runs out of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split
from dbcascade.models.cascade.model import AuxiliaryFit, AuxiliaryModel
from dbcascade.preprocessing.hashed_lookup import (
    HashedLookupTable,
    build_hash_multipliers,
    compute_hash_keys,
)
from dbcascade.preprocessing.scaling import Scaler, add_piecewise_linear, fit_scaler
from dbcascade.utils.arrays import Array

type Cross = tuple[list[int], ...]  # for each crossed category, its columns of the matrix


@dataclass(frozen=True, kw_only=True)
class FeatureCrossConfig:
    max_crosses: int
    reads_continuous_columns: bool  # numbers and dates
    n_bins: int = 4  # in their piecewise-linear encoding
    # Pairs and triples are formed from this many categories, those with the most values.
    n_paired_categories: int = 10
    n_tripled_categories: int = 6
    penalties: tuple[float, ...] = (30, 10, 3, 1, 0.3, 0.1)


@dataclass(frozen=True)
class FeatureCrossModel(AuxiliaryModel):
    weights: HashedLookupTable  # of each crossed value, for each margin
    scaler: Scaler | None  # for the continuous columns, if the model reads them
    coefficients: Array  # (n_scaled_inputs, n_margins)
    prior: Array  # the raw predictions that both terms add to

    def predict(self, matrix: Array, text_columns: Sequence[Array], objective: Objective) -> Array:
        margins = self.weights.values[self.weights.get_indices(matrix)].sum(axis=1, dtype=float)
        if self.scaler:
            margins += self.scaler(matrix).astype(float) @ self.coefficients
        return objective.apply_inverse_link(self.prior + objective.from_margins(margins))


def fit_feature_cross_model(
    data: TrainingData, splits: Sequence[Split], config: FeatureCrossConfig, n_jobs: int | None
) -> AuxiliaryFit:
    """Fit the model. Its crossed values are listed on all rows, without the target."""
    # Imported here because prediction with this model does not need SciPy.
    from scipy import sparse

    from dbcascade.models.cascade.linear import fit_linear

    crosses = _select_crosses(data, config)
    table = _build_lookup_table(data, crosses)
    key_indices = table.get_indices(data.matrix)  # (n_rows, n_crosses); n_keys for unknown values
    n_rows, n_keys = len(key_indices), len(table.keys)
    # A cross of more categories gets a smaller input value, and so a stronger penalty.
    cross_scales = np.array([0.5 ** (len(cross) - 1) for cross in crosses], np.float32)
    input_values = cross_scales * (key_indices < n_keys)
    row_starts = np.arange(n_rows + 1) * len(crosses)
    inputs = sparse.csr_array(
        (input_values.ravel(), key_indices.ravel(), row_starts), shape=(n_rows, n_keys + 1)
    )
    inputs.eliminate_zeros()
    scaler = None
    if config.reads_continuous_columns:
        scaler = _fit_continuous_scaler(data, config.n_bins)
        inputs = sparse.hstack([inputs, sparse.csr_array(scaler(data.matrix))], "csr")

    fit = fit_linear(inputs, data.targets, splits, config.penalties, n_jobs)
    key_scales = np.zeros(n_keys + 1, np.float32)
    key_scales[key_indices] = input_values
    key_weights, coefficients = np.split(fit.weights, [n_keys + 1])
    table = replace(table, values=key_scales[:, None] * key_weights)
    return AuxiliaryFit(FeatureCrossModel(table, scaler, coefficients, fit.prior), fit.out_of_fold)


def _select_crosses(data: TrainingData, config: FeatureCrossConfig) -> list[Cross]:
    def count_values(columns: list[int]) -> float:
        if len(columns) > 1:  # one-hot encoded
            return len(columns)
        return np.fmax.reduce(data.matrix[:, columns[0]], initial=0)

    categories = sorted(data.encoding.category_groups, key=count_values, reverse=True)
    crosses = chain(
        combinations(categories, 1),
        combinations(categories[: config.n_paired_categories], 2),
        combinations(categories[: config.n_tripled_categories], 3),
    )
    return list(crosses)[: config.max_crosses]


def _build_lookup_table(data: TrainingData, crosses: list[Cross]) -> HashedLookupTable:
    """List the crossed values of two or more distinct rows, so that no weight reveals one row."""
    columns, multipliers = build_hash_multipliers([list(chain(*cross)) for cross in crosses])
    _, distinct_indices = np.unique(data.duplicate_ids, return_index=True)
    row_keys = compute_hash_keys(data.matrix[np.ix_(distinct_indices, columns)], multipliers)
    keys, counts = np.unique(row_keys, return_counts=True)
    return HashedLookupTable(columns, multipliers, keys[counts > 1], np.empty(0))


def _fit_continuous_scaler(data: TrainingData, n_bins: int) -> Scaler:
    rng = np.random.default_rng(0)
    excluded = np.setdiff1d(np.arange(data.matrix.shape[1]), data.encoding.continuous_indices)
    scaler = fit_scaler(data.matrix, excluded.tolist(), "robust", rng)
    return add_piecewise_linear(scaler, data.matrix, n_bins, rng)
