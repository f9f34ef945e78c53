"""The base classes of the regressors."""

from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from dbcascade.base.calibration import calibrate_objective
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import FittedState, TableEstimator, TableLike
from dbcascade.base.excess_training import add_excess_models
from dbcascade.base.extreme_targets import (
    cap_outliers,
    detect_target_outliers,
    format_kept_notice,
    format_outlier_remedy,
    summarize_targets,
)
from dbcascade.base.linear_probe import is_nearly_linear
from dbcascade.base.parameters import estimator_dataclass
from dbcascade.base.predictor import Predictor
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.regression_targets import (
    LossName,
    add_bounds,
    fit_regression_objective,
    rescale_targets,
)
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.base.typing_errors import correct_typing_errors
from dbcascade.schema.dataframes import parse_numeric_target
from dbcascade.schema.schema import Schema
from dbcascade.utils.arrays import Array
from dbcascade.utils.user_warnings import warn_at_caller


class TableRegressor(RegressorMixin, TableEstimator):
    """Base class for regressors that train on the target in its original units."""

    @fill_docstring()
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the regressor to the numeric target `y`.

        Parameters
        ----------
        $fit_parameters
        """
        self._fit(X, y, sample_weight, groups)
        if notice := self.diagnostics_.outlier_notice:
            remedy = format_outlier_remedy(self.get_params(deep=False))
            warn_at_caller(f"{notice}; {remedy}", UserWarning)
        return self

    def predict(self, X: TableLike) -> Array:
        """Predict the target of each row of `X`."""
        return self._compute_predictions(X).values

    def _encode_targets(
        self, y: Array, sample_weight: Array, schema: Schema
    ) -> tuple[Targets, Schema]:
        if y.dtype.kind in "OUTm":  # objects, strings or durations
            y = parse_numeric_target(y)
        values = check_array(y, dtype=float, ensure_2d=False, input_name="y")
        return Targets(SquaredErrorObjective(), values, sample_weight), schema


@estimator_dataclass
class LossRegressor(TableRegressor):
    """Base class for regressors that minimize a selectable loss on a standardized target."""

    loss: LossName = "auto"
    quantile: Annotated[float, Field(gt=0, lt=1)] | None = None

    def _preprocess_targets(self, data: TrainingData) -> TrainingData:
        loss = "squared_error" if self.loss == "auto" else self.loss
        objective = fit_regression_objective(data.targets, loss, self.quantile)
        return replace(data, targets=rescale_targets(data.targets, objective))

    def _describe_model(self) -> dict[str, str]:
        objective = self.predictor_.objective
        description = {"Loss": objective.describe_loss()}
        if objective.lower_bound is not None or objective.upper_bound is not None:
            description["Bounds"] = "{:g} to {:g}".format(*objective.bounds)
        return description | super()._describe_model()


@estimator_dataclass
class RobustRegressor(LossRegressor):
    """Base class for regressors that choose a link, respect bounds and withstand extreme targets.

    The model trains on capped outliers. If it predicts the mean, a second model adds the excess
    over the cap, so that the predictions still add up to the total.
    """

    keep_outliers: bool = True

    @property
    def outliers_(self) -> Array:
        return self.diagnostics_.outliers

    def _preprocess_targets(self, data: TrainingData) -> TrainingData:
        is_outlier = detect_target_outliers(data)
        if not self.keep_outliers and is_outlier.any():
            data = data.take(np.flatnonzero(~is_outlier))
            is_outlier = is_outlier[~is_outlier]
        y = correct_typing_errors(data, is_outlier)
        capped_y = cap_outliers(y, is_outlier, keeps_tails=self._predicts_quantile)
        # `fit` works on a copy, so these attributes are temporary.
        self._uncapped_data, self._is_outlier, self._excess = data, is_outlier, y - capped_y
        self._n_typing_errors = int(np.count_nonzero(y != data.targets.values))
        targets = replace(data.targets, values=capped_y, original_values=y)
        is_sum = self.loss == "auto" and is_nearly_linear(replace(data, targets=targets))
        loss = "squared_error" if is_sum else self.loss  # a log link would distort a sum
        objective = add_bounds(fit_regression_objective(targets, loss, self.quantile), y)
        return replace(data, targets=rescale_targets(targets, objective))

    @property
    def _predicts_quantile(self) -> bool:
        return self.loss in ("absolute_error", "quantile")

    def _compute_fitted_state(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> FittedState:
        schema, predictor, diagnostics = super()._compute_fitted_state(X, y, sample_weight, groups)
        assert isinstance(predictor, Predictor)
        diagnostics = replace(diagnostics, n_typing_errors=self._n_typing_errors)
        if self._is_outlier.any() and not self._predicts_quantile:
            data, indices = self._uncapped_data, np.flatnonzero(self._is_outlier)
            description = summarize_targets(data.targets.values, data.sample_weight, indices)
            notice = format_kept_notice(description, self._n_typing_errors)
            diagnostics = replace(diagnostics, outlier_notice=notice)
            predictor = add_excess_models(predictor, data, self._excess, self._get_n_jobs())
        return FittedState(schema, predictor, diagnostics)

    def _fit_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        result = self._fit_model(data, rng)
        objective = calibrate_objective(result, data, self._get_n_jobs())
        data = replace(data, targets=replace(data.targets, objective=objective))
        return self._build_predictor(result, data), result.diagnostics

    def _describe_model(self) -> dict[str, str]:
        description = super()._describe_model()
        if n_outliers := len(self.outliers_):
            description["Outliers"] = f"{n_outliers:,} of the training rows were excluded"
        elif notice := self.diagnostics_.outlier_notice:
            description["Outliers"] = notice
        return description
