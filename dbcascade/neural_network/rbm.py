"""The restricted Boltzmann machine as a scikit-learn transformer."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import FittedState, TableEstimator, TableLike
from dbcascade.base.parameters import (
    Auto,
    Device,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
    resolve_auto,
)
from dbcascade.base.predictor import Diagnostics, FeatureMap
from dbcascade.neural_network.config import PretrainingConfig
from dbcascade.neural_network.contrastive_divergence import (
    RBMParameters,
    compute_gaussian_rate_divisor,
    fit_rbm,
    initialize_rbm,
)
from dbcascade.neural_network.mlp import affine, sigmoid
from dbcascade.preprocessing.scaling import Scaler, fit_scaler
from dbcascade.preprocessing.table_encoding import TableEncoder
from dbcascade.schema.shift import add_column_profiles
from dbcascade.utils.arrays import Array
from dbcascade.utils.devices import copy_to_host, gather_rows, get_device_namespace

BERNOULLI_LEARNING_RATE = 0.05


@dataclass(frozen=True)
class RBMTransform:
    """A fitted RBM, which maps a feature matrix to the probabilities of the hidden units."""

    scaler: Scaler | None  # None if the training data already lay in [0, 1]
    weights: Array  # (n_hidden, n_visible)
    visible_biases: Array
    hidden_biases: Array

    def get_layer_sizes(self) -> list[list[int]]:
        return []

    def __call__(self, matrix: Array) -> Array:
        visible = self.scaler(matrix) if self.scaler else np.nan_to_num(matrix)
        return sigmoid(affine(visible.astype(float), self.weights.T, self.hidden_biases))


@fill_docstring()
@estimator_dataclass
class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):
    """A restricted Boltzmann machine, which learns binary hidden units by contrastive divergence.

    Bernoulli units read data in [0, 1] unchanged. Other data is scaled: to [0, 1] for Bernoulli
    units, and by its median and interquartile range for Gaussian units.

    Parameters
    ----------
    n_components : int
        The number of hidden units.
    visible : {"auto", "bernoulli", "gaussian"}
        The type of the visible units. "auto" is Bernoulli if the data lies in [0, 1].
    gibbs_steps : int
        The number of Gibbs sampling steps, the k of CD-k.
    epochs : int
        The number of passes over the data.
    learning_rate : float or "auto"
        "auto" is 0.05 for Bernoulli units, and a tenth of that or less for Gaussian units.
    batch_size : int
        The number of rows in each mini-batch.
    momentum : float
        The momentum, which is limited to 0.5 for the first quarter of training.
    weight_cost : float
        The L2 penalty on the parameters.
    $device
    $common_parameters

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_visible_units)
        The weights.
    intercept_visible_, intercept_hidden_ : ndarray
        The biases.
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import RBM
    >>> X, _ = load_iris(return_X_y=True)
    >>> RBM(n_components=3, random_state=0).fit_transform(X).shape
    (150, 3)
    """

    n_components: PositiveInt = field(default=128, kw_only=False)
    visible: Literal["auto", "bernoulli", "gaussian"] = "auto"
    gibbs_steps: PositiveInt = 1
    epochs: NonNegativeInt = 10
    learning_rate: PositiveFloat | Auto = "auto"
    batch_size: PositiveInt = 100
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_cost: NonNegativeFloat = 2e-4
    device: Device = "cpu"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Learn the hidden units from the rows of `X`. `y` is ignored."""
        return self._fit(X, None)

    def transform(self, X: TableLike) -> Array:
        """Return the activation probabilities, of shape (n_rows, n_components)."""
        matrix = self._encode_input(X)
        return self.predictor_.model(matrix)

    @property
    def components_(self) -> Array:
        return self.predictor_.model.weights

    @property
    def intercept_visible_(self) -> Array:
        return self.predictor_.model.visible_biases

    @property
    def intercept_hidden_(self) -> Array:
        return self.predictor_.model.hidden_biases

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _compute_fitted_state(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> FittedState:
        rng = self._create_rng()
        table = self._read_training_input(X)
        encoding = TableEncoder().fit(table).encoding_
        matrix = encoding(table)
        is_in_unit_range = bool(matrix.min() >= 0 and matrix.max() <= 1)
        is_gaussian = not is_in_unit_range if self.visible == "auto" else self.visible == "gaussian"
        scaler = None
        if is_gaussian or not is_in_unit_range:
            scaling = "robust" if is_gaussian else "min-max"
            scaler = fit_scaler(matrix, encoding.categorical_indices, scaling, rng)
            matrix = scaler(matrix)
        weights, visible_biases, hidden_biases = self._train(matrix, is_gaussian, rng)
        model = RBMTransform(scaler, weights[0].T, visible_biases.ravel(), hidden_biases.ravel())
        return FittedState(
            add_column_profiles(table.schema, table),
            FeatureMap(encoding=encoding, model=model),
            Diagnostics(method=None),
        )

    def _train(self, visible: Array, is_gaussian: bool, rng: np.random.Generator) -> RBMParameters:
        n_rows, n_visible = visible.shape
        divisor = compute_gaussian_rate_divisor(n_visible) if is_gaussian else 1
        config = PretrainingConfig(
            epochs=self.epochs,
            learning_rate=resolve_auto(self.learning_rate, BERNOULLI_LEARNING_RATE / divisor),
            batch_size=self.batch_size,
            momentum=self.momentum,
            weight_cost=self.weight_cost,
            gibbs_steps=self.gibbs_steps,
            gaussian=is_gaussian,
        )
        xp = get_device_namespace(self.device)
        initial = initialize_rbm(1, n_visible, self.n_components, 0.01, rng)
        initial = RBMParameters(*map(xp.asarray, initial))
        read_batch = partial(gather_rows, xp.asarray(visible))
        fitted = fit_rbm(initial, read_batch, [np.arange(n_rows)], config, rng, "RBM")
        return RBMParameters(*map(copy_to_host, fitted))
