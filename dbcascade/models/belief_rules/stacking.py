"""Stacking weights for rule bases on random attribute subsets, some of which are uninformative."""

from collections.abc import Sequence

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.models.belief_rules.defaults import MAX_STACKING_ELEMENTS, MIN_STACKING_ROWS
from dbcascade.models.belief_rules.inference import predict_outputs
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.models.belief_rules.training import encode_targets
from dbcascade.utils.arrays import Array, subsample_indices


def fit_stacking_weights(
    bases: Sequence[RuleBase], data: TrainingData, rng: np.random.Generator
) -> Array:
    """Return the mean of uniform weights and non-negative least squares weights, which overfit."""
    from scipy.optimize import nnls

    max_rows = max(MIN_STACKING_ROWS, MAX_STACKING_ELEMENTS // data.targets.objective.n_outputs)
    row_indices = subsample_indices(np.arange(len(data.matrix)), max_rows, rng)
    matrix = data.matrix[row_indices]
    targets = data.targets.take(row_indices)
    sqrt_weights = np.sqrt(targets.weights)
    design_matrix = np.column_stack(
        [(predict_outputs(base, matrix) * sqrt_weights).ravel() for base in bases]
    )
    coefficients, _ = nnls(design_matrix, (encode_targets(targets) * sqrt_weights).ravel())
    least_squares_weights = coefficients / (coefficients.sum() or 1)
    return (least_squares_weights + 1 / len(bases)) / 2
