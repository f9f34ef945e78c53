"""Compiled loops of the training loss: the formulas of `inference.py`, and their derivatives.

Import this module lazily, since importing Numba takes half a second. Rows are the first axis of
every array. `grad_x` is the derivative of the loss with respect to `x`.
"""

from typing import NamedTuple

import numpy as np

from dbcascade.utils.arrays import Array
from dbcascade.utils.jit import compile_kernel

EPSILON = 1e-12  # the lower bound of exponents, and of the arguments of logarithms
MIN_FACTOR = 1e-30  # lets the derivatives divide a product by any of its factors


class BatchLayout(NamedTuple):
    """How a batch, whose rows have the same missing attributes, matches the reference values."""

    offsets: Array  # (n_attributes + 1,): into the concatenated reference values
    match_counts: Array  # (n_attributes,): the reference values that each row matches
    is_interpolated: Array  # (n_attributes,): False if every reference value matches fully


class Activation(NamedTuple):
    """The activated rules of each row. The first attribute varies fastest."""

    lower_indices: Array  # (n_rows, n_attributes): into the concatenated reference values
    upper_degrees: Array  # (n_rows, n_attributes)
    rule_indices: Array  # (n_rows, n_activated)
    weights: Array  # (n_rows, n_activated): w_k


class Combination(NamedTuple):
    grade_products: Array  # (n_rows, n_grades): P_n
    residual_products: Array  # (n_rows,): R
    weight_products: Array  # (n_rows,): Q
    normalizers: Array  # (n_rows,)
    combined_beliefs: Array  # (n_rows, n_grades)


@compile_kernel
def activate_rules(
    values: Array, layout: BatchLayout, references: Array, exponents: Array, rule_weights: Array
) -> Activation:
    """Match `values` (n_rows, n_attributes) with the concatenated `references`."""
    n_rows, n_attributes = values.shape
    lower_indices = np.zeros(values.shape, np.int64)
    upper_degrees = np.zeros(values.shape)
    rule_indices = np.zeros((n_rows, layout.match_counts.prod()), np.int64)
    weights = np.ones(rule_indices.shape)
    for row in range(n_rows):
        n_activated = 1
        for attribute in range(n_attributes):
            start, stop = layout.offsets[attribute], layout.offsets[attribute + 1]
            lower, degree = start, 0.0
            if layout.is_interpolated[attribute]:
                value = values[row, attribute]
                while lower < stop - 2 and references[lower + 1] <= value:
                    lower += 1
                degree = (value - references[lower]) / (references[lower + 1] - references[lower])
                degree = min(max(degree, 0.0), 1.0)
            lower_indices[row, attribute], upper_degrees[row, attribute] = lower, degree
            # Each match gets a copy of the rules so far. Match 0 overwrites them, so it is last.
            for match in range(layout.match_counts[attribute] - 1, -1, -1):
                factor = 1.0
                if layout.is_interpolated[attribute]:
                    factor = (degree if match else 1 - degree) ** max(exponents[attribute], EPSILON)
                for k in range(n_activated):
                    index = rule_indices[row, k] * (stop - start) + lower - start + match
                    rule_indices[row, match * n_activated + k] = index
                    weights[row, match * n_activated + k] = weights[row, k] * factor
            n_activated *= layout.match_counts[attribute]
        total = 0.0
        for k in range(n_activated):
            weights[row, k] *= rule_weights[rule_indices[row, k]]
            total += weights[row, k]
        for k in range(n_activated):
            weights[row, k] /= max(total, 1e-300)
    return Activation(lower_indices, upper_degrees, rule_indices, weights)


@compile_kernel
def combine_beliefs(activation: Activation, beliefs: Array, totals: Array) -> Combination:
    """Combine the activated rules' discounted `beliefs`, whose sum for each rule is in `totals`."""
    n_rows, n_activated = activation.weights.shape
    n_grades = beliefs.shape[1]
    grade_products, combined_beliefs = np.ones((n_rows, n_grades)), np.empty((n_rows, n_grades))
    residual_products, weight_products = np.ones(n_rows), np.ones(n_rows)
    normalizers = np.empty(n_rows)
    for row in range(n_rows):
        for k in range(n_activated):
            rule, weight = activation.rule_indices[row, k], activation.weights[row, k]
            residual_mass = max(1 - weight * totals[rule], MIN_FACTOR)
            residual_products[row] *= residual_mass
            weight_products[row] *= max(1 - weight, MIN_FACTOR)
            for grade in range(n_grades):
                grade_products[row, grade] *= weight * beliefs[rule, grade] + residual_mass
        total_mass = residual_products[row] - weight_products[row]
        for grade in range(n_grades):
            combined_beliefs[row, grade] = grade_products[row, grade] - residual_products[row]
            total_mass += combined_beliefs[row, grade]
        normalizers[row] = max(total_mass, 1e-300)
        for grade in range(n_grades):
            combined_beliefs[row, grade] /= normalizers[row]
    return Combination(
        grade_products, residual_products, weight_products, normalizers, combined_beliefs
    )


