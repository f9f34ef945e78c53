"""Training of one booster per fold, with early stopping on the pooled validation loss."""

from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

import numpy as np

from dbcascade.boosting.base import BoosterData, BoosterTrainer, BoostingConfig, get_trainer_class
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.utils.deadlines import get_remaining_seconds, is_deadline_exceeded, record_timeout
from dbcascade.utils.progress import iter_with_progress

BINNING_SAMPLE_ROWS = 5000  # the sample size on which the speed of binning is measured
BINNING_TIME_FRACTION = 0.25  # of each fold's time budget
MIN_ABSOLUTE_IMPROVEMENT = 1e-5

# Returns a fold's training and validation data. Folds are built one at a time, to save memory.
FoldLoader = Callable[[], tuple[BoosterData, BoosterData]]


class _FoldRun:
    """The trainer of one fold, and its validation loss after each completed round."""

    def __init__(self, trainer: BoosterTrainer, validation: BoosterData) -> None:
        assert validation.initial_predictions is not None
        targets = validation.targets
        self.trainer = trainer
        self.weight = targets.weights.sum()
        predictions = targets.objective.apply_inverse_link(validation.initial_predictions)
        self._losses = [targets.compute_loss(predictions)]

    def compute_loss(self, n_rounds: int) -> float:
        """Return the validation loss after `n_rounds` rounds, training further if necessary."""
        while len(self._losses) <= n_rounds:
            has_changed = self.trainer.update()
            loss = self.trainer.compute_validation_loss() if has_changed else self._losses[-1]
            self._losses.append(loss)
        return self._losses[n_rounds]


def fit_boosters(
    config: BoostingConfig,
    folds: Sequence[FoldLoader],
    categorical_indices: list[int],
    device: str,
    rng: np.random.Generator,
    stage: str,
) -> list[TreeArrays | None]:
    """Return the trees of each fold, or None for each if no round improves the validation loss.

    All folds stop at the round with the best loss over all validation rows. That has less variance
    and less optimistic bias than a separate round for each fold. `stage` labels the progress bar.
    """
    runs: list[_FoldRun] = []
    binning_seconds = get_remaining_seconds() / len(folds) * BINNING_TIME_FRACTION
    for load_fold in folds:
        is_probe_complete = len(runs) == config.n_probe_folds
        has_probe_failed = is_probe_complete and _find_best_round(runs, config, stage) == 0
        if has_probe_failed or is_deadline_exceeded():
            return [None] * len(folds)
        train, validation = load_fold()
        params = config.params | {"seed": int(rng.integers(2**30))}
        create_trainer = partial(
            get_trainer_class(config.library),
            params,
            categorical_indices=categorical_indices,
            device=device,
        )
        train = _subsample_for_binning(create_trainer, train, binning_seconds, rng)
        runs.append(_FoldRun(create_trainer(train, validation), validation))
    best_round = _find_best_round(runs, config, stage)
    return [run.trainer.to_tree_arrays(best_round) if best_round else None for run in runs]


def _find_best_round(runs: Sequence[_FoldRun], config: BoostingConfig, stage: str) -> int:
    """Train `runs` until early stopping. Return the best number of rounds, which may be 0."""
    weights = np.array([run.weight for run in runs], float)

    def compute_pooled_loss(n_rounds: int) -> float:
        return weights @ [run.compute_loss(n_rounds) for run in runs] / weights.sum()

    best_round, best_loss = 0, compute_pooled_loss(0)
    for round_index in iter_with_progress(stage, config.max_rounds):
        n_rounds = round_index + 1
        loss = compute_pooled_loss(n_rounds)
        if loss < best_loss * (1 - config.min_relative_improvement) - MIN_ABSOLUTE_IMPROVEMENT:
            best_round, best_loss = n_rounds, loss
        if n_rounds - best_round >= config.n_iter_no_change or is_deadline_exceeded():
            break
    return best_round


def _subsample_for_binning(
    create_trainer: Callable[[BoosterData, BoosterData], object],
    train: BoosterData,
    max_seconds: float,
    rng: np.random.Generator,
) -> BoosterData:
    """Return as many rows as can be binned in `max_seconds`, since binning is uninterruptible."""
    if max_seconds == np.inf or len(train.matrix) < 4 * BINNING_SAMPLE_ROWS:
        return train
    sample = train.subsample(BINNING_SAMPLE_ROWS, rng)
    start_time = monotonic()
    create_trainer(sample, sample.subsample(10, rng))
    elapsed_seconds = monotonic() - start_time
    max_rows = max(BINNING_SAMPLE_ROWS, int(BINNING_SAMPLE_ROWS * max_seconds / elapsed_seconds))
    if max_rows >= len(train.matrix):
        return train
    record_timeout()
    return train.subsample(max_rows, rng)
