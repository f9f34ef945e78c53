"""Shapes of images that are stored one per row: (height, width), with channels last or first."""

from math import prod

from dbcascade.utils.errors import InputError

_MAX_CHANNELS = 4
MIN_IMAGE_SIDE = 8  # pixels
MAX_IMAGE_SIDE = 48


def check_image_shape(shape: tuple[int, ...] | None, n_columns: int) -> None:
    if shape is None:
        raise InputError("augment and scan need image_shape, such as [28, 28]")
    if prod(shape) != n_columns:
        raise InputError(
            f"image_shape {list(shape)} requires {prod(shape)} columns, but the data has "
            f"{n_columns}"
        )


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """Return whether the first of three axes is short enough for channels, and the last is not."""
    return len(shape) == 3 and shape[0] <= _MAX_CHANNELS < shape[2]


def get_image_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return (height, width)."""
    height, width = shape[1:] if has_channels_first(shape) else shape[:2]
    return height, width


def get_channel_count(shape: tuple[int, ...]) -> int:
    return prod(shape) // prod(get_image_size(shape))


def compute_reduced_size(height: int, width: int) -> tuple[int, int]:
    """Scale (height, width) down to about `MAX_IMAGE_SIDE ** 2` pixels, at the same aspect ratio.

    Neither side of the result is shorter than `MIN_IMAGE_SIDE`.
    """
    scale = min(1, MAX_IMAGE_SIDE / (height * width) ** 0.5)
    return max(MIN_IMAGE_SIDE, round(scale * height)), max(MIN_IMAGE_SIDE, round(scale * width))
