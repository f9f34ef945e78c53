"""Estimators that predict with a known function, so that their explanations have an oracle."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.estimator import FitResult
from dbcascade.base.parameters import estimator_dataclass
from dbcascade.base.predictor import Model
from dbcascade.base.regressor import TableRegressor
from dbcascade.inspection.mixin import InspectionMixin


@dataclass(frozen=True)
class FunctionModel(Model):
    function: Callable

    def predict(self, matrix, objective):
        raise NotImplementedError

    def predict_table(self, table, matrix, objective):
        return self.function(table).reshape(1, len(table), -1)


@estimator_dataclass
class FunctionMixin(InspectionMixin):
    function: Any = None  # TypedTable -> predictions or probabilities

    def _fit_model(self, data, rng):
        return FitResult(FunctionModel(self.function), diagnostics=None)


@estimator_dataclass
class FunctionRegressor(FunctionMixin, TableRegressor):
    pass


@estimator_dataclass
class FunctionClassifier(FunctionMixin, TableClassifier):
    pass
