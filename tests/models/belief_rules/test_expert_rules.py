import re

import numpy as np
import pytest

from dbcascade import InputError
from dbcascade.models.belief_rules.expert_rules import build_expert_rule_base
from dbcascade.models.belief_rules.rule_files import read_rules


def build_rule_base(target_classes=None, **overrides):
    defaults = {
        "attributes": ["age"],
        "utilities": [0, 1],
        "rules": [{"when": [18], "beliefs": [0.75, 0.25]}],
    }
    [spec] = read_rules(defaults | overrides)
    return build_expert_rule_base(spec, ["age", "income"], target_classes)


def test_omitted_combinations_get_weight_zero():
    rules = [
        {"when": [80, 0], "beliefs": [1, 0], "weight": 0.5},
        {"when": [18, 9], "beliefs": [0, 1]},
    ]
    base = build_rule_base(attributes=["age", "income"], rules=rules)
    assert base.build_antecedents().tolist() == [[18, 0], [18, 9], [80, 0], [80, 9]]
    assert base.rule_weights.tolist() == [0, 1, 0.5, 0]


def test_grades_are_sorted_by_utility():
    base = build_rule_base(utilities=[10, 0])
    assert base.utilities.tolist() == [0, 10]
    assert base.beliefs.tolist() == [[0.25, 0.75]]


def test_grades_follow_class_order():
    base = build_rule_base(np.array(["a", "b", "c"]), classes=["c", "a"])
    assert base.beliefs.tolist() == [[0.25, 0, 0.75]]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"utilities": None}, "the utilities are []; expected a different number"),
        ({"utilities": [1, 1]}, "the utilities are [1.0, 1.0]; expected a different number"),
        ({"utilities": [0, 1, 2]}, "rule 1 has 1 reference value and 2 beliefs; expected 1 and 3"),
        ({"attribute_weights": [0]}, "attribute_weights is [0.0]; expected 1 number"),
        (
            {"target_classes": np.array(["a", "b"]), "classes": ["a", "z"]},
            "the grade names are ['a', 'z']; expected names of the classes 'a', 'b'",
        ),
    ],
)
def test_inconsistent_specification_is_rejected(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build_rule_base(**overrides)
