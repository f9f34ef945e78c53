"""The `Model` interface for a fitted estimator that follows scikit-learn's API."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.predictor import Model
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class FittedEstimatorAdapter(Model):
    """A classifier fitted on class indices, or a regressor. A model file cannot store it."""

    estimator: Any
    convert_matrix: Callable[[Array], Any]  # from a feature matrix to the estimator's input
    predict_params: dict[str, Any] = field(default_factory=dict)

    batch_size = 2**15

    def predict(self, matrix: Array, objective: Objective) -> Array:
        inputs = self.convert_matrix(matrix)
        if objective.task == "regression":
            return self.estimator.predict(inputs, **self.predict_params).reshape(1, -1, 1)
        # A class without training rows has no column in `predict_proba`.
        class_indices = self.estimator.classes_.astype(int)
        probabilities = np.zeros((len(matrix), objective.n_outputs))
        probabilities[:, class_indices] = self.estimator.predict_proba(
            inputs, **self.predict_params
        )
        return probabilities[None]
