"""Optional fields of a trial record: model diagnostics, filters and misclassified images."""

from typing import Any

import numpy as np

from dbcascade.experiment.run_directory import TrialRecord
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions
from dbcascade.preprocessing.images import build_pooling_weights, pool_images, reshape_to_images
from dbcascade.schema.image_shapes import compute_reduced_size, get_image_size, has_channels_first
from dbcascade.utils.arrays import Array, subsample_indices

MAX_SCORED_TRAINING_ROWS = 3000
MAX_FILTERS = 64
MAX_MISCLASSIFIED_IMAGES = 16


def collect_diagnostics(
    model: Any, train: Dataset, test: Dataset, predictions: Predictions, is_first_split: bool
) -> TrialRecord:
    """Return the fields that apply to `model` and the dataset. `predictions` are for `test`.

    Fields that only a figure uses are collected for the first split only.
    """
    diagnostics = dict(model._collect_diagnostics(test, is_first_split))
    if is_first_split:
        diagnostics |= _collect_images(model, test, predictions)
    if model._reports_training_accuracy:
        diagnostics["training_accuracy"] = _estimate_training_accuracy(model, train)
    return diagnostics


def _estimate_training_accuracy(model: Any, train: Dataset) -> float:
    indices = np.arange(len(train.labels))
    rng = np.random.default_rng(0)
    sample = train.take(subsample_indices(indices, MAX_SCORED_TRAINING_ROWS, rng))
    is_correct = model.predict(sample.to_typed_table()) == sample.labels
    return float(is_correct.mean())


def _collect_images(model: Any, test: Dataset, predictions: Predictions) -> TrialRecord:
    """Return the model's filters and its most confident errors, if the rows are images."""
    image_shape = test.image_shape
    if not image_shape or np.prod(image_shape) != test.table.shape[1]:
        return {}
    fields: TrialRecord = {}
    filters = _get_filter_images(model, image_shape)
    if filters is not None:
        fields["filters"] = filters[:MAX_FILTERS].astype(float).round(4).tolist()
    misclassified_images = _collect_misclassified_images(test, predictions, image_shape)
    if misclassified_images:
        fields["mistakes"] = misclassified_images
    return fields


def _get_filter_images(model: Any, image_shape: tuple[int, ...]) -> Array | None:
    """Return the model's filters as images, or None if they are not weights on pixels."""
    filters = model._get_filters()
    if filters is None or filters.ndim > 2:
        return filters
    if filters.shape[1] != np.prod(image_shape):
        return None
    return _make_thumbnails(filters, image_shape)


def _collect_misclassified_images(
    test: Dataset, predictions: Predictions, image_shape: tuple[int, ...]
) -> list[dict[str, Any]]:
    """Describe the errors with the highest confidence, with pixels scaled to 0-255."""
    error_indices = np.flatnonzero(predictions.values != test.labels)
    if predictions.probabilities is None or not len(error_indices):
        return []
    confidences = predictions.probabilities.max(axis=1)
    order = np.argsort(-confidences[error_indices], kind="stable")
    indices = error_indices[order[:MAX_MISCLASSIFIED_IMAGES]]
    images = np.nan_to_num(_make_thumbnails(test.table.iloc[indices].to_numpy(float), image_shape))
    images = (images - images.min()) * (255 / (np.ptp(images) or 1))
    return [
        {
            "row": int(test.row_indices[index]),
            "truth": str(test.labels[index]),
            "prediction": str(predictions.values[index]),
            "confidence": float(confidences[index]),
            "pixels": image.round().astype(int).tolist(),
        }
        for index, image in zip(indices, images, strict=True)
    ]


def _make_thumbnails(pixels: Array, image_shape: tuple[int, ...]) -> Array:
    """Reshape `pixels` of shape (n_images, n_pixels) to images, and downsample large ones."""
    images = reshape_to_images(pixels, image_shape, has_channels_first(image_shape))
    height, width = get_image_size(image_shape)
    reduced_height, reduced_width = compute_reduced_size(height, width)
    row_weights = build_pooling_weights(height, reduced_height)
    column_weights = build_pooling_weights(width, reduced_width)
    return pool_images(images, row_weights, column_weights)
