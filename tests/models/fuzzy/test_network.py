"""`FuzzyNeuralClassifier`."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

from dbcascade import FuzzyNeuralClassifier, InputError

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    "params", [{}, {"aggregation": "sum"}, {"aggregation": "product", "activation": "relu"}]
)
def test_fit_centers_bells_on_class_means_and_learns_iris(params):
    model = FuzzyNeuralClassifier(random_state=0, **params).fit(X[::2], y[::2])
    np.testing.assert_allclose(model.bells_.centres[:, 0], X[:50:2].mean(axis=0))
    assert model.score(X[1::2], y[1::2]) > 0.9


def test_bell_parameters_are_broadcast_over_features():
    model = FuzzyNeuralClassifier(z=[5, 6, 7], e=[1, 2, 2], l=3, epochs=1, random_state=0)
    bells = model.fit(X, y).bells_
    assert bells.centres.tolist() == [[5, 6, 7]] * 4
    assert bells.widths.tolist() == [[1, 2, 2]] * 4
    assert bells.slopes.tolist() == [[3, 3, 3]] * 4


def test_fit_rejects_bell_parameter_of_wrong_length():
    message = r"z is \[5.0, 6.0\]; expected one number, one for each of the 3 classes"
    with pytest.raises(InputError, match=message):
        FuzzyNeuralClassifier(z=[5, 6], random_state=0).fit(X, y)
