"""Groups in the cascade's inner folds."""

import numpy as np
import pytest

from dbcascade import BoostingCascadeClassifier, InputError
from tests.models.cascade.helpers import make_classifier


def make_separable_data():
    X = np.random.default_rng(0).normal(size=(120, 2))
    return X, (X[:, 0] > 0).astype(int)


def make_boosting_cascade():
    return BoostingCascadeClassifier(preset="fast", folds=2, n_layers=1, random_state=0)


def test_groups_stay_together_in_inner_folds():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 5)
    X, y = rng.normal(rng.normal(size=(80, 6))[groups], 0.01), groups % 2
    model = make_classifier(n_layers=2)
    assert model.fit(X, y).layers_["mean_accuracy"].max() > 0.9
    assert model.fit(X, y, groups=groups).layers_["mean_accuracy"].max() < 0.68


def test_fit_rejects_groups_that_coincide_with_classes():
    X, y = make_separable_data()
    with pytest.raises(InputError, match="groups coincide with the classes: for 120 of 120 rows"):
        make_boosting_cascade().fit(X, y, groups=y)


def test_fit_accepts_two_pure_groups_per_class():
    X, y = make_separable_data()
    groups = 2 * y + np.arange(len(y)) % 2
    assert make_boosting_cascade().fit(X, y, groups=groups).score(X, y) > 0.9
