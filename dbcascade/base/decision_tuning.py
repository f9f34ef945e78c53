"""Searches on out-of-fold probabilities: for a metric's class weights, and for a calibration."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize
from scipy.special import log_softmax

from dbcascade.base.decision import WeightedVote, compute_plurality_vote
from dbcascade.base.out_of_fold import ThresholdCounts
from dbcascade.utils.arrays import Array

MIN_PROBABILITY = 1e-6  # applied before taking a logarithm
WEIGHT_EXPONENTS = np.linspace(-1, 3, 81)
N_THRESHOLDS = 101
# The standard deviation of the smoothing kernel, relative to that of the log-odds.
THRESHOLD_SMOOTHING = 0.25
MIN_THRESHOLD_SMOOTHING = 0.05
TIE_PENALTY = 1e-9
CALIBRATION_PENALTY = 0.25  # an L2 penalty on the departure from the identity


def tune_weighted_vote(
    learner_probabilities: Array,
    class_counts: Array,
    score_classes: Callable[[Array], float],
) -> WeightedVote:
    """Return the class weights that maximize `score_classes` of the predicted class indices.

    The search has one parameter and smooths the scores, so it cannot overfit a few rows of a rare
    class as a free threshold for each class would. `class_counts` has the shape (n_classes,).
    """
    log_weights = -np.log(class_counts + 1)
    log_weights -= log_weights[0]
    if len(class_counts) == 2:
        candidates, kernel_width = _list_binary_log_weights(learner_probabilities.mean(axis=0))
    else:
        candidates, kernel_width = np.outer(WEIGHT_EXPONENTS, log_weights), 1.0
    rules = [WeightedVote(np.exp(candidate)) for candidate in candidates]
    scores = np.array(
        [
            score_classes(compute_plurality_vote(learner_probabilities * rule.class_weights))
            for rule in rules
        ]
    )
    scores[np.isnan(scores)] = np.nanmin(scores, initial=0)
    smoothed_scores = gaussian_filter1d(scores, kernel_width, mode="nearest")
    tie_penalties = TIE_PENALTY * abs(candidates - log_weights / 2).sum(axis=1)
    return rules[np.argmax(smoothed_scores - tie_penalties)]


def _list_binary_log_weights(probabilities: Array) -> tuple[Array, float]:
    """Return log weights of shape (N_THRESHOLDS, 2), and the smoothing width in steps.

    The weights span all thresholds, from predicting only one class to predicting only the other.
    """
    log_odds = np.diff(np.log(np.maximum(probabilities, MIN_PROBABILITY)))
    width = max(THRESHOLD_SMOOTHING * log_odds.std(), MIN_THRESHOLD_SMOOTHING)
    thresholds, step = np.linspace(
        log_odds.min() - 4 * width, log_odds.max() + 4 * width, N_THRESHOLDS, retstep=True
    )
    return np.outer(-thresholds, [0, 1]), width / step


def add_calibration(
    counts: ThresholdCounts, probabilities: Array, y_true: Array, sample_weight: Array
) -> ThresholdCounts:
    """Add to `counts` the calibration that minimizes the log-loss of `probabilities`.

    This is temperature scaling with a bias for each class. On noise the exponent approaches 0,
    which leaves the class frequencies.
    """
    n_classes = probabilities.shape[1]
    log_probabilities = np.log(np.maximum(probabilities, MIN_PROBABILITY), dtype=float)
    weights = (sample_weight / sample_weight.mean())[:, None]
    one_hot = y_true[:, None] == np.arange(n_classes)
    identity = np.append(1.0, np.zeros(n_classes))

    def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        calibrated = log_softmax(parameters[0] * log_probabilities + parameters[1:], axis=1)
        residuals = weights * (np.exp(calibrated) - one_hot)
        gradient = np.append((residuals * log_probabilities).sum(), residuals.sum(axis=0))
        departure = parameters - identity
        penalty = CALIBRATION_PENALTY * departure @ departure / 2
        loss = penalty - (weights * calibrated)[one_hot].sum()
        return loss, gradient + CALIBRATION_PENALTY * departure

    bounds = [(0, None)] + [(None, None)] * n_classes
    parameters = minimize(compute_loss_and_gradient, identity, jac=True, bounds=bounds).x
    return replace(counts, exponent=float(parameters[0]), class_factors=np.exp(parameters[1:]))
