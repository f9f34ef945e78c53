"""The base class of every estimator: input handling, the steps of `fit`, and reporting hooks."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from dbcascade.base.horizon import warn_on_horizon
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.parameters import Seed, copy_with_validated_parameters, estimator_dataclass
from dbcascade.base.predictor import Diagnostics, FeatureMap, Model, Predictor
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData, check_sample_weight
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions
from dbcascade.schema.alignment import select_columns_by_name, select_columns_by_position
from dbcascade.schema.column_names import is_position
from dbcascade.schema.dataframes import convert_target, read_training_frame
from dbcascade.schema.records import align_records, is_records
from dbcascade.schema.schema import Schema, Table, TypedTable
from dbcascade.schema.shift import warn_on_shift
from dbcascade.utils.arrays import Array
from dbcascade.utils.deadlines import has_timed_out
from dbcascade.utils.devices import get_device_namespace
from dbcascade.utils.errors import InputError
from dbcascade.utils.threads import limit_blas_threads

type TableLike = ArrayLike | pd.DataFrame | Sequence[Mapping[str, Any]] | TypedTable


@dataclass(frozen=True)
class FitResult[M: Model, D]:
    """The return value of `_fit_model`."""

    model: M
    diagnostics: D
    out_of_fold: OutOfFoldPredictions | None = None


class FittedState(NamedTuple):
    """Everything that `fit` adds to an estimator, and that a model file stores."""

    schema: Schema
    predictor: Predictor[Any] | FeatureMap[Any]
    diagnostics: Diagnostics[Any]


@estimator_dataclass
class TableEstimator(BaseEstimator):
    """Base class for estimators of arrays and data frames with mixed column types.

    A model subclasses `TableClassifier` or `TableRegressor` and implements `_fit_model`. A
    transformer overrides `_compute_fitted_state`. `_set_fitted_state` sets `schema_`, `predictor_`
    and `diagnostics_`.
    """

    # Whether the feature matrix is float64 in the original units, instead of shifted float32.
    _use_float64: ClassVar[bool] = False
    # False for a model that relies on BLAS threads instead of `map_in_threads`.
    _limits_blas: ClassVar[bool] = True
    # The values that `tune` samples for each parameter. Empty if the model supports no tuning.
    _search_space: ClassVar[dict[str, list[Any]]] = {}
    # Whether a trial record includes the accuracy on the training rows.
    _reports_training_accuracy: ClassVar[bool] = False

    keep: Sequence[str | int] | str | None = None
    text_columns: Sequence[str | int] | str | None = None
    na_values: Sequence[str | float] | str | float | None = None
    random_state: Seed = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)

    @property
    def set_aside_(self) -> dict[str, str]:
        return dict(self.schema_.excluded_columns)

    # Steps of `fit` that subclasses implement.

    def _encode_targets(
        self, y: Array, sample_weight: Array, schema: Schema
    ) -> tuple[Targets, Schema]:
        """Return the targets for `y`, and `schema` with any class labels added."""
        raise NotImplementedError

    def _preprocess_targets(self, data: TrainingData) -> TrainingData:
        """Return the rows of `data` to train on, with the targets on their training scale."""
        return data

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        """Train on `data`, taking all randomness from `rng`."""
        raise NotImplementedError

    def _fit_postprocessing(
        self, predictor: Predictor[Any], out_of_fold: OutOfFoldPredictions, data: TrainingData
    ) -> Predictor[Any]:
        """Add a decision rule or prediction intervals, fitted on `out_of_fold`, to `predictor`."""
        return predictor

    # Hooks for the commands and the experiment runner, which never check a model's class.

    def _check_dataset(self, dataset: Dataset) -> None:
        """Raise `InputError` if `fit` would reject `dataset`, without training."""
        get_device_namespace(getattr(self, "device", "cpu"))

    def _fit_dataset(self, dataset: Dataset, seed: int) -> Self:
        """Fit on `dataset`. `seed` is unused, because the caller sets `random_state`."""
        table = dataset.to_typed_table()
        return self._fit(table, dataset.labels, dataset.sample_weight, dataset.groups)

    def _predict_dataset(self, dataset: Dataset) -> Predictions:
        return self._compute_predictions(dataset.to_typed_table())

    def _describe_model(self) -> dict[str, str]:
        """Return the model-specific lines of `dbcascade inspect`, by label."""
        return {}

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        """Return the model-specific JSON fields of a trial record.

        Fields that only a figure needs are returned only if `is_first_split`.
        """
        return {}

    def _get_filters(self) -> Array | None:
        """Return learned filters to plot: (n_filters, n_inputs), or one image for each filter."""
        return None

    # Fitting

    def _fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        validated = copy_with_validated_parameters(self)
        return self._set_fitted_state(*validated._compute_fitted_state(X, y, sample_weight, groups))

    def _compute_fitted_state(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> FittedState:
        data = self._build_training_data(X, y, sample_weight, groups)
        all_indices = data.row_indices
        data = self._preprocess_targets(data)
        with limit_blas_threads() if self._limits_blas else nullcontext():
            predictor, method_diagnostics = self._fit_predictor(data, self._create_rng())
        diagnostics = Diagnostics(
            method=method_diagnostics,
            timed_out=has_timed_out(),
            outliers=np.setdiff1d(all_indices, data.row_indices, assume_unique=True),
        )
        return FittedState(data.schema, predictor, diagnostics)

    def _build_training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        # Without `asarray`, scikit-learn converts pandas' nullable integers and booleans to floats.
        y = column_or_1d(np.asarray(y), warn=True)
        table = self._read_training_input(X, y)
        check_consistent_length(table.numeric_values, y, groups)
        sample_weight = check_sample_weight(sample_weight, len(y))
        targets, schema = self._encode_targets(y, sample_weight, table.schema)
        return TrainingData.from_table(
            table, schema, targets, sample_weight, groups, use_float64=self._use_float64
        )

    def _fit_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        """Return the predictor and the method's diagnostics."""
        result = self._fit_model(data, rng)
        return self._build_predictor(result, data), result.diagnostics

    def _build_predictor(self, result: FitResult[Any, Any], data: TrainingData) -> Predictor[Any]:
        objective = data.targets.objective
        predictor = Predictor(
            encoding=data.encoding,
            model=result.model,
            objective=objective,
            background=data.background,
        )
        out_of_fold = result.out_of_fold
        if out_of_fold is None or not len(out_of_fold.indices):
            return predictor
        summary = objective.summarize_out_of_fold(
            out_of_fold.predictions,
            data.targets.values[out_of_fold.indices],
            data.sample_weight[out_of_fold.indices],
        )
        return self._fit_postprocessing(replace(predictor, out_of_fold=summary), out_of_fold, data)

    def _set_fitted_state(
        self, schema: Schema, predictor: Any, diagnostics: Diagnostics[Any]
    ) -> Self:
        """Set the fitted attributes, from `fit` or from a model file."""
        self.schema_ = schema
        self.predictor_ = predictor
        self.diagnostics_ = diagnostics
        names = schema.input_names
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if schema.has_names and not all(map(is_position, names)):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _create_rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    # Input handling

    def _convert_input(self, X: Any) -> Any:
        """Convert records, Polars and Arrow to pandas, and flatten images to one row each."""
        if isinstance(X, Mapping) and not hasattr(X, "shape"):  # a sparse DOK array is a dict
            raise InputError("X is a dict; expected a table, or a list with a dict for each row")
        if is_records(X):
            return pd.DataFrame(list(map(dict, X)))
        if hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.DataFrame | pd.Series):
            return pa.table(X).to_pandas(date_as_object=False)
        image_shape = getattr(self, "image_shape", None)
        if image_shape is not None and getattr(X, "shape", ())[1:] == tuple(image_shape):
            return X.reshape(len(X), -1)
        return X

    def _check_input(self, X: Any) -> Table:
        if isinstance(X, pd.DataFrame):
            if 0 in X.shape:
                raise InputError(f"X has shape {X.shape}; expected at least 1 row and 1 column")
            return X
        array = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return array if array.dtype.kind in "biuf" else pd.DataFrame(array).infer_objects()

    def _read_training_input(self, X: Any, y: Array | None = None) -> TypedTable:
        """Infer a schema from `X`, and parse `X` with it. `y` decides if a counter is a feature."""
        if isinstance(X, TypedTable):
            return X
        X = self._convert_input(X)
        return read_training_frame(
            self._check_input(X),
            isinstance(X, pd.DataFrame),
            self.keep,
            time_column=getattr(self, "time_column", None),
            read_target=None if y is None else lambda _: convert_target(y, is_regressor(self)),
            text_columns=self.text_columns,
            na_values=self.na_values,
        )

    def _read_input(self, X: Any) -> TypedTable:
        """Parse `X` with the fitted schema, and warn about shifted columns."""
        check_is_fitted(self)
        if isinstance(X, TypedTable):
            return X
        if is_records(X) and self.schema_.has_names:
            X = align_records(X, self.schema_)
        X = self._convert_input(X)
        table = self._check_input(X)
        columns = select_columns_by_name(X, self.schema_) if isinstance(X, pd.DataFrame) else None
        if columns is None:
            validate_data(self, X, reset=False, skip_check_array=True)
            columns = select_columns_by_position(table, self.schema_)
        typed_table = self.schema_.read(columns)
        warn_on_shift(typed_table, self.predictor_.extrapolated_columns)
        warn_on_horizon(typed_table, self.predictor_)
        return typed_table

    def _encode_input(self, X: Any) -> Array:
        """Return the feature matrix of `X`, of shape (n_rows, n_features)."""
        table = self._read_input(X)
        return self.predictor_.encoding(table)

    def _get_n_jobs(self) -> int | None:
        return getattr(self, "n_jobs", 1)

    def _compute_predictions(self, X: TableLike) -> Predictions:
        table = self._read_input(X)
        return self.predictor_(table, self._get_n_jobs())
