"""The base class of every classifier."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from dbcascade.base.constraints import Costs, DecisionParameters
from dbcascade.base.cross_validation import (
    has_enough_rows,
    make_decision_splits,
    predict_out_of_fold,
)
from dbcascade.base.decision_tuning import add_calibration
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import TableEstimator, TableLike
from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.out_of_fold import OutOfFoldPredictions, ThresholdCounts
from dbcascade.base.parameters import (
    ClassWeight,
    copy_with_validated_parameters,
    estimator_dataclass,
)
from dbcascade.base.predictor import Predictor
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions
from dbcascade.model_selection.splits import Split
from dbcascade.schema.labels import encode_labels, get_class_indices
from dbcascade.schema.schema import Schema
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_unknown_name


def compute_class_weights(
    class_weight: ClassWeight, classes: Array, class_indices: Array, sample_weight: Array
) -> Array:
    """Return the weight of each class, of shape (n_classes,), for the parameter `class_weight`."""
    if class_weight == "balanced":
        return 1 / np.maximum(np.bincount(class_indices, sample_weight), 1e-300)
    # Labels are compared as strings, so that YAML keys match labels that were read from a file.
    weights = dict.fromkeys(map(str, classes), 1.0)
    for label, weight in (class_weight or {}).items():
        name = next((str(known) for known in classes if known == label), str(label))
        if name not in weights:
            raise InputError("class_weight: " + format_unknown_name("class", label, weights))
        weights[name] = weight
    return np.array(list(weights.values()))


def encode_class_targets(
    y: Array, sample_weight: Array, schema: Schema, class_weight: ClassWeight = None
) -> tuple[Targets, Schema]:
    """Return the labels `y` as weighted class indices, and `schema` with the classes added."""
    classes, class_indices = encode_labels(y, declared=schema.target.classes is not None)
    class_weights = compute_class_weights(class_weight, classes, class_indices, sample_weight)
    weights = sample_weight * class_weights[class_indices]
    if len(np.unique(class_indices[weights > 0])) < 2:
        raise InputError(
            "the weights are zero for all rows, or for all but one class; expected positive "
            "sample_weight and class_weight for at least 2 classes"
        )
    schema = replace(schema, target=replace(schema.target, classes=classes))
    return Targets(SoftmaxObjective(len(classes)), class_indices, weights), schema


@estimator_dataclass
class TableClassifier(ClassifierMixin, DecisionParameters, TableEstimator):
    """Base class for classifiers. A subclass implements `_fit_model`.

    If a goal is set, `fit` also cross-validates `_fit_model`, and fits a decision rule.
    """

    class_weight: ClassWeight = None
    time_column: str | None = "auto"

    @fill_docstring()
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifier to the class labels `y`.

        Parameters
        ----------
        $fit_parameters
        """
        return self._fit(X, y, sample_weight, groups)

    def predict(self, X: TableLike) -> Array:
        """Predict the class label of each row of `X`."""
        return self._compute_predictions(X).values

    def predict_proba(self, X: TableLike) -> Array:
        """Predict class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        probabilities = self._compute_predictions(X).probabilities
        assert probabilities is not None
        return probabilities

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on `X` and `y`. The labels 1, 1.0 and "1" are the same class."""
        y_pred = get_class_indices(self.predict(X), self.classes_)
        y_true = get_class_indices(column_or_1d(np.asarray(y)), self.classes_)
        check_consistent_length(y_pred, y_true, sample_weight)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(y_pred == y_true, weights=weights))

    def with_decision(
        self,
        *,
        positive: Any = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        costs: Costs | None = None,
    ) -> Self:
        """Return a copy of the fitted model with another decision rule, without refitting.

        The arguments replace the model's rule; with none, the copy has the default one. `positive`
        keeps its value unless it is passed, and passed alone it keeps the model's constraint.
        """
        check_is_fitted(self)
        model = copy(self)
        predictor = self.predictor_
        if positive is not None:
            model.positive = positive
        constraint = {"min_recall": min_recall, "min_precision": min_precision, "costs": costs}
        if positive is None or any(value is not None for value in constraint.values()):
            model.set_params(metric="accuracy", **constraint)
            predictor = predictor.map_predictors(partial(replace, decision=None))
        validated = copy_with_validated_parameters(model)
        apply_goal = partial(validated._apply_goal, classes=self.classes_)
        model.predictor_ = predictor.map_predictors(apply_goal)
        return model

    @property
    def classes_(self) -> Array:
        return _get_classes(self.schema_)

    def _check_dataset(self, dataset: Dataset) -> None:
        super()._check_dataset(dataset)
        self._get_decision_goal(dataset.classes)

    def _encode_targets(
        self, y: Array, sample_weight: Array, schema: Schema
    ) -> tuple[Targets, Schema]:
        targets, schema = encode_class_targets(y, sample_weight, schema, self.class_weight)
        self._get_decision_goal(_get_classes(schema))  # fails before any training
        return targets, schema

    def _compute_predictions(self, X: TableLike) -> Predictions:
        return super()._compute_predictions(X).decode_labels(self.classes_)

    def _fit_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        classes = _get_classes(data.schema)
        result = self._fit_model(data, rng)  # first, so that a goal does not change the model
        if self._needs_cross_validation(classes):
            out_of_fold = result.out_of_fold
            if not out_of_fold or not has_enough_rows(data.targets.values, out_of_fold.indices):
                result = replace(result, out_of_fold=self._cross_validate(data, rng))
        predictor = self._build_predictor(result, data)
        positive = self._get_decision_goal(classes).positive
        return replace(predictor, positive=positive), result.diagnostics

    def _cross_validate(self, data: TrainingData, rng: np.random.Generator) -> OutOfFoldPredictions:
        """Predict held-out rows: later rows if time matters, or else those of other groups."""
        from dbcascade.models.structure import detect_structure  # its probe needs a higher layer

        table, y = data.select_table_rows(), data.targets.values
        objective = data.targets.objective
        structure = detect_structure(table, data.targets, self.time_column)
        splits = make_decision_splits(y, data.split_group_ids, structure.time, structure.group, rng)

        def predict_split(split: Split) -> Array:
            model = self._fit_model(data.take(split.train), rng).model
            predictor = Predictor(encoding=data.encoding, model=model, objective=objective)
            probabilities = predictor(table.take(split.test), self._get_n_jobs()).probabilities
            assert probabilities is not None
            return probabilities

        return predict_out_of_fold(predict_split, splits, y, objective.n_outputs)

    def _fit_postprocessing(
        self, predictor: Predictor[Any], out_of_fold: OutOfFoldPredictions, data: TrainingData
    ) -> Predictor[Any]:
        classes = _get_classes(data.schema)
        y_true = data.targets.values[out_of_fold.indices]
        sample_weight = data.sample_weight[out_of_fold.indices]
        counts = predictor.out_of_fold
        assert isinstance(counts, ThresholdCounts)
        if self._needs_cross_validation(classes):
            counts = add_calibration(counts, out_of_fold.predictions[0], y_true, sample_weight)
        goal = self._get_decision_goal(classes)
        rule = goal.tune_rule(out_of_fold.predictions, y_true, sample_weight)
        return self._apply_goal(replace(predictor, out_of_fold=counts, decision=rule), classes)

    def _apply_goal(self, predictor: Predictor[Any], classes: Array) -> Predictor[Any]:
        """Set the positive class of `predictor`, and its rule for `costs` or a minimum."""
        goal = self._get_decision_goal(classes)
        predictor = replace(predictor, positive=goal.positive)
        if not goal.has_minimum and goal.costs is None:
            return predictor
        counts = predictor.out_of_fold
        if not isinstance(counts, ThresholdCounts):
            raise InputError(
                "changing the decision rule needs out-of-fold predictions, which this model lacks; "
                "refit the model with min_recall, min_precision or costs"
            )
        support = counts.true_positives[:, 0]
        class_weights = compute_class_weights(
            self.class_weight, classes, np.arange(len(classes)), support
        )
        return replace(predictor, decision=goal.fit_rule(counts, class_weights))


def _get_classes(schema: Schema) -> Array:
    assert schema.target.classes is not None
    return schema.target.classes
