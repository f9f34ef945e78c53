"""The automatic choices of `make_training_plan`. Only the last test trains a model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

from dbcascade import (
    BoostingCascadeClassifier,
    DeepBeliefCascadeClassifier,
    DeepBeliefCascadeRegressor,
    InputError,
)
from dbcascade.models.cascade import defaults
from dbcascade.models.cascade.plan import make_training_plan
from tests.models.cascade.helpers import (
    build_training_data,
    disable_pruning,
    force_holdout,
    make_classifier,
    make_documents,
    make_xor_data,
)

PRESETS = ["fast", "default", "best"]


def make_plan(estimator, X, y):
    data = build_training_data(estimator, X, y)
    return make_training_plan(data, estimator._get_cascade_parameters(), np.random.default_rng(0))


def make_noise_plan(n_rows, n_columns=2, estimator_class=DeepBeliefCascadeClassifier, **parameters):
    """Plan a fit on Gaussian noise, with two balanced classes or a Gaussian numeric target."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    is_regression = estimator_class is DeepBeliefCascadeRegressor
    y = rng.normal(size=n_rows) if is_regression else np.arange(n_rows) % 2
    return make_plan(estimator_class(**parameters), X, y)


def get_warm_starts(learners):
    return [learner.warm_start for learner in learners]


@pytest.mark.parametrize(
    ("estimator_class", "n_rows", "parameters", "expected_base_splits"),
    [
        (DeepBeliefCascadeClassifier, 400, {}, 6),
        (DeepBeliefCascadeClassifier, 11_999, {}, 3),
        (DeepBeliefCascadeClassifier, 12_000, {}, 1),
        (DeepBeliefCascadeClassifier, 12_000, {"preset": "best"}, 6),
        (DeepBeliefCascadeClassifier, 12_000, {"folds": 2}, 2),
        (DeepBeliefCascadeRegressor, 12_000, {}, 1),
    ],
)
def test_holdout_replaces_automatic_folds_on_long_data(
    estimator_class, n_rows, parameters, expected_base_splits
):
    plan = make_noise_plan(n_rows, estimator_class=estimator_class, **parameters)
    assert len(plan.folds.base_splits) == expected_base_splits


@pytest.mark.parametrize(("n_rows", "expected"), [(12_000, 2400), (32_000, 4000), (96_000, 8000)])
def test_holdout_set_is_between_a_twelfth_and_a_fifth(n_rows, expected):
    assert len(make_noise_plan(n_rows).folds.stacking_indices) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, True),
        ({"recipe": "paper"}, False),
        ({"original_columns": False}, False),
        ({"image_shape": (8, 8)}, False),
        ({"learners": [RidgeClassifier()]}, False),
    ],
)
def test_only_default_learners_of_the_columns_are_refitted(parameters, expected):
    assert make_noise_plan(40, 64, **parameters).has_final_fit == expected


def test_paper_recipe_adds_nothing_to_a_boosting_cascade():
    plan = make_noise_plan(40, estimator_class=BoostingCascadeClassifier, recipe="paper")
    assert not (plan.has_final_fit or plan.has_tree_blend or plan.n_pairwise_differences)


def test_rare_class_keeps_folds_on_long_data():
    X, _ = make_xor_data(50_000, 8)
    y = np.arange(len(X)) < defaults.MIN_HOLDOUT_CLASS_ROWS - 1
    assert not make_plan(BoostingCascadeClassifier(), X, y).folds.is_holdout


def test_long_data_trains_first_layer_once_from_prior():
    plan = make_noise_plan(50_000, preset="fast")
    [split] = plan.folds.base_splits
    assert len(split.test) == pytest.approx(50_000 / 12, abs=2)
    np.testing.assert_array_equal(plan.folds.stacking_indices, split.test)
    assert len(plan.folds.stacking_splits) == 3
    assert get_warm_starts(plan.get_learners(1)) == [False] * 4
    assert get_warm_starts(plan.get_learners(2)) == [True] * 4


