"""The CatBoost baselines. CatBoost is an optional dependency, so it is imported on first use."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.estimator import FitResult
from dbcascade.base.parameters import (
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
)
from dbcascade.base.regressor import TableRegressor
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.models.baselines.adapter import FittedEstimatorAdapter
from dbcascade.models.baselines.defaults import CATBOOST_SPACE
from dbcascade.utils.arrays import Array
from dbcascade.utils.threads import resolve_n_jobs


def _build_pool(matrix: Array, categorical_indices: list[int], **pool_params: Any) -> Any:
    """Pass category codes as integers, so that CatBoost applies its own categorical encodings."""
    import catboost

    frame = pd.DataFrame(matrix)
    for index in categorical_indices:
        frame[index] = frame[index].fillna(-1).astype(int)
    return catboost.Pool(frame, cat_features=categorical_indices, thread_count=1, **pool_params)


@estimator_dataclass
class BaseCatBoost(InspectionMixin):
    """Base class for the CatBoost baselines, whose parameters have CatBoost's names."""

    _estimator_class_name: ClassVar[str]
    _search_space = CATBOOST_SPACE

    n_estimators: PositiveInt = 1000
    learning_rate: PositiveFloat | None = None  # None: CatBoost chooses it from the dataset's size
    max_depth: PositiveInt = 6
    l2_leaf_reg: NonNegativeFloat | None = None  # None: CatBoost's default
    n_jobs: int | None = None

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> FitResult[Any, Any]:
        import catboost

        estimator = getattr(catboost, self._estimator_class_name)(
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            l2_leaf_reg=self.l2_leaf_reg,
            random_seed=int(rng.integers(2**30)),
            thread_count=resolve_n_jobs(self.n_jobs),
            logging_level="Silent",
            allow_writing_files=False,
        )
        build_pool = partial(_build_pool, categorical_indices=data.categorical_indices)
        estimator.fit(
            build_pool(data.matrix, label=data.targets.values, weight=data.targets.weights)
        )
        return FitResult(FittedEstimatorAdapter(estimator, build_pool, {"thread_count": 1}), None)


@estimator_dataclass
class CatBoostBaseline(BaseCatBoost, TableClassifier):
    """CatBoost's classifier with its default hyperparameters."""

    _estimator_class_name = "CatBoostClassifier"


@estimator_dataclass
class CatBoostRegressionBaseline(BaseCatBoost, TableRegressor):
    """CatBoost's regressor with its default hyperparameters."""

    _estimator_class_name = "CatBoostRegressor"
