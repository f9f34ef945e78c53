import numpy as np

from dbcascade.neural_network.regularization import RandomWarp
from tests.neural_network.helpers import flatten_images, make_stripe_images


def apply_seeded_warp(images):
    warp = RandomWarp(images.shape[1:], np, np.random.default_rng(0))
    return warp(flatten_images(images).astype(np.float32)).reshape(images.shape)


def test_random_warp_is_independent_of_channel_order():
    images, _ = make_stripe_images(60, n_channels=3)
    channels_first_result = apply_seeded_warp(images.transpose(0, 3, 1, 2))
    expected = apply_seeded_warp(images).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(channels_first_result, expected, atol=1e-3)
