"""A plain linear model and a plain booster, on which a blend can fall back.

Both work on the target's own scale and on unsquashed columns. They therefore fit an exact sum or a
rare segment, which the log link and the scaling of the other models distort.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dbcascade.base.objective import Objective
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.base import BoosterData, BoostingConfig
from dbcascade.boosting.early_stopping import fit_boosters
from dbcascade.boosting.tree_arrays import BoosterGroup, TreeArrays
from dbcascade.model_selection.splits import Split, concatenate_in_row_order
from dbcascade.models.cascade.folds import get_validation_indices
from dbcascade.models.cascade.linear import LinearFit, fit_linear, fit_ridge
from dbcascade.models.cascade.model import AuxiliaryFit, AuxiliaryModel
from dbcascade.preprocessing.scaling import Scaler, fit_scaler
from dbcascade.utils.arrays import Array
from dbcascade.utils.caches import CacheFreePickling

# The linear model clips a column this many training ranges outside its training range. Only a
# nearly exact regression gets the second number, since a typing error then has a large effect.
EXTRAPOLATION_SPANS = 0.5
EXACT_EXTRAPOLATION_SPANS = 10
MIN_EXACT_SCORE = 0.99
LOGISTIC_PENALTIES = (300, 30, 3, 0.3, 0.03)
RIDGE_PENALTIES = (1e-6, 1e-2, 1, 10, 100, 1000)
BOOSTER_CONFIG = BoostingConfig(
    library="xgboost",
    params={"learning_rate": 0.3, "max_depth": 6, "max_bin": 512},
    max_rounds=100,
    n_iter_no_change=5,
)


@dataclass(frozen=True)
class LinearModel(AuxiliaryModel):
    scaler: Scaler
    input_bounds: tuple[float, float]  # of the scaled inputs
    weights: Array  # (n_inputs, n_margins)
    intercepts: Array  # (n_outputs,)

    is_monotonic = True

    def predict(self, matrix: Array, text_columns: Sequence[Array], objective: Objective) -> Array:
        inputs = self.scaler(matrix).astype(float)
        scaled_columns = inputs[:, : len(self.scaler.columns)]
        scaled_columns.clip(*self.input_bounds, out=scaled_columns)
        margins = inputs @ self.weights
        return objective.convert_linear_outputs(self.intercepts + objective.from_margins(margins))


@dataclass(frozen=True)
class PlainBooster(CacheFreePickling, AuxiliaryModel):
    trees: list[TreeArrays]  # by fold
    intercept: float

    @cached_property
    def _boosters(self) -> BoosterGroup:
        return BoosterGroup(self.trees)

    def predict(self, matrix: Array, text_columns: Sequence[Array], objective: Objective) -> Array:
        margins = self._boosters.predict_margins(matrix).mean(axis=0)
        return objective.convert_linear_outputs(self.intercept + margins)


def fit_linear_model(
    data: TrainingData, splits: Sequence[Split], n_jobs: int | None, rng: np.random.Generator
) -> AuxiliaryFit:
    """Fit ridge or logistic regression, with the penalty that validates best."""
    scaler = fit_scaler(data.matrix, data.categorical_indices, "min-max", rng)
    spans = np.where(np.isfinite(scaler.scales), scaler.scales, 0)
    n_spans = 1 + 2 * EXACT_EXTRAPOLATION_SPANS
    centers = scaler.centers - EXACT_EXTRAPOLATION_SPANS * spans
    scaler = replace(scaler, centers=centers, scales=n_spans * scaler.scales)
    inputs = scaler(data.matrix)
    means, stds = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float)
    stds[stds == 0] = np.inf
    inputs -= means
    inputs /= stds
    signs = np.zeros(inputs.shape[1])
    if monotonic := data.monotonic_columns:
        signs[np.searchsorted(scaler.columns, monotonic.indices)] = monotonic.signs
    while True:  # refit without the columns whose weights violate their constraints
        fit = _fit_standardized(inputs, data.targets, splits, n_jobs)
        is_violated = signs * fit.weights[:, -1] / stds < 0
        if not is_violated.any():
            break
        inputs[:, is_violated] = 0
        stds[is_violated] = np.inf
    weights = fit.weights / stds[:, None]
    intercepts = fit.prior - data.targets.objective.from_margins(means[None] @ weights)[0]
    validation = data.targets.take(get_validation_indices(splits))
    is_regression = validation.objective.task == "regression"
    is_exact = is_regression and validation.compute_score(fit.out_of_fold) >= MIN_EXACT_SCORE
    margin = 0 if is_exact else (EXACT_EXTRAPOLATION_SPANS - EXTRAPOLATION_SPANS) / n_spans
    model = LinearModel(scaler, (margin, 1 - margin), weights, intercepts)
    return AuxiliaryFit(model, fit.out_of_fold, is_fallback=True)


def _fit_standardized(
    inputs: Array, targets: Targets, splits: Sequence[Split], n_jobs: int | None
) -> LinearFit:
    objective = targets.objective
    if objective.task == "regression":
        return fit_ridge(inputs, targets, splits, RIDGE_PENALTIES)
    constant = 3.0  # an input that acts as a weakly penalized intercept
    inputs = np.pad(inputs, [(0, 0), (0, 1)], constant_values=constant)
    weights, prior, out_of_fold = fit_linear(inputs, targets, splits, LOGISTIC_PENALTIES, n_jobs)
    prior = prior + objective.from_margins(constant * weights[-1:])[0]
    return LinearFit(weights[:-1], prior, out_of_fold)


def fit_plain_booster(
    data: TrainingData, splits: Sequence[Split], rng: np.random.Generator
) -> AuxiliaryFit | None:
    """Fit XGBoost's default regressor to each split, or return None if no tree helps."""
    targets = replace(data.targets, objective=SquaredErrorObjective())
    intercept = float(np.median(targets.values))  # extreme targets would move a mean far from most
    folds = [partial(_build_fold, data.matrix, targets, intercept, split) for split in splits]
    boosters = fit_boosters(BOOSTER_CONFIG, folds, [], "cpu", rng, "plain booster, round")
    fold_trees = [trees for trees in boosters if trees is not None]  # all folds, or none
    if not fold_trees:
        return None
    predictions = [
        PlainBooster([trees], intercept).predict(
            data.matrix[split.test], (), data.targets.objective
        )
        for trees, split in zip(fold_trees, splits, strict=True)
    ]
    model = PlainBooster(fold_trees, intercept)
    return AuxiliaryFit(model, concatenate_in_row_order(splits, predictions), is_fallback=True)


def _build_fold(
    matrix: Array, targets: Targets, intercept: float, split: Split
) -> tuple[BoosterData, BoosterData]:
    train, validation = (
        BoosterData(matrix[indices], targets.take(indices), np.full((len(indices), 1), intercept))
        for indices in split
    )
    return train, validation
