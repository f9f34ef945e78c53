"""The encoded targets of some rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class Targets:
    """The encoded targets and the weights of some rows, with their objective."""

    objective: Objective
    values: Array
    weights: Array  # float32, with a mean of 1 over all training rows
    # Of a regression whose `values` are capped: the uncapped targets, in their original units.
    original_values: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, indices: Array) -> Targets:
        original_values = None if self.original_values is None else self.original_values[indices]
        return Targets(self.objective, self.values[indices], self.weights[indices], original_values)

    @cached_property
    def strata(self) -> Array:
        return self.objective.compute_strata(self.values)

    @cached_property
    def kurtosis(self) -> float:
        """How much of the variance a few rows hold: 3 for a normal distribution."""
        squared_distances = (self.compute_prior_residuals() ** 2).sum(axis=1)
        return float(np.mean(squared_distances**2) / (squared_distances.mean() ** 2 or 1))

    def compute_prior(self) -> Array:
        return self.objective.compute_prior(self.values, self.weights)

    def compute_raw_prior(self) -> Array:
        return self.objective.apply_link(self.compute_prior())

    def compute_prior_residuals(self) -> Array:
        """Return the perfect predictions minus the prior, of shape (n_rows, n_outputs)."""
        return self.objective.encode_targets(self.values) - self.compute_prior()

    def compute_loss(self, predictions: Array) -> float:
        return self.objective.compute_loss(predictions, self.values, self.weights)

    def compute_score(self, predictions: Array) -> float:
        return self.objective.compute_score(predictions, self.values, self.weights)
