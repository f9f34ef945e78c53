import numpy as np
import pytest

from dbcascade import DBNClassifier, DeepBeliefCascadeClassifier
from dbcascade.models.dbn.defaults import RECIPES
from dbcascade.models.dbn.inputs import build_network_inputs, plan_network
from dbcascade.models.dbn.overrides import NetworkOverrides
from dbcascade.neural_network import augmentation
from tests.neural_network.helpers import flatten_images, make_stripe_images

PARAMS = {"augment": True, "width": 16, "epochs": 1, "random_state": 0}


def make_diagonal_images(n_images):
    """Return images of a diagonal line, whether it ascends, and whether it is in the lower half."""
    rng = np.random.default_rng(0)
    images = rng.normal(0, 0.3, (n_images, 15, 15))
    is_ascending, is_in_lower_half = rng.integers(2, size=(2, n_images))
    for image, ascends, top in zip(images, is_ascending, 9 * is_in_lower_half, strict=True):
        left = rng.integers(10)
        image[top : top + 6, left : left + 6] += 2 * (
            np.flipud(np.eye(6)) if ascends else np.eye(6)
        )
    return images, is_ascending, is_in_lower_half


def fit_and_predict_mirrored(images, labels, **params):
    """Return the probabilities of `images` and of their mirror images."""
    model = DBNClassifier(
        image_shape=images.shape[1:], width=16, epochs=3, random_state=0, **params
    )
    model.fit(flatten_images(images), labels)
    return [model.predict_proba(flatten_images(batch)) for batch in (images, images[:, :, ::-1])]


def test_flip_invariant_labels_get_flip_invariant_predictions():
    images, _, is_in_lower_half = make_diagonal_images(120)
    np.testing.assert_allclose(*fit_and_predict_mirrored(images, is_in_lower_half), atol=1e-5)
    original, mirrored = fit_and_predict_mirrored(images, is_in_lower_half, augment=False)
    assert abs(original - mirrored).max() > 1e-3


def test_flips_that_change_the_label_are_not_used():
    images, is_ascending, _ = make_diagonal_images(120)
    original, mirrored = fit_and_predict_mirrored(images, is_ascending)
    assert (original.argmax(axis=1) == is_ascending).mean() > 0.9
    assert (mirrored.argmax(axis=1) == is_ascending).mean() < 0.1


@pytest.mark.parametrize(("augment", "is_augmented"), [("auto", False), (True, True)])
def test_harmful_transforms_are_used_only_on_request(augment, is_augmented):
    """The label is the parity of a bright column's index, which a shift or a flip changes."""
    rng = np.random.default_rng(0)
    images, column_indices = rng.normal(0, 0.05, (200, 8, 24)), rng.integers(24, size=200)
    images[np.arange(200), :, column_indices] += 1
    estimator = DBNClassifier(image_shape=(8, 24), augment=augment)
    data = estimator._build_training_data(flatten_images(images), column_indices % 2, None, None)
    overrides = NetworkOverrides.from_estimator(estimator)
    plan = plan_network(data, RECIPES["classification", "patches"], overrides, rng)
    assert (len(build_network_inputs(data, plan, rng).values) > 200) == is_augmented


def test_augmented_fit_is_independent_of_n_jobs():
    images, labels = make_stripe_images(augmentation.CPU_BATCH_SIZE + 20, size=8)
    X = flatten_images(images)
    model = DeepBeliefCascadeClassifier(image_shape=(8, 8), folds=2, **PARAMS)
    expected = model.set_params(n_jobs=1).fit(X, labels).predict_proba(X)
    actual = model.set_params(n_jobs=2).fit(X, labels).predict_proba(X)
    np.testing.assert_array_equal(actual, expected)


def test_time_limit_interrupts_feature_extraction():
    images, labels = make_stripe_images(300)
    X = flatten_images(images)
    model = DeepBeliefCascadeClassifier(
        image_shape=(14, 14), augment=True, time_limit=0.01, random_state=0
    )
    assert model.fit(X, labels).cut_short_
    assert model.predict(X).shape == labels.shape
