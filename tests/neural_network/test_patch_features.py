"""Patch features, compared with SciPy's filters and tested on synthetic images."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter
from scipy.signal import correlate
from sklearn.datasets import load_digits

from dbcascade import (
    DBNClassifier,
    DeepBeliefCascadeClassifier,
    DeepBeliefCascadeRegressor,
    InputError,
    load,
    save,
)
from dbcascade.neural_network.patch_features import PatchFeatureExtractor
from dbcascade.preprocessing.images import build_pooling_weights, pool_images
from tests.neural_network.helpers import flatten_images, make_stripe_images

PARAMS = {"width": 16, "epochs": 6, "random_state": 0}


def get_preprocessor(model):
    return model.predictor_.model.preprocessor


def test_features_are_pooled_contrast_normalized_correlations():
    images, labels = make_stripe_images(40, n_channels=3)
    X = flatten_images(images)
    extractor = get_preprocessor(DBNClassifier(image_shape=(14, 14, 3), **PARAMS).fit(X, labels))
    image = (images[0] - images.min()) / np.ptp(images)
    means = uniform_filter(image.mean(axis=2), 5)[2:-2, 2:-2]
    mean_squares = uniform_filter((image**2).mean(axis=2), 5)[2:-2, 2:-2]
    contrast = np.sqrt(mean_squares - means**2 + extractor.contrast_floor)
    correlations = np.array(
        [correlate(image, kernel, "valid")[..., 0] for kernel in extractor.get_filter_images()]
    )
    biases = extractor.filters[-1][:, None, None]
    feature_maps = np.maximum(correlations / contrast + biases, 0)
    vertical, horizontal = extractor.pooling
    expected = np.sqrt(np.einsum("ih,fhw,jw->ijf", vertical, feature_maps, horizontal)).ravel()
    features = extractor.transform_images(extractor.preprocessor(X[:1].astype(np.float32)))
    features = features * extractor.scales + extractor.centers
    np.testing.assert_allclose(features[0, : len(expected)], expected, atol=3e-3)


def test_non_overlapping_pooling_equals_block_means():
    images = np.random.default_rng(0).random((1, 12, 8, 2))
    pooled = pool_images(images, build_pooling_weights(12, 4), build_pooling_weights(8, 2))
    expected = images.reshape(1, 4, 3, 2, 4, 2).mean(axis=(2, 4))
    np.testing.assert_allclose(pooled, expected, rtol=1e-6)


def test_cascade_learns_textures_and_round_trips_through_model_file():
    train_images, y_train = make_stripe_images(80)
    test_images, y_test = make_stripe_images(100, seed=1)
    model = DeepBeliefCascadeClassifier(image_shape=(14, 14), **PARAMS)
    model.fit(flatten_images(train_images), y_train)
    assert isinstance(model.predictor_.model.extractor.preprocessor, PatchFeatureExtractor)
    assert model.score(test_images, y_test) > 0.97
    save(model, "model.dbc")
    X_test = flatten_images(test_images)
    expected = model.predict_proba(X_test)
    np.testing.assert_array_equal(load("model.dbc").predict_proba(X_test), expected)
    np.testing.assert_allclose(model.predict_proba(X_test[7:8]), expected[7:8], atol=1e-9)


def test_features_preserve_image_brightness():
    brightness = np.random.default_rng(0).uniform(0, 5, 300)
    images, _ = make_stripe_images(300, size=10)
    X = flatten_images(images) + brightness[:, None]
    model = DeepBeliefCascadeRegressor(
        image_shape=(10, 10), width=32, epochs=15, folds=3, random_state=0
    )
    model.fit(X[:200], brightness[:200])
    assert model.score(X[200:], brightness[200:]) > 0.9


def test_predictions_are_independent_of_channel_order():
    def fit_and_predict(images):
        X = flatten_images(images)
        model = DBNClassifier(image_shape=images.shape[1:], augment=True, **PARAMS)
        return model.fit(X, labels).predict_proba(X)

    images, labels = make_stripe_images(60, size=10, n_channels=3)
    channels_first_result = fit_and_predict(images.transpose(0, 3, 1, 2))
    np.testing.assert_allclose(channels_first_result, fit_and_predict(images), atol=1e-3)


def test_large_images_are_downscaled_and_missing_pixels_are_imputed():
    images, labels = make_stripe_images(30, size=96)
    images[::2, 3, 4] = np.nan
    X = flatten_images(images)
    model = DBNClassifier(image_shape=(96, 96), **PARAMS).fit(X, labels)
    assert get_preprocessor(model).preprocessor(X[:2]).shape == (2, 48, 48, 1)
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"image_shape": (8, 8)}, True),
        ({}, False),
        ({"image_shape": (4, 16)}, False),
        ({"image_shape": (8, 8), "scan": False}, False),
        ({"image_shape": (8, 8), "recipe": "paper"}, False),
        ({"image_shape": (8, 8), "recipe": "paper", "scan": True}, True),
    ],
)
def test_scan_depends_on_image_shape_and_recipe(params, expected):
    X, y = load_digits(return_X_y=True)
    model = DBNClassifier(**PARAMS, pretrain_epochs=1, **params).fit(X[:50], y[:50])
    assert isinstance(get_preprocessor(model), PatchFeatureExtractor) == expected


@pytest.mark.parametrize(
    ("image_shape", "message"), [(None, "image_shape"), ((4, 16), "8 x 8"), ((9, 9), "81 columns")]
)
def test_scan_rejects_invalid_image_shape(image_shape, message):
    model = DBNClassifier(scan=True, image_shape=image_shape, random_state=0)
    with pytest.raises(InputError, match=message):
        model.fit(*load_digits(return_X_y=True))


def test_multivariate_series_with_different_scales_are_not_detected_as_images(cli):
    X = np.random.default_rng(0).normal(size=(60, 10, 8)) * 4.0 ** np.arange(8)
    np.savez("series.npz", x=X, y=np.arange(60) % 2)
    cli("fit", "series.npz", "-o", "model.dbc", "--model", "dbn", "--no-estimate")
    assert not isinstance(get_preprocessor(load("model.dbc")), PatchFeatureExtractor)
