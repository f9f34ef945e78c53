"""The XGBoost and LightGBM baselines, and XGBoost on a DBN's last hidden layer."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.estimator import FitResult
from dbcascade.base.monotonic_mixin import MonotonicMixin
from dbcascade.base.objective import Objective
from dbcascade.base.parameters import (
    Fraction,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
)
from dbcascade.base.predictor import Model, Predictor
from dbcascade.base.regressor import LossRegressor, RobustRegressor
from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.base import BoosterData, BoostingLibrary, NativeBooster, get_trainer_class
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.models.baselines.defaults import LIGHTGBM_SPACE, XGBOOST_SPACE
from dbcascade.models.dbn.base import BaseDBN
from dbcascade.neural_network.model import NetworkModel
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.errors import InputError
from dbcascade.utils.threads import resolve_n_jobs

# On a smaller matrix, synchronizing threads costs more than it saves, especially on busy CPUs.
MIN_PARALLEL_MATRIX_SIZE = 100_000


@dataclass(frozen=True)
class BoostedTrees(Model):
    trees: NativeBooster

    batch_size = 8192

    def predict(self, matrix: Array, objective: Objective) -> Array:
        margins = self.trees.predict_margins(matrix).astype(float)
        return objective.apply_inverse_link(objective.from_margins(margins))[None]


@estimator_dataclass
class BaseBooster(MonotonicMixin, InspectionMixin):
    """Base class for boosting baselines, whose parameters have the library's names and defaults."""

    _library: ClassVar[BoostingLibrary]

    n_estimators: PositiveInt = 100
    subsample: Fraction = 1.0
    colsample_bytree: Fraction = 1.0
    n_jobs: int | None = None

    def _fit_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        if self._monotonic_signs and data.targets.objective.overrides_booster_gradients:
            raise InputError(
                f"{self._library} cannot combine monotonic_cst with an absolute or quantile loss; "
                "the cascade can"
            )
        return super()._fit_predictor(data, rng)

    def _get_library_params(self) -> dict[str, Any]:
        """Return the training parameters that are specific to the library."""
        raise NotImplementedError

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        train = BoosterData(data.matrix, data.targets)
        if monotonic := data.monotonic_columns:
            signs = np.zeros(data.matrix.shape[1], int)
            signs[monotonic.indices] = monotonic.signs
            train = replace(train, monotonic_signs=signs)
        seed = int(rng.integers(2**30))
        return FitResult(self._fit_trees(train, data.categorical_indices, seed), None)

    def _fit_trees(
        self, train: BoosterData, categorical_indices: list[int], seed: int
    ) -> BoostedTrees:
        is_parallel = train.matrix.size >= MIN_PARALLEL_MATRIX_SIZE
        n_threads = resolve_n_jobs(self.n_jobs) if is_parallel else 1
        params = self._get_library_params() | {
            "subsample": self.subsample,
            "seed": seed,
            "colsample_bytree": self.colsample_bytree,
        }
        trainer_class = get_trainer_class(self._library)
        trainer = trainer_class(params, train, None, categorical_indices, threads=n_threads)
        is_stochastic = self.subsample < 1 or self.colsample_bytree < 1
        for _ in range(self.n_estimators):
            has_split = trainer.update()
            # With subsampling, a later round may find a split although this round found none.
            if not has_split and not is_stochastic:
                break
        return BoostedTrees(trainer.to_native_booster(self.n_estimators))


@estimator_dataclass
class BaseXGBoost(BaseBooster):
    """Base class for the XGBoost baselines."""

    _library = "xgboost"
    _search_space = XGBOOST_SPACE

    learning_rate: PositiveFloat = 0.3
    max_depth: PositiveInt = 6
    min_child_weight: NonNegativeFloat = 1.0
    reg_lambda: NonNegativeFloat = 1.0

    def _get_library_params(self) -> dict[str, Any]:
        return {
            "learning_rate": self.learning_rate,
            "max_depth": self.max_depth,
            "min_child_weight": self.min_child_weight,
            "reg_lambda": self.reg_lambda,
        }


@estimator_dataclass
class XGBoostBaseline(BaseXGBoost, TableClassifier):
    """XGBoost's classifier with its default hyperparameters."""


@estimator_dataclass
class XGBoostRegressionBaseline(BaseXGBoost, LossRegressor):
    """XGBoost's regressor with its default hyperparameters."""


@estimator_dataclass
class BaseLightGBM(BaseBooster):
    """Base class for the LightGBM baselines."""

    _library = "lightgbm"
    _search_space = LIGHTGBM_SPACE

    learning_rate: PositiveFloat = 0.1
    num_leaves: PositiveInt = 31
    min_child_samples: PositiveInt = 20
    reg_lambda: NonNegativeFloat = 0.0

    def _get_library_params(self) -> dict[str, Any]:
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_child_samples": self.min_child_samples,
            "reg_lambda": self.reg_lambda,
            "subsample_freq": int(self.subsample < 1),  # at 0, LightGBM ignores `subsample`
        }


@estimator_dataclass
class GBDTBaseline(BaseLightGBM, TableClassifier):
    """LightGBM's classifier with its default hyperparameters."""


@estimator_dataclass
class GBDTRegressionBaseline(BaseLightGBM, LossRegressor):
    """LightGBM's regressor with its default hyperparameters."""


def _compute_last_hidden_layer(network: NetworkModel, matrix: Array) -> Array:
    batches = make_batch_slices(len(matrix))
    activations = [network.compute_layer_outputs(matrix[batch])[-2] for batch in batches]
    return np.concatenate(activations, dtype=np.float32)


@dataclass(frozen=True)
class TreesOnNetwork(Model):
    """Boosted trees whose features are the activations of a network's last hidden layer."""

    network: NetworkModel
    trees: BoostedTrees

    def predict(self, matrix: Array, objective: Objective) -> Array:
        return self.trees.predict(_compute_last_hidden_layer(self.network, matrix), objective)

    def get_layer_sizes(self) -> list[list[int]]:
        return self.network.get_layer_sizes()


class BaseDBNXGBoost(BaseDBN):
    """Base class for the baselines that replace a DBN's output layer with XGBoost."""

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        result = super()._fit_model(data, rng)
        train = BoosterData(_compute_last_hidden_layer(result.model, data.matrix), data.targets)
        trees = XGBoostBaseline(n_jobs=1)._fit_trees(train, categorical_indices=[], seed=0)
        return FitResult(TreesOnNetwork(result.model, trees), result.diagnostics)

    def _get_network_model(self) -> NetworkModel:
        return self.predictor_.model.network


@estimator_dataclass
class DBNXGBoostBaseline(BaseDBNXGBoost, TableClassifier):
    """Default XGBoost on the last hidden layer of one DBN classifier."""


@estimator_dataclass
class DBNXGBoostRegressionBaseline(BaseDBNXGBoost, RobustRegressor):
    """Default XGBoost on the last hidden layer of one DBN regressor."""
