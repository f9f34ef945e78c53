"""Rules as IF-THEN text, and the activated rules and combined beliefs of each prediction."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dbcascade.models.belief_rules.inference import iter_inference_results
from dbcascade.models.belief_rules.model import RuleBaseModel
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.models.belief_rules.rule_files import BELIEF_PREFIX
from dbcascade.utils.arrays import Array

MIN_DISPLAYED_BELIEF = 5e-4  # a smaller belief would print as 0.0%


def format_rules(
    bases: Sequence[RuleBase], feature_names: Sequence[str], grades: Sequence[str]
) -> Iterator[str]:
    """Yield, for each base, a line of attribute weights and a line for each enabled rule."""
    for member_index, base in enumerate(bases):
        prefix = _format_rule_prefix(member_index, len(bases))
        yield from _format_rule_base(base, feature_names, grades, prefix)


def _format_rule_prefix(member_index: int, n_members: int) -> str:
    return f"M{member_index + 1}.R" if n_members > 1 else "R"


def _format_rule_base(
    base: RuleBase, feature_names: Sequence[str], grades: Sequence[str], prefix: str
) -> Iterator[str]:
    attributes = [feature_names[column] for column in base.columns]
    weights = zip(attributes, base.attribute_weights, strict=True)
    yield "Attribute weights: " + ", ".join(f"{name} {weight:.3g}" for name, weight in weights)
    if base.utilities is not None:
        utilities = zip(grades, base.utilities, strict=True)
        grades = [f"{grade} ({utility:.4g})" for grade, utility in utilities]
    rules = zip(base.build_antecedents(), base.beliefs, base.rule_weights, strict=True)
    for number, (values, beliefs, weight) in enumerate(rules, start=1):
        if weight == 0:
            continue
        antecedent = " AND ".join(
            f"{name} is {value:.6g}" for name, value in zip(attributes, values, strict=True)
        )
        distribution = [*zip(grades, beliefs, strict=True), ("unknown", 1 - beliefs.sum())]
        consequent = ", ".join(
            f"{grade} {belief:.1%}"
            for grade, belief in distribution
            if belief >= MIN_DISPLAYED_BELIEF
        )
        yield f"{prefix}{number}: IF {antecedent} THEN {consequent}  [weight {weight:.3g}]"


def explain_predictions(model: RuleBaseModel, matrix: Array, grades: Sequence[str]) -> pd.DataFrame:
    """Return each row's activated rules by descending weight, and its belief in each grade."""
    member_weights = model.compute_member_weights(model.predict_members(matrix))
    activations: list[list[tuple[float, str]]] = [[] for _ in matrix]  # (weight, rule name)
    beliefs = np.zeros((len(grades), len(matrix)))
    for member_index, base in enumerate(model.bases):
        prefix = _format_rule_prefix(member_index, len(model.bases))
        for row_indices, result in iter_inference_results(base, matrix):
            row_weights = member_weights[member_index, row_indices]
            beliefs[:, row_indices] += row_weights * result.combined_beliefs
            weights = row_weights * result.activation_weights
            for rule, row in np.argwhere(weights > 0).tolist():
                rule_name = f"{prefix}{result.rule_indices[rule, row] + 1}"
                activations[row_indices[row]].append((weights[rule, row], rule_name))
    for row_activations in activations:
        row_activations.sort(reverse=True)
    return pd.DataFrame(
        {
            "rules": ["; ".join(name for _, name in row) for row in activations],
            "rule_weights": [
                "; ".join(f"{weight:.6g}" for weight, _ in row) for row in activations
            ],
            **{
                BELIEF_PREFIX + grade: belief for grade, belief in zip(grades, beliefs, strict=True)
            },
            "unassigned": np.maximum(1 - beliefs.sum(axis=0), 0).round(12),
        }
    )
