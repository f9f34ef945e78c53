"""Element-wise kernels for optimizer updates and bilinear image resampling.

Each formula is written once, for scalars. On the CPU, Numba inlines it in a loop that makes one
pass over memory. On other devices, its Python function is applied to whole arrays.
"""

from typing import Any

import numpy as np

from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import gather_rows, get_namespace
from dbcascade.utils.jit import compile_kernel


@compile_kernel
def _compute_momentum_update(parameter: Any, gradient: Any, velocity: Any, scalars: Any) -> Any:
    learning_rate, momentum, weight_cost = scalars
    velocity = momentum * velocity - learning_rate * (gradient + weight_cost * parameter)
    return parameter + velocity, velocity


@compile_kernel
def _compute_adam_update(
    parameter: Any, gradient: Any, moment1: Any, moment2: Any, average: Any, scalars: Any
) -> Any:
    step_size, decay_factor, average_rate, moment1_rate, moment2_rate, epsilon, exponent = scalars
    # The offset keeps the moments of dead units from decaying to denormals, which are slow.
    gradient = gradient + epsilon * epsilon
    moment1 = moment1 + moment1_rate * (gradient - moment1)
    moment2 = moment2 + moment2_rate * (gradient * gradient - moment2)
    parameter = decay_factor * parameter - step_size * moment1 / (moment2**exponent + epsilon)
    return parameter, moment1, moment2, average + average_rate * (parameter - average)


@compile_kernel
def _run_momentum_loop(parameters: Array, gradients: Array, velocity: Array, scalars: Any) -> None:
    for i in range(parameters.size):
        parameters[i], velocity[i] = _compute_momentum_update(
            parameters[i], gradients[i], velocity[i], scalars
        )


@compile_kernel
def _run_adam_loop(
    parameters: Array,
    gradients: Array,
    moment1: Array,
    moment2: Array,
    average: Array,
    scalars: Any,
) -> None:
    # A constant exponent compiles to a square root.
    loop_scalars = (*scalars[:6], np.float32(0.5))
    for i in range(parameters.size):
        parameters[i], moment1[i], moment2[i], average[i] = _compute_adam_update(
            parameters[i], gradients[i], moment1[i], moment2[i], average[i], loop_scalars
        )


_UPDATE_KERNELS = {
    "momentum": (_compute_momentum_update, _run_momentum_loop),
    "adam": (_compute_adam_update, _run_adam_loop),
}


def apply_update(
    rule_name: str, parameters: Array, gradients: Array, state: list[Array], scalars: Any
) -> None:
    """Update the flat float32 arrays `parameters` and `state` in place.

    `rule_name` is "momentum" or "adam". The rule's `_compute_*_update` function defines the order
    of `state` and `scalars`.
    """
    compute_update, run_loop = _UPDATE_KERNELS[rule_name]
    if isinstance(parameters, np.ndarray):
        run_loop(parameters, gradients, *state, tuple(map(np.float32, scalars)))
        return
    results = compute_update.py_func(parameters, gradients, *state, scalars)
    for array, result in zip((parameters, *state), results, strict=True):
        array[...] = result


@compile_kernel
def _interpolate_bilinear(corners: Any, y_fraction: Any, x_fraction: Any) -> Any:
    top_left, top_right, bottom_left, bottom_right = corners
    top = top_left + x_fraction * (top_right - top_left)
    return top + y_fraction * (bottom_left + x_fraction * (bottom_right - bottom_left) - top)


@compile_kernel
def _run_resampling_loop(images: Array, coordinates: Array) -> Array:
    n_images, height, width, n_channels = images.shape
    n_points = coordinates.shape[2]
    out = np.empty((n_images, n_channels, n_points), np.float32)
    top_left_indices = np.empty(n_points, np.uint32)
    y_fractions = np.empty(n_points, np.float32)
    x_fractions = np.empty(n_points, np.float32)
    x_stride, y_stride = np.uint32(n_channels), np.uint32(width * n_channels)
    for i in range(n_images):
        for j in range(n_points):
            y = min(max(coordinates[i, 0, j], np.float32(0)), np.float32(height - 1))
            x = min(max(coordinates[i, 1, j], np.float32(0)), np.float32(width - 1))
            row, column = min(np.int32(y), height - 2), min(np.int32(x), width - 2)
            top_left_indices[j] = (row * width + column) * n_channels
            y_fractions[j], x_fractions[j] = y - np.float32(row), x - np.float32(column)
        for channel in range(n_channels):
            pixels = images[i].ravel()[channel:]
            for j in range(n_points):
                top, bottom = top_left_indices[j], top_left_indices[j] + y_stride
                corners = (
                    pixels[top],
                    pixels[top + x_stride],
                    pixels[bottom],
                    pixels[bottom + x_stride],
                )
                out[i, channel, j] = _interpolate_bilinear(corners, y_fractions[j], x_fractions[j])
    return out.transpose(0, 2, 1)


def resample_images(images: Array, coordinates: Array) -> Array:
    """Return bilinear samples of `images`, with shape (n_images, n_points, n_channels).

    `images` has shape (n_images, height, width, n_channels). `coordinates` holds y and x with shape
    (n_images, 2, n_points), and is clamped to the image bounds.
    """
    if isinstance(images, np.ndarray):
        return _run_resampling_loop(np.ascontiguousarray(images), coordinates)
    xp = get_namespace(images)
    n_images, height, width, n_channels = images.shape
    pixel_indices = xp.arange(n_images)[:, None]
    fractions = []
    for axis, length in enumerate((height, width)):
        positions = xp.clip(coordinates[:, axis, :], 0.0, length - 1.0)
        lower_positions = xp.clip(xp.floor(positions), 0.0, length - 2.0)
        pixel_indices = pixel_indices * length + xp.astype(lower_positions, pixel_indices.dtype)
        fractions.append((positions - lower_positions)[..., None])
    pixels = xp.reshape(images, (-1, n_channels))
    corners = [gather_rows(pixels, pixel_indices + offset) for offset in (0, 1, width, width + 1)]
    return _interpolate_bilinear.py_func(corners, *fractions)
