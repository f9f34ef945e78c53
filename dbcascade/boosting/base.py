"""The library-independent interface to gradient boosting: hyperparameters, data and trainers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.libraries import import_library

BoostingLibrary = Literal["xgboost", "lightgbm"]


@dataclass(frozen=True, kw_only=True)
class BoostingConfig:
    """The hyperparameters of one boosting run with early stopping."""

    library: BoostingLibrary
    params: dict[str, Any]  # passed to the library
    max_rounds: int
    n_iter_no_change: int  # stop after this many rounds without an improved validation loss
    min_relative_improvement: float = 1e-3  # as a fraction of the best validation loss
    n_probe_folds: int | None = None  # skip the other folds if no round improves on this many


@dataclass(frozen=True)
class BoosterData:
    """The training or validation rows of a booster."""

    matrix: Array
    targets: Targets
    # Raw predictions to boost from, of shape (n_rows, n_outputs). None uses the library's default.
    initial_predictions: Array | None = None
    monotonic_signs: Array | None = None  # for each column: 1, -1, or 0 for no constraint

    @property
    def base_margin(self) -> Array | None:
        """`initial_predictions` for the libraries: (n_rows,), or (n_rows, n_classes) if over 2."""
        if self.initial_predictions is None:
            return None
        margins = self.targets.objective.to_margins(self.initial_predictions)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    @property
    def overrides_gradients(self) -> bool:
        """Whether a booster of these rows uses `compute_derivatives`, not its own objective."""
        has_base_margin = self.initial_predictions is not None
        return has_base_margin and self.targets.objective.overrides_booster_gradients

    def compute_derivatives(self, margins: Array, _: object) -> tuple[Array, Array]:
        """Return weighted gradients and Hessians, as a custom objective of either library does.

        The mean Hessian is 1, so penalties and leaf sizes mean what they do for squared error.
        """
        objective, y, weights = self.targets.objective, self.targets.values, self.targets.weights
        gradients = objective.compute_gradient(margins[:, None], y)[:, 0]
        hessians = objective.compute_hessian(margins[:, None], y)[:, 0]
        row_scales = weights / hessians.mean()
        return gradients * row_scales, hessians * row_scales

    def subsample(self, max_rows: int, rng: np.random.Generator) -> BoosterData:
        indices = subsample_indices(np.arange(len(self.matrix)), max_rows, rng)
        initial_predictions = self.initial_predictions
        if initial_predictions is not None:
            initial_predictions = initial_predictions[indices]
        targets = self.targets.take(indices)
        return BoosterData(self.matrix[indices], targets, initial_predictions, self.monotonic_signs)


class NativeBooster(ABC):
    """A fitted booster that predicts on one thread and is stored in its library's own format."""

    library: ClassVar[BoostingLibrary]

    @abstractmethod
    def predict_margins(self, matrix: Array) -> Array:
        """Return what the trees add to any initial predictions, with shape (n_rows, n_margins)."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def from_bytes(cls, data: bytes) -> Self: ...


class BoosterTrainer(ABC):
    """Train a booster one round at a time. The constructor bins the features."""

    @abstractmethod
    def __init__(
        self,
        params: dict[str, Any],
        train: BoosterData,
        validation: BoosterData | None,
        categorical_indices: list[int],
        *,
        threads: int = 1,
        device: str = "cpu",
    ) -> None: ...

    @abstractmethod
    def update(self) -> bool:
        """Run one boosting round. Return False if it found no split and changed no prediction."""

    @abstractmethod
    def compute_validation_loss(self) -> float:
        """Return the objective's loss on the validation rows."""

    @abstractmethod
    def to_native_booster(self, n_rounds: int) -> NativeBooster:
        """Return the booster of the first `n_rounds` rounds."""

    @abstractmethod
    def to_tree_arrays(self, n_rounds: int) -> TreeArrays:
        """Return the trees of the first `n_rounds` rounds.

        The training data must have `initial_predictions`, because the arrays hold no intercept.
        """


def get_trainer_class(library: BoostingLibrary) -> type[BoosterTrainer]:
    """Import `library` on first use, and return its trainer class."""
    return import_library(f"dbcascade.boosting.{library}_trees").TRAINER_CLASS


def get_booster_class(library: BoostingLibrary) -> type[NativeBooster]:
    """Import `library` on first use, and return its booster class."""
    return import_library(f"dbcascade.boosting.{library}_trees").BOOSTER_CLASS
