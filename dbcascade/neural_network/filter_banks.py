"""Fitted convolutional filters with their pooling: one layer, or two."""

from dataclasses import dataclass, field
from math import ceil, inf

import numpy as np

from dbcascade.preprocessing.images import pool_images
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.devices import compute_into, get_namespace

CPU_BATCH_RESPONSES = 2**19  # Filter responses per batch of images; they fit in the CPU cache.
GPU_BATCH_RESPONSES = 2**27


def extract_patches(images: Array, patch_size: int, contrast_floor: float) -> Array:
    """Return contrast-normalized patches, with shape (n_images, n_positions, n_values + 1).

    The last value is 1, for the bias. The patches are not centered, because filters sum to zero.
    """
    xp = get_namespace(images)
    n_images, height, width, n_channels = images.shape
    output_height, output_width = height - patch_size + 1, width - patch_size + 1
    n_values = patch_size * patch_size * n_channels
    planes = xp.permute_dims(images, (0, 3, 1, 2))
    patches = xp.ones((n_images, n_values + 1, output_height, output_width), dtype=images.dtype)
    for index, (top, left) in enumerate(np.ndindex(patch_size, patch_size)):
        window = planes[:, :, top : top + output_height, left : left + output_width]
        patches[:, index * n_channels : (index + 1) * n_channels, ...] = window
    patches = xp.reshape(patches, (n_images, n_values + 1, output_height * output_width))
    pixels = patches[:, :n_values, :]
    mean_weights = xp.full((1, n_values), 1 / n_values, dtype=images.dtype)
    variances = mean_weights @ (pixels * pixels) - (mean_weights @ pixels) ** 2
    pixels *= 1 / xp.sqrt(variances + contrast_floor)
    return patches.mT


def extract_windows(maps: Array, window_size: int) -> Array:
    """Return all windows of `maps`, with shape (n_images, n_positions, n_values)."""
    xp = get_namespace(maps)
    n_images, height, width, _ = maps.shape
    output_height, output_width = height - window_size + 1, width - window_size + 1
    parts = [
        maps[:, top : top + output_height, left : left + output_width, :]
        for top, left in np.ndindex(window_size, window_size)
    ]
    return xp.reshape(xp.concat(parts, axis=3), (n_images, output_height * output_width, -1))


def normalize_components(components: Array) -> Array:
    """Shrink whitened `components` along the last axis to a mean square below 1."""
    xp = get_namespace(components)
    mean_squares = xp.vecdot(components, components) / components.shape[-1]
    return components / xp.sqrt(mean_squares + 1)[..., None]


def _pool_responses(responses: Array, pooling: list[Array]) -> Array:
    """Rectify `responses` (n_images, n_positions, n_filters) in place, pool them, take the root."""
    xp = get_namespace(responses)
    compute_into(responses, "clip", responses, 0.0, inf)  # In NumPy, 4 times as fast as maximum.
    height, width = (weights.shape[1] for weights in pooling)
    maps = xp.reshape(responses, (responses.shape[0], height, width, -1))
    return xp.sqrt(pool_images(maps, *pooling))


@dataclass(frozen=True, kw_only=True)
class SecondLayer:
    """Filters over windows of a first layer's pooled maps, which respond to parts of objects."""

    window_size: int  # Side length in cells of the maps.
    centers: Array  # (n_values,)
    whitening: Array  # (n_values, n_components)
    filters: Array  # (n_components, n_filters)
    threshold: float
    pooling: list[Array]  # Vertical and horizontal pooling weights of the filter responses.
    map_pooling: list[Array]  # Pooling weights of the first layer's maps, which are features too.

    def compute_blocks(self, maps: Array) -> list[Array]:
        """Return the pooled `maps` and the pooled responses of the filters to them."""
        xp = get_namespace(maps)
        windows = extract_windows(maps, self.window_size) - xp.asarray(self.centers)
        components = normalize_components(windows @ xp.asarray(self.whitening))
        responses = components @ xp.asarray(self.filters)
        responses -= self.threshold
        return [pool_images(maps, *self.map_pooling), _pool_responses(responses, self.pooling)]


@dataclass(frozen=True, kw_only=True)
class FilterBank:
    """Filters over the patches of images at one resolution.

    Each matrix product covers one image, so an image's features do not depend on its batch.
    """

    patch_size: int  # Side length in pixels.
    contrast_floor: float
    filters: Array  # (n_values + 1, n_filters), including the whitening. The last row is the bias.
    pooling: list[Array]  # Vertical and horizontal pooling weights of the filter responses.
    resize_weights: list[Array] = field(default_factory=list)  # Empty for the full resolution.
    second_layer: SecondLayer | None = None

    def compute_blocks(self, images: Array) -> list[Array]:
        """Return each layer's features, with shape (n_images, grid_height, grid_width, n_filters).

        `images` has the shape (n_images, height, width, n_channels).
        """
        xp = get_namespace(images)
        if self.resize_weights:
            images = pool_images(images, *self.resize_weights)
        n_images, height, width, _ = images.shape
        max_responses = CPU_BATCH_RESPONSES if xp is np else GPU_BATCH_RESPONSES
        batch_size = ceil(max_responses / (height * width * self.filters.shape[1]))
        batches = make_batch_slices(n_images, batch_size)
        results = [self._compute_batch_blocks(images[batch, ...]) for batch in batches]
        return [xp.concat(blocks) for blocks in zip(*results, strict=True)]

    def _compute_batch_blocks(self, images: Array) -> list[Array]:
        patches = extract_patches(images, self.patch_size, self.contrast_floor)
        responses = patches @ get_namespace(images).asarray(self.filters)
        maps = _pool_responses(responses, self.pooling)
        return self.second_layer.compute_blocks(maps) if self.second_layer else [maps]

    def get_filter_images(self) -> Array:
        """Return the filters with shape (n_filters, patch_size, patch_size, n_channels)."""
        n_filters = self.filters.shape[1]
        return self.filters[:-1].T.reshape(n_filters, self.patch_size, self.patch_size, -1)
