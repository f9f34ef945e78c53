"""Adapters that make a scikit-learn estimator one of a layer's learners."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from dbcascade.boosting.base import BoosterData
from dbcascade.models.cascade.model import CustomLearner
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError


class _EstimatorLearner(CustomLearner):
    """Seeds and fits `estimator` on `train`, with missing values replaced by column medians."""

    def __init__(
        self, estimator: Any, y: Array, train: BoosterData, rng: np.random.Generator
    ) -> None:
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self.estimator = estimator.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**30))))
        self.fill_values = np.ma.median(np.ma.masked_invalid(train.matrix), axis=0).filled(0)
        fit_params = {}
        if np.ptp(train.targets.weights) > 0:
            if not has_fit_parameter(estimator, "sample_weight"):
                raise InputError(
                    f"the rows have weights, but the learner {type(estimator).__name__} does not "
                    "accept sample_weight"
                )
            fit_params["sample_weight"] = train.targets.weights
        self.estimator.fit(self._impute(train.matrix), y, **fit_params)

    def _impute(self, matrix: Array) -> Array:
        return np.where(np.isnan(matrix), self.fill_values, matrix).astype(float)


class ClassifierLearner(_EstimatorLearner):
    """A classifier, which gives probability 0 to classes that its fold lacks."""

    def __init__(self, prototype: Any, train: BoosterData, rng: np.random.Generator) -> None:
        if is_regressor(prototype):
            raise InputError(f"the learner {type(prototype).__name__} is not a classifier")
        self.n_classes = train.targets.objective.n_outputs
        self.class_indices, y = np.unique(train.targets.values, return_inverse=True)
        estimator = clone(prototype) if len(self.class_indices) > 1 else DummyClassifier()
        super().__init__(estimator, y, train, rng)

    def predict(self, matrix: Array) -> Array:
        inputs = self._impute(matrix)
        probabilities = np.zeros((len(matrix), self.n_classes))
        if hasattr(self.estimator, "predict_proba"):
            probabilities[:, self.class_indices] = self.estimator.predict_proba(inputs)
        else:
            y_pred = self.class_indices[self.estimator.predict(inputs)]
            probabilities[np.arange(len(matrix)), y_pred] = 1
        return probabilities


class RegressorLearner(_EstimatorLearner):
    def __init__(self, prototype: Any, train: BoosterData, rng: np.random.Generator) -> None:
        if is_classifier(prototype):
            raise InputError(f"the learner {type(prototype).__name__} is not a regressor")
        super().__init__(clone(prototype), train.targets.values, train, rng)

    def predict(self, matrix: Array) -> Array:
        return np.reshape(self.estimator.predict(self._impute(matrix)), (-1, 1)).astype(float)


def fit_custom_learner(
    prototype: Any, train: BoosterData, rng: np.random.Generator
) -> CustomLearner:
    """Fit a clone of the scikit-learn estimator `prototype` on `train`."""
    if train.targets.objective.task == "classification":
        return ClassifierLearner(prototype, train, rng)
    return RegressorLearner(prototype, train, rng)
