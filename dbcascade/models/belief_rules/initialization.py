"""Initial rule bases for training: expert rules, or rules estimated from the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.models.belief_rules.defaults import (
    INITIAL_RULE_WEIGHT,
    MAX_IMPORTANCE_ROWS,
    N_REGRESSION_GRADES,
    choose_reference_value_count,
)
from dbcascade.models.belief_rules.expert_rules import find_attribute_index
from dbcascade.models.belief_rules.inference import iter_inference_results, match_attribute
from dbcascade.models.belief_rules.rule_base import RuleBase, check_rule_count
from dbcascade.models.belief_rules.training import encode_targets
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.errors import InputError


@dataclass(kw_only=True)
class RuleBaseInitializer:
    """A factory for the initial rule base of each ensemble member."""

    data: TrainingData
    feature_names: list[str]  # of the columns of `data.matrix`
    expert_bases: list[RuleBase]
    reference_values: str | int | Mapping[str, list[float]]  # "auto", a count, or values by name
    max_attributes: int | None

    def __post_init__(self) -> None:
        self._user_reference_values: dict[int, Array] = {}
        if isinstance(self.reference_values, Mapping):
            for name, values in self.reference_values.items():
                column = find_attribute_index(name, self.feature_names)
                self._user_reference_values[column] = np.unique(values).astype(float)
        self._candidate_columns = _select_candidate_columns(self.data)

    @property
    def uses_attribute_subsets(self) -> bool:
        """Whether each member gets a random subset of `max_attributes` attributes."""
        if self.expert_bases or self.max_attributes is None:
            return False
        return len(self._candidate_columns) > self.max_attributes

    def create_rule_base(self, member_index: int, rng: np.random.Generator) -> RuleBase:
        if self.expert_bases:
            expert_base = self.expert_bases[member_index % len(self.expert_bases)]
            return self._override_reference_values(expert_base)
        if not self.uses_attribute_subsets:
            return self._full_rule_base
        columns = rng.choice(
            self._candidate_columns,
            self.max_attributes,
            replace=False,
            p=self._sampling_probabilities,
        )
        return self._estimate_rule_base(np.sort(columns))

    @cached_property
    def _full_rule_base(self) -> RuleBase:
        return self._estimate_rule_base(self._candidate_columns)

    @cached_property
    def _sampling_probabilities(self) -> Array:
        """The probability of each candidate column, from the feature importances of a forest.

        Importances keep noise columns from dominating the members, and their square root keeps
        a few strong, correlated columns from doing so.
        """
        from sklearn.ensemble import ExtraTreesRegressor

        all_indices = np.arange(len(self.data.matrix))
        row_indices = subsample_indices(all_indices, MAX_IMPORTANCE_ROWS, np.random.default_rng(0))
        X = self.data.matrix[row_indices][:, self._candidate_columns]
        targets = self.data.targets.take(row_indices)
        forest = ExtraTreesRegressor(30, min_samples_leaf=3, max_features=0.5, random_state=0)
        forest.fit(X, encode_targets(targets).T.squeeze(), targets.weights)
        smoothing = 0.01 / len(self._candidate_columns)
        scores = np.sqrt(np.maximum(forest.feature_importances_, 0) + smoothing)
        return scores / scores.sum()

    def _override_reference_values(self, expert_base: RuleBase) -> RuleBase:
        pairs = zip(expert_base.columns, expert_base.reference_values, strict=True)
        values = [self._user_reference_values.get(column, default) for column, default in pairs]
        base = replace(expert_base, reference_values=values)
        if base.shape != expert_base.shape:
            raise InputError(
                f"reference_values has {base.shape} values per attribute, but the rules have "
                f"{expert_base.shape}"
            )
        return base

    def _estimate_rule_base(self, columns: Array) -> RuleBase:
        matrix = self.data.matrix
        targets = self.data.targets
        is_classification = self.data.schema.target.classes is not None
        count = self.reference_values
        if not isinstance(count, int):
            count = choose_reference_value_count(len(matrix), len(columns), is_classification)
        check_rule_count([2] * len(columns))  # fails before the quantiles of a wide table
        reference_values = [
            self._user_reference_values[column]
            if column in self._user_reference_values
            else _compute_reference_values(matrix[:, column], count)
            for column in columns
        ]
        shape = list(map(len, reference_values))
        check_rule_count(shape)
        if is_classification:
            utilities, grade_degrees = None, encode_targets(targets)
        else:
            utilities, grade_degrees = _convert_targets_to_grades(targets.values)
        base = RuleBase(
            columns=columns,
            reference_values=reference_values,
            attribute_weights=np.ones(len(columns)),
            rule_weights=np.full(prod(shape), INITIAL_RULE_WEIGHT),
            # Only activation weights are needed to estimate beliefs; one grade is the fastest.
            beliefs=np.zeros((prod(shape), 1)),
            utilities=utilities,
        )
        beliefs = _estimate_beliefs(base, matrix, grade_degrees, targets.weights)
        return replace(base, beliefs=beliefs)


def _select_candidate_columns(data: TrainingData) -> Array:
    """Return the columns that are neither constant nor category codes, or else column 0."""
    varying_columns = np.flatnonzero(np.fmax.reduce(data.matrix) > np.fmin.reduce(data.matrix))
    columns = np.setdiff1d(varying_columns, data.categorical_indices)
    return columns if len(columns) else np.zeros(1, int)


def _compute_reference_values(values: Array, count: int) -> Array:
    """Return up to `count` quantiles, shrunk toward even spacing so that ties stay distinct."""
    observed_values = values[~np.isnan(values)]
    unique_values = np.unique(observed_values)
    if not len(unique_values):
        return np.zeros(1)
    if len(unique_values) <= count:
        return unique_values
    minimum, maximum = unique_values[[0, -1]]
    quantiles = np.quantile(observed_values, np.linspace(0, 1, count))
    shrunk_quantiles = 0.9 * quantiles + 0.1 * np.linspace(minimum, maximum, count)
    return np.unique([minimum, *shrunk_quantiles[1:-1], maximum])


def _convert_targets_to_grades(y: Array) -> tuple[Array, Array]:
    """Return evenly spaced utilities, and the matching degrees of `y`: (n_grades, n_rows)."""
    utilities = np.unique(np.linspace(y.min(), y.max(), N_REGRESSION_GRADES))
    match = match_attribute(y, utilities)
    grade_degrees = np.zeros((len(utilities), len(y)))
    np.put_along_axis(grade_degrees, match.indices, match.degrees, axis=0)
    return utilities, grade_degrees


def _estimate_beliefs(
    base: RuleBase, matrix: Array, grade_degrees: Array, sample_weight: Array
) -> Array:
    """Return, for each rule, the smoothed grade distribution of the rows that activate it."""
    n_rules = len(base.rule_weights)
    pseudocounts = 0.1 * grade_degrees.mean(axis=1) + 1e-3
    counts = np.tile(pseudocounts, (n_rules, 1))
    for row_indices, result in iter_inference_results(base, matrix):
        weighted_degrees = grade_degrees[:, row_indices] * sample_weight[row_indices]
        for grade, row_weights in enumerate(weighted_degrees):
            weights = (result.activation_weights * row_weights).ravel()
            counts[:, grade] += np.bincount(result.rule_indices.ravel(), weights, n_rules)
    return counts / counts.sum(axis=1, keepdims=True)
