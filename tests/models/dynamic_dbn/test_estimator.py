"""`DynamicDBNClassifier`."""

import pytest
from sklearn.datasets import load_digits, load_iris, make_blobs

from dbcascade import DynamicDBNClassifier


def test_width_converges_and_is_larger_for_digits_than_for_blobs():
    X, y = load_digits(return_X_y=True)
    digits_model = DynamicDBNClassifier(random_state=0).fit(X[::2], y[::2])
    blobs_model = DynamicDBNClassifier(max_layers=1, epochs=1, random_state=0)
    blobs_model.fit(*make_blobs(900, 5, random_state=0))
    widths = digits_model.growth_[0].widths
    assert widths[0] == 10
    assert widths[-1] == widths[-2] == widths[-3] < digits_model.max_units
    assert blobs_model.network_.widths[0] < digits_model.network_.widths[0]
    assert digits_model.score(X[1::2], y[1::2]) > 0.93


@pytest.mark.parametrize(("layer_threshold", "expected_depth"), [(1e9, 1), (-1e9, 3)])
def test_layer_threshold_determines_depth(layer_threshold, expected_depth):
    model = DynamicDBNClassifier(
        u=3.9, layer_threshold=layer_threshold, growth_epochs=3, epochs=1, random_state=0
    )
    model.fit(*load_iris(return_X_y=True))
    assert len(model.network_.widths) == expected_depth
