"""The paired significance test of two models on one dataset, chosen by protocol and metric.

Only independent test rows add evidence. Repeats of a fixed split change only the models' seeds,
and rows of one group, duplicate rows and consecutive rows of a time series are correlated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dbcascade.metrics.predictions import ScoredRows
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection import significance
from dbcascade.model_selection.jackknife import assign_blocks, compute_pseudovalues
from dbcascade.model_selection.protocols import Protocol
from dbcascade.utils.arrays import Array

# Consecutive forward splits share their drift and most of their training rows. With more periods,
# or a smaller variance correction, the simulated false positive rate exceeds 5% under drift.
MAX_PERIODS = 5
PERIOD_VARIANCE_CORRECTION = 0.25  # r / (1 - r), for a correlation r of 0.2 between periods
TREND_VARIANCE_CORRECTION = 2.0  # a trend in a feature can favor one model in every period
# On fixed rows, these metrics rank two models as the MSE does, whose jackknife is unbiased.
_FUNCTIONS_OF_MSE = ("rmse", "r2")

TrialRecord = dict[str, Any]  # the JSON record of a finished trial


class PairedResult(NamedTuple):
    """A p-value, and the 95% confidence interval of the first model's score minus the second's."""

    name: str  # of the test, or the reason why none applies; the numbers are then NaN
    p_value: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass
class PairedTest:
    """A callable that compares the trials of two models.

    `load_test_rows` is called only when the test is on a single split. `drifting_columns` is the
    result of `find_drifting_columns` for a time-ordered protocol.
    """

    protocol: Protocol
    task: str
    metric: str
    load_test_rows: Callable[[TrialRecord], ScoredRows]
    positive: int | None = None
    drifting_columns: Sequence[str] = ()
    _pseudovalue_cache: dict[str, Array] = field(default_factory=dict)  # by trial key

    def __call__(
        self, trials_a: Sequence[TrialRecord], trials_b: Sequence[TrialRecord]
    ) -> PairedResult:
        if self.protocol.kind == "in_sample":
            return PairedResult("scores on training rows cannot be tested")
        if self.protocol.is_fixed and self.drifting_columns:
            return PairedResult(
                f"one test period cannot show significance, as {self.drifting_columns[0]!r} drifts "
                "over time; for a test, use several forward splits"
            )
        if self.protocol.kind == "rolling" or self.drifting_columns:
            result = self._test_across_periods(trials_a, trials_b)
        elif self.protocol.is_fixed or len(trials_a) == 1:
            result = self._test_across_seeds(trials_a, trials_b)
        else:
            result = self._test_across_splits(trials_a, trials_b)
        if np.isnan(result.p_value):
            return PairedResult("too few test rows for a test")
        if result.p_value < significance.ALPHA:
            return result
        # An exact test is stricter than its approximate interval.
        return result._replace(low=min(result.low, 0), high=max(result.high, 0))

    def _collect_split_scores(
        self, trials_a: Sequence[TrialRecord], trials_b: Sequence[TrialRecord]
    ) -> Array:
        """Return the scores of the distinct splits that have both, with shape (2, n_splits)."""
        scores = pd.DataFrame(
            [[a[self.metric], b[self.metric]] for a, b in zip(trials_a, trials_b, strict=True)]
        )
        if not self.protocol.is_random:  # every repeat has the same folds
            folds = np.array([trial["split"] for trial in trials_a]) % self.protocol.folds
            scores = scores.groupby(folds).mean()
        return scores.dropna().to_numpy().T

    def _test_across_periods(
        self, trials_a: Sequence[TrialRecord], trials_b: Sequence[TrialRecord]
    ) -> PairedResult:
        """Test the mean scores of at most `MAX_PERIODS` runs of consecutive splits."""
        scores = self._collect_split_scores(trials_a, trials_b)
        if scores.shape[1] > MAX_PERIODS:
            periods = np.array_split(scores, MAX_PERIODS, axis=1)
            scores = np.column_stack([period.mean(axis=1) for period in periods])
        name = "corrected t-test on periods"
        if not self.drifting_columns:
            return _run_paired_t_test(name, scores, PERIOD_VARIANCE_CORRECTION)
        name += f", allowing for the trend in {self.drifting_columns[0]!r}"
        return _run_paired_t_test(name, scores, TREND_VARIANCE_CORRECTION)

    def _test_across_splits(
        self, trials_a: Sequence[TrialRecord], trials_b: Sequence[TrialRecord]
    ) -> PairedResult:
        scores = self._collect_split_scores(trials_a, trials_b)
        n_test_rows = sum(trial["test_rows"] for trial in trials_a)
        n_train_rows = sum(trial["train_rows"] for trial in trials_a)
        return _run_paired_t_test("corrected resampled t-test", scores, n_test_rows / n_train_rows)

    def _test_across_seeds(
        self, trials_a: Sequence[TrialRecord], trials_b: Sequence[TrialRecord]
    ) -> PairedResult:
        """Return the median p-value and the mean interval of the repeats of one split."""
        results = [self._test_single_split(*pair) for pair in zip(trials_a, trials_b, strict=True)]
        names, p_values, lows, highs = zip(*results, strict=True)
        name = f"{names[0]}, median over seeds" if len(results) > 1 else names[0]
        return PairedResult(name, float(np.median(p_values)), *np.mean([lows, highs], axis=1))

    def _test_single_split(self, trial_a: TrialRecord, trial_b: TrialRecord) -> PairedResult:
        # The key "units" holds the split group ids, and is present only if test rows share one.
        has_exchangeable_rows = not (
            "units" in trial_a or "confusion_weights" in trial_a or self.protocol.time_order
        )
        if self.metric == "accuracy" and has_exchangeable_rows:
            errors = trial_a["wrong"], trial_b["wrong"]
            interval = significance.compute_accuracy_interval(*errors, trial_a["test_rows"])
            return PairedResult("McNemar's test", significance.run_mcnemar_test(*errors), *interval)
        pseudovalues = np.array([self._get_pseudovalues(trial_a), self._get_pseudovalues(trial_b)])
        if self.metric in _FUNCTIONS_OF_MSE and trial_a["mse"] != trial_b["mse"]:
            difference = trial_a[self.metric] - trial_b[self.metric]
            pseudovalues *= difference / (trial_a["mse"] - trial_b["mse"])
        return _run_paired_t_test("paired t-test on blocks of rows", pseudovalues, 0)

    def _get_pseudovalues(self, trial: TrialRecord) -> Array:
        if "pseudovalues" in trial:  # of a custom metric, which a report cannot recompute
            return np.array(trial["pseudovalues"])
        if trial["key"] not in self._pseudovalue_cache:
            self._pseudovalue_cache[trial["key"]] = self._compute_pseudovalues(trial)
        return self._pseudovalue_cache[trial["key"]]

    def _compute_pseudovalues(self, trial: TrialRecord) -> Array:
        rows = self.load_test_rows(trial)
        metric = "mse" if self.metric in _FUNCTIONS_OF_MSE else self.metric

        def score_rows(indices: Array) -> float:
            y_true, predictions, weights = rows.take(indices)
            scorer = SCORERS[self.task]
            return scorer.compute_scores(y_true, predictions, [metric], self.positive, weights)[
                metric
            ]

        group_ids = np.array(trial.get("units", range(len(rows.y_true))))
        blocks = assign_blocks(rows.y_true, group_ids, self.protocol, self.task, metric)
        return compute_pseudovalues(score_rows, blocks)


def _run_paired_t_test(name: str, scores: Array, test_train_ratio: float) -> PairedResult:
    """Test `scores` of shape (2, n_splits) or (2, n_blocks)."""
    if scores.shape[1] < 2 or np.isnan(scores).any():
        return PairedResult(name)
    differences = scores[0] - scores[1]
    # Without scaling, the differences for a target of tiny magnitude would count as a tie.
    scale = abs(scores).max() or 1
    p_value = significance.run_corrected_t_test(differences / scale, test_train_ratio)
    interval = significance.compute_corrected_t_interval(differences, test_train_ratio)
    return PairedResult(name, p_value, *interval)
