"""The adapter that runs a user's scikit-learn estimator in an experiment."""

from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from dbcascade.base.constraints import DecisionParameters
from dbcascade.base.cross_validation import make_decision_splits, predict_out_of_fold
from dbcascade.base.decision import DecisionRule
from dbcascade.base.decision_tuning import add_calibration
from dbcascade.base.out_of_fold import ThresholdCounts
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions
from dbcascade.model_selection.protocols import compute_dataset_group_ids
from dbcascade.model_selection.splits import Split
from dbcascade.models.structure import detect_dataset_structure
from dbcascade.preprocessing.scaling import fit_scaler
from dbcascade.preprocessing.table_encoding import TableEncoder
from dbcascade.utils.arrays import Array, softmax
from dbcascade.utils.errors import InputError

InputMode = Literal["auto", "raw", "encoded"]
# The exceptions with which estimators reject strings, missing values or a data frame.
_UNSUPPORTED_INPUT_ERRORS = (ValueError, TypeError, LookupError, pd.errors.InvalidIndexError)
_MAX_ERROR_LENGTH = 200  # characters


@dataclass(repr=False, eq=False)
class ExternalEstimatorAdapter(DecisionParameters, BaseEstimator):
    """Give `estimator` a decision rule, and the hooks of `TableEstimator` that experiments call.

    With `inputs="raw"` the estimator receives the data frame. With "encoded" it receives the
    feature matrix of `xgboost` if it supports missing values, and otherwise that of `logistic`.
    "auto" tries "raw" first, and falls back to "encoded".
    """

    _reports_training_accuracy = False

    estimator: Any
    inputs: InputMode = "auto"

    def _check_dataset(self, dataset: Dataset) -> None:
        """Check the weights and the goal. Only `fit` shows which inputs the estimator supports."""
        self._build_fit_params(dataset)
        if dataset.task == "classification":
            self._get_decision_goal(dataset.classes)

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        return {}

    def _get_filters(self) -> None:
        return None

    def _fit_dataset(self, dataset: Dataset, seed: int) -> Self:
        self._fit_estimator(dataset, seed)
        self.classes_ = dataset.classes
        has_goal = dataset.task == "classification" and self._needs_cross_validation(self.classes_)
        self.decision_ = self._fit_decision_rule(dataset, seed) if has_goal else None
        return self

    def _fit_decision_rule(self, dataset: Dataset, seed: int) -> DecisionRule | None:
        classes = dataset.classes
        y = pd.Index(classes).get_indexer(dataset.labels)
        structure = detect_dataset_structure(dataset)
        splits = make_decision_splits(
            y,
            compute_dataset_group_ids(dataset),
            structure.time,
            structure.group,
            np.random.default_rng(seed),
        )

        def predict_split(split: Split) -> Array:
            train, test = map(dataset.take, split)
            model = ExternalEstimatorAdapter(self.estimator, self.inputs_)._fit_dataset(train, seed)
            return model._predict_scores(model._convert_dataset(test), classes)

        out_of_fold = predict_out_of_fold(predict_split, splits, y, len(classes))
        probabilities, y_true = out_of_fold.predictions[0], y[out_of_fold.indices]
        weights = np.ones(len(y)) if dataset.sample_weight is None else dataset.sample_weight
        weights = weights[out_of_fold.indices]
        counts = ThresholdCounts.from_probabilities(probabilities, y_true, weights)
        counts = add_calibration(counts, probabilities, y_true, weights)
        goal = self._get_decision_goal(classes)
        rule = goal.tune_rule(out_of_fold.predictions, y_true, weights)
        return rule or goal.fit_rule(counts, np.ones(len(classes)))

    def _build_fit_params(self, dataset: Dataset) -> dict[str, Array]:
        if dataset.sample_weight is None:
            return {}
        # As for the built-in models, the unit of the weights must not change the regularization.
        weights = dataset.sample_weight / dataset.sample_weight.mean()
        return {_find_weight_parameter(self.estimator): weights}

    def _fit_estimator(self, dataset: Dataset, seed: int) -> Self:
        if self.inputs == "raw":
            return self._fit_raw(dataset)
        if self.inputs == "encoded":
            return self._fit_encoded(dataset, seed)
        try:
            return self._fit_raw(dataset)
        except _UNSUPPORTED_INPUT_ERRORS as raw_error:
            try:
                return self._fit_encoded(dataset, seed)
            except _UNSUPPORTED_INPUT_ERRORS as encoded_error:
                raw_message = _summarize_error(raw_error)
                encoded_message = _summarize_error(encoded_error)
                if raw_message == encoded_message:
                    raise
                raise ValueError(
                    f"on encoded inputs, {encoded_message}; on raw inputs, {raw_message}"
                ) from encoded_error

    def _fit_raw(self, dataset: Dataset) -> Self:
        self.inputs_: InputMode = "raw"
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(dataset.table, dataset.labels, **self._build_fit_params(dataset))
        return self

    def _fit_encoded(self, dataset: Dataset, seed: int) -> Self:
        self.inputs_ = "encoded"
        self.estimator_ = clone(self.estimator)
        table = dataset.to_typed_table()
        self.encoding_ = TableEncoder().fit(table).encoding_
        matrix = self.encoding_(table)
        self.scaler_ = None
        if not get_tags(self.estimator).input_tags.allow_nan:
            rng = np.random.default_rng(seed)
            self.scaler_ = fit_scaler(matrix, self.encoding_.categorical_indices, "robust", rng)
        y = dataset.labels
        if dataset.task == "classification":
            y = pd.Index(dataset.classes).get_indexer(y)
        self.estimator_.fit(self._scale_matrix(matrix), y, **self._build_fit_params(dataset))
        return self

    def _scale_matrix(self, matrix: Array) -> Array:
        return matrix if self.scaler_ is None else self.scaler_(matrix).astype(float)

    def _convert_dataset(self, dataset: Dataset) -> Any:
        if self.inputs_ == "raw":
            return dataset.table
        return self._scale_matrix(self.encoding_(dataset.to_typed_table()))

    def _decode_labels(self, values: Any) -> Array:
        """Return class labels. On encoded inputs, the estimator was fitted on class indices."""
        values = np.asarray(values).ravel()
        return values if self.inputs_ == "raw" else self.classes_[values.astype(int)]

    def _predict_dataset(self, dataset: Dataset) -> Predictions:
        estimator = self.estimator_
        X = self._convert_dataset(dataset)
        if dataset.task == "regression":
            return Predictions(np.asarray(estimator.predict(X), float).ravel())
        if self.decision_:
            scores = self._predict_scores(X, self.classes_)
            y_pred = self.classes_[self.decision_.select_classes(scores)]
        else:
            y_pred = self._decode_labels(estimator.predict(X))
        probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
        return Predictions(y_pred, self._decode_labels(estimator.classes_), probabilities)

    def _predict_scores(self, X: Any, classes: Array) -> Array:
        """Return probabilities of `classes`, or else normalized margins or one-hot predictions."""
        estimator = self.estimator_
        if hasattr(estimator, "predict_proba"):
            scores = estimator.predict_proba(X)
        elif hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(X)
            scores = softmax(np.outer(margins, [0, 1]) if margins.ndim == 1 else margins)
        else:
            scores = np.reshape(estimator.predict(X), (-1, 1)) == np.asarray(estimator.classes_)
        aligned_scores = np.zeros((len(scores), len(classes)))
        class_indices = pd.Index(classes).get_indexer(self._decode_labels(estimator.classes_))
        aligned_scores[:, class_indices] = scores
        return aligned_scores


def _find_weight_parameter(estimator: Any) -> str:
    """Return the keyword under which `estimator.fit` takes row weights."""
    if isinstance(estimator, Pipeline):
        name, final_step = estimator.steps[-1]
        return f"{name}__{_find_weight_parameter(final_step)}"
    parameters = signature(estimator.fit).parameters
    has_keywords = any(item.kind is Parameter.VAR_KEYWORD for item in parameters.values())
    if "sample_weight" not in parameters and not has_keywords:
        raise InputError(
            f"weight_column is set, but {type(estimator).__name__}.fit has no parameter "
            "sample_weight; remove weight_column or the estimator"
        )
    return "sample_weight"


def _summarize_error(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:_MAX_ERROR_LENGTH]
