"""The base classes of the estimators that train one network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dbcascade.base.estimator import FitResult
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.parameters import (
    Auto,
    Depth,
    Device,
    ImageShape,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    RecipeName,
    estimator_dataclass,
)
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.splits import Split
from dbcascade.models.dbn.defaults import RECIPES, SEARCH_SPACE
from dbcascade.models.dbn.inputs import build_network_inputs, make_validation_split, plan_network
from dbcascade.models.dbn.overrides import NetworkOverrides
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.mlp import Network
from dbcascade.neural_network.model import NetworkModel
from dbcascade.neural_network.patch_features import PatchFeatureExtractor
from dbcascade.neural_network.training import TrainingHistory, fit_network
from dbcascade.utils.arrays import Array, make_batch_slices


@dataclass(frozen=True)
class NetworkDiagnostics:
    history: TrainingHistory


def build_network_result(
    model: NetworkModel,
    diagnostics: NetworkDiagnostics,
    data: TrainingData,
    validation_indices: Array,
) -> FitResult[Any, Any]:
    """Return `model` with its predictions for the validation rows, if there are any."""
    if not len(validation_indices):
        return FitResult(model, diagnostics)
    batches = [
        model.predict(data.matrix[validation_indices[batch]], data.targets.objective)
        for batch in make_batch_slices(len(validation_indices))
    ]
    out_of_fold = OutOfFoldPredictions(validation_indices, np.concatenate(batches, axis=1))
    return FitResult(model, diagnostics, out_of_fold)


def get_first_layer_filters(preprocessor: object, history: TrainingHistory) -> Array:
    """Return the patch filters if `preprocessor` has any, and otherwise the first RBM's weights."""
    if isinstance(preprocessor, PatchFeatureExtractor):
        return preprocessor.get_filter_images()
    return history.filters


@estimator_dataclass
class NetworkEstimator(InspectionMixin):
    """Base class for estimators that preprocess their input and train one network."""

    # By task and `NetworkOverrides.recipe_variant`.
    _recipes: ClassVar[Mapping[tuple[str, str], Any]] = RECIPES

    recipe: RecipeName = "modern"
    epochs: PositiveInt | Auto = "auto"
    learning_rate: PositiveFloat | Auto = "auto"

    @property
    def network_(self) -> Network:
        return self._get_network_model().network

    @property
    def histories_(self) -> list[TrainingHistory]:
        return [self.diagnostics_.method.history]

    def _get_network_model(self) -> NetworkModel:
        return self.predictor_.model

    def _get_recipe(self, data: TrainingData) -> Any:
        variant = NetworkOverrides.from_estimator(self).recipe_variant
        return self._recipes[data.targets.objective.task, variant]

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        recipe = self._get_recipe(data)
        plan = plan_network(data, recipe, NetworkOverrides.from_estimator(self), rng)
        preprocessor, inputs, config = build_network_inputs(data, plan, rng)
        split = make_validation_split(data, recipe, rng)
        network, diagnostics = self._train_network(inputs, data, split, config, rng)
        model = NetworkModel(preprocessor, network.get_member(0))
        return build_network_result(model, diagnostics, data, split.test)

    def _train_network(
        self,
        inputs: Array,
        data: TrainingData,
        split: Split,
        config: TrainingConfig,
        rng: np.random.Generator,
    ) -> tuple[Network, NetworkDiagnostics]:
        """Pre-train RBMs on `inputs` and fine-tune them. Other methods override this step."""
        network, history = fit_network(inputs, data.targets, [split], config, rng)
        return network, NetworkDiagnostics(history)

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        diagnostics = super()._collect_diagnostics(test, is_first_split)
        if losses := self.histories_[0].losses:
            diagnostics["curves"] = [losses]
        return diagnostics | {"widths": self.network_.widths, "parameters": self.network_.size}

    def _get_filters(self) -> Array:
        return get_first_layer_filters(self._get_network_model().preprocessor, self.histories_[0])


@estimator_dataclass
class BaseDBN(NetworkEstimator):
    """Base class for estimators with the architecture and image parameters of a DBN."""

    _search_space = SEARCH_SPACE

    width: PositiveInt | Auto = "auto"
    depth: Depth = 2
    pretrain_epochs: NonNegativeInt | Auto = "auto"
    augment: bool | Auto = "auto"
    image_shape: ImageShape = None
    scan: bool | Auto = "auto"
    device: Device = "cpu"