@pytest.mark.parametrize(("max_layers", "expected_warm_starts"), [(1, 2), (2, 0)])
def test_holdout_defers_blend_only_if_second_layer_is_allowed(
    monkeypatch, max_layers, expected_warm_starts
):
    force_holdout(monkeypatch)
    plan = make_noise_plan(240, max_layers=max_layers)
    assert sum(get_warm_starts(plan.first_layer)) == expected_warm_starts


@pytest.mark.parametrize(
    ("n_columns", "expected"),
    [(200, [False, True, False, True]), (201, [True, True, False, True])],
)
def test_high_cost_data_trains_one_learner_from_prior(monkeypatch, n_columns, expected):
    monkeypatch.setattr(defaults, "COMPUTE_BUDGET", 1e6)
    assert get_warm_starts(make_noise_plan(100, n_columns).first_layer) == expected


@pytest.mark.parametrize(("n_columns", "expected"), [(1000, None), (1001, 250)])
def test_very_wide_data_selects_columns(n_columns, expected):
    plan = make_noise_plan(20, n_columns, BoostingCascadeClassifier)
    learners = plan.first_layer + plan.later_layers
    assert {learner.n_selected_columns for learner in learners} == {expected}


@pytest.mark.parametrize(
    ("n_rows", "parameters", "expected"),
    [
        (600, {}, 100),
        (590, {}, None),
        (600, {"time_limit": 60}, None),
        (600, {"folds": 3}, None),
        (600, {"max_layers": 1}, None),
        (600, {"learners": [RidgeClassifier()]}, None),
    ],
)
def test_learner_selection_needs_long_holdout_data_and_default_training(
    monkeypatch, n_rows, parameters, expected
):
    force_holdout(monkeypatch)
    monkeypatch.setattr(defaults, "LEARNER_SELECTION_ROWS", 100)
    monkeypatch.setattr(defaults, "MIN_ROWS_FOR_LEARNER_SELECTION", 480)
    assert make_noise_plan(n_rows, **parameters).learner_selection_rows == expected


@pytest.mark.parametrize(("n_rows", "expected"), [(559, False), (560, True)])
def test_feature_search_needs_enough_rows_per_fold(n_rows, expected):
    plan = make_noise_plan(n_rows, folds=2)
    assert plan.searches_features == expected
    assert expected == any(
        learner.engineered_features == "arithmetic" for learner in plan.first_layer
    )


@pytest.mark.parametrize(
    ("estimator_class", "n_columns", "expected"),
    [
        (DeepBeliefCascadeRegressor, 1, 0),
        (DeepBeliefCascadeRegressor, 2, 8),
        (DeepBeliefCascadeRegressor, 201, 0),
        (DeepBeliefCascadeClassifier, 2, 8),
    ],
)
def test_only_narrow_tables_get_pairwise_differences(estimator_class, n_columns, expected):
    assert make_noise_plan(40, n_columns, estimator_class).n_pairwise_differences == expected


@pytest.mark.parametrize(
    "estimator_class", [DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor]
)
def test_presets_are_ordered_by_computation(estimator_class):
    plans = [make_noise_plan(120, 10, estimator_class, preset=preset) for preset in PRESETS]
    sizes = [
        (
            plan.extractor.n_features,
            plan.extractor.network.config.epochs,
            plan.first_layer[0].method.max_rounds,
        )
        for plan in plans
    ]
    assert (np.diff(sizes, axis=0) > 0).all()


def test_explicit_network_parameters_override_preset():
    extractor = make_noise_plan(120, preset="best", width=20, epochs=7, share_kept=0.25).extractor
    assert extractor.widths == [(20, 20), (10, 10), (30, 30)]
    assert extractor.n_selected_units == [10, 5, 15]
    assert extractor.network.config.epochs == 7


