"""Training of one rule base by minimizing its weighted squared error."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.models.belief_rules.defaults import MAX_MEMBER_ROWS
from dbcascade.models.belief_rules.optimizers import OPTIMIZERS, BoundedProblem
from dbcascade.models.belief_rules.parameterization import Parameterization
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.utils.arrays import Array


@dataclass(frozen=True, kw_only=True)
class RuleTrainingConfig:
    trainer: str  # a key of OPTIMIZERS
    max_iter: int
    freeze: Collection[str]  # field names of RuleBase


@dataclass(frozen=True)
class TrainingResult:
    base: RuleBase
    n_iter: int


def weight_by_sample(targets: Targets, sampled_indices: Array) -> Targets:
    """Multiply each row's weight by its count in the first `MAX_MEMBER_ROWS` of `sampled_indices`.

    `sampled_indices` must be in random order, and may contain duplicates.
    """
    counts = np.bincount(sampled_indices[:MAX_MEMBER_ROWS], minlength=len(targets.weights))
    return replace(targets, weights=targets.weights * counts)


def encode_targets(targets: Targets) -> Array:
    """Return one-hot classes or numeric targets, with shape (n_outputs, n_rows)."""
    return targets.objective.encode_targets(targets.values).T.astype(float)


def train_rule_base(
    base: RuleBase,
    matrix: Array,
    targets: Targets,
    config: RuleTrainingConfig,
    rng: np.random.Generator,
) -> TrainingResult:
    """Return a copy of `base` trained on the encoded `matrix`, or `base` if nothing can train."""
    # Importing Numba takes half a second, and prediction does not need it.
    from dbcascade.models.belief_rules.gradients import SquaredErrorLoss

    parameterization = Parameterization(base, config.freeze)
    if not config.max_iter or not parameterization.initial_vector.size:
        return TrainingResult(base, n_iter=0)
    loss = SquaredErrorLoss(parameterization, matrix, encode_targets(targets), targets.weights)
    problem = BoundedProblem(
        compute_loss=loss.compute_loss,
        compute_loss_and_gradient=loss.compute_loss_and_gradient,
        initial_point=parameterization.initial_vector,
        lower_bounds=parameterization.lower_bounds,
        scales=parameterization.scales,
    )
    vector, n_iter = OPTIMIZERS[config.trainer](problem, config.max_iter, rng)
    return TrainingResult(parameterization.build_rule_base(vector), n_iter)
