"""Digits at random offsets on a noisy canvas, which test a model's independence of position."""

from typing import Any

import numpy as np

from dbcascade.datasets.loading import load_dataset

SEED = 7
CANVAS_SIDE = 48
NOISE_STD = 0.1  # as a fraction of the intensity range
N_TRAIN_IMAGES, N_TEST_IMAGES = 4000, 10_000


def paste_on_noisy_canvas(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return byte images with each of `images` (n_images, height, width) at a uniform offset."""
    n_images, height, width = images.shape
    canvases = rng.normal(0, 255 * NOISE_STD, (n_images, CANVAS_SIDE, CANVAS_SIDE))
    for canvas, image in zip(canvases, images, strict=True):
        top, left = rng.integers([CANVAS_SIDE - height + 1, CANVAS_SIDE - width + 1])
        canvas[top : top + height, left : left + width] += image
    return canvases.clip(0, 255).round().astype(np.uint8)


def generate_shifted_digits_job() -> dict[str, Any]:
    """Return the arrays of a worker's job, from the first training and last test rows of MNIST."""
    mnist = load_dataset("mnist")
    indices = np.r_[:N_TRAIN_IMAGES, -N_TEST_IMAGES:0]
    digits = mnist.table.iloc[indices].to_numpy().reshape(len(indices), 28, 28)
    canvases = paste_on_noisy_canvas(digits, np.random.default_rng(SEED))
    train_indices, test_indices = np.split(np.arange(len(indices)), [N_TRAIN_IMAGES])
    return {
        "x": canvases.reshape(len(indices), -1),
        "y": np.asarray(mnist.labels)[indices].astype(int),
        "categorical": (),
        "image_shape": canvases.shape[1:],
        "train": [train_indices],
        "test": [test_indices],
    }
