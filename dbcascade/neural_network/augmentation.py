"""Precomputation of the patch features of the training images and their augmented versions."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dbcascade.neural_network.batches import quantize_inputs
from dbcascade.neural_network.patch_features import PatchFeatureExtractor
from dbcascade.neural_network.patch_training import RidgeProbe
from dbcascade.neural_network.regularization import RandomWarp
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.deadlines import is_deadline_exceeded
from dbcascade.utils.devices import copy_to_host, gather_rows, get_namespace
from dbcascade.utils.progress import iter_with_progress
from dbcascade.utils.threads import map_in_threads

CPU_BATCH_SIZE, GPU_BATCH_SIZE = 256, 4096
CACHE_BYTES = 600_000_000  # For the features of all versions.
MAX_VERSIONS = 8
MAX_ERROR_RATIO = 0.99  # Of the probe with a transform to that without; a smaller gain is noise.
MAX_SHIFT_FRACTION = 0.06  # Of the image's height or width.

# Maps images of shape (n_images, height, width, n_channels) to images of the same shape.
type ImageTransform = Callable[[Array, np.random.Generator], Array]


def flip_images(images: Array, rng: np.random.Generator) -> Array:
    """Flip `images` horizontally."""
    return get_namespace(images).flip(images, axis=2)


def shift_images(images: Array, rng: np.random.Generator) -> Array:
    """Translate each image by a random whole number of pixels, which does not blur textures."""
    xp = get_namespace(images)
    n_images, height, width, n_channels = images.shape

    def sample_source_indices(length: int) -> Array:
        max_shift = max(1, round(MAX_SHIFT_FRACTION * length))
        shifts = rng.integers(-max_shift, max_shift + 1, (n_images, 1))
        return np.clip(np.arange(length) + shifts, 0, length - 1)

    row_indices = xp.asarray(np.arange(n_images)[:, None] * height + sample_source_indices(height))
    column_indices = xp.asarray(sample_source_indices(width))
    pixel_indices = row_indices[:, :, None] * width + column_indices[:, None, :]
    return gather_rows(xp.reshape(images, (-1, n_channels)), pixel_indices)


def warp_images(images: Array, rng: np.random.Generator) -> Array:
    """Apply a random affine and elastic deformation to each image."""
    xp = get_namespace(images)
    warp = RandomWarp(images.shape[1:], xp, rng)
    return xp.reshape(warp(xp.reshape(images, (images.shape[0], -1))), images.shape)


class AugmentationPolicy(NamedTuple):
    use_flips: bool = False
    random_transform: ImageTransform | None = None

    def count_versions(self, bytes_per_version: int) -> int:
        """Return the number of versions of each training image, including the original."""
        if self.random_transform is None:
            return 2 if self.use_flips else 1
        return int(np.clip(CACHE_BYTES // bytes_per_version, 2, MAX_VERSIONS))

    def augment_images(self, images: Array, version: int, rng: np.random.Generator) -> Array:
        """Return version `version` of `images`. Version 0 is the original.

        With `use_flips`, odd versions are flipped, and version 1 has no random transform.
        """
        if self.use_flips and version % 2:
            images = flip_images(images, rng)
        first_random_version = 2 if self.use_flips else 1
        if self.random_transform and version >= first_random_version:
            images = self.random_transform(images, rng)
        return images


def select_augmentation_policy(
    extractor: PatchFeatureExtractor,
    images: Array,
    features: Array,
    probe: RidgeProbe,
    is_required: bool,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> AugmentationPolicy:
    """Select the transforms that lower the error of `probe` on `images` with their `features`.

    If `is_required`, the policy has the better random transform even if neither lowers the error.
    """
    if not probe.has_enough_rows or is_deadline_exceeded():
        return AugmentationPolicy(random_transform=shift_images if is_required else None)
    xp = get_namespace(images)
    train_images = gather_rows(images, xp.asarray(probe.train))

    def compute_error(task: tuple[ImageTransform | None, np.random.Generator]) -> float:
        transform, task_rng = task
        if transform is None:
            return probe.compute_rbf_error(features)
        augmented_features = extractor.transform_images(transform(train_images, task_rng))
        return probe.compute_rbf_error(features, copy_to_host(augmented_features))

    transforms = [flip_images, shift_images, warp_images, None]
    tasks = list(zip(transforms, rng.spawn(len(transforms)), strict=True))
    flip_error, shift_error, warp_error, plain_error = map_in_threads(
        compute_error, tasks, n_jobs if xp is np else 1
    )
    max_error = MAX_ERROR_RATIO * plain_error
    random_transform = None
    if is_required or min(shift_error, warp_error) < max_error:
        random_transform = shift_images if shift_error <= warp_error else warp_images
    return AugmentationPolicy(flip_error < max_error, random_transform)


def extract_augmented_features(
    matrix: Array,
    extractor: PatchFeatureExtractor,
    policy: AugmentationPolicy,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Array:
    """Return quantized features of shape (n_versions * n_rows, n_features), ordered by version.

    If the deadline passes, there are fewer versions than `policy` asks for, but at least 1.
    """
    xp = get_namespace(matrix)
    n_rows, n_features = matrix.shape[0], len(extractor.centers)
    n_versions = policy.count_versions(n_rows * n_features)
    batches = make_batch_slices(n_rows, CPU_BATCH_SIZE if xp is np else GPU_BATCH_SIZE)
    features = xp.empty((n_versions * n_rows, n_features), dtype=xp.int8)

    def write_features(version: int, task: tuple[slice, np.random.Generator]) -> None:
        batch, batch_rng = task
        images = extractor.preprocessor(matrix[batch, ...])
        images = policy.augment_images(images, version, batch_rng)
        output_rows = slice(version * n_rows + batch.start, version * n_rows + batch.stop)
        features[output_rows, ...] = quantize_inputs(extractor.transform_images(images))

    for version in iter_with_progress("image features, pass", n_versions):
        tasks = list(zip(batches, rng.spawn(len(batches)), strict=True))
        map_in_threads(partial(write_features, version), tasks, n_jobs if xp is np else 1)
        if is_deadline_exceeded():
            break
    return features[: (version + 1) * n_rows, ...]
