"""Int8 quantization of training inputs, and the gathering of mini-batches from them."""

from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import gather_rows, get_namespace

QUANTIZATION_STEP = 1 / 16


def quantize_inputs(standardized: Array) -> Array:
    """Return `standardized` as int8, in sixteenths of a standard deviation, clipped to ±127."""
    xp = get_namespace(standardized)
    return xp.astype(xp.round(xp.clip(standardized / QUANTIZATION_STEP, -127.0, 127.0)), xp.int8)


def gather_batch(inputs: Array, row_indices: Array) -> Array:
    """Return `inputs[row_indices]`, dequantized to float32 if `inputs` is int8."""
    xp = get_namespace(inputs)
    batch = gather_rows(inputs, row_indices)
    if batch.dtype == xp.int8:
        batch = xp.astype(batch, xp.float32)
        batch *= QUANTIZATION_STEP
    return batch
