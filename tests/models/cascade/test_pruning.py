"""Pruning removes the unused parts of a cascade and preserves its predictions."""

from dataclasses import replace

import numpy as np
import pytest

from dbcascade.models.cascade import defaults, training
from dbcascade.models.cascade.pruning import prune_cascade
from tests.models.cascade.helpers import (
    disable_pruning,
    make_classifier,
    make_xor_data,
    remove_plan,
)

X, y = make_xor_data(300, 8)
# The weights of three networks, the linear model and the four learners of the first layer.
DENSE_BLEND = np.array([0.05, 0.1, 0.15, 0.2, 0.08, 0.12, 0.14, 0.16])
SPARSE_BLEND = np.array([0.1, 0, 0.2, 0, 0.3, 0, 0.4, 0])


@pytest.fixture(scope="module")
def predictor():
    """Return an unpruned predictor with two layers, of which only the second has a blend."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        disable_pruning(monkeypatch)
        # The learners of the feature search have no warm start.
        monkeypatch.setattr(defaults, "MIN_SEARCH_ROWS", 0)
        # A suboptimal blend leaves residuals, so the second layer grows trees.
        monkeypatch.setattr(training, "fit_blend", lambda *_: SPARSE_BLEND / 4)
        return make_classifier(n_layers=2).fit(X, y).predictor_


def replace_last_layer(cascade, blend, has_trees):
    """Set the blend of the last layer and remove its trees, except one learner's if `has_trees`."""
    first, last = cascade.layers
    learners = [[replace(fold, model=None) for fold in folds] for folds in last.learners]
    if has_trees:
        learners[0] = last.learners[0]
    return replace(cascade, layers=[first, replace(last, blend=blend, learners=learners)])


def get_tree_mask(layer):
    return [folds[0].model is not None for folds in layer.learners]


@pytest.mark.parametrize(
    ("blend", "has_trees", "expected_trees", "expected_auxiliary_models"),
    [
        pytest.param(DENSE_BLEND, False, [True] * 4, 1, id="all_weighted"),
        pytest.param(SPARSE_BLEND, False, [True, False, True, False], 0, id="zero_weights"),
        pytest.param(SPARSE_BLEND, True, [True, False, True, False], 0, id="zero_weights_trees"),
    ],
)
def test_pruning_removes_unused_parts_and_preserves_predictions(
    predictor, blend, has_trees, expected_trees, expected_auxiliary_models
):
    cascade = replace_last_layer(predictor.model, blend, has_trees)
    assert get_tree_mask(cascade.layers[0]) == [True] * 4
    assert any(get_tree_mask(cascade.layers[1])) == has_trees
    assert len(cascade.auxiliary_models) == 1

    pruned = prune_cascade(cascade)
    first, last = pruned.layers
    assert get_tree_mask(first) == expected_trees
    assert [len(folds) for folds in last.learners] == [3 if has_trees else 1, 1, 1, 1]
    assert len(pruned.auxiliary_models) == expected_auxiliary_models
    unpruned = remove_plan(cascade)
    np.testing.assert_allclose(
        pruned.predict(X, predictor.objective), unpruned.predict(X, predictor.objective), atol=1e-12
    )


def test_fit_prunes_cascade(monkeypatch):
    X, y = np.ones((20, 3)), np.arange(20) % 2  # no tree can split, so all folds are identical

    def count_folds():
        cascade = make_classifier(n_layers=2).fit(X, y).predictor_.model
        return [len(folds) for folds in cascade.layers[-1].learners]

    assert count_folds() == [1] * 4
    disable_pruning(monkeypatch)
    assert count_folds() == [3] * 4
