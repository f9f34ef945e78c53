"""A quick least-squares fit, which informs the choices made before a regression is trained."""

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.utils.arrays import Array, subsample_indices

MAX_ROWS = 5000
MAX_COLUMNS = 200
MIN_ROWS_PER_COLUMN = 5  # with fewer, a close fit of the training rows shows nothing
MAX_EXACT_ERROR = 0.1  # the residuals' standard deviation over the target's


def predict_least_squares(data: TrainingData, train: Array, test: Array) -> Array:
    """Fit the rows `train` and predict the rows `test`. On a wide table, predict the mean."""
    train = subsample_indices(train, MAX_ROWS, np.random.default_rng(0))
    y = data.targets.values[train]
    if data.matrix.shape[1] > min(MAX_COLUMNS, len(train) / MIN_ROWS_PER_COLUMN):
        return np.full(len(test), y.mean())
    inputs = np.nan_to_num(data.matrix[train].astype(float))
    means = inputs.mean(axis=0)
    coefficients = np.linalg.lstsq(inputs - means, y - y.mean())[0]
    return y.mean() + (np.nan_to_num(data.matrix[test]) - means) @ coefficients


def is_nearly_linear(data: TrainingData) -> bool:
    """Return whether the target is a weighted sum of the columns, up to a small error."""
    indices = subsample_indices(np.arange(len(data.matrix)), MAX_ROWS, np.random.default_rng(0))
    y = data.targets.values[indices]
    max_magnitude = abs(y).max() or 1.0  # prevents overflow in the squares
    residuals = y - predict_least_squares(data, indices, indices)
    return bool(np.std(residuals / max_magnitude) < MAX_EXACT_ERROR * np.std(y / max_magnitude))