@compile_kernel
def backpropagate_combination(
    activation: Activation, result: Combination, beliefs: Array, totals: Array, grad_combined: Array
) -> tuple[Array, Array]:
    """Return the gradients of the log activations (n_rows, n_activated) and of `beliefs`."""
    n_rows, n_activated = activation.weights.shape
    n_grades = beliefs.shape[1]
    grad_weights, grad_beliefs = np.empty((n_rows, n_activated)), np.zeros(beliefs.shape)
    grad_log_products, grad_factors = np.empty(n_grades), np.empty(n_grades)
    for row in range(n_rows):
        normalizer, grad_normalizer = result.normalizers[row], 0.0
        for grade in range(n_grades):
            grad_normalizer -= grad_combined[row, grade] * result.combined_beliefs[row, grade]
        grad_normalizer /= normalizer
        grad_residual_product = grad_normalizer
        for grade in range(n_grades):
            grad_mass = grad_combined[row, grade] / normalizer + grad_normalizer
            grad_log_products[grade] = grad_mass * result.grade_products[row, grade]
            grad_residual_product -= grad_mass
        mean_gradient = 0.0
        for k in range(n_activated):
            rule, weight = activation.rule_indices[row, k], activation.weights[row, k]
            residual_mass = max(1 - weight * totals[rule], MIN_FACTOR)
            grad_residual = grad_residual_product * result.residual_products[row] / residual_mass
            for grade in range(n_grades):
                factor = weight * beliefs[rule, grade] + residual_mass
                grad_factors[grade] = grad_log_products[grade] / factor
                grad_residual += grad_factors[grade]
            grad_weight = grad_normalizer * result.weight_products[row]
            grad_weight /= max(1 - weight, MIN_FACTOR)
            # The mass w_k b_kn is added to a grade's factor and subtracted from the residual mass.
            for grade in range(n_grades):
                grad_weight += (grad_factors[grade] - grad_residual) * beliefs[rule, grade]
                grad_beliefs[rule, grade] += (grad_factors[grade] - grad_residual) * weight
            grad_weights[row, k] = grad_weight
            mean_gradient += grad_weight * weight
        # The weights are normalized products, which are simplest to differentiate in log space.
        for k in range(n_activated):
            grad_weights[row, k] = activation.weights[row, k] * (
                grad_weights[row, k] - mean_gradient
            )
    return grad_weights, grad_beliefs


@compile_kernel
def backpropagate_matching(
    activation: Activation, layout: BatchLayout, references: Array, exponents: Array, grads: Array
) -> tuple[Array, Array]:
    """Return the gradients of `references` and `exponents`.

    `grads` holds the gradients of the log activations, and is overwritten.
    """
    grad_references, grad_exponents = np.zeros(len(references)), np.zeros(len(exponents))
    for row in range(len(grads)):
        n_activated = grads.shape[1]
        for attribute in range(len(exponents) - 1, -1, -1):
            # Undo the copies of `activate_rules`, by adding them to the first.
            n_activated //= layout.match_counts[attribute]
            grad_lower = grad_upper = 0.0
            for k in range(n_activated):
                grad_lower += grads[row, k]
            for match in range(1, layout.match_counts[attribute]):
                for k in range(n_activated):
                    grad_upper += grads[row, match * n_activated + k]
                    grads[row, k] += grads[row, match * n_activated + k]
            degree = activation.upper_degrees[row, attribute]
            if not 0 < degree < 1:
                continue
            lower_degree, upper_degree = max(1 - degree, EPSILON), max(degree, EPSILON)
            grad_exponents[attribute] += grad_lower * np.log(lower_degree)
            grad_exponents[attribute] += grad_upper * np.log(upper_degree)
            lower = activation.lower_indices[row, attribute]
            grad_value = grad_upper / upper_degree - grad_lower / lower_degree
            grad_value *= exponents[attribute] / (references[lower + 1] - references[lower])
            grad_references[lower] -= grad_value * (1 - degree)
            grad_references[lower + 1] -= grad_value * degree
    return grad_references, grad_exponents
