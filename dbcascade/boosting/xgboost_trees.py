"""The XGBoost implementation of the boosting interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from dbcascade.boosting.base import BoosterData, BoosterTrainer, NativeBooster
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.boosting.xgboost_json import parse_xgboost_json
from dbcascade.utils.arrays import Array

# In matrix elements. A DMatrix is binned twice as fast as a QuantileDMatrix, but copies the data.
MAX_DMATRIX_SIZE = 2_000_000
# The base_score that corresponds to a margin of 0, for the objectives where it is not 0.
_ZERO_MARGIN_BASE_SCORES = {"binary:logistic": 0.5, "count:poisson": 1.0}


@dataclass(frozen=True)
class XGBoostBooster(NativeBooster):
    booster: xgboost.Booster

    library = "xgboost"

    def predict_margins(self, matrix: Array) -> Array:
        margins = self.booster.inplace_predict(
            matrix, predict_type="margin", validate_features=False
        )
        return np.reshape(margins, (len(matrix), -1))

    def to_bytes(self) -> bytes:
        return bytes(self.booster.save_raw("ubj"))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with xgboost.config_context(nthread=1):  # OpenMP threads deadlock in a forked process
            return cls(xgboost.Booster({"nthread": 1}, model_file=bytearray(data)))


class XGBoostTrainer(BoosterTrainer):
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
        params = params | {"nthread": threads, "objective": "reg:squarederror"}
        if not self._custom_objective:
            params |= train.targets.objective.get_booster_params("xgboost")
        if train.monotonic_signs is not None:
            params["monotone_constraints"] = tuple(train.monotonic_signs.tolist())
        if device == "cuda" and xgboost.build_info()["USE_CUDA"]:
            params["device"] = "cuda"
        has_base_margin = train.initial_predictions is not None
        if has_base_margin:
            # Without an intercept, the predicted margins are the sums of the trees alone.
            params["base_score"] = _ZERO_MARGIN_BASE_SCORES.get(params["objective"], 0.0)
        feature_types = np.full(train.matrix.shape[1], "q")
        feature_types[categorical_indices] = "c"

        def build_dmatrix(data: BoosterData, reference: xgboost.DMatrix | None) -> xgboost.DMatrix:
            options: dict[str, Any] = {
                "weight": _get_sample_weight(data),
                "base_margin": data.base_margin,
                "feature_types": feature_types.tolist() if categorical_indices else None,
                "enable_categorical": True,
                "nthread": threads,
            }
            if has_base_margin and train.matrix.size <= MAX_DMATRIX_SIZE:
                return xgboost.DMatrix(data.matrix, data.targets.values, **options)
            options |= {"max_bin": params.get("max_bin"), "ref": reference}
            return xgboost.QuantileDMatrix(data.matrix, data.targets.values, **options)

        # Labels are copied with the global thread count, which is slow when the cores are busy.
        with xgboost.config_context(nthread=threads):
            self._train = build_dmatrix(train, None)
            self._validation = [build_dmatrix(validation, self._train)] if validation else []
        self._booster = xgboost.Booster(params, [self._train, *self._validation])
        self._n_rounds = 0

    def update(self) -> bool:
        self._booster.update(self._train, self._n_rounds, self._custom_objective)
        self._n_rounds += 1
        return True  # a tree without a split still changes the predictions

    def compute_validation_loss(self) -> float:
        if self._custom_objective and self._validation_data:
            margins = self._booster.predict(self._validation[0], output_margin=True)
            return self._validation_data.targets.compute_loss(margins[:, None])
        evaluation = self._booster.eval(self._validation[0])  # such as "[0]\teval-logloss:0.25"
        return float(evaluation.rsplit(":", 1)[1])

    def to_native_booster(self, n_rounds: int) -> NativeBooster:
        booster = self._booster[:n_rounds]
        booster.set_param({"device": "cpu", "nthread": 1})
        return XGBoostBooster(booster)

    def to_tree_arrays(self, n_rounds: int) -> TreeArrays:
        return parse_xgboost_json(self._booster[:n_rounds].save_raw("json"))


def _get_sample_weight(data: BoosterData) -> Array | None:
    """Return None for uniform weights without a base margin, so as to match a default XGBoost.

    Any weights, even uniform ones, change the bin edges.
    """
    if data.initial_predictions is None and np.ptp(data.targets.weights) == 0:
        return None
    return data.targets.weights


TRAINER_CLASS = XGBoostTrainer
BOOSTER_CLASS = XGBoostBooster
