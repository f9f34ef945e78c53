"""The fitted cascade, from a feature matrix to the predictions of its last layer.

The networks and the auxiliary models together are the base models, whose predictions are blended.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from dbcascade.base.monotonic import MonotonicColumns
from dbcascade.base.objective import Objective
from dbcascade.base.predictor import Model
from dbcascade.boosting.base import NativeBooster
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.models.cascade.extractor import FeatureExtractor
from dbcascade.models.cascade.prediction_plan import PredictionPlan, make_prediction_plan
from dbcascade.models.cascade.tree_blend import TreeBlend
from dbcascade.preprocessing.feature_selection import FeatureSelection
from dbcascade.preprocessing.hashed_lookup import HashedLookupTable
from dbcascade.preprocessing.pairwise_features import ArithmeticFeatures, PairwiseDifferences
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.schema.schema import TypedTable
from dbcascade.utils.arrays import Array
from dbcascade.utils.caches import CacheFreePickling


class AuxiliaryModel(ABC):
    """A model that joins the networks in a cascade's blends."""

    # Whether it respects monotonic constraints. Otherwise the constrained columns are hidden.
    is_monotonic: ClassVar[bool] = False

    @abstractmethod
    def predict(self, matrix: Array, text_columns: Sequence[Array], objective: Objective) -> Array:
        """Return predictions of shape (n_rows, n_outputs)."""


class AuxiliaryFit(NamedTuple):
    model: AuxiliaryModel  # fitted on all rows
    out_of_fold: Array  # (n_validation_rows, n_outputs), in row order
    is_fallback: bool = False  # whether the blend's prior gives it no weight


class CustomLearner(ABC):
    """A fitted estimator from the parameter `learners`, which replaces a booster."""

    @abstractmethod
    def predict(self, matrix: Array) -> Array:
        """Return predictions of shape (n_rows, n_outputs)."""


@dataclass(frozen=True)
class LayerInputs:
    """Everything that a layer may read about some rows."""

    matrix: Array  # (n_rows, n_columns)
    features: Array  # (n_folds or 1, n_rows, n_selected_features)
    previous_predictions: Array | None = None  # (n_learners, n_rows, n_outputs)
    blended: Array | None = None  # raw predictions, (n_rows, n_outputs)
    monotonic_values: Array | None = None  # from `MonotonicColumns.select`; `matrix` hides them

    @classmethod
    def from_matrix(cls, matrix: Array) -> LayerInputs:
        return cls(matrix, np.empty((1, len(matrix), 0), np.float32))

    def add_predictions(
        self,
        base_predictions: list[Array],
        previous_predictions: list[Array],
        blend: Array | None,
        objective: Objective,
    ) -> LayerInputs:
        """Return the inputs of the next layer, whose blend weights are `blend`."""
        blended = None
        if blend is not None:
            blended = objective.blend(blend, np.stack(base_predictions + previous_predictions))
        previous = np.stack(previous_predictions) if previous_predictions else None
        return replace(self, previous_predictions=previous, blended=blended)

    def take_predictions(self, indices: Array) -> LayerInputs:
        """Give row i the previous predictions and the blend of row `indices[i]`."""
        previous = self.previous_predictions
        return replace(
            self,
            previous_predictions=None if previous is None else previous[:, indices],
            blended=None if self.blended is None else self.blended[indices],
        )


