"""The LightGBM implementation of the boosting interface."""

from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.boosting.base import BoosterData, BoosterTrainer, NativeBooster
from dbcascade.boosting.lightgbm_text import parse_lightgbm_text
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.utils.arrays import Array

# The first two make the trees independent of the number of threads.
_FIXED_PARAMS = {"deterministic": True, "force_col_wise": True, "verbose": -1}


@dataclass(frozen=True)
class LightGBMBooster(NativeBooster):
    booster: lightgbm.Booster

    library = "lightgbm"

    def predict_margins(self, matrix: Array) -> Array:
        margins = self.booster.predict(matrix, raw_score=True, num_threads=1)
        return np.asarray(margins).reshape(len(matrix), -1)

    def to_bytes(self) -> bytes:
        return self.booster.model_to_string().encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        # Loading uses the thread count of LightGBM's last call, and OpenMP threads deadlock in a
        # forked process. Constructing a dummy dataset resets the count to 1.
        lightgbm.Dataset(np.zeros((1, 1)), params=_FIXED_PARAMS | {"num_threads": 1}).construct()
        return cls(lightgbm.Booster(model_str=data.decode()))


class LightGBMTrainer(BoosterTrainer):
    def __init__(
        self,
        params: dict[str, Any],
        train: BoosterData,
        validation: BoosterData | None,
        categorical_indices: list[int],
        *,
        threads: int = 1,
        device: str = "cpu",
    ) -> None:
        self._custom_objective = train.compute_derivatives if train.overrides_gradients else None
        self._validation_data = validation
        params = params | _FIXED_PARAMS | {"num_threads": threads, "objective": "none"}
        if not self._custom_objective:
            params |= train.targets.objective.get_booster_params("lightgbm")
        if train.monotonic_signs is not None:
            params["monotone_constraints"] = train.monotonic_signs.tolist()
            params |= {"linear_tree": False, "path_smooth": 0}  # both would violate the constraints

        def build_dataset(
            data: BoosterData, reference: lightgbm.Dataset | None
        ) -> lightgbm.Dataset:
            return lightgbm.Dataset(
                data.matrix,
                data.targets.values,
                weight=data.targets.weights,
                init_score=data.base_margin,
                categorical_feature=categorical_indices,
                reference=reference,
                params=params,
            )

        train_dataset = build_dataset(train, None)
        self._booster = lightgbm.Booster(params, train_dataset)
        self._is_round_empty: list[bool] = []  # True for each round that found no split
        if validation is not None:
            self._booster.add_valid(build_dataset(validation, train_dataset), "validation")

    def update(self) -> bool:
        is_empty = self._booster.update(fobj=self._custom_objective)
        self._is_round_empty.append(is_empty)
        return not is_empty

    def compute_validation_loss(self) -> float:
        custom_metric = self._evaluate_margins if self._custom_objective else None
        return float(self._booster.eval_valid(custom_metric)[0][2])

    def _evaluate_margins(self, margins: Array, _: object) -> tuple[str, float, bool]:
        """Return the name and value of the validation loss, and that lower is better."""
        assert self._validation_data
        return "loss", self._validation_data.targets.compute_loss(margins[:, None]), False

    def get_feature_gains(self) -> Array:
        return self._booster.feature_importance("gain")

    def to_native_booster(self, n_rounds: int) -> NativeBooster:
        return LightGBMBooster.from_bytes(self._dump_model(n_rounds).encode())

    def to_tree_arrays(self, n_rounds: int) -> TreeArrays:
        return parse_lightgbm_text(self._dump_model(n_rounds))

    def _dump_model(self, n_rounds: int) -> str:
        # LightGBM discards a round without a split, unless it is the first round.
        n_discarded = sum(self._is_round_empty[1:n_rounds])
        return self._booster.model_to_string(num_iteration=n_rounds - n_discarded)


TRAINER_CLASS = LightGBMTrainer
BOOSTER_CLASS = LightGBMBooster


def compute_feature_gains(matrix: Array, targets: Targets, rng: np.random.Generator) -> Array:
    """Return the total split gain of each column of `matrix` in a small, quickly trained model."""
    n_rounds = 30
    params = {
        "learning_rate": 0.2,
        "num_leaves": 12,
        "max_bin": 63,
        "feature_fraction": 0.4,
        "bin_construct_sample_cnt": 1500,
        "seed": int(rng.integers(2**30)),
    }
    raw_prior = targets.objective.apply_link(targets.compute_prior())
    train = BoosterData(matrix, targets, np.tile(raw_prior, (len(matrix), 1)))
    trainer = LightGBMTrainer(params, train, validation=None, categorical_indices=[])
    for _ in range(n_rounds):
        trainer.update()
    return trainer.get_feature_gains()
