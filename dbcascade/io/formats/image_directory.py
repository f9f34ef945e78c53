"""Reader for a directory of image files, with one subdirectory for each class."""

import os
import warnings
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd

from dbcascade.io.formats.arrays import TARGET_COLUMN
from dbcascade.io.formats.image_files import load_image, read_image_size
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.schema.column_names import make_default_names
from dbcascade.schema.image_shapes import MIN_IMAGE_SIDE, compute_reduced_size, has_channels_first
from dbcascade.utils.arrays import Array, compute_batch_size, make_batch_slices
from dbcascade.utils.errors import InputError, format_count, format_items
from dbcascade.utils.progress import iter_with_progress
from dbcascade.utils.threads import map_in_threads, resolve_n_jobs

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp"}
_PATH_COLUMN = "path"  # identifies each image in the predictions
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}
_MAX_THREADS = 8  # each holds one image at its full size
_MAX_SIZE_SAMPLES = 200
_MAX_LISTED_FILE_TYPES = 5


def read_images(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    """Read a directory of images, or one image file, as one row of pixels for each image.

    Images are resized to `hints.image_shape`. For training, the shape is inferred from the images.
    """
    if path.is_dir():
        directory = path
        relative_paths, messages = _list_images(path)
    else:
        directory = path.parent
        relative_paths = [Path(path.name)]
        messages = []
    labels = list(map(_get_label, relative_paths))
    if hints.image_shape:
        return RawTable(
            _iter_image_blocks(
                directory, relative_paths, labels, hints.image_shape, hints.quantizes_images
            ),
            target=TARGET_COLUMN,
            image_shape=hints.image_shape,
            messages=messages,
            id_columns=[_PATH_COLUMN],
        )
    if not _is_training(hints):
        raise InputError("the input is images, but the model was not fitted on an image directory")
    _check_class_directories(relative_paths, labels)
    images = _load_training_images(directory, relative_paths)
    return RawTable(
        [_to_pixel_frame(images).assign(**{TARGET_COLUMN: labels})],
        target=TARGET_COLUMN,
        image_shape=images.shape[1:],
        messages=messages,
        is_na_literal=lambda name: True,
        image_paths=np.array(list(map(_format_path, relative_paths)), object),
    )


def is_image_directory(directory: Path, n_parquet_files: int, hints: HeaderHints) -> bool:
    """Return whether to read the images in `directory` rather than its Parquet files.

    Predictions may have been written among the images, and plots beside the parts of a table.
    """
    if not n_parquet_files:
        return True
    paths = [path for path in _walk_directory(directory) if _get_file_type(path) in IMAGE_SUFFIXES]
    if not _is_training(hints):
        return bool(hints.image_shape and paths)
    labels = {_get_label(path.relative_to(directory)) for path in paths}
    return len(labels - {""}) > 1 and len(paths) > n_parquet_files


def _is_training(hints: HeaderHints) -> bool:
    return hints.string_columns is not None


def _get_label(relative_path: Path) -> str:
    return _format_path(relative_path.parts[0]) if len(relative_path.parts) > 1 else ""


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "__MACOSX"


def _get_file_type(path: Path) -> str:
    """Return the lowercase suffix of `path`, or the reason that it is not searched for images."""
    if _is_hidden(path):
        return "hidden"
    if path.is_dir():
        return "linked twice"
    return _format_path(path.suffix.lower() or path.name)


def _walk_directory(root: Path) -> Iterator[Path]:
    """Yield the files under `root`, and the directories that are not entered.

    Those are the hidden ones, and symbolic links to an ancestor or to a directory that was entered
    before. Links are followed last, so that a directory is read under its real name.
    """
    visited = set(root.resolve().parents)
    pending = deque([root])
    while pending:
        directory = pending.popleft()
        target = directory.resolve()
        is_cycle = directory != root and directory.parent.resolve().is_relative_to(target)
        if is_cycle or target in visited:
            yield directory
            continue
        visited.add(target)
        for path in sorted(directory.iterdir()):
            if _is_hidden(path) or not path.is_dir():
                yield path
            elif path.is_symlink():
                pending.append(path)
            else:
                pending.appendleft(path)


def _list_images(directory: Path) -> tuple[list[Path], list[str]]:
    """Return the sorted image paths relative to `directory`, and a message on skipped files."""
    relative_paths = []
    skipped_counts: Counter[str] = Counter()
    for path in sorted(_walk_directory(directory)):
        file_type = _get_file_type(path)
        if file_type in IMAGE_SUFFIXES:
            relative_paths.append(path.relative_to(directory))
        else:
            skipped_counts[file_type] += 1
    if not relative_paths:
        raise InputError(
            "the directory contains no Parquet files and no PNG, JPEG, BMP, TIFF or WebP images"
        )
    if not skipped_counts:
        return relative_paths, []
    breakdown = ", ".join(
        f"{count:,} {file_type}"
        for file_type, count in skipped_counts.most_common(_MAX_LISTED_FILE_TYPES)
    )
    message = f"skipped {format_count(skipped_counts.total(), 'other file')} ({breakdown})"
    return relative_paths, [message]


def _check_class_directories(relative_paths: list[Path], labels: list[str]) -> None:
    classes = sorted(set(filter(None, labels)))
    if not classes:
        raise InputError("the images have no labels; expected a subdirectory for each class")
    has_nested_directories = any(len(path.parts) > 2 for path in relative_paths)
    if has_nested_directories and {name.lower() for name in classes} <= _SPLIT_NAMES:
        raise InputError(
            f"the subdirectories {format_items(classes)} appear to be dataset splits, not "
            "classes; pass the path of one of them"
        )


def _load_training_images(directory: Path, relative_paths: list[Path]) -> Array:
    """Return RGB images of shape (n_images, height, width, 3), or without channels if all gray."""
    image_shape = _infer_image_shape(directory, relative_paths)
    batches = make_batch_slices(len(relative_paths), compute_batch_size(prod(image_shape)))
    images = np.concatenate(
        [
            _load_images(directory, relative_paths[batches[index]], image_shape, quantize=False)
            for index in iter_with_progress("images, batch", len(batches))
        ]
    )
    is_grayscale = all((images[batch] == images[batch, ..., :1]).all() for batch in batches)
    return images[..., 0] if is_grayscale else images


def _infer_image_shape(directory: Path, relative_paths: list[Path]) -> tuple[int, int, int]:
    """Return the median (height, width, 3) of a sample of the images, reduced if large."""
    step = len(relative_paths) // _MAX_SIZE_SAMPLES + 1
    with warnings.catch_warnings(action="ignore"):
        sizes = [read_image_size(directory / path) for path in relative_paths[::step]]
    height, width = np.maximum(np.median(sizes, axis=0), MIN_IMAGE_SIDE).astype(int).tolist()
    return *compute_reduced_size(height, width), 3


def _iter_image_blocks(
    directory: Path,
    relative_paths: list[Path],
    labels: list[str],
    image_shape: tuple[int, ...],
    quantize: bool,
) -> Iterator[pd.DataFrame]:
    """Yield frames with the pixel columns, the label and the path of each image."""
    for batch in make_batch_slices(len(relative_paths), compute_batch_size(prod(image_shape))):
        images = _load_images(directory, relative_paths[batch], image_shape, quantize)
        if has_channels_first(image_shape):
            images = np.moveaxis(images, 3, 1)
        paths = [_format_path(directory / path) for path in relative_paths[batch]]
        yield _to_pixel_frame(images).assign(**{TARGET_COLUMN: labels[batch], _PATH_COLUMN: paths})


def _to_pixel_frame(images: Array) -> pd.DataFrame:
    pixels = images.reshape(len(images), -1)
    return pd.DataFrame(pixels, columns=make_default_names(pixels.shape[1]), copy=False)


def _load_images(
    directory: Path, relative_paths: list[Path], image_shape: tuple[int, ...], quantize: bool
) -> Array:
    load = partial(load_image, image_shape=image_shape, quantize=quantize)
    paths = [directory / path for path in relative_paths]
    with warnings.catch_warnings(action="ignore"):  # Pillow warns about sizes and metadata
        return np.stack(map_in_threads(load, paths, min(resolve_n_jobs(None), _MAX_THREADS)))


def _format_path(path: Path | str) -> str:
    """Return `path` with forward slashes, and with bytes that are not UTF-8 as escapes."""
    return os.fsencode(Path(path).as_posix()).decode(errors="backslashreplace")
