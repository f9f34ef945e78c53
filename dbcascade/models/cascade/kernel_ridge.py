"""Kernel ridge regression with a Laplacian kernel, as format-2 model files store it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.models.cascade.model import AuxiliaryModel
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.utils.arrays import Array, make_batch_slices

BATCH_SIZE = 128  # small enough for the distances to stay in the CPU cache


@dataclass(frozen=True)
class KernelRidgeModel(AuxiliaryModel):
    scaler: Scaler
    metric: Array  # (n_inputs, n_inputs): the linear map into the space of the landmarks
    landmarks: Array  # (n_landmarks, n_inputs)
    weights: Array  # (n_landmarks, n_outputs)
    offsets: Array  # (n_outputs,)

    def predict(self, matrix: Array, text_columns: Sequence[Array], objective: Objective) -> Array:
        points = self.scaler(matrix).astype(float) @ self.metric
        landmarks = self.landmarks.astype(float)
        outputs = [
            _compute_kernel(points[batch], landmarks) @ self.weights
            for batch in make_batch_slices(len(points), BATCH_SIZE)
        ]
        return objective.convert_linear_outputs(np.vstack(outputs) + self.offsets)


def _compute_kernel(points: Array, landmarks: Array) -> Array:
    squared = (-2 * points) @ landmarks.T
    squared += np.vecdot(points, points)[:, None]
    squared += np.vecdot(landmarks, landmarks)
    return np.exp(-np.sqrt(np.maximum(squared.astype(np.float32), 0)))
