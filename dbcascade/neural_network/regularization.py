"""Training noise: uniform samples, dropout, image warping and adversarial perturbation."""

from math import prod

import numpy as np

from dbcascade.preprocessing.images import reshape_to_images
from dbcascade.schema.image_shapes import get_image_size, has_channels_first
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.devices import Namespace, get_namespace

MAX_MARGIN_REFERENCE_ROWS = 8000
MAX_MARGIN_QUERY_ROWS = 400


class UniformSampler:
    """Returns uniform random arrays as slices of a precomputed buffer at random offsets.

    This is faster than generating each array. Callers must not modify the result.
    """

    def __init__(self, xp: Namespace, rng: np.random.Generator) -> None:
        self._xp = xp
        self._rng = rng
        self._buffer = xp.zeros(0)

    def _generate_values(self, size: int) -> Array:
        return self._rng.random(size, np.float32)

    def __call__(self, shape: tuple[int, ...]) -> Array:
        size = prod(shape)
        if self._buffer.shape[0] < 2 * size:
            self._buffer = self._xp.asarray(self._generate_values(3 * size + 2**16))
        start = int(self._rng.random() * (self._buffer.shape[0] - size))
        return self._xp.reshape(self._buffer[start : start + size], shape)


class Dropout(UniformSampler):
    """Returns dropout masks with mean 1, whose elements are 0 with probability `rate`."""

    def __init__(self, rate: float, xp: Namespace, rng: np.random.Generator) -> None:
        super().__init__(xp, rng)
        self._rate = rate

    def _generate_values(self, size: int) -> Array:
        return (super()._generate_values(size) >= self._rate) / np.float32(1 - self._rate)


class RandomWarp:
    """Applies random translations, linear maps and elastic deformations to flattened images."""

    # Standard deviations of the displacements, as fractions of the mean side length.
    TRANSLATION_STD, LINEAR_STD, ELASTIC_STD = 0.03, 0.09, 0.035
    KNOTS_PER_AXIS = 4

    def __init__(
        self, image_shape: tuple[int, ...], xp: Namespace, rng: np.random.Generator
    ) -> None:
        # Importing Numba takes half a second, and prediction does not need it.
        from dbcascade.neural_network.kernels import resample_images

        self._resample_images = resample_images
        self._rng = rng
        self._image_shape = image_shape
        self._channels_first = has_channels_first(image_shape)
        image_size = get_image_size(image_shape)
        grid = np.indices(image_size).reshape(2, -1)
        self._grid = xp.asarray(grid, dtype=xp.float32)
        self._basis = xp.asarray(self._build_basis(grid, np.array(image_size)), dtype=xp.float32)

    def _build_basis(self, grid: Array, image_size: Array) -> Array:
        """Return displacement fields in pixels, with shape (n_fields, n_pixels)."""
        n_knots = self.KNOTS_PER_AXIS
        positions = grid / (image_size[:, None] - 1) - 0.5
        knots = np.indices((n_knots, n_knots)).reshape(2, -1) / (n_knots - 1) - 0.5
        squared_distances = ((positions[:, None] - knots[:, :, None]) ** 2).sum(axis=0)
        radial_basis = np.exp(-squared_distances * 2 * (n_knots - 1) ** 2)
        translation = np.full(grid.shape[1], self.TRANSLATION_STD)
        fields = [translation, self.LINEAR_STD * positions, self.ELASTIC_STD * radial_basis]
        return np.vstack(fields) * image_size.mean()

    def __call__(self, batch: Array) -> Array:
        xp = get_namespace(batch)
        n_images = prod(batch.shape[:-1])
        # The displacement along each axis is a random linear combination of the basis fields.
        coefficients = self._rng.standard_normal((2 * n_images, self._basis.shape[0]), np.float32)
        coordinates = xp.reshape(xp.asarray(coefficients) @ self._basis, (n_images, 2, -1))
        coordinates += self._grid
        images = reshape_to_images(batch, self._image_shape, self._channels_first)
        warped = self._resample_images(images, coordinates)
        return xp.reshape(warped.mT if self._channels_first else warped, batch.shape)


def perturb_adversarially(inputs: Array, input_gradients: Array, epsilon: float) -> Array:
    """Return `inputs` with each row moved a distance of `epsilon` along its loss gradient.

    The result overwrites `input_gradients`.
    """
    xp = get_namespace(inputs)
    norms = xp.sqrt(xp.vecdot(input_gradients, input_gradients))[..., None]
    input_gradients *= epsilon / (norms + 1e-20)
    input_gradients += inputs
    return input_gradients


def estimate_class_margin(inputs: Array, strata: Array, rng: np.random.Generator) -> float:
    """Return the median difference between the nearest other-class and same-class distances.

    The margin is near 0 if the classes overlap, where adversarial training would only blur them.
    """
    reference_indices = subsample_indices(np.arange(len(inputs)), MAX_MARGIN_REFERENCE_ROWS, rng)
    points, classes = inputs[reference_indices], strata[reference_indices]
    query_indices = subsample_indices(np.arange(len(points)), MAX_MARGIN_QUERY_ROWS, rng)
    squared_norms = np.vecdot(points, points)
    squared_distances = (
        squared_norms[query_indices, None] + squared_norms - 2 * points[query_indices] @ points.T
    )
    distances = np.sqrt(np.maximum(squared_distances, 0))
    max_distance = distances.max()
    # A row is not its own neighbor.
    distances[np.arange(len(query_indices)), query_indices] = max_distance
    is_same_class = classes[query_indices, None] == classes
    other_class_distances = np.where(is_same_class, max_distance, distances).min(axis=1)
    same_class_distances = np.where(is_same_class, distances, max_distance).min(axis=1)
    return max(0.0, float(np.median(other_class_distances - same_class_distances)))
