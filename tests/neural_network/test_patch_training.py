"""Selection of the feature layout, on small digits that are centered or scattered on a canvas."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from dbcascade import DBNClassifier, DeepBeliefCascadeClassifier, load, save, to_onnx
from tests.neural_network.helpers import flatten_images
from tests.persistence.onnx_export.helpers import assert_same_predictions

SIDE = 24


@pytest.fixture(autouse=True)
def use_small_samples(monkeypatch):
    for name in ("N_PATCHES", "N_WINDOWS"):
        monkeypatch.setattr(f"dbcascade.neural_network.filter_training.{name}", 5000)


def make_scattered_digits(n_images):
    """Return noisy canvases with one 8 x 8 digit each, the digits' labels and their top rows."""
    rng = np.random.default_rng(0)
    digits = load_digits(n_class=4)
    canvases = rng.normal(0, 1, (n_images, SIDE, SIDE))
    offsets = rng.integers(2, SIDE - 9, size=(n_images, 2))
    for canvas, digit, (top, left) in zip(canvases, digits.images, offsets, strict=False):
        canvas[top : top + 8, left : left + 8] += digit
    return flatten_images(canvases), digits.target[:n_images], offsets[:, 0]


def test_digits_are_recognized_at_any_position():
    X, y, _ = make_scattered_digits(400)
    params = {"image_shape": (SIDE, SIDE), "width": 32, "epochs": 15, "augment": False}
    model = DBNClassifier(**params, random_state=0).fit(X[:200], y[:200])
    assert model.predictor_.model.preprocessor.second_layer is not None
    assert model.score(X[200:], y[200:]) > 0.75
    save(model, "model.dbc")
    np.testing.assert_array_equal(load("model.dbc").predict_proba(X), model.predict_proba(X))


def test_position_is_kept_if_it_is_the_label_and_averaged_flips_are_exported():
    X, _, tops = make_scattered_digits(220)
    table, y = pd.DataFrame(X).add_prefix("x"), tops > 8
    params = {"image_shape": (SIDE, SIDE), "width": 16, "epochs": 4, "folds": 2, "n_layers": 1}
    model = DeepBeliefCascadeClassifier(**params, random_state=0).fit(table[:120], y[:120])
    assert model.score(table[120:], y[120:]) > 0.85
    assert model.predictor_.model.extractor.preprocessor.averages_flips
    assert_same_predictions(to_onnx(model), model, table[-10:])
