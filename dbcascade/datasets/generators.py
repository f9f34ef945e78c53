"""Synthetic datasets. Each function returns features of shape (n_rows, n_features) and targets."""

import numpy as np

from dbcascade.utils.arrays import Array


def make_spiral(rng: np.random.Generator) -> tuple[Array, Array]:
    """Generate two spiral arms of 2,000 points, each with 1.5 turns from radius 0.1 to 1."""
    n_rows_per_arm = 2000
    labels = np.repeat([0, 1], n_rows_per_arm)
    positions = np.tile(np.linspace(0, 1, n_rows_per_arm), 2)
    angles = 3 * np.pi * positions + np.pi * labels
    radii = 0.1 + 0.9 * positions
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return points + rng.normal(0, 0.02, points.shape), labels


def make_gauss(rng: np.random.Generator) -> tuple[Array, Array]:
    """Generate 1,000 points around each of four centers, with covariance 4I."""
    centers = np.array([(7, 8), (15, 13), (15, 5), (23, 8)])
    labels = np.repeat(np.arange(len(centers)), 1000)
    return rng.normal(centers[labels], 2), labels


def make_waveform(rng: np.random.Generator) -> tuple[Array, Array]:
    """Generate Breiman's waveforms: each class mixes two of three triangular waves, plus noise."""
    n_rows = 5000
    peak_positions = np.array([[7], [15], [11]])
    waves = np.maximum(6 - abs(np.arange(1, 22) - peak_positions), 0)
    wave_indices_by_class = np.array([(0, 1), (0, 2), (1, 2)])
    labels = rng.integers(3, size=n_rows)
    weights = rng.random((n_rows, 1))
    first_waves, second_waves = waves[wave_indices_by_class[labels].T]
    return rng.normal(weights * first_waves + (1 - weights) * second_waves), labels


def make_multimodal(rng: np.random.Generator) -> tuple[Array, Array]:
    """Generate 10,000 evenly spaced points on a noise-free curve with two peaks."""
    x = np.linspace(-5, 5, 10_000)
    return x[:, None], np.exp(-((x - 2) ** 2)) + 0.5 * np.exp(-((x + 2) ** 2))


GENERATORS = {
    "gauss": make_gauss,
    "multimodal": make_multimodal,
    "spiral": make_spiral,
    "waveform": make_waveform,
}
