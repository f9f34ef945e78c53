import numpy as np
import pytest

from dbcascade.preprocessing.images import (
    build_pooling_weights,
    fit_image_preprocessor,
    pool_images,
)
from dbcascade.utils.errors import InputError


def test_pool_images_matches_block_means():
    images = np.random.default_rng(0).random((2, 6, 8, 3))
    pooled = pool_images(images, build_pooling_weights(6, 3), build_pooling_weights(8, 2))
    expected = images.reshape(2, 3, 2, 2, 4, 3).mean(axis=(2, 4))
    np.testing.assert_allclose(pooled, expected, rtol=1e-6)


def test_preprocessor_normalizes_intensities_and_moves_channels_last():
    images = np.random.default_rng(0).uniform(50, 200, (4, 3, 8, 10))
    offsets = np.arange(240.0)
    X = images.reshape(4, -1) - offsets
    expected = (images.transpose(0, 2, 3, 1) - images.min()) / np.ptp(images)
    preprocessor = fit_image_preprocessor(X, offsets, (3, 8, 10))
    np.testing.assert_allclose(preprocessor(X), expected, atol=1e-6)


def test_preprocessor_rejects_small_images():
    with pytest.raises(InputError, match="image_shape gives 2 x 2"):
        fit_image_preprocessor(np.eye(4), np.zeros(4), (2, 2))
