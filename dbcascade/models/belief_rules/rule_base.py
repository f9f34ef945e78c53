"""The parameters of one belief rule base, and the limit on its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from dbcascade.models.belief_rules.defaults import MAX_RULES
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_count


@dataclass(frozen=True)
class RuleBase:
    """One rule for each combination of reference values; the last attribute varies fastest."""

    columns: Array  # (n_attributes,): indices into the encoded matrix
    reference_values: list[Array]  # one ascending array per attribute
    attribute_weights: Array  # (n_attributes,)
    rule_weights: Array  # (n_rules,)
    beliefs: Array  # (n_rules, n_grades); the remainder of a sum below 1 is ignorance
    utilities: Array | None  # (n_grades,), ascending; None if the grades are classes

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of reference values of each attribute."""
        return tuple(map(len, self.reference_values))

    @property
    def n_grades(self) -> int:
        return self.beliefs.shape[1]

    def build_antecedents(self) -> Array:
        """Return the reference values of each rule, with shape (n_rules, n_attributes)."""
        grids = np.meshgrid(*self.reference_values, indexing="ij")
        return np.column_stack([grid.ravel() for grid in grids])


def check_rule_count(shape: Sequence[int]) -> None:
    """Raise if `shape`, the reference value count of each attribute, gives too many rules."""
    if prod(shape) > MAX_RULES:
        raise InputError(
            f"one rule base on {format_count(len(shape), 'attribute')} needs more than "
            f"{MAX_RULES} rules; use fewer reference values, or an ensemble whose members use "
            "random subsets of attributes (max_attributes in brb_bagging, brb_adaboost or "
            "BRBClassifier)"
        )
