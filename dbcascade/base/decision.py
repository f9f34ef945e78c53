"""Decision rules, which turn class probabilities into one class for each row.

`learner_probabilities` always has the shape (n_learners, n_rows, n_classes).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from dbcascade.utils.arrays import Array


class DecisionRule(ABC):
    """A rule that selects the predicted class, and leaves the probabilities unchanged."""

    @abstractmethod
    def select_classes(self, probabilities: Array) -> Array:
        """Return the class index for each probability vector on the last axis."""

    def predict_classes(self, learner_probabilities: Array, probabilities: Array) -> Array:
        """Return each row's class index. `probabilities` are those of the whole model."""
        return self.select_classes(probabilities)


@dataclass(frozen=True)
class WeightedVote(DecisionRule):
    """A plurality vote on probabilities that are multiplied by `class_weights`."""

    class_weights: Array

    def reweight_probabilities(self, probabilities: Array) -> Array:
        weighted = probabilities * self.class_weights
        return weighted / weighted.sum(axis=-1, keepdims=True)

    def select_classes(self, probabilities: Array) -> Array:
        return self.reweight_probabilities(probabilities).argmax(axis=-1)

    def predict_classes(self, learner_probabilities: Array, probabilities: Array) -> Array:
        return compute_plurality_vote(self.reweight_probabilities(learner_probabilities))


@dataclass(frozen=True)
class ThresholdRule(DecisionRule):
    """The class `positive` at or above `threshold`, and otherwise the most probable other class."""

    positive: int
    threshold: float

    def select_classes(self, probabilities: Array) -> Array:
        is_positive = np.arange(probabilities.shape[-1]) == self.positive
        best_other = np.where(is_positive, -1, probabilities).argmax(axis=-1)
        reaches_threshold = probabilities[..., self.positive] >= self.threshold
        return np.where(reaches_threshold, self.positive, best_other)


@dataclass(frozen=True)
class MinimumCostRule(DecisionRule):
    """The class with the lowest expected cost."""

    costs: Array  # (true class, predicted class)
    # The probabilities are calibrated by raising them to `exponent`, after clipping.
    exponent: float = 1.0
    min_probability: float = 0.0

    def select_classes(self, probabilities: Array) -> Array:
        calibrated = np.maximum(probabilities, self.min_probability) ** self.exponent
        return (calibrated @ self.costs).argmin(axis=-1)


def compute_plurality_vote(learner_probabilities: Array) -> Array:
    """Return each row's class with the most votes. Ties go to the higher mean probability."""
    n_classes = learner_probabilities.shape[-1]
    votes = learner_probabilities.argmax(axis=-1)[..., None] == np.arange(n_classes)
    vote_counts = votes.sum(axis=0)
    has_max_votes = vote_counts == vote_counts.max(axis=1, keepdims=True)
    return np.where(has_max_votes, learner_probabilities.mean(axis=0), -1).argmax(axis=1)


def compute_vote_probabilities(learner_probabilities: Array, margin: float) -> Array:
    """Return the mean probabilities, minimally changed so that their argmax is the vote.

    Where the two differ, the voted class is averaged with every class whose probability exceeds
    that average, and is then raised above them by `margin`.
    """
    if len(learner_probabilities) == 1:
        return learner_probabilities[0]
    means = learner_probabilities.mean(axis=0)
    voted_classes = compute_plurality_vote(learner_probabilities)
    for row in np.flatnonzero(means.argmax(axis=1) != voted_classes):
        probabilities = means[row]
        voted_class = voted_classes[row]
        pooled = [voted_class]
        for other in np.argsort(-probabilities):
            if other != voted_class and probabilities[other] >= probabilities[pooled].mean():
                pooled.append(other)
        probabilities[pooled] = probabilities[pooled].mean() - margin / len(pooled)
        probabilities[voted_class] += margin
    return means
