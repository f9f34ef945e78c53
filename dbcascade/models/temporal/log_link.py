"""The choice of a log link for a target that grows exponentially."""

from dataclasses import replace

import numpy as np

from dbcascade.base.regression_objectives import PoissonObjective, SquaredErrorObjective
from dbcascade.base.training_data import TrainingData
from dbcascade.models.temporal import defaults
from dbcascade.models.temporal.members import FeatureRoles, fit_members
from dbcascade.utils.arrays import Array, subsample_indices


def select_log_link(
    data: TrainingData,
    times: Array,
    roles: FeatureRoles,
    config: defaults.TemporalConfig,
    rng: np.random.Generator,
) -> PoissonObjective | None:
    """Return an objective that lets the target keep growing, or None to keep that of `data`.

    The objective of `data` may have the identity link, or cap predictions near the largest target.
    """
    objective = data.targets.objective
    if not isinstance(objective, SquaredErrorObjective) or not objective.predicts_mean:
        return None
    y = objective.unscale_targets(data.targets.values)
    first_time, last_time = np.nanquantile(times, [0.25, 0.75])
    first_mean, last_mean = y[times <= first_time].mean(), y[times >= last_time].mean()
    if not objective.non_negative or last_mean <= defaults.MIN_LOG_LINK_GROWTH * first_mean:
        return None
    max_raw_prediction = float(np.log(defaults.MAX_LOG_LINK_PREDICTION * y.max() / y.mean()))
    log_link = PoissonObjective(0.0, float(y.mean()), max_raw_prediction=max_raw_prediction)
    if isinstance(objective, PoissonObjective):
        return log_link

    indices = subsample_indices(np.flatnonzero(~np.isnan(times)), defaults.MIN_SAMPLE_ROWS, rng)

    def compute_additive_loss(link: PoissonObjective | None) -> float:
        additive_config = config._replace(tree_members=[], log_link=link)
        model = fit_members(data, indices, roles, additive_config, rng)
        model = replace(model, members=[replace(model.members[0], level=None)])
        predictions = model.predict_members(data.matrix[indices], objective)
        return data.targets.take(indices).compute_loss(predictions[0])

    # The two fits have as many weights, and one forward split is too short to show the curvature.
    return log_link if compute_additive_loss(log_link) < compute_additive_loss(None) else None
