"""The predictor: a tree of frozen records that holds everything that prediction needs.

Predictions depend on no estimator parameter and no module constant, so changing those cannot
change a stored model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from dbcascade.base.background import MAX_EXPLAINED_COLUMNS, Background, can_explain
from dbcascade.base.decision import DecisionRule
from dbcascade.base.excess import ExcessModel
from dbcascade.base.extrapolation import ExtrapolatedRows
from dbcascade.base.objective import Objective
from dbcascade.base.out_of_fold import OutOfFoldSummary
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.metrics.predictions import Predictions
from dbcascade.preprocessing.table_encoding import TableEncoding
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.errors import InputError
from dbcascade.utils.threads import map_in_threads

MAX_NARROW_WIDTH = 30  # columns plus outputs
INTERVAL_BATCH_SIZE = 10_000


class Model(ABC):
    """The fitted, method-specific part of a predictor."""

    batch_size: ClassVar[int] = 1024  # rows in each call to `predict`
    # Whether the estimator's `explain` returns something other than Shapley values.
    has_native_explanation: ClassVar[bool] = False

    @abstractmethod
    def predict(self, matrix: Array, objective: Objective) -> Array:
        """Predict from `matrix` (n_rows, n_features), returning (n_learners, n_rows, n_outputs).

        Only a cascade has more than one learner.
        """

    def predict_table(self, table: TypedTable, matrix: Array, objective: Objective) -> Array:
        """Predict as `predict` does. A model that reads raw text from `table` overrides this."""
        return self.predict(matrix, objective)

    def get_layer_sizes(self) -> list[list[int]]:
        """Return the layer sizes of each network in the model, with inputs and outputs."""
        return []


@dataclass(frozen=True, kw_only=True)
class Predictor[M: Model]:
    """The fitted pipeline from a typed table to predictions."""

    encoding: TableEncoding
    model: M
    objective: Objective
    decision: DecisionRule | None = None
    positive: int | None = None  # the index of the class that the parameter `positive` names
    out_of_fold: OutOfFoldSummary | None = None
    intervals: Callable[[Array, Array, float, Array], Array] | None = None
    background: Background | None = None
    drift_reference: Any = None  # a `DriftReference`, which belongs to a higher layer
    extrapolations: list[Extrapolation] = field(default_factory=list)  # in order of precedence
    # For information: the direction of the last output in each constrained column.
    monotonic_signs: dict[str, int] = field(default_factory=dict)
    excess_models: list[ExcessModel] = field(default_factory=list)  # also for routed rows

    @property
    def extrapolated_columns(self) -> list[str]:
        """The columns in which values outside the training data are expected."""
        return [extrapolation.rows.column for extrapolation in self.extrapolations]

    def find_extrapolated_rows[R: ExtrapolatedRows](self, rows_class: type[R]) -> R | None:
        """Return the `rows` of the extrapolation for `rows_class`, if there is one."""
        all_rows = (extrapolation.rows for extrapolation in self.extrapolations)
        return next((rows for rows in all_rows if isinstance(rows, rows_class)), None)

    def __call__(self, table: TypedTable, n_jobs: int | None) -> Predictions:
        batches = map(table.take, make_batch_slices(len(table), self._choose_batch_size(table)))
        return Predictions.concatenate(map_in_threads(self._predict_batch, list(batches), n_jobs))

    def _predict_batch(
        self, table: TypedTable, main_outputs: Array | None = None, main_weight: float = 0
    ) -> Predictions:
        """Predict `table`. An extrapolation's predictor also gets the main model's outputs."""
        matrix = self.encoding(table)
        outputs = self.model.predict_table(table, matrix, self.objective)
        if main_outputs is not None:
            outputs = main_weight * main_outputs + (1 - main_weight) * outputs
        predictions = self.objective.decide(outputs, self.decision)
        for extrapolation, indices in self._route_rows(table):
            features = extrapolation.rows.select_features(table.take(indices))
            routed_predictions = extrapolation.predictor._predict_batch(
                features, outputs[:, indices], extrapolation.main_weight
            )
            predictions.assign(indices, routed_predictions)
        if self.excess_models:
            return Predictions(self.add_excess(matrix, predictions.values))
        return predictions

    def add_excess(self, matrix: Array, y_pred: Array) -> Array:
        """Add the expected excess of extreme targets to the ordinary predictions `y_pred`."""
        assert isinstance(self.objective, SquaredErrorObjective)
        excess = sum(model.predict(matrix, y_pred) for model in self.excess_models)
        return (y_pred + excess).clip(*self.objective.bounds)

    def _route_rows(self, table: TypedTable) -> Iterator[tuple[Extrapolation, Array]]:
        """Yield each extrapolation with the indices of the rows that it predicts, if any."""
        is_routed = np.zeros(len(table), bool)
        for extrapolation in self.extrapolations:
            indices = np.flatnonzero(extrapolation.rows.select(table) & ~is_routed)
            is_routed[indices] = True
            if len(indices):
                yield extrapolation, indices

    def map_predictors(self, update: Callable[[Predictor[Any]], Predictor[Any]]) -> Predictor[M]:
        """Apply `update` to this predictor and to that of each extrapolation."""
        extrapolations = [
            replace(extrapolation, predictor=extrapolation.predictor.map_predictors(update))
            for extrapolation in self.extrapolations
        ]
        return replace(update(self), extrapolations=extrapolations)

    def _choose_batch_size(self, table: TypedTable) -> int:
        """Use larger batches on a long table. On a narrow one, threads contend for the GIL."""
        batch_size = self.model.batch_size
        if len(table) < 32 * batch_size:
            return batch_size
        is_narrow = len(table.schema.columns) + self.objective.n_outputs <= MAX_NARROW_WIDTH
        return (4 if is_narrow else 2) * batch_size

    def require_intervals(self, coverage: float) -> Callable[[Array, Array, float, Array], Array]:
        """Return `intervals`, or raise `InputError` if they or `coverage` cannot be used."""
        if self.objective.n_outputs > 1:
            raise InputError("prediction intervals need a regressor, but the model is a classifier")
        if not 0 < coverage < 1:
            raise InputError(f"coverage is {coverage:g}; expected a number between 0 and 1")
        if self.intervals is None:
            raise InputError(
                "prediction intervals need a cascade, or a DBN with enough rows for a "
                "validation set"
            )
        return self.intervals

    def predict_interval(self, table: TypedTable, y_pred: Array, coverage: float) -> Array:
        """Return lower and upper bounds around `y_pred`, of shape (n_rows, 2).

        Intervals are calibrated without the expected excess, and then extended to `y_pred`.
        """
        scales = np.ones(len(table))
        if not self.excess_models:
            return self._compute_bounds(table, y_pred, coverage, scales)
        centers = replace(self, excess_models=[])(table, n_jobs=1).values
        lower, upper = self._compute_bounds(table, centers, coverage, scales).T
        return np.column_stack([np.minimum(lower, y_pred), np.maximum(upper, y_pred)])

    def _compute_bounds(
        self, table: TypedTable, y_pred: Array, coverage: float, scales: Array
    ) -> Array:
        intervals = self.require_intervals(coverage)
        batches = [
            intervals(self.encoding(table.take(batch)), y_pred[batch], coverage, scales[batch])
            for batch in make_batch_slices(len(table), INTERVAL_BATCH_SIZE)
        ]
        bounds = np.concatenate(batches)
        for extrapolation, indices in self._route_rows(table):
            rows = table.take(indices)
            features = extrapolation.rows.select_features(rows)
            row_scales = extrapolation.rows.compute_error_scales(rows)
            bounds[indices] = extrapolation.predictor._compute_bounds(
                features, y_pred[indices], coverage, row_scales
            )
        return bounds

    def select_explained_outputs(self, predictions: Predictions) -> Array:
        """Return the index of the output that is explained for each row."""
        if self.positive is None and self.objective.n_outputs > 2:
            return predictions.values
        last_output = self.objective.n_outputs - 1
        output = last_output if self.positive is None else self.positive
        return np.full(len(predictions.values), output)

    def describe_explained_output(self, schema: Schema) -> str:
        classes = schema.target.classes
        if classes is None:
            return "the prediction"
        if self.positive is None and len(classes) > 2:
            return "the probability of the predicted class"
        label = classes[-1 if self.positive is None else self.positive]
        return f"the probability of {str(label)!r}"

    def require_background(self, schema: Schema) -> Background:
        """Return `background`, or raise `InputError` with the reason why there is none."""
        if self.background:
            return self.background
        if not can_explain(schema):
            raise InputError(
                f"explanations support neither images nor more than {MAX_EXPLAINED_COLUMNS:,} "
                f"columns; the model has {len(schema.columns):,} input columns"
            )
        raise InputError(
            "explanations need background data, which a format-1 model file lacks; refit the model"
        )


@dataclass(frozen=True)
class Extrapolation:
    """A predictor for later rows or unseen groups, calibrated on splits that imitate them."""

    rows: ExtrapolatedRows
    predictor: Predictor[Any]
    main_weight: float  # of the main model's predictions, in a weighted mean with this one's


@dataclass(frozen=True, kw_only=True)
class FeatureMap[T]:
    """A transformer's counterpart of `Predictor`."""

    encoding: TableEncoding
    model: T

    extrapolated_columns: ClassVar[list[str]] = []


@dataclass(frozen=True, kw_only=True)
class Diagnostics[T]:
    """Information about the fit, which prediction never reads."""

    method: T  # the method-specific record, or None
    timed_out: bool = False
    outliers: Array = field(default_factory=lambda: np.empty(0, int))  # indices of excluded rows
    outlier_notice: str | None = None  # on extreme targets that were kept
    n_typing_errors: int = 0  # extreme targets that were replaced with a plausible value
