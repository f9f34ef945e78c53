"""`recipe="paper"` uses the hyperparameters that each paper states."""

import array_api_strict
import numpy as np
import pytest
from sklearn.datasets import load_iris

from dbcascade import DynamicDBNClassifier, FuzzyEnsembleDBNClassifier
from dbcascade.datasets.generators import make_gauss
from dbcascade.models.cascade.defaults import RECIPES as CASCADE_RECIPES
from dbcascade.models.dbn.defaults import InputProperties
from dbcascade.models.dynamic_dbn.defaults import RECIPES as DYNAMIC_RECIPES
from dbcascade.models.fuzzy.defaults import ENSEMBLE_RECIPES


def make_global_network(**parameters):
    """Return a fuzzy ensemble of one network, which the paper trains by conjugate gradients."""
    return FuzzyEnsembleDBNClassifier(
        recipe="paper", n_clusters=1, n_jobs=1, random_state=0, **parameters
    )


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (CASCADE_RECIPES["classification", "paper"].network, (50, 1, 0.9, 50)),
        (CASCADE_RECIPES["regression", "paper"].network, (50, 1, 0.9, 50)),
        (ENSEMBLE_RECIPES["paper"], (20, 0.05, 0.9, 20)),
        (DYNAMIC_RECIPES["classification", "paper"], (100, 0.1, 0, 100)),
    ],
    ids=["cascade_classifier", "cascade_regressor", "fuzzy_ensemble", "dynamic_dbn"],
)
def test_epochs_learning_rate_and_momentum_match_paper(recipe, expected):
    config = recipe.configure_network(InputProperties(n_rows=1000, n_inputs=10))
    rbm = config.pretraining
    assert (rbm.epochs, rbm.learning_rate, rbm.momentum, config.epochs) == expected


def test_global_network_learns_gauss_dataset():
    """The paper reports 94.95%, and chance is 25%."""
    train = make_gauss(np.random.default_rng(1))
    test = make_gauss(np.random.default_rng(2))
    assert make_global_network(widths=[[30, 30, 30]]).fit(*train).score(*test) > 0.94


def test_line_search_uses_sample_weight():
    X = np.zeros((40, 1))
    y = np.arange(40) % 2
    model = make_global_network(widths=[[3]], epochs=1).fit(X, y, sample_weight=1 + 2 * y)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.75]], atol=0.01)


def test_explicit_learning_rate_replaces_line_search():
    X, y = load_iris(return_X_y=True)
    low_rate_model = make_global_network(widths=[[8]], epochs=200, learning_rate=1e-6)
    high_rate_model = make_global_network(widths=[[8]], epochs=200, learning_rate=0.5)
    assert low_rate_model.fit(X, y).score(X, y) < 0.7
    assert high_rate_model.fit(X, y).score(X, y) > 0.9


def test_line_search_supports_array_api(monkeypatch):
    monkeypatch.setattr(
        "dbcascade.models.dbn.inputs.get_device_namespace", lambda _: array_api_strict
    )
    X, y = load_iris(return_X_y=True)
    model = make_global_network(widths=[[8]], epochs=1, pretrain_epochs=1)
    assert model.fit(X, y).score(X, y) > 0.9


def test_dynamic_dbn_adds_layers_while_energy_exceeds_threshold():
    model = DynamicDBNClassifier(
        recipe="paper", max_layers=4, growth_epochs=3, retrain_epochs=1, epochs=1, random_state=0
    )
    model.fit(*load_iris(return_X_y=True))
    assert sum(layer.energy for layer in model.growth_) > -1500
    assert len(model.network_.widths) == 4
