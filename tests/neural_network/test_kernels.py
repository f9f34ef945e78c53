import runpy

import array_api_strict
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from dbcascade.neural_network import kernels


@pytest.mark.parametrize("xp", [np, array_api_strict])
def test_resample_images_matches_scipy(xp):
    rng = np.random.default_rng(0)
    images = rng.random((3, 5, 7, 2), np.float32)
    coordinates = rng.uniform(-1, 8, (3, 2, 35)).astype(np.float32)
    samples = np.asarray(kernels.resample_images(xp.asarray(images), xp.asarray(coordinates)))
    for index, channel in np.ndindex(3, 2):
        plane = images[index, :, :, channel]
        expected = map_coordinates(plane, coordinates[index], order=1, mode="nearest")
        np.testing.assert_allclose(samples[index, :, channel], expected, atol=1e-5)


def test_kernels_compile_without_a_writable_cache_directory(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    apply_update = runpy.run_path(kernels.__file__)["apply_update"]
    parameters = np.ones(3, np.float32)
    gradients = np.full(3, 2, np.float32)
    velocity = np.zeros(3, np.float32)
    apply_update("momentum", parameters, gradients, [velocity], np.float32([0.25, 0, 0]))
    np.testing.assert_array_equal(parameters, 0.5)
