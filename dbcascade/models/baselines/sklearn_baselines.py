"""The scikit-learn baselines, which train on the same scaled inputs as the networks."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import is_regressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.estimator import FitResult
from dbcascade.base.parameters import (
    Fraction,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
)
from dbcascade.base.regression_targets import fit_squared_error_objective, rescale_targets
from dbcascade.base.regressor import TableRegressor
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.models.baselines.adapter import FittedEstimatorAdapter
from dbcascade.models.baselines.defaults import (
    LOGISTIC_SPACE,
    MLP_SPACE,
    RANDOM_FOREST_SPACE,
    RIDGE_SPACE,
)
from dbcascade.preprocessing.scaling import Scaler, fit_scaler
from dbcascade.utils.arrays import Array
from dbcascade.utils.threads import resolve_n_jobs


def _scale_to_float64(scaler: Scaler, matrix: Array) -> Array:
    return scaler(matrix).astype(float)


class BaseSklearnBaseline(InspectionMixin):
    """Base class for baselines that pass their parameters to a scikit-learn estimator."""

    _limits_blas = False

    def _build_estimator(self) -> Any:
        raise NotImplementedError

    def _preprocess_targets(self, data: TrainingData) -> TrainingData:
        """Standardize a numeric target, because an MLP cannot learn a target in the millions."""
        if not is_regressor(self):
            return data
        objective = fit_squared_error_objective(data.targets)
        return replace(data, targets=rescale_targets(data.targets, objective))

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        scaler = fit_scaler(data.matrix, data.categorical_indices, "robust", rng)
        scale_matrix = partial(_scale_to_float64, scaler)
        estimator = self._build_estimator().set_params(random_state=int(rng.integers(2**30)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(scale_matrix(data.matrix), data.targets.values, data.targets.weights)
        return FitResult(FittedEstimatorAdapter(estimator, scale_matrix), None)


@estimator_dataclass
class BaseRandomForest(BaseSklearnBaseline):
    """Base class for the random forest baselines."""

    _estimator_class: ClassVar[Any]
    _search_space = RANDOM_FOREST_SPACE

    n_estimators: PositiveInt = 100
    max_depth: PositiveInt | None = None
    max_features: Literal["sqrt"] | Fraction | None = None  # None: scikit-learn's default
    min_samples_leaf: PositiveInt = 1
    n_jobs: int | None = None

    def _build_estimator(self) -> Any:
        forest = self._estimator_class(
            n_estimators=self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            n_jobs=resolve_n_jobs(self.n_jobs),
        )
        if self.max_features is not None:
            forest.set_params(max_features=self.max_features)
        return forest


@estimator_dataclass
class RandomForestBaseline(BaseRandomForest, TableClassifier):
    """scikit-learn's random forest classifier."""

    _estimator_class = RandomForestClassifier


@estimator_dataclass
class RandomForestRegressionBaseline(BaseRandomForest, TableRegressor):
    """scikit-learn's random forest regressor."""

    _estimator_class = RandomForestRegressor


@estimator_dataclass
class BaseMLP(BaseSklearnBaseline):
    """Base class for the multi-layer perceptron baselines."""

    _estimator_class: ClassVar[Any]
    _search_space = MLP_SPACE

    hidden_layer_sizes: tuple[PositiveInt, ...] = (100,)
    alpha: NonNegativeFloat = 1e-4
    max_iter: PositiveInt = 200

    def _build_estimator(self) -> Any:
        return self._estimator_class(
            hidden_layer_sizes=self.hidden_layer_sizes, alpha=self.alpha, max_iter=self.max_iter
        )


@estimator_dataclass
class MLPBaseline(BaseMLP, TableClassifier):
    """scikit-learn's multi-layer perceptron classifier."""

    _estimator_class = MLPClassifier


@estimator_dataclass
class MLPRegressionBaseline(BaseMLP, TableRegressor):
    """scikit-learn's multi-layer perceptron regressor."""

    _estimator_class = MLPRegressor


@estimator_dataclass
class LogisticBaseline(BaseSklearnBaseline, TableClassifier):
    """scikit-learn's logistic regression."""

    _search_space = LOGISTIC_SPACE

    C: PositiveFloat = 1.0  # the inverse of the L2 regularization strength
    max_iter: PositiveInt = 1000

    def _build_estimator(self) -> Any:
        return LogisticRegression(alpha=1 / self.C, max_iter=self.max_iter)


@estimator_dataclass
class RidgeBaseline(BaseSklearnBaseline, TableRegressor):
    """scikit-learn's ridge regression."""

    _search_space = RIDGE_SPACE

    alpha: NonNegativeFloat = 1.0

    def _build_estimator(self) -> Any:
        return Ridge(self.alpha)
