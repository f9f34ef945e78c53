"""Array functions shared by several packages: softmax, batching, subsampling and strata."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbcascade.utils.devices import get_namespace

Array = NDArray[Any]

BATCH_CELL_COUNT = 10**6
MIN_BATCH_SIZE = 100
MIN_ROWS_PER_STRATUM = 20
MAX_STRATA = 10
_MAX_COLUMNWISE_CLASSES = 6
_MIN_EXPONENT = -30.0  # avoids float32 denormals, which are slow


def softmax(logits: Array) -> Array:
    """Compute the softmax of `logits` over the last axis."""
    n_classes = logits.shape[-1]
    if n_classes == 2:
        return _compute_binary_softmax(logits)
    if n_classes > _MAX_COLUMNWISE_CLASSES:
        return _compute_softmax(logits, axis=-1)
    # NumPy reduces a short last axis row by row, which is many times slower than by column.
    xp = get_namespace(logits)
    logits_by_class = xp.stack([logits[..., k] for k in range(n_classes)])
    probabilities = _compute_softmax(logits_by_class, axis=0)
    return xp.stack([probabilities[k, ...] for k in range(n_classes)], axis=-1)


def _compute_binary_softmax(logits: Array) -> Array:
    """Compute the softmax of two classes with one exponential for each row."""
    xp = get_namespace(logits)
    log_odds = xp.maximum(logits[..., 1:] - logits[..., :1], _MIN_EXPONENT)
    odds = xp.exp(xp.minimum(log_odds, -_MIN_EXPONENT))
    totals = odds + 1
    return xp.concat([1 / totals, odds / totals], axis=-1)


def _compute_softmax(logits: Array, axis: int) -> Array:
    xp = get_namespace(logits)
    max_logits = xp.max(logits, axis=axis, keepdims=True)
    exponentials = xp.exp(xp.maximum(logits - max_logits, _MIN_EXPONENT))
    exponentials /= xp.sum(exponentials, axis=axis, keepdims=True)
    return exponentials


def compute_batch_size(n_columns: int) -> int:
    """Return the number of rows in a batch of about `BATCH_CELL_COUNT` values."""
    return max(MIN_BATCH_SIZE, BATCH_CELL_COUNT // max(1, n_columns))


def make_batch_slices(n_rows: int, batch_size: int = 2048) -> list[slice]:
    """Split `n_rows` rows into consecutive slices, to bound the size of temporary arrays."""
    return [slice(start, min(start + batch_size, n_rows)) for start in range(0, n_rows, batch_size)]


def subsample_indices(indices: Array, max_count: int, rng: np.random.Generator) -> Array:
    """Return at most `max_count` of `indices`, sampled without replacement."""
    if len(indices) <= max_count:
        return indices
    return np.sort(rng.choice(indices, max_count, replace=False))


def compute_quantile_strata(y: Array) -> Array:
    """Return each row's quantile bin of the numeric target `y`, for stratified splits."""
    n_bins = int(np.clip(len(y) // MIN_ROWS_PER_STRATUM, 2, MAX_STRATA))
    edges = np.quantile(y, np.arange(1, n_bins) / n_bins, method="lower")
    # A frequent value, such as 0 or an upper limit, gets its own bin.
    unique_values, counts = np.unique(y, return_counts=True)
    frequent_values = unique_values[counts >= max(2, len(y) / n_bins)]
    edges = np.union1d(edges, np.r_[np.nextafter(frequent_values, -np.inf), frequent_values])
    return np.unique(np.searchsorted(edges, y), return_inverse=True)[1]


def convert_to_epoch_days(datetimes: Array) -> Array:
    """Return the fractional days since 1970, with NaN for a missing date."""
    return (datetimes - np.datetime64(0, "us")) / np.timedelta64(1, "D")
