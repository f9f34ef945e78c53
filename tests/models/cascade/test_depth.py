"""The rules that stop adding layers and select the depth for prediction."""

import numpy as np
import pytest

from dbcascade import BoostingCascadeClassifier
from dbcascade.base.objective import SoftmaxObjective
from dbcascade.models.cascade.depth import DepthRule, LayerScore
from tests.models.cascade.helpers import make_classification_data


def make_layer_scores(percentages_by_layer):
    return [
        LayerScore(accuracies, accuracies.mean(), loss=0.1)
        for accuracies in np.array(percentages_by_layer) / 100
    ]


def fit_boosting_cascade(**parameters):
    model = BoostingCascadeClassifier(preset="fast", random_state=0, **parameters)
    return model.fit(*make_classification_data(300))


@pytest.mark.parametrize(
    ("percentages_by_layer", "expected"),
    [
        ([(90, 90, 90, 90)], None),
        ([(80, 82, 84, 86), (90, 90, 90, 90.1)], "variance"),
        ([(80, 82, 84, 86), (79, 82, 84, 86)], "accuracy"),
        ([(80, 82, 84, 86), (81, 82, 84, 86)], None),
        ([(80, 82, 84, 86), (81, 82, 84, 86), (82, 82, 84, 86)], "max_layers"),
    ],
)
def test_get_stop_reason_checks_each_condition(percentages_by_layer, expected):
    rule = DepthRule(epsilon=0.01, max_layers=3, n_layers=None)
    assert rule.get_stop_reason(make_layer_scores(percentages_by_layer)) == expected


def test_select_depth_returns_layer_with_best_vote():
    scores = make_layer_scores([[80] * 4, [90] * 4, [85] * 4])
    rule = DepthRule(epsilon=0.01, max_layers=5, n_layers=None)
    assert rule.select_depth(scores, SoftmaxObjective(2), n_rows=1000) == 2


@pytest.mark.parametrize(
    ("parameters", "expected_reason", "expected_layers"),
    [
        ({"epsilon": 1e6}, "variance", 2),
        ({"max_layers": 1}, "max_layers", 1),
        ({"n_layers": 3}, "n_layers", 3),
    ],
)
def test_fit_reports_stop_reason(parameters, expected_reason, expected_layers):
    model = fit_boosting_cascade(**parameters)
    assert model.stop_reason_ == expected_reason
    assert len(model.layers_) == expected_layers


def test_fit_stops_at_first_layer_without_improvement():
    model = fit_boosting_cascade(epsilon=0, max_layers=20)
    has_improved = np.diff(model.layers_["mean_accuracy"]) > 0
    assert model.stop_reason_ == "accuracy"
    assert has_improved[:-1].all() and not has_improved[-1]
