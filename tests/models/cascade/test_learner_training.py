"""The inputs of one learner: duplicate rows and column selection. Also custom learners."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

from dbcascade import BoostingCascadeClassifier, InputError, save
from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import Split
from dbcascade.models.cascade.learner_training import (
    FoldData,
    _build_booster_data,
    _build_fold_learner,
)
from dbcascade.models.cascade.learners import LearnerConfig
from dbcascade.models.cascade.model import LayerInputs
from tests.models.cascade.helpers import get_first_layer, make_classifier, make_xor_data


def test_training_row_reads_predictions_of_its_duplicate_in_validation_set():
    probabilities = np.array([0.1, 0.2, 0.3, 0.4])
    inputs = LayerInputs(
        matrix=np.array([[5.0], [6], [5], [7]]),
        features=np.empty((1, 4, 0)),
        previous_predictions=np.column_stack([1 - probabilities, probabilities])[None],
    )
    data = FoldData(
        inputs=inputs,
        targets=Targets(SoftmaxObjective(2), np.array([0, 1, 1, 0]), np.ones(4)),
        splits=[Split(np.array([0, 1]), np.array([2, 3]))],
        duplicate_ids=np.array([0, 1, 0, 2]),
        categorical_indices=[],
    )
    config = LearnerConfig(method=None)
    learner = _build_fold_learner(config, data, 0)
    train, validation = _build_booster_data(config, learner, data)
    np.testing.assert_allclose(train.matrix, [[5, 0.3], [6, 0.2]], rtol=1e-6)
    np.testing.assert_allclose(validation.matrix, [[5, 0.3], [7, 0.4]], rtol=1e-6)


def test_each_fold_selects_its_own_columns():
    model = BoostingCascadeClassifier(preset="fast", n_layers=1, random_state=0)
    model.set_params(without=["final_fit"]).fit(*make_xor_data(120, 1001))
    selections = [set(fold.column_selection.indices) for fold in get_first_layer(model)[0]]
    assert [len(selection) for selection in selections] == [250] * 3
    assert all(3 in selection for selection in selections)
    assert selections[0] != selections[1]


def test_trees_read_the_code_of_a_large_category_instead_of_its_indicators():
    codes = np.random.default_rng(0).integers(50, size=1000)
    X = pd.DataFrame({"shop": [f"shop{code}x" for code in codes], "size": np.arange(1000) % 7})
    model = BoostingCascadeClassifier(preset="fast", n_layers=1, random_state=0).fit(X, codes % 2)
    names = np.array(model.predictor_.encoding.get_feature_names(model.schema_))
    selected_names = names[get_first_layer(model)[0][0].column_selection.indices]
    assert set(selected_names) == {"shop: code", "shop: log count", "size"}
    assert model.score(X, codes % 2) == 1


def test_pairwise_differences_displace_no_column_beside_a_large_category():
    rng = np.random.default_rng(0)
    correlated = rng.normal(size=(600, 1)) + 0.3 * rng.normal(size=(600, 5))
    X = pd.DataFrame(np.hstack([correlated, rng.normal(size=(600, 4))])).add_prefix("x")
    X["shop"] = [f"shop{code}x" for code in rng.integers(50, size=600)]
    model = BoostingCascadeClassifier(preset="fast", n_layers=1, random_state=0)
    model.fit(X, correlated[:, 0] > correlated[:, 1])
    assert model.predictor_.model.pairwise_differences.pairs.shape[1] == 8
    selected_indices = get_first_layer(model)[0][0].column_selection.indices
    assert len(selected_indices) == 9 + 2 + 8  # the numbers, the category and the differences


def test_column_selection_finds_informative_columns_without_leakage():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 1100)), rng.integers(2, size=400)
    X[::9, 3] = np.nan
    model = make_classifier(width=4, epochs=2, n_layers=2)
    assert model.fit(X[:200], y[:200]).layers_["mean_accuracy"].max() < 0.62
    X[:, [3, 1050]] += 2.5 * y[:, None]
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.87


def test_custom_learners_are_fitted_but_cannot_be_saved():
    X, y = load_wine(return_X_y=True)
    learners = [RidgeClassifier(), DecisionTreeClassifier(random_state=0)]
    model = make_classifier(learners=learners).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.85
    with pytest.raises(InputError, match=r"RidgeClassifier.*pickle"):
        save(model, "model.dbc")
