"""TreeArrays, compared with the libraries that trained the trees."""

from dataclasses import replace

import numpy as np
import pytest

from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.regression_objectives import PoissonObjective, SquaredErrorObjective
from dbcascade.boosting.forest import Forest
from dbcascade.boosting.tree_arrays import NO_BITSET, BoosterGroup, TreeArrays
from tests.boosting.helpers import CASES, make_matrix, train_booster

OBJECTIVES = {
    "binary": SoftmaxObjective(2),
    "multiclass": SoftmaxObjective(3),
    "squared_error": SquaredErrorObjective(),
    "poisson": PoissonObjective(),
}


@pytest.fixture(scope="module")
def tree_arrays():
    X, signal = make_matrix(300, np.random.default_rng(0))
    return train_booster("lightgbm", SquaredErrorObjective(), X, signal).to_tree_arrays(5)


@pytest.mark.parametrize("objective_name", OBJECTIVES)
@pytest.mark.parametrize("case", CASES)
def test_predict_margins_matches_library(case, objective_name):
    rng = np.random.default_rng(0)
    X_train, signal = make_matrix(1500, rng, missing_columns=[0, 4])
    X_test, _ = make_matrix(500, rng, missing_columns=range(6))
    X_test[:20, 4:] = 4000  # a category unseen in training
    X = np.vstack([X_train, X_test])
    if "linear" in case:
        X = np.nan_to_num(np.tanh(X))
    trainer = train_booster(case, OBJECTIVES[objective_name], X[: len(X_train)], signal)
    arrays = trainer.to_tree_arrays(10)
    expected = trainer.to_native_booster(10).predict_margins(X)
    np.testing.assert_allclose(arrays.predict_margins(X), expected, atol=1e-5)
    np.testing.assert_array_equal(
        arrays._forest._predict_numpy(X), arrays._forest._predict_compiled(X)
    )


@pytest.mark.parametrize("objective_name", ["squared_error", "multiclass"])
@pytest.mark.parametrize("case", ["lightgbm", "lightgbm linear"])
def test_numpy_and_compiled_predictions_are_bit_identical(case, objective_name):
    rng = np.random.default_rng(0)
    X, signal = make_matrix(300, rng)
    if "linear" in case:
        X = np.tanh(X)
    arrays = train_booster(case, OBJECTIVES[objective_name], X, signal, 30).to_tree_arrays(30)
    # Addends of very different magnitudes make a sum depend on the order of addition.
    scales = 10.0 ** rng.integers(-12, 12, len(arrays.leaf_values))
    arrays = replace(arrays, leaf_values=(arrays.leaf_values * scales).astype(np.float32))
    expected = arrays._forest._predict_compiled(X)
    np.testing.assert_array_equal(arrays._forest._predict_numpy(X), expected)
    single_rows = [arrays._forest._predict_numpy(X[[index]]) for index in range(20)]
    np.testing.assert_array_equal(np.hstack(single_rows), expected[:, :20])


def build_chain(thresholds, missing_go_to_left):
    """Return a tree whose output is the index of the first split at which column 1 goes left."""
    indices = np.arange(len(thresholds))
    return TreeArrays(
        n_margins=1,
        roots=np.array([0]),
        ends=np.array([len(indices)]),
        children=np.c_[~indices, np.append(indices[1:], ~len(indices))],
        columns=np.ones_like(indices),
        thresholds=thresholds,
        missing_go_to_left=missing_go_to_left,
        bitset_indices=np.full(len(indices), NO_BITSET),
        category_bitsets=np.zeros((0, 1), np.uint8),
        leaf_values=np.arange(len(indices) + 1, dtype=np.float32),
        coefficients=np.zeros((0, 0), np.float32),
        coefficient_columns=np.zeros((0, 0), int),
    )


@pytest.mark.parametrize("method", ["_predict_numpy", "_predict_compiled"])
@pytest.mark.parametrize("n_splits", [2, 128, 254, 255, 256, 600])
def test_values_at_thresholds_and_at_the_limits_of_one_byte(n_splits, method):
    thresholds = np.append(np.arange(n_splits - 1), np.inf).astype(np.float32)
    trees = build_chain(thresholds, np.arange(n_splits) == n_splits - 1)
    values = np.r_[thresholds, np.nextafter(thresholds, np.inf), -np.inf, np.nan]
    [actual] = getattr(trees._forest, method)(np.c_[-values, values])
    np.testing.assert_array_equal(actual, np.searchsorted(thresholds[:-1], values))


def test_large_and_small_trees_are_added_in_one_order():
    chains = [build_chain(np.arange(n, dtype=np.float32), np.zeros(n, bool)) for n in (300, 9, 9)]
    scaled = [
        replace(t, leaf_values=t.leaf_values * s)
        for t, s in zip(chains, [1, 1e20, -1e20], strict=True)
    ]
    forest = Forest(BoosterGroup(scaled).concatenate()[0], np.zeros(3, int), 1)
    X = np.array([[0, 5], [0, 280]])
    assert forest._predict_numpy(X).tolist() == forest._predict_compiled(X).tolist() == [[5, 280]]


def test_booster_group_matches_its_boosters():
    X, signal = make_matrix(600, np.random.default_rng(0))
    X[:, :4] = np.tanh(X[:, :4])
    boosters = [
        train_booster(case, SoftmaxObjective(3), X, signal, 3).to_tree_arrays(3) for case in CASES
    ]
    for rows in (X[:1], np.tile(X, (4, 1))):
        expected = [np.zeros((len(rows), 3)), *(trees.predict_margins(rows) for trees in boosters)]
        actual = BoosterGroup([None, *boosters]).predict_margins(rows)
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("field", ["ends", "bitset_indices"])
def test_constructor_rejects_out_of_range_indices(tree_arrays, field):
    with pytest.raises(ValueError, match="out of range"):
        replace(tree_arrays, **{field: getattr(tree_arrays, field) + 10**6})


def test_constructor_rejects_a_node_with_two_parents(tree_arrays):
    with pytest.raises(ValueError, match="out of range"):
        replace(tree_arrays, children=tree_arrays.children[:, [0, 0]])


def test_constructor_rejects_inconsistent_shapes(tree_arrays):
    with pytest.raises(ValueError, match="shapes are inconsistent"):
        replace(tree_arrays, thresholds=tree_arrays.thresholds[1:])


def test_prediction_rejects_too_few_columns(tree_arrays):
    with pytest.raises(IndexError, match="has width 1"):
        tree_arrays.predict_margins(np.zeros((5, 1)))