@dataclass(frozen=True, kw_only=True)
class FoldLearner:
    """One learner of a layer, fitted on one fold."""

    fold: int
    reads_columns: bool
    column_selection: FeatureSelection | None  # on a very wide table
    scaler: Scaler | None  # for a learner with linear leaves
    engineered_features: ArithmeticFeatures | HashedLookupTable | None
    feature_indices: Array  # among the networks' selected features
    prior: Array | None  # raw predictions to start from, (n_outputs,); None starts from the blend
    # None if no tree reduced the loss. Format-1 files hold native boosters.
    model: TreeArrays | NativeBooster | CustomLearner | None = None

    def transform_columns(self, matrix: Array, indices: Array | slice) -> Array:
        """Select and scale the columns of the rows of `matrix` at `indices`."""
        columns = (self.column_selection(matrix) if self.column_selection else matrix)[indices]
        return self.scaler(columns) if self.scaler else columns

    def build_matrix(
        self, inputs: LayerInputs, indices: Array | slice, objective: Objective
    ) -> Array:
        blocks = [block for block, _ in self.build_blocks(inputs, indices, objective)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1, dtype=np.float32)

    def build_blocks(
        self, inputs: LayerInputs, indices: Array | slice, objective: Objective
    ) -> list[tuple[Array, bool]]:
        """Return each block of features, and whether it depends on a monotonic column."""
        blocks = []
        if self.reads_columns:
            blocks.append((self.transform_columns(inputs.matrix, indices), False))
        if inputs.monotonic_values is not None:
            blocks.append((inputs.monotonic_values[indices], True))
        if len(self.feature_indices):
            features = inputs.features[self.fold % len(inputs.features)]
            blocks.append((features.take(self.feature_indices, axis=1)[indices], False))
        if inputs.previous_predictions is not None:
            previous_predictions = inputs.previous_predictions[:, indices, -objective.n_margins :]
            blocks.extend((block, True) for block in previous_predictions)
        if self.engineered_features:
            blocks.append((self.engineered_features(inputs.matrix[indices]), False))
        return blocks

    def get_initial_predictions(self, inputs: LayerInputs, indices: Array | slice) -> Array:
        """Return the raw predictions that the trees add to."""
        if self.prior is not None:
            return self.prior[None].repeat(len(inputs.matrix), axis=0)[indices]
        assert inputs.blended is not None
        return inputs.blended[indices]

    def predict(self, inputs: LayerInputs, indices: Array | slice, objective: Objective) -> Array:
        if isinstance(self.model, CustomLearner):
            return self.model.predict(self.build_matrix(inputs, indices, objective))
        raw_predictions = self.get_initial_predictions(inputs, indices)
        if self.model:
            margins = self.model.predict_margins(self.build_matrix(inputs, indices, objective))
            raw_predictions = raw_predictions + objective.from_margins(margins)
        return objective.apply_inverse_link(raw_predictions)


@dataclass(frozen=True)
class Layer:
    blend: Array | None  # a weight for each base model, then each learner of the previous layer
    learners: list[list[FoldLearner]]  # by learner, then fold

    @property
    def fold_learners(self) -> list[FoldLearner]:
        return [fold for folds in self.learners for fold in folds]

    def predict(self, inputs: LayerInputs, objective: Objective) -> list[Array]:
        """Return each learner's predictions, averaged over its folds."""
        return [
            np.stack([fold.predict(inputs, slice(None), objective) for fold in folds]).mean(axis=0)
            for folds in self.learners
        ]


@dataclass(frozen=True)
class Cascade(CacheFreePickling, Model):
    extractor: FeatureExtractor | None
    pairwise_differences: PairwiseDifferences | None  # appended to the columns that layers read
    auxiliary_models: list[AuxiliaryModel]
    layers: list[Layer]
    monotonic_columns: MonotonicColumns | None = None
    tree_blend: TreeBlend | None = None

    def predict_table(self, table: TypedTable, matrix: Array, objective: Objective) -> Array:
        return self.predict(matrix, objective, table.text_columns)

    def predict(
        self, matrix: Array, objective: Objective, text_columns: Sequence[Array] = ()
    ) -> Array:
        full_matrix, monotonic_values = matrix, None
        if self.monotonic_columns:
            monotonic_values = self.monotonic_columns.select(matrix)
            matrix = self.monotonic_columns.hide(matrix)
        columns = self.pairwise_differences(matrix) if self.pairwise_differences else matrix
        inputs = replace(LayerInputs.from_matrix(columns), monotonic_values=monotonic_values)
        plan = self._get_plan(inputs, objective) or self
        base_predictions = []
        if plan.extractor:
            features, raw_predictions = plan.extractor(matrix)
            inputs = replace(inputs, features=features)
            if len(raw_predictions):
                base_predictions += list(objective.apply_inverse_link(raw_predictions).mean(axis=1))
        for model in self.auxiliary_models:
            model_matrix = full_matrix if model.is_monotonic else matrix
            base_predictions.append(model.predict(model_matrix, text_columns, objective))
        predictions: list[Array] = []
        for layer in plan.layers:
            inputs = inputs.add_predictions(base_predictions, predictions, layer.blend, objective)
            predictions = layer.predict(inputs, objective)
        outputs = np.stack(predictions)
        return self.tree_blend(outputs, matrix, objective) if self.tree_blend else outputs

    def _get_plan(self, inputs: LayerInputs, objective: Objective) -> PredictionPlan | None:
        n_columns = inputs.matrix.shape[1]
        if n_columns not in self._plans_by_width:
            self._plans_by_width[n_columns] = make_prediction_plan(self, inputs, objective)
        return self._plans_by_width[n_columns]

    @cached_property
    def _plans_by_width(self) -> dict[int, PredictionPlan | None]:
        return {}

    def has_blend_weight(self, index: int) -> bool:
        """Return whether any layer's blend gives weight to the base model at `index`."""
        return any(layer.blend is not None and layer.blend[index] for layer in self.layers)

    def get_layer_sizes(self) -> list[list[int]]:
        return self.extractor.get_layer_sizes() if self.extractor else []
