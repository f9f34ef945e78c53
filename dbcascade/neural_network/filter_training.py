"""Unsupervised training of filter banks: a sparse Gaussian RBM on whitened patches per layer."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil, prod

import numpy as np

from dbcascade.neural_network.config import PretrainingConfig
from dbcascade.neural_network.contrastive_divergence import RBMParameters, fit_rbm, initialize_rbm
from dbcascade.neural_network.filter_banks import (
    FilterBank,
    SecondLayer,
    extract_patches,
    normalize_components,
)
from dbcascade.preprocessing.images import build_pooling_weights, pool_images
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import copy_to_host, gather_rows, get_namespace

FILTER_INIT_STD = 0.1
INITIAL_HIDDEN_BIAS = -3.0
N_PATCHES = 100_000  # Number of patches that a first layer is trained on.
MIN_PATCH_VARIANCE = 0.01  # After contrast normalization; a patch below this value is uniform.
CONTRAST_FLOOR = 5e-4  # Added to the variance of a patch whose pixels are in [0, 1].
WHITENING_FLOOR = 0.1  # Added to the eigenvalues in ZCA whitening.

N_WINDOWS = 60_000  # Number of candidate windows for training a second layer.
SELECTED_WINDOW_FRACTION = 0.3  # The others, with less energy, are mostly background.
MAX_COVARIANCE_WINDOWS = 10_000
WINDOW_SIZE = 3
N_COMPONENTS = 64
MIN_EIGENVALUE = 1e-6


@dataclass(frozen=True)
class PoolingConfig:
    grid_size: int  # Maximum number of windows along each axis.
    window_width: float = 2.0  # As a multiple of the stride.

    def build_weights(self, map_size: list[int]) -> list[Array]:
        """Return the pooling weights along each axis of maps with `map_size` positions."""
        return [
            build_pooling_weights(length, min(length, self.grid_size), self.window_width)
            for length in map_size
        ]


@dataclass(frozen=True, kw_only=True)
class SecondLayerConfig:
    n_filters: int
    pooling: PoolingConfig
    map_pooling: PoolingConfig  # Of the first layer's maps, for the features.
    pretraining: PretrainingConfig
    threshold: float = 1.2


@dataclass(frozen=True, kw_only=True)
class FilterBankConfig:
    n_filters: int
    patch_size: int  # Side length in pixels.
    pooling: PoolingConfig
    pretraining: PretrainingConfig
    threshold: float = 0.6  # Subtracted from the filter responses before the ReLU.
    downscaling: int = 1  # Divisor of the height and width of the images.
    second_layer: SecondLayerConfig | None = None


def fit_filter_bank(
    images: Array, config: FilterBankConfig, rng: np.random.Generator
) -> FilterBank:
    """Fit a bank on `images` (n_images, height, width, n_channels), on their device."""
    resize_weights = []
    resized_images = images
    if config.downscaling > 1:
        resize_weights = [
            build_pooling_weights(length, length // config.downscaling)
            for length in images.shape[1:3]
        ]
        resized_images = pool_images(images, *resize_weights)
    candidates = _sample_windows(resized_images, config.patch_size, 2 * N_PATCHES, rng)
    contrast_floor = CONTRAST_FLOOR
    if config.second_layer:
        # Pooling over large regions would add up the amplified noise of the background.
        xp = get_namespace(images)
        contrast_floor += float(xp.mean(xp.var(candidates, axis=(1, 2, 3))))
    bank = FilterBank(
        patch_size=config.patch_size,
        contrast_floor=contrast_floor,
        filters=_fit_first_filters(candidates, contrast_floor, config, rng),
        pooling=config.pooling.build_weights(_count_positions(resized_images, config.patch_size)),
        resize_weights=resize_weights,
    )
    if config.second_layer is None:
        return bank
    (maps,) = bank.compute_blocks(images)
    return replace(bank, second_layer=_fit_second_layer(maps, config.second_layer, rng))


def _count_positions(images: Array, window_size: int) -> list[int]:
    return [length - window_size + 1 for length in images.shape[1:3]]


def _sample_windows(images: Array, size: int, max_count: int, rng: np.random.Generator) -> Array:
    """Return random windows of `images`, with shape (n_windows, size, size, n_channels)."""
    xp = get_namespace(images)
    n_images, _, width, n_channels = images.shape
    position_shape = (n_images, *_count_positions(images, size))
    n_windows = min(max_count, 2 * prod(position_shape))
    positions = tuple(rng.integers(length, size=n_windows) for length in position_shape)
    corner_indices = xp.asarray(np.ravel_multi_index(positions, images.shape[:3]))
    pixel_offsets = xp.arange(size)[:, None] * width + xp.arange(size)
    pixels = xp.reshape(images, (-1, n_channels))
    return gather_rows(pixels, corner_indices[:, None, None] + pixel_offsets)


def _fit_first_filters(
    candidates: Array, contrast_floor: float, config: FilterBankConfig, rng: np.random.Generator
) -> Array:
    """Return `FilterBank.filters`, trained on half of the `candidates`.

    Uniform patches, such as background, are uninformative, so the others are selected first.
    """
    patches = copy_to_host(extract_patches(candidates, config.patch_size, contrast_floor))
    patches = patches[:, 0, :-1] - patches[:, 0, :-1].mean(axis=1, keepdims=True)
    is_uniform = patches.var(axis=1) < MIN_PATCH_VARIANCE
    patches = patches[np.argsort(is_uniform, kind="stable")[: len(patches) // 2]]
    eigenvalues, eigenvectors = _decompose_covariance(patches)
    whitening = (eigenvectors / np.sqrt(eigenvalues + WHITENING_FLOOR)) @ eigenvectors.T
    whitened = get_namespace(candidates).asarray(patches @ whitening)
    filters = whitening @ _fit_rbm_filters(whitened, config.n_filters, config.pretraining, rng)
    biases = np.full(config.n_filters, -config.threshold, np.float32)
    return np.vstack([filters - filters.mean(axis=0), biases])


def _fit_second_layer(
    maps: Array, config: SecondLayerConfig, rng: np.random.Generator
) -> SecondLayer:
    """Fit filters on the leading principal components of the windows of `maps`."""
    candidates = copy_to_host(_sample_windows(maps, WINDOW_SIZE, N_WINDOWS, rng))
    windows = candidates.reshape(len(candidates), -1)
    centers = windows.mean(axis=0)
    windows -= centers
    eigenvalues, eigenvectors = _decompose_covariance(windows[:MAX_COVARIANCE_WINDOWS])
    whitening = (eigenvectors / np.sqrt(eigenvalues + MIN_EIGENVALUE))[:, -N_COMPONENTS:].copy()
    components = windows @ whitening
    order = np.argsort(-np.vecdot(components, components))
    selected = normalize_components(
        components[order[: ceil(SELECTED_WINDOW_FRACTION * len(order))]]
    )
    xp = get_namespace(maps)
    return SecondLayer(
        window_size=WINDOW_SIZE,
        centers=centers,
        whitening=whitening,
        filters=_fit_rbm_filters(xp.asarray(selected), config.n_filters, config.pretraining, rng),
        threshold=config.threshold,
        pooling=config.pooling.build_weights(_count_positions(maps, WINDOW_SIZE)),
        map_pooling=config.map_pooling.build_weights(_count_positions(maps, 1)),
    )


def _decompose_covariance(rows: Array) -> tuple[Array, Array]:
    """Return the ascending eigenvalues, and the eigenvectors, of the centered `rows`."""
    eigenvalues, eigenvectors = np.linalg.eigh((rows.T @ rows).astype(float) / len(rows))
    return eigenvalues.clip(0).astype(np.float32), eigenvectors.astype(np.float32)


def _fit_rbm_filters(
    rows: Array, n_filters: int, config: PretrainingConfig, rng: np.random.Generator
) -> Array:
    """Return the weights of an RBM trained on `rows`, with unit-norm columns."""
    n_rows, n_values = rows.shape
    initial_rbm = initialize_rbm(1, n_values, n_filters, FILTER_INIT_STD, rng)
    # Starting near the sparsity target keeps an RBM with many hidden units from diverging.
    initial_rbm.hidden_biases[...] = INITIAL_HIDDEN_BIAS
    rbm = fit_rbm(
        RBMParameters(*map(get_namespace(rows).asarray, initial_rbm)),
        partial(gather_rows, rows),
        [np.arange(n_rows)],
        config,
        rng,
        "patch RBM",
    )
    weights = copy_to_host(rbm.weights)[0]
    return weights / np.linalg.norm(weights, axis=0)
