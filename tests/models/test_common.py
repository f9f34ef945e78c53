"""Checks that run on every public estimator and every registered model kind."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

import dbcascade
from dbcascade.models.registry import MODEL_KINDS, get_estimator_classes
from dbcascade.persistence.names import get_stored_name

SMALL_PARAMETERS = {
    "width": 12,
    "n_components": 4,
    "max_layers": 2,
    "folds": 2,
    "n_estimators": 3,
    "max_iter": 30,
    "growth_epochs": 4,
    "n_clusters": 2,
}
PUBLIC_CLASSES = [
    public
    for public in map(dbcascade.__getattr__, dbcascade.__all__)
    if isinstance(public, type) and issubclass(public, BaseEstimator)
]
REGISTERED_CLASSES = [cls for kind in MODEL_KINDS for cls in get_estimator_classes(kind).values()]
STORABLE_CLASSES = [
    cls for cls in dict.fromkeys(PUBLIC_CLASSES + REGISTERED_CLASSES) if get_stored_name(cls)
]


def make_small_estimator(estimator_class):
    names = estimator_class().get_params().keys() & SMALL_PARAMETERS.keys()
    return estimator_class(random_state=0, **{name: SMALL_PARAMETERS[name] for name in names})


def get_expected_failures(estimator):
    reason = "folds and batches are sampled by row, so a weight of 2 differs from two rows"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


def compute_output(model, X):
    method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
    return getattr(model, method)(X)


@parametrize_with_checks(
    [make_small_estimator(cls) for cls in PUBLIC_CLASSES],
    expected_failed_checks=get_expected_failures,
)
def test_sklearn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator_class", STORABLE_CLASSES, ids=lambda cls: cls.__name__)
def test_save_and_load_preserve_output_and_parameters(estimator_class):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = make_small_estimator(estimator_class)
    model.fit(X, y.astype(float) if is_regressor(model) else y)
    dbcascade.save(model, "model.dbc")
    loaded = dbcascade.load("model.dbc")
    np.testing.assert_array_equal(compute_output(loaded, X), compute_output(model, X))
    assert clone(loaded).get_params() == model.get_params()
