"""Synthetic images and numerical gradient checks."""

from itertools import pairwise

import numpy as np
import pytest


def make_stripe_images(n_images, size=14, n_channels=None, seed=0):
    """Return noisy images of horizontal or vertical stripes, and the orientation as the label.

    The phase is random, so no single pixel predicts the label.
    """
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=n_images)
    waves = np.sin(1.5 * np.arange(size) + rng.uniform(0, 7, (n_images, 1)))
    images = np.where(labels[:, None, None], waves[:, None, :], waves[:, :, None])
    shape = (n_images, size, size)
    if n_channels:
        images = images[..., None]
        shape = (*shape, n_channels)
    return images + rng.normal(0, 0.5, shape), labels


def flatten_images(images):
    return images.reshape(len(images), -1)


def make_random_parameters(layer_sizes, std, rng):
    """Return the weights followed by the biases of a network with two members."""
    weights = [rng.normal(0, std, (2, *shape)) for shape in pairwise(layer_sizes)]
    biases = [rng.normal(0, std, (2, 1, size)) for size in layer_sizes[1:]]
    return weights + biases


def assert_gradients_match_finite_differences(compute_loss, parameters, gradients):
    step = 1e-6
    for array, gradient in zip(parameters, gradients, strict=True):
        for index in np.ndindex(array.shape):
            original = array[index]
            array[index] = original + step
            upper_loss = compute_loss()
            array[index] = original - step
            lower_loss = compute_loss()
            array[index] = original
            expected = (upper_loss - lower_loss) / (2 * step)
            assert gradient[index] == pytest.approx(expected, abs=1e-5)
