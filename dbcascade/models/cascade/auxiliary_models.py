"""The auxiliary models that join the networks in the blends."""

from dataclasses import dataclass

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split
from dbcascade.models.cascade import defaults
from dbcascade.models.cascade.fallbacks import fit_linear_model, fit_plain_booster
from dbcascade.models.cascade.feature_crosses import FeatureCrossConfig, fit_feature_cross_model
from dbcascade.models.cascade.model import AuxiliaryFit
from dbcascade.models.cascade.text import TextModelConfig, fit_text_model
from dbcascade.utils.deadlines import is_deadline_exceeded


@dataclass(frozen=True, kw_only=True)
class AuxiliaryPlan:
    """The configuration of each auxiliary model, or None for one that is not trained."""

    text_model: TextModelConfig | None
    feature_crosses: FeatureCrossConfig | None
    has_linear_model: bool
    has_plain_booster: bool


def plan_auxiliary_models(data: TrainingData, recipe: defaults.CascadeRecipe) -> AuxiliaryPlan:
    n_rows, n_columns = data.matrix.shape
    text_model = feature_crosses = None
    if recipe.uses_text_model and data.text_columns:
        n_unread = len(data.categorical_indices) + len(data.encoding.text_feature_indices)
        text_model = TextModelConfig(
            reads_other_columns=0 < n_columns - n_unread <= defaults.WIDE_COLUMNS
        )
    if (
        recipe.uses_feature_crosses
        and data.categorical_indices  # only categories with too many values to one-hot encode
        and n_rows <= defaults.MAX_CROSS_ROWS
        and data.targets.objective.n_margins <= defaults.MANY_MARGINS
    ):
        n_continuous = len(data.encoding.continuous_indices)
        feature_crosses = FeatureCrossConfig(
            max_crosses=max(1, defaults.MAX_CROSS_CELLS // n_rows),
            reads_continuous_columns=0 < n_continuous <= defaults.MAX_CROSS_CONTINUOUS_COLUMNS,
        )
    return AuxiliaryPlan(
        text_model=text_model,
        feature_crosses=feature_crosses,
        has_linear_model=(
            recipe.uses_linear_model
            and n_columns <= defaults.MAX_LINEAR_COLUMNS
            and data.targets.objective.n_margins <= defaults.MANY_MARGINS
        ),
        has_plain_booster=(
            recipe.uses_plain_booster
            and data.matrix.size <= defaults.MAX_PLAIN_BOOSTER_CELLS
            and data.targets.kurtosis >= defaults.MIN_HEAVY_TAIL_KURTOSIS
        ),
    )


def fit_auxiliary_models(
    data: TrainingData,
    splits: list[Split],
    plan: AuxiliaryPlan,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> list[AuxiliaryFit]:
    """Fit the models of `plan`. Once the time limit has passed, only the text model is fitted."""
    full_data, data = data, data.hide_monotonic_columns()
    fits: list[AuxiliaryFit | None] = []
    if plan.text_model:
        fits.append(fit_text_model(data, splits, plan.text_model, n_jobs))
    if plan.has_linear_model and not is_deadline_exceeded():
        fits.append(fit_linear_model(full_data, splits, n_jobs, rng))
    if plan.has_plain_booster and not is_deadline_exceeded():
        fits.append(fit_plain_booster(data, splits, rng))
    if plan.feature_crosses and not is_deadline_exceeded():
        fits.append(fit_feature_cross_model(data, splits, plan.feature_crosses, n_jobs))
    return [fit for fit in fits if fit is not None]
