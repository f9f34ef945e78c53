"""A rule base's squared error, and its gradient with respect to every parameter.

A gradient is stored as a `RuleBase`. This module imports Numba, so import it lazily.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from dbcascade.models.belief_rules import kernels
from dbcascade.models.belief_rules.inference import convert_beliefs_to_outputs, iter_batch_indices
from dbcascade.models.belief_rules.parameterization import Parameterization
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.utils.arrays import Array


class SquaredErrorLoss:
    """The weighted mean squared error of a parameter vector, divided by the target variance.

    `y_true` has shape (n_outputs, n_rows).
    """

    def __init__(
        self, parameterization: Parameterization, matrix: Array, y_true: Array, weights: Array
    ) -> None:
        base = parameterization.build_rule_base(parameterization.initial_vector)
        row_indices = np.flatnonzero(weights)
        values, y_true = matrix[row_indices][:, base.columns], y_true[:, row_indices]
        variance = y_true.var(axis=1).sum() or 1
        sample_weight = weights[row_indices] / weights.sum(dtype=float) / variance
        self._parameterization = parameterization
        self._batches = [
            _Batch(base.shape, values[indices], y_true[:, indices], sample_weight[indices])
            for indices in iter_batch_indices(base, values)
        ]

    def compute_loss(self, vector: Array) -> float:
        base = self._parameterization.build_rule_base(vector)
        return sum(batch.compute_loss(base) for batch in self._batches)

    def compute_loss_and_gradient(self, vector: Array) -> tuple[float, Array]:
        base = self._parameterization.build_rule_base(vector)
        gradient = _make_zero_gradient(base)
        loss = sum(batch.compute_loss(base, gradient) for batch in self._batches)
        return loss, self._parameterization.backpropagate_gradient(vector, gradient)


def _make_zero_gradient(base: RuleBase) -> RuleBase:
    return replace(
        base,
        reference_values=[np.zeros(n_values) for n_values in base.shape],
        attribute_weights=np.zeros(len(base.attribute_weights)),
        rule_weights=np.zeros(len(base.rule_weights)),
        beliefs=np.zeros(base.beliefs.shape),
        utilities=None if base.utilities is None else np.zeros(base.n_grades),
    )


class _Batch:
    """Rows that have the same missing attributes, for rule bases of the given `shape`.

    `values` has shape (n_rows, n_attributes), and `y_true` has shape (n_outputs, n_rows).
    """

    def __init__(
        self, shape: tuple[int, ...], values: Array, y_true: Array, sample_weight: Array
    ) -> None:
        self._values = np.ascontiguousarray(values, float)
        self._y_true = y_true
        self._sample_weight = sample_weight
        is_observed = ~np.isnan(values[0])
        is_interpolated = is_observed & np.greater(shape, 1)
        self._layout = kernels.BatchLayout(
            offsets=np.cumsum([0, *shape]),
            match_counts=np.where(is_interpolated, 2, shape),
            is_interpolated=is_interpolated,
        )
        self._completeness = is_observed.mean()

    def compute_loss(self, base: RuleBase, gradient: RuleBase | None = None) -> float:
        """Return the weighted squared error, and add its derivatives to any `gradient`."""
        references = np.concatenate(base.reference_values, dtype=float)
        max_weight = base.attribute_weights.max()
        exponents = base.attribute_weights / max_weight
        beliefs = np.multiply(self._completeness, base.beliefs, order="C")
        totals = beliefs.sum(axis=1)
        activation = kernels.activate_rules(
            self._values, self._layout, references, exponents, base.rule_weights
        )
        result = kernels.combine_beliefs(activation, beliefs, totals)
        residuals = convert_beliefs_to_outputs(base, result.combined_beliefs.T) - self._y_true
        grad_outputs = 2 * self._sample_weight * residuals
        loss = float(np.vdot(grad_outputs, residuals)) / 2
        if gradient is None:
            return loss

        if base.utilities is None or gradient.utilities is None:
            grad_combined = np.ascontiguousarray((grad_outputs - grad_outputs.mean(axis=0)).T)
        else:
            midrange = (base.utilities[0] + base.utilities[-1]) / 2
            grad_combined = np.outer(grad_outputs, base.utilities - midrange)
            gradient.utilities[...] += grad_outputs[0] @ result.combined_beliefs
        grad_log_activations, grad_beliefs = kernels.backpropagate_combination(
            activation, result, beliefs, totals, grad_combined
        )
        gradient.beliefs[...] += self._completeness * grad_beliefs
        gradient.rule_weights[...] += np.bincount(
            activation.rule_indices.ravel(), grad_log_activations.ravel(), len(beliefs)
        ) / np.maximum(base.rule_weights, kernels.EPSILON)
        grad_references, grad_exponents = kernels.backpropagate_matching(
            activation, self._layout, references, exponents, grad_log_activations
        )
        for attribute, (start, stop) in enumerate(pairwise(self._layout.offsets)):
            gradient.reference_values[attribute] += grad_references[start:stop]
        gradient.attribute_weights[...] += grad_exponents / max_weight
        gradient.attribute_weights[exponents.argmax()] -= grad_exponents @ exponents / max_weight
        return loss
