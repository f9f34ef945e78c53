"""The prediction plan gives the predictions of the separate networks and learners."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dbcascade.models.cascade import defaults, training
from dbcascade.models.cascade.extractor import FeatureExtractor
from dbcascade.models.cascade.merged_encodings import merge_encodings
from dbcascade.models.cascade.model import Layer
from dbcascade.models.cascade.pruned_extractor import prune_extractor
from dbcascade.neural_network.mlp import Network
from dbcascade.preprocessing.pairwise_features import ArithmeticFeatures
from dbcascade.preprocessing.scaling import fit_scaler
from dbcascade.preprocessing.target_encoding import TargetMeanEncoder
from tests.models.cascade.helpers import make_classifier, make_regressor, make_xor_data, remove_plan


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_plan_matches_separate_learners_in_any_batch(task, monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(240, 3)), columns=["a", "b", "c"])
    codes = rng.integers(40, size=len(X))
    y = X["a"] * X["b"] + X["c"] + codes % 3
    X = X.mask(rng.random(X.shape) < 0.05).assign(category=[f"c{code}" for code in codes])
    monkeypatch.setattr(defaults, "MIN_SEARCH_ROWS", 0)
    fit_blend = training.fit_blend
    # A suboptimal blend leaves residuals, so the second layer grows trees.
    monkeypatch.setattr(training, "fit_blend", lambda *arguments: fit_blend(*arguments) / 4)
    if task == "regression":
        model = make_regressor(n_layers=2).fit(X, y)
    else:
        model = make_classifier(n_layers=2).fit(X, np.digitize(y, [0, 2]))
    cascade, objective = model.predictor_.model, model.predictor_.objective
    assert any(fold.model for fold in cascade.layers[1].fold_learners)
    matrix = model._encode_input(X)
    size = len(pickle.dumps(cascade))
    expected = remove_plan(cascade).predict(matrix, objective)
    np.testing.assert_allclose(cascade.predict(matrix, objective), expected, atol=1e-12)
    rows = [cascade.predict(matrix[[index]], objective) for index in range(10)]
    np.testing.assert_allclose(np.hstack(rows), expected[:, :10], atol=1e-12)
    assert len(pickle.dumps(cascade)) == pytest.approx(size, rel=0.01)


def test_merged_encodings_have_the_outputs_of_each_encoding():
    rng = np.random.default_rng(0)
    matrix = rng.choice(np.array([0, 1, 2.5, 7, np.nan], np.float32), (90, 4))
    tables = [
        TargetMeanEncoder(groups).fit(matrix[:50], rng.random((50, 2))).encoding_
        for groups in ([[0], [1, 2]], [[0], [1, 2]], [[3, 0]])
    ]
    encodings = [
        *tables,
        tables[0],
        ArithmeticFeatures(np.array([[2, 3, 1], [0, 1, 2]])),
        ArithmeticFeatures(np.array([[0, 1, 2], [0, 1, 0]])),
        fit_scaler(matrix[:20], [1], "robust", rng),
        fit_scaler(matrix[20:], [], "robust", rng),
    ]
    merged, columns, end = merge_encodings(encodings, 4)
    outputs = np.hstack([matrix, *(encoding(matrix) for encoding in merged)])
    assert (len(merged), outputs.shape[1]) == (3, end)
    for encoding, indices in zip(encodings, columns, strict=True):
        np.testing.assert_array_equal(outputs[:, indices], encoding(matrix))


def test_pruned_extractor_keeps_the_read_features_and_the_weighted_outputs():
    rng = np.random.default_rng(0)
    shapes = [(2, 3, 6), (2, 6, 6), (2, 6, 1), (2, 1, 6), (2, 1, 6), (2, 1, 1)]
    network = Network.from_arrays([rng.normal(size=shape) for shape in shapes], "sigmoid")
    selected = np.array([[0, 11, 7, 5, 9], [8, 2, 6, 10, 3]])
    extractor = FeatureExtractor(np.asarray, [network] * 4, [selected] * 4)
    is_read = np.zeros((2, 20), bool)
    is_read[0, [1, 5, 6, 9, 18]] = is_read[1, [6, 8, 16]] = True
    pruned, indices = prune_extractor(
        extractor, is_read, np.array([True, False, False, False]), True
    )
    assert [network.widths for network in pruned.networks] == [[6, 6], [6, 2], [1]]
    matrix = rng.normal(size=(5, 3))
    ([features], raw_predictions), expected = pruned(matrix), extractor(matrix)
    np.testing.assert_allclose(
        features[:, indices[is_read]], expected[0].swapaxes(0, 1)[:, is_read]
    )
    np.testing.assert_allclose(raw_predictions, expected[1][:1])


@pytest.mark.parametrize("has_third_layer", [False, True])
def test_float32_is_used_only_where_no_tree_reads_its_errors(has_third_layer):
    X, y = make_xor_data(200, 8)
    predictor = make_classifier(n_layers=1, without=["linear_model"]).fit(X, y).predictor_
    first = Layer(None, predictor.model.layers[0].learners[:1])
    warm = replace(first.learners[0][0], model=None, prior=None)
    layers = [first, Layer(np.full(4, 0.3), [[warm]])]
    cascade = replace(predictor.model, layers=layers + [first] * has_third_layer)
    long_batch = cascade.predict(np.tile(X, (11, 1)), predictor.objective)[:, : len(X)]
    expected = remove_plan(cascade).predict(X, predictor.objective)
    np.testing.assert_allclose(long_batch, expected, atol=1e-6)
    [plan] = cascade._plans_by_width.values()
    assert plan.extractor.allows_float32 == [not has_third_layer] * 3
