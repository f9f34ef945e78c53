"""Two-layer filter banks, compared with explicit loops, other array libraries and ONNX."""

from dataclasses import replace

import array_api_strict
import numpy as np
import pytest

from dbcascade.models.dbn.image_defaults import configure_layouts
from dbcascade.neural_network.filter_training import fit_filter_bank
from tests.persistence.onnx_export.helpers import run_traced

IMAGES = np.random.default_rng(0).random((4, 16, 20, 3), np.float32)
GRID, REGIONAL, _ = configure_layouts((16, 20), n_channels=3, trains_filters=True)
parametrize_banks = pytest.mark.parametrize(
    "config", [GRID.banks[1], REGIONAL.banks[0]], ids=["downscaled", "two_layers"]
)


def test_second_layer_pools_responses_to_normalized_windows():
    bank = fit_filter_bank(IMAGES, REGIONAL.banks[0], np.random.default_rng(0))
    layer = bank.second_layer
    maps = replace(bank, second_layer=None).compute_blocks(IMAGES)[0][0]
    vertical, horizontal = layer.pooling
    expected = 0
    for top, left in np.ndindex(vertical.shape[1], horizontal.shape[1]):
        window = maps[top : top + 3, left : left + 3].ravel()
        components = (window - layer.centers) @ layer.whitening
        components /= np.sqrt((components**2).mean() + 1)
        responses = np.maximum(components @ layer.filters - layer.threshold, 0)
        expected += np.outer(vertical[:, top], horizontal[:, left])[..., None] * responses
    assert expected.any()
    np.testing.assert_allclose(bank.compute_blocks(IMAGES)[1][0] ** 2, expected, atol=1e-3)


@parametrize_banks
def test_features_do_not_depend_on_the_batch_or_the_runtime(config):
    bank = fit_filter_bank(IMAGES, config, np.random.default_rng(0))
    expected = bank.compute_blocks(IMAGES)[-1]
    np.testing.assert_array_equal(bank.compute_blocks(IMAGES[2:3])[-1], expected[2:3])
    exported = run_traced(lambda images: bank.compute_blocks(images)[-1], IMAGES)
    np.testing.assert_allclose(exported**2, expected**2, atol=1e-3)


@parametrize_banks
def test_training_follows_the_array_api(config):
    expected, actual = (
        fit_filter_bank(images, config, np.random.default_rng(0)).compute_blocks(images)[0]
        for images in (IMAGES, array_api_strict.asarray(IMAGES))
    )
    np.testing.assert_allclose(np.array(actual) ** 2, expected**2, atol=1e-3)
