"""Decoding of one image file into a small, upright array of pixels."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import prod
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import ExifTags, Image, ImageFile

from dbcascade.schema.image_shapes import get_channel_count, get_image_size
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # red, green and blue (ITU-R BT.601)
_PILLOW_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "WEBP"]
_MAX_MEGAPIXELS = 120
_MAX_CONCURRENT_MEGAPIXELS = 16  # larger images are decoded one at a time, to bound the memory
_large_image_lock = Lock()
_TRANSPOSITIONS_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MAX_UNTRANSPOSED_ORIENTATION = 4  # higher EXIF orientations swap the width and the height
# Pillow keeps only the high byte of 16-bit color. The opposite byte order gives the low byte.
_LOW_BYTE_RAW_MODES = {
    f"{mode};16{order}": f"{mode};16{opposite_order}"
    for mode in ("RGB", "RGBX", "RGBA")
    for order, opposite_order in [("B", "L"), ("L", "B"), ("N", "B")]  # N is native, little-endian
}


def read_image_size(path: Path) -> tuple[int, int]:
    """Return the (height, width) of the image once it is upright."""
    with _open_image(path) as image:
        is_transposed = _read_orientation(image) > _MAX_UNTRANSPOSED_ORIENTATION
        return image.size if is_transposed else image.size[::-1]


def load_image(path: Path, image_shape: tuple[int, ...], *, quantize: bool) -> Array:
    """Return pixels of shape (height, width, n_channels), upright and composited on white.

    White is 255 at any bit depth. An image with more than 8 bits gives float32 values that are
    neither rounded nor clipped, unless `quantize` is set. Any other gives uint8 values.
    """
    size = get_image_size(image_shape)[::-1]
    n_channels = get_channel_count(image_shape)
    with _open_image(path) as image:
        image.draft(None, (4 * max(size),) * 2)  # a JPEG decodes faster at a reduced scale
        is_large = prod(image.size) > _MAX_CONCURRENT_MEGAPIXELS * 1e6
        with _large_image_lock if is_large else nullcontext():
            if image.mode.startswith(("I", "F")):
                pixels = _resize_intensities(_decode_upright(image), size, quantize)
                return np.dstack([pixels] * n_channels)
            if not quantize and _get_raw_mode(image) in _LOW_BYTE_RAW_MODES:
                return _resize_16_bit_color(path, size, n_channels)
            return _resize_8_bits(_decode_upright(image), size, n_channels)


def _decode_upright(image: Image.Image) -> Image.Image:
    image.load()
    transposition = _TRANSPOSITIONS_BY_ORIENTATION.get(_read_orientation(image))
    return image if transposition is None else image.transpose(transposition)


def _read_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation that remains to be applied, or 1 if the EXIF is malformed."""
    if image.format == "TIFF":  # Pillow applies the orientation of this format only
        return 1
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Pillow's EXIF parser has no exception type of its own
        return 1
    return orientation if orientation in _TRANSPOSITIONS_BY_ORIENTATION else 1


def _composite_on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _resize_8_bits(image: Image.Image, size: tuple[int, int], n_channels: int) -> Array:
    image = _composite_on_white(image).convert("RGB").resize(size, Image.Resampling.BILINEAR)
    return np.atleast_3d(image.convert("L") if n_channels == 1 else image)


def _resize_intensities(image: Image.Image, size: tuple[int, int], quantize: bool) -> Array:
    """Resize a gray image of integers, where white is 65,535, or floats, where white is 1."""
    intensities = np.array(image, np.float32)
    if not quantize and _is_unsigned_32_bit(image):
        intensities[intensities < 0] += 2**32
    with np.errstate(over="ignore"):  # such as -3.4e38, which marks pixels without data
        if image.mode == "F":
            intensities *= 255
        else:
            intensities /= 257
    if quantize:
        intensities[np.isnan(intensities)] = 0
        intensities = intensities.clip(0, 255, intensities).round(out=intensities).astype(np.uint8)
    elif not (is_finite := np.isfinite(intensities)).all():
        fill_value = intensities.mean(where=is_finite, dtype=float) if is_finite.any() else 0
        intensities[~is_finite] = fill_value
    return np.asarray(Image.fromarray(intensities).resize(size, Image.Resampling.BILINEAR))


def _is_unsigned_32_bit(image: Image.Image) -> bool:
    """Return whether Pillow has read a TIFF's unsigned integers as signed ones."""
    tags = getattr(image, "tag_v2", {})
    return image.mode == "I" and tags.get(ExifTags.Base.SampleFormat, (1,)) == (1,)


def _get_raw_mode(image: ImageFile.ImageFile) -> object:
    """Return the layout of the stored pixels, which is the decoder's first argument."""
    arguments = image.tile[0].args if image.tile else None
    return arguments[0] if isinstance(arguments, tuple) else arguments


def _resize_16_bit_color(path: Path, size: tuple[int, int], n_channels: int) -> Array:
    high_bytes, low_bytes = (_resize_color_bytes(path, size, is_low) for is_low in (False, True))
    pixels = (256 * high_bytes + low_bytes) / 257
    return pixels if n_channels == 3 else pixels @ LUMA_WEIGHTS[:, None]


def _resize_color_bytes(path: Path, size: tuple[int, int], is_low_byte: bool) -> Array:
    """Return one byte of each 16-bit value, resized to float32 of shape (height, width, 3)."""
    with Image.open(path, formats=_PILLOW_FORMATS) as source:
        if is_low_byte:
            raw_mode = _LOW_BYTE_RAW_MODES[str(_get_raw_mode(source))]
            source.tile = [
                tile._replace(
                    args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode
                )
                for tile in source.tile
            ]
        image = _composite_on_white(_decode_upright(source))
        bands = (image.getchannel(name).convert("F") for name in "RGB")
        resized_bands = (band.resize(size, Image.Resampling.BILINEAR) for band in bands)
        return np.dstack(list(map(np.asarray, resized_bands)))


@contextmanager
def _open_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open an image, converting errors to InputError, including those of lazy decoding."""
    try:
        with Image.open(path, formats=_PILLOW_FORMATS) as image:
            if prod(image.size) > _MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(
            f"the image {path} exceeds the limit of {_MAX_MEGAPIXELS} megapixels; downscale it"
        ) from None
    except Exception as error:  # Pillow's decoders raise many types for a malformed file
        reason = str(error) or type(error).__name__
        raise InputError(
            f"the image {path} cannot be read ({reason}); replace or remove it"
        ) from None
