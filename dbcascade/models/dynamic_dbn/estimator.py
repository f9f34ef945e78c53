"""A deep belief network that selects its own widths and depth."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.parameters import (
    Auto,
    Depth,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
    resolve_auto,
)
from dbcascade.base.training_data import TrainingData
from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.splits import Split
from dbcascade.models.dbn.base import NetworkDiagnostics, NetworkEstimator
from dbcascade.models.dbn.overrides import NETWORK_DOCS
from dbcascade.models.dynamic_dbn.defaults import RECIPES, UNIT_PENALTY
from dbcascade.models.dynamic_dbn.growth import GrowthConfig, GrowthHistory
from dbcascade.models.dynamic_dbn.stack import RBMStack
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.mlp import Network
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class GrowthDiagnostics(NetworkDiagnostics):
    growth: list[GrowthHistory]  # one for each layer


@fill_docstring(NETWORK_DOCS)
@estimator_dataclass
class DynamicDBNClassifier(NetworkEstimator, TableClassifier):
    """A DBN that selects its own architecture by growing and pruning units and adding layers.

    Each RBM starts with ten hidden units.

    Parameters
    ----------
    u : float or "auto"
        The exponent of the paper's growth threshold. "auto" is 3.9 in the paper's recipe, and
        otherwise a scale-free rule that keeps new units if they improve a validation score.
    layer_threshold : float or "auto"
        Layers are added while their total energy is above this value. "auto" is -1500 in the
        paper's recipe; otherwise the validation loss of a short fine-tuning run decides.
    max_units : int
        The maximum number of units in each hidden layer.
    max_layers : int
        The maximum number of hidden layers.
    growth_epochs : int or "auto"
        The maximum number of epochs for each RBM while it grows.
    retrain_epochs : int or "auto"
        The number of epochs for each RBM after each pruning round.
    $fine_tuning_parameters
    $recipe
    $decision_parameters
    $decision_time_column
    $class_weight
    $common_parameters

    Attributes
    ----------
    growth_ : list of GrowthHistory
        For each layer, its `widths` by epoch, its `pruning` curves and its `energy`.
    $network_attributes
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import DynamicDBNClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DynamicDBNClassifier(random_state=0).fit(X, y)
    >>> model.growth_[0].widths[0]
    10
    >>> model.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    _recipes = RECIPES

    u: PositiveFloat | Auto = "auto"
    layer_threshold: float | Auto = "auto"
    max_units: PositiveInt = 1500
    max_layers: Depth = 3
    growth_epochs: PositiveInt | Auto = "auto"
    retrain_epochs: NonNegativeInt | Auto = "auto"

    @property
    def growth_(self) -> list[GrowthHistory]:
        return self.diagnostics_.method.growth

    def _train_network(
        self,
        inputs: Array,
        data: TrainingData,
        split: Split,
        config: TrainingConfig,
        rng: np.random.Generator,
    ) -> tuple[Network, NetworkDiagnostics]:
        recipe = self._get_recipe(data)
        growth_epochs = resolve_auto(self.growth_epochs, recipe.growth_epochs)
        growth_config = GrowthConfig(
            pretraining=replace(config.pretraining, epochs=growth_epochs),
            growth_exponent=resolve_auto(self.u, recipe.growth_exponent),
            unit_penalty=UNIT_PENALTY,
            max_units=self.max_units,
            retrain_epochs=resolve_auto(self.retrain_epochs, recipe.retrain_epochs),
        )
        stack = RBMStack(inputs, data, split, config, growth_config, rng)
        threshold = resolve_auto(self.layer_threshold, recipe.layer_threshold)
        if threshold is None:
            stack.add_layers_by_validation_loss(self.max_layers)
        else:
            stack.add_layers_by_energy(threshold, self.max_layers)
        network, history = stack.train_network(config.epochs)
        return network, GrowthDiagnostics(history, stack.histories)

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        diagnostics = super()._collect_diagnostics(test, is_first_split)
        return diagnostics | {"growth": [asdict(history) for history in self.growth_]}
