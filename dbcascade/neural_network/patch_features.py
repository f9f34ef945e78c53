"""The inputs of a network for images: standardized features of filter banks, and a thumbnail."""

from dataclasses import dataclass, field

import numpy as np

from dbcascade.neural_network.filter_banks import FilterBank
from dbcascade.preprocessing.images import ImagePreprocessor, pool_images
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import get_namespace


@dataclass(frozen=True, kw_only=True)
class PatchFeatureExtractor(FilterBank):
    """Maps rows of pixels to the standardized features of itself, `other_banks` and a thumbnail."""

    preprocessor: ImagePreprocessor
    thumbnail: list[Array]  # Pooling weights of the pixels, for the brightness that filters remove.
    centers: Array
    scales: Array
    other_banks: list[FilterBank] = field(default_factory=list)
    averages_flips: bool = False  # Whether networks also predict each image's mirror image.

    def __call__(self, matrix: Array) -> Array:
        """Return the shape (n_rows, n_features), or (2, n_rows, n_features) if `averages_flips`."""
        images = self.preprocessor(matrix)
        features = self.transform_images(images)
        if self.averages_flips:
            return np.stack([features, self.transform_images(images[:, :, ::-1])])
        return features

    def transform_images(self, images: Array) -> Array:
        """Return the features of preprocessed `images` (n_images, height, width, n_channels)."""
        xp = get_namespace(images)
        features = xp.concat(self.compute_flat_blocks(images), axis=1)
        return (features - xp.asarray(self.centers)) / xp.asarray(self.scales)

    def compute_flat_blocks(self, images: Array) -> list[Array]:
        """Return the features of each layer of each bank, and the thumbnails, with two axes."""
        xp = get_namespace(images)
        blocks = [
            block for bank in (self, *self.other_banks) for block in bank.compute_blocks(images)
        ]
        blocks.append(pool_images(images, *self.thumbnail))
        return [xp.reshape(block, (images.shape[0], -1)) for block in blocks]
