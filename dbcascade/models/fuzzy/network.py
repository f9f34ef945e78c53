"""The fuzzy neural network: bell membership functions followed by one hidden layer."""

import reprlib
from typing import Any, Literal

import numpy as np

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import FitResult
from dbcascade.base.parameters import (
    Auto,
    Device,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
    resolve_auto,
)
from dbcascade.base.training_data import TrainingData
from dbcascade.io.dataset import Dataset
from dbcascade.models.dbn.base import NetworkDiagnostics, NetworkEstimator, build_network_result
from dbcascade.models.dbn.defaults import InputProperties
from dbcascade.models.dbn.inputs import make_validation_split
from dbcascade.models.dbn.overrides import NETWORK_DOCS, NetworkOverrides
from dbcascade.models.fuzzy.defaults import FUZZY_NETWORK_RECIPES
from dbcascade.models.fuzzy.memberships import Bells, MembershipEncoding, fit_bells
from dbcascade.neural_network.contrastive_divergence import initialize_rbm
from dbcascade.neural_network.model import NetworkModel
from dbcascade.neural_network.pretraining import build_network
from dbcascade.neural_network.training import fine_tune
from dbcascade.utils.arrays import make_batch_slices
from dbcascade.utils.devices import get_device_namespace
from dbcascade.utils.errors import InputError

BATCH_SIZE = 512  # rows; bounds the arrays of shape (n_rows, n_features, n_classes)
MAX_PLOTTED_FEATURES = 6

BellParameter = float | list[float] | list[list[float]] | Auto
PositiveBellParameter = PositiveFloat | list[PositiveFloat] | list[list[PositiveFloat]] | Auto


@fill_docstring(NETWORK_DOCS)
@estimator_dataclass
class FuzzyNeuralClassifier(NetworkEstimator, TableClassifier):
    """A network with one hidden layer, whose inputs are each feature's membership in each class.

    Parameters
    ----------
    width : int or "auto"
        The number of hidden units.
    activation : {"swish", "relu"}
        The activation function of the hidden units.
    aggregation : {"all", "sum", "product"}
        Whether the inputs are all the memberships, or their sum or product for each class.
    z, e, l : float, list or "auto"
        The centers, widths and slopes of the bell membership functions, in the features' original
        units: one number, one for each class, or one for each feature and class. "auto" fits them.
    $fine_tuning_parameters
    $recipe
    $device
    $decision_parameters
    $decision_time_column
    $class_weight
    $common_parameters

    Attributes
    ----------
    bells_ : Bells
        The `centres`, `widths` and `slopes`, each of shape (n_features, n_classes).
    $network_attributes
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import FuzzyNeuralClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FuzzyNeuralClassifier(random_state=0).fit(X, y)
    >>> model.bells_.centres[2].round(1)  # the mean petal length of each species
    array([1.5, 4.3, 5.6])
    >>> model.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    _use_float64 = True

    width: PositiveInt | Auto = "auto"
    activation: Literal["swish", "relu"] = "swish"
    aggregation: Literal["all", "sum", "product"] = "all"
    z: BellParameter = "auto"
    e: PositiveBellParameter = "auto"
    l: PositiveBellParameter = "auto"  # noqa: E741
    device: Device = "cpu"

    @property
    def bells_(self) -> Bells:
        return self.predictor_.model.preprocessor.bells

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        recipe = FUZZY_NETWORK_RECIPES[self.recipe]
        column_indices = np.setdiff1d(np.arange(data.matrix.shape[1]), data.categorical_indices)
        bells = fit_bells(data.matrix[:, column_indices], data.targets)
        self._override_bell_parameters(bells)
        encoding = MembershipEncoding(
            column_indices, bells, self.aggregation, recipe.centers_memberships
        )
        batches = make_batch_slices(len(data.matrix), BATCH_SIZE)
        inputs = np.concatenate([encoding(data.matrix[batch]) for batch in batches])

        n_rows, n_inputs = inputs.shape
        default_config = recipe.configure_network(InputProperties(n_rows=n_rows, n_inputs=n_inputs))
        config = NetworkOverrides.from_estimator(self).apply_to(default_config)
        split = make_validation_split(data, recipe, rng)
        hidden_layer = initialize_rbm(1, n_inputs, config.widths[0], init_std=1, rng=rng)
        n_outputs = data.targets.objective.n_outputs
        initial_network = build_network([hidden_layer], n_outputs, self.activation, rng)
        device_inputs = get_device_namespace(self.device).asarray(inputs)
        network, history = fine_tune(
            initial_network, device_inputs, data.targets, [split], config, rng, "network"
        )
        model = NetworkModel(encoding, network.get_member(0))
        return build_network_result(model, NetworkDiagnostics(history), data, split.test)

    def _override_bell_parameters(self, bells: Bells) -> None:
        """Broadcast each of `z`, `e` and `l` that is not "auto" into its array in `bells`."""
        n_features, n_classes = bells.centres.shape
        for name, array in {"z": bells.centres, "e": bells.widths, "l": bells.slopes}.items():
            value = getattr(self, name)
            try:
                array[...] = resolve_auto(value, array)
            except ValueError:
                raise InputError(
                    f"{name} is {reprlib.repr(value)}; expected one number, one for each of the "
                    f"{n_classes} classes, or such a list for each of the {n_features} features"
                ) from None

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        diagnostics = super()._collect_diagnostics(test, is_first_split)
        if not is_first_split:
            return diagnostics
        feature_names = self.predictor_.encoding.get_feature_names(self.schema_)
        column_indices = self.predictor_.model.preprocessor.column_indices[:MAX_PLOTTED_FEATURES]
        bells = self.bells_
        parameters = np.stack([bells.centres, bells.widths, bells.slopes], axis=1)
        parameters_by_feature = {
            feature_names[column_index]: parameters[index].tolist()
            for index, column_index in enumerate(column_indices)
        }
        return diagnostics | {
            "bells": parameters_by_feature,
            "bell_classes": self.classes_.tolist(),
        }
