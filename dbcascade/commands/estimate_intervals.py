"""Bootstrap intervals for the scores of `fit`, and the comparison with the baselines."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dbcascade.base.goal_scorers import get_metrics
from dbcascade.commands.estimate_plan import EstimatePlan
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import Scorer
from dbcascade.model_selection.estimates import ScoreInterval
from dbcascade.utils.arrays import Array

TAIL_PROBABILITY = 0.025


@dataclass(frozen=True)
class ScoreBootstrap:
    """Scores of several models on the same resamples of the test rows."""

    scorer: Scorer
    plan: EstimatePlan
    test_indices: Array
    y_preds: dict[str, Array]  # by model name, including the baselines
    n_resamples: int  # for each clustering of `plan`
    seed: int
    _draws: dict[str, list[pd.DataFrame]] = field(default_factory=dict)

    def compute_scores(self, name: str) -> dict[str, float]:
        y_true, sample_weight = select_targets(self.plan, self.test_indices)
        predictions = Predictions(self.y_preds[name])
        return self.scorer.compute_scores(y_true, predictions, sample_weight=sample_weight)

    def compute_intervals(self, name: str) -> dict[str, ScoreInterval]:
        """Return each score with an interval that spans it and each clustering's 95% interval."""
        scores = self.compute_scores(name)
        quantiles = [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]
        bounds = pd.concat([draws.quantile(quantiles) for draws in self._resample(name)])
        intervals = {}
        for metric, values in bounds.items():
            score = scores[str(metric)]
            intervals[str(metric)] = ScoreInterval(score, min(score, *values), max(score, *values))
        return intervals

    def describe_no_improvement(
        self, model_names: list[str], baseline_names: list[str]
    ) -> str | None:
        """Return a sentence if the first model does not clearly beat the best baseline."""
        key, metric = next(iter(get_metrics(self.scorer).items()))
        model_name = model_names[0]
        scores = pd.Series(
            {name: metric.sign * self.compute_scores(name)[key] for name in self.y_preds}
        )
        if scores[baseline_names].isna().all():
            return None
        baseline_name = str(scores[baseline_names].idxmax())

        def is_clearly_better(name: str, other_name: str) -> bool:
            pairs = zip(self._resample(name), self._resample(other_name), strict=True)
            gains = (metric.sign * (draws[key] - other[key]) for draws, other in pairs)
            return all(gain.quantile(TAIL_PROBABILITY) > 0 for gain in gains)

        if is_clearly_better(model_name, baseline_name):
            return None
        clause = f"{model_name} does not beat the {baseline_name}"
        if scores[model_name] > scores[baseline_name]:
            clause += " by more than chance"
        constant_name = self.scorer.baseline_name
        if baseline_name == constant_name and not any(
            is_clearly_better(name, constant_name) for name in model_names
        ):
            clause = f"no model beats a constant: {clause}"
        scope = f" on {self.plan.scope}" if self.plan.scope else ""
        return f"By {metric.name}{scope}, {clause}."

    def _resample(self, name: str) -> list[pd.DataFrame]:
        """Return the resampled scores of a model for each clustering of the rows."""
        if name not in self._draws:
            y_true, sample_weight = select_targets(self.plan, self.test_indices)
            self._draws[name] = [
                self.scorer.bootstrap_scores(
                    y_true,
                    self.y_preds[name],
                    pd.factorize(cluster_ids[self.test_indices])[0],
                    self.n_resamples,
                    np.random.default_rng(self.seed),  # which pairs the draws of all models
                    sample_weight,
                )
                for cluster_ids in self.plan.cluster_ids
            ]
        return self._draws[name]


def select_targets(plan: EstimatePlan, indices: Array) -> tuple[Array, Array | None]:
    """Return the labels and the weights, if any, of the rows at `indices`."""
    weights = plan.dataset.sample_weight
    return plan.dataset.labels[indices], None if weights is None else weights[indices]
