"""Hyperparameter selection by validation inside the training rows of a trial."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, isnan
from typing import Any, Self

import numpy as np

from dbcascade.experiment.plan import Trial
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.definitions import METRICS
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from dbcascade.model_selection.splits import Split
from dbcascade.models.fitting import fit_and_predict
from dbcascade.utils.errors import InputError

MIN_ROWS_FOR_HOLDOUT = 2000  # smaller training sets are cross-validated
N_INNER_FOLDS = 3
INNER_TEST_SIZE = 0.25


@dataclass(frozen=True)
class InnerValidation:
    """The inner splits of a trial's training rows, which all candidates share."""

    dataset: Dataset
    splits: list[Split]
    trial: Trial

    @classmethod
    def from_training_set(cls, dataset: Dataset, trial: Trial) -> Self:
        """Split the training rows `dataset`, treating time and duplicate rows as `trial` does."""
        protocol = Protocol(
            kind="kfold" if len(dataset.labels) < MIN_ROWS_FOR_HOLDOUT else "holdout",
            folds=N_INNER_FOLDS,
            test_size=INNER_TEST_SIZE,
            time_order=trial.protocol.is_time_ordered,
            copies=trial.protocol.copies,
        )
        time_scheme = trial.time_scheme.take(trial.split.train) if trial.time_scheme else None
        try:
            splits = make_protocol_splits(dataset, protocol, trial.seed, time_scheme)
        except InputError:
            # With too few distinct times, divide the rows, which are already in order of time.
            splits = make_protocol_splits(dataset, protocol, trial.seed)
        return cls(dataset, splits, trial)

    def compute_scores(self, estimator: Any, n_threads: int) -> dict[str, float]:
        """Fit a clone of `estimator` on each split, and score the pooled validation predictions."""
        seed, custom_metric = self.trial.seed, self.trial.custom_metric
        batches = []
        for split in self.splits:
            train, validation = map(self.dataset.take, split)
            predictions = fit_and_predict(estimator, train, validation, seed, n_threads)
            batches.append(replace(predictions, votes=None).align_classes(self.dataset.classes))
        if any(batch.probabilities is None for batch in batches):
            batches = [replace(batch, probabilities=None) for batch in batches]
        scorer = SCORERS[self.dataset.task]
        rows = self.dataset.take(np.concatenate([split.test for split in self.splits]))
        pooled = Predictions.concatenate(batches)
        positive = scorer.select_positive_class(self.dataset.labels)
        scores = scorer.compute_scores(rows.labels, pooled, METRICS, positive, rows.sample_weight)
        if custom_metric:
            scores[custom_metric.key] = custom_metric.compute_score(rows, pooled)
        return scores


def select_best_variant(scores: Mapping[str, Mapping[str, float]], metric: str, sign: int) -> str:
    """Return the name with the highest `sign` * `metric`. NaN is worst, and the first tie wins."""

    def get_signed_score(name: str) -> float:
        score = scores[name][metric]
        return -inf if isnan(score) else sign * score

    return max(scores, key=get_signed_score)