def test_auxiliary_models_follow_column_types_and_recipe():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = pd.DataFrame({"size": rng.normal(size=300)})
    numeric = make_plan(make_classifier(), X, y).auxiliary_models
    assert numeric.has_linear_model and not numeric.text_model and not numeric.feature_crosses

    X["document"] = make_documents(300, rng)
    X["shop"] = pd.Categorical(rng.integers(60, size=300))
    mixed = make_plan(make_classifier(), X, y).auxiliary_models
    assert mixed.has_linear_model and mixed.text_model and mixed.feature_crosses

    assert make_plan(make_classifier(recipe="paper"), X, y).auxiliary_models is None


def test_without_removes_only_the_listed_components():
    plan = make_noise_plan(600, without=["networks", "feature_search"])
    assert plan.extractor is None and not plan.searches_features
    assert plan.auxiliary_models.has_linear_model
    plan = make_noise_plan(600, without=["linear_model"])
    assert plan.extractor and plan.searches_features and not plan.auxiliary_models.has_linear_model


@pytest.mark.parametrize(
    "estimator_class", [DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor]
)
def test_single_layer_blends_in_the_networks(estimator_class):
    plan = make_noise_plan(600, estimator_class=estimator_class, n_layers=1)
    assert get_warm_starts(plan.first_layer) == [False, True, False, True]


def test_extreme_targets_fall_in_different_folds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12_000, 2)), rng.normal(size=12_000)
    y[:3], X[:3, 0] = 100, 10
    splits = make_plan(DeepBeliefCascadeRegressor(), X, y).folds.base_splits
    assert [(split.test < 3).sum() for split in splits] == [1] * 3


@pytest.mark.parametrize(
    "parameters", [{"recipe": "paper"}, {"original_columns": False}, {"image_shape": (8, 8)}]
)
def test_learners_read_only_network_features(parameters):
    plan = make_noise_plan(40, 64, **parameters)
    for learner in plan.first_layer + plan.later_layers:
        assert learner.feature_slice and not learner.reads_columns


def test_original_columns_can_be_passed_to_later_layers_only():
    plan = make_noise_plan(40, recipe="paper", original_columns="later_layers")
    assert not any(learner.reads_columns for learner in plan.first_layer)
    assert all(learner.reads_columns for learner in plan.later_layers)


def test_in_sample_stacking_requires_a_fixed_depth():
    with pytest.raises(InputError, match="set n_layers"):
        make_noise_plan(40, stacking="in_sample")


def test_boosting_cascade_has_only_fallback_models():
    plan = make_noise_plan(120, estimator_class=BoostingCascadeClassifier)
    assert plan.extractor is None
    assert plan.auxiliary_models.has_linear_model
    assert get_warm_starts(plan.first_layer) == [False] * 4


def test_custom_learners_replace_every_layer():
    learners = [RidgeClassifier(alpha=1), RidgeClassifier(alpha=2)]
    plan = make_noise_plan(120, learners=learners)
    for depth in (1, 2):
        assert [learner.method for learner in plan.get_learners(depth)] == learners


def test_fit_follows_plan(monkeypatch):
    force_holdout(monkeypatch)
    disable_pruning(monkeypatch)
    X, y = make_xor_data(600, 8)
    model = make_classifier(n_layers=2)
    plan = make_plan(model, X, y)
    cascade = model.fit(X, y).predictor_.model

    assert [
        tuple(network.widths) for network in cascade.extractor.networks
    ] == plan.extractor.widths
    assert model.features_["selected"].sum() == plan.extractor.n_features
    assert [[len(folds) for folds in layer.learners] for layer in cascade.layers] == [
        [len(plan.folds.base_splits)] * 4,
        [len(plan.folds.stacking_splits)] * 4,
    ]
    for depth, layer in enumerate(cascade.layers, start=1):
        warm_starts = [folds[0].prior is None for folds in layer.learners]
        assert warm_starts == get_warm_starts(plan.get_learners(depth))
