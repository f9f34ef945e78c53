"""Extreme regression targets that the data show to be typing errors rather than large losses."""

import numpy as np
from scipy.special import bdtrc

from dbcascade.base.linear_probe import predict_least_squares
from dbcascade.base.training_data import TrainingData
from dbcascade.utils.arrays import Array, subsample_indices

# One value that is this many times as far from the median as any other is no evidence of a tail.
MIN_ISOLATION_RATIO = 10
MAX_PROBE_ROWS = 2000
MAX_STANDARD_ERRORS = 3  # between a corrected target and its prediction
# A real loss can match its prediction by chance. That probability must be below the first limit if
# the probe explains the other targets, and else below the second.
MAX_MATCH_PROBABILITY = 0.5
MAX_UNEXPLAINED_MATCH_PROBABILITY = 0.1
MAX_EXPLAINED_ERROR = 0.5  # the probe's RMSE over the targets' standard deviation
MAX_P_VALUE = 0.2  # of the number of matches


def correct_typing_errors(data: TrainingData, is_outlier: Array) -> Array:
    """Return the targets of `data`, with plausible values for outliers that are typing errors."""
    y = data.targets.values.copy()
    if is_outlier.any():
        y[is_outlier] = _correct_decimal_points(data, is_outlier)
    return _replace_isolated_outlier(y, is_outlier)


def _correct_decimal_points(data: TrainingData, is_outlier: Array) -> Array:
    """Return the outliers, each divided by a power of 10 if most then match their predictions."""
    values = data.targets.values[is_outlier]
    y_pred, rmse = _predict_outliers(data, is_outlier)
    tolerance = MAX_STANDARD_ERRORS * rmse
    with np.errstate(all="ignore"):  # NaN, which is no match, for a wrong sign or a wide tolerance
        exponents = np.round(np.log10(values / y_pred))
        corrected = values / 10**exponents
        # The leading digits of real losses are uniform on a logarithmic scale.
        probabilities = np.log10((abs(y_pred) + tolerance) / (abs(y_pred) - tolerance))
    is_explained = rmse <= MAX_EXPLAINED_ERROR * data.targets.values[~is_outlier].std()
    max_probability = MAX_MATCH_PROBABILITY if is_explained else MAX_UNEXPLAINED_MATCH_PROBABILITY
    is_match = (abs(corrected - y_pred) <= tolerance) & (probabilities <= max_probability)
    # A repeated value, such as the limit of a policy, is one piece of evidence.
    n_matches = len(np.unique(values[is_match]))
    if 2 * n_matches <= len(values):
        return values
    p_value = bdtrc(n_matches - 1, len(values), probabilities[is_match].max())
    return np.where(is_match, corrected, values) if p_value <= MAX_P_VALUE else values


def _predict_outliers(data: TrainingData, is_outlier: Array) -> tuple[Array, float]:
    """Predict the outliers from other rows, and return the RMSE on held-out rows too.

    The model is linear, with a forest on its residuals.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    rng = np.random.default_rng(0)
    indices = rng.permutation(subsample_indices(np.flatnonzero(~is_outlier), MAX_PROBE_ROWS, rng))
    test, train = np.split(indices, [len(indices) // 4])
    indices = np.concatenate([train, test, np.flatnonzero(is_outlier)])
    y, matrix = data.targets.values[indices], data.matrix[indices]
    y_pred = predict_least_squares(data, train, indices)
    forest = ExtraTreesRegressor(
        20, min_samples_leaf=2, max_features=min(1.0, 30 / matrix.shape[1]), random_state=0
    )
    y_pred += forest.fit(matrix[: len(train)], (y - y_pred)[: len(train)]).predict(matrix)
    test_errors = (y - y_pred)[len(train) : len(train) + len(test)]
    return y_pred[len(train) + len(test) :], float(np.mean(test_errors**2) ** 0.5)


def _replace_isolated_outlier(y: Array, is_outlier: Array) -> Array:
    """Give an outlier that dwarfs every other value of `y` the nearest of those values."""
    distances = abs(y - np.median(y))
    farthest = distances.argmax()
    if not is_outlier[farthest]:
        return y
    if distances[farthest] < MIN_ISOLATION_RATIO * np.delete(distances, farthest).max():
        return y
    other_values = np.delete(y, farthest)
    return y.clip(other_values.min(), other_values.max())
