"""Reshaping, intensity normalization and resizing of images stored as rows of pixels."""

from dataclasses import dataclass

import numpy as np

from dbcascade.schema.image_shapes import (
    MIN_IMAGE_SIDE,
    compute_reduced_size,
    get_image_size,
    has_channels_first,
)
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import get_namespace
from dbcascade.utils.errors import InputError

_OUTLIER_FRACTION = 0.002  # of the pixels, at each end
_MAX_RANGE_RATIO = 8  # of all pixels to those between the quantiles
_MAX_QUANTILE_IMAGES = 500


def reshape_to_images(matrix: Array, shape: tuple[int, ...], channels_first: bool) -> Array:
    """Reshape rows of pixels to (n_images, height, width, n_channels)."""
    xp = get_namespace(matrix)
    shape_with_channels = (*shape, 1)[:3]
    images = xp.reshape(matrix, (-1, *shape_with_channels))
    return xp.permute_dims(images, (0, 2, 3, 1)) if channels_first else images


def build_pooling_weights(length: int, n_windows: int, window_width: float = 1) -> Array:
    """Return the average-pooling weights along one axis, with shape (n_windows, length).

    The windows are evenly spaced, and `window_width` is in units of their stride.
    """
    stride = length / n_windows
    starts = (np.arange(n_windows)[:, None] + (1 - window_width) / 2) * stride
    pixels = np.arange(length)
    overlaps = np.minimum(pixels + 1, starts + window_width * stride) - np.maximum(pixels, starts)
    overlaps = np.maximum(overlaps, 0)
    return (overlaps / overlaps.sum(axis=1, keepdims=True)).astype(np.float32)


def pool_images(images: Array, row_weights: Array, column_weights: Array) -> Array:
    """Pool (n_images, height, width, n_channels) with weights from `build_pooling_weights`."""
    xp = get_namespace(images)
    n_images, height, width, n_channels = images.shape
    pooled = xp.asarray(row_weights) @ xp.reshape(images, (n_images, height, width * n_channels))
    return xp.asarray(column_weights) @ xp.reshape(pooled, (n_images, -1, width, n_channels))


@dataclass(frozen=True, kw_only=True)
class ImagePreprocessor:
    """Convert the rows of an encoded matrix to images with intensities from about 0 to 1."""

    shape: tuple[int, ...]
    channels_first: bool
    black_levels: Array  # for each column: the minimum intensity minus the column's encoding offset
    intensity_range: float
    fill_value: float  # replaces a missing pixel, after normalization
    resize_weights: list[Array]  # the row and column pooling weights; empty for no resizing

    def __call__(self, matrix: Array) -> Array:
        xp = get_namespace(matrix)
        intensities = (matrix - xp.asarray(self.black_levels)) / self.intensity_range
        intensities = xp.where(xp.isnan(intensities), self.fill_value, intensities)
        intensities = xp.clip(intensities, -1.0, 2.0)
        images = reshape_to_images(intensities, self.shape, self.channels_first)
        return pool_images(images, *self.resize_weights) if self.resize_weights else images


def fit_image_preprocessor(
    sample: Array, offsets: Array, shape: tuple[int, ...]
) -> ImagePreprocessor:
    """Fit on `sample`, rows of a matrix whose encoding subtracted `offsets` from the columns."""
    size = get_image_size(shape)
    if min(size) < MIN_IMAGE_SIDE:
        raise InputError(
            f"scan needs images of at least {MIN_IMAGE_SIDE} x {MIN_IMAGE_SIDE} pixels, but "
            f"image_shape gives {size[0]} x {size[1]}"
        )
    if len(offsets) < sample.shape[1]:
        raise InputError(
            f"scan needs every column to be a numeric pixel, but only {len(offsets)} of "
            f"{sample.shape[1]} encoded columns are numeric"
        )
    intensities = sample + offsets
    minimum, maximum = _compute_intensity_bounds(intensities)
    intensity_range = float(maximum - minimum) or 1.0
    reduced_size = compute_reduced_size(*size)
    resize_weights = []
    if reduced_size != size:
        resize_weights = list(map(build_pooling_weights, size, reduced_size, strict=True))
    return ImagePreprocessor(
        shape=shape,
        channels_first=has_channels_first(shape),
        black_levels=(minimum - offsets).astype(np.float32),
        intensity_range=intensity_range,
        fill_value=float(np.nanmean(intensities.clip(minimum, maximum)) - minimum)
        / intensity_range,
        resize_weights=resize_weights,
    )


def _compute_intensity_bounds(intensities: Array) -> tuple[float, float]:
    """Return the minimum and maximum, unless a few pixels, such as hot ones, lie far outside."""
    minimum, maximum = np.nanmin(intensities), np.nanmax(intensities)
    sample = intensities[:: len(intensities) // _MAX_QUANTILE_IMAGES + 1]
    low, high = np.nanquantile(sample, [_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION])
    has_outliers = 0 < _MAX_RANGE_RATIO * (high - low) < maximum - minimum
    return (low, high) if has_outliers else (minimum, maximum)
