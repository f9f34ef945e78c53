"""Training of the models that give the excess of extreme targets to the rows that resemble them.

A few extreme rows are too few for a validation set. So each step averages over all segments of one
column, weighted by how well each predicts one extreme row after another: its marginal likelihood.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betaln, logsumexp, softmax

from dbcascade.base.excess import ExcessModel, SegmentFactor
from dbcascade.base.predictor import Predictor
from dbcascade.base.regression_objectives import PoissonObjective
from dbcascade.base.training_data import TrainingData
from dbcascade.utils.arrays import Array, subsample_indices

MAX_ORDINARY_ROWS = 20_000
MAX_FACTORS = 6  # for the frequency of extreme targets, and again for their size
MAX_SEGMENTS = 12  # in one factor
MAX_CATEGORIES = 100  # the most frequent of one column
THRESHOLD_QUANTILES = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98]
# A segment's fraction of the excess has a beta prior around its fraction of the rows, which weighs
# as much as this many extreme rows.
PRIOR_COUNT = 0.5
# The prior odds that the excess depends on a column. A factor also needs this Bayes factor.
PRIOR_ODDS = 3.0


def add_excess_models(
    predictor: Predictor[Any], data: TrainingData, excess: Array, n_jobs: int | None
) -> Predictor[Any]:
    """Add a model for each tail of `excess`, the targets of `data` minus their capped values."""
    if not excess.any():
        return predictor
    is_ordinary = excess == 0
    rng = np.random.default_rng(0)
    ordinary_indices = subsample_indices(np.flatnonzero(is_ordinary), MAX_ORDINARY_ROWS, rng)
    indices = np.union1d(ordinary_indices, np.flatnonzero(excess))
    sampling_weights = np.where(is_ordinary, is_ordinary.sum() / len(ordinary_indices), 1)
    weights = (data.targets.weights * sampling_weights)[indices]
    sample, excess = data.take(indices), excess[indices]
    y_pred = predictor(data.table.take(sample.row_indices), n_jobs).values
    models = []
    if excess.max() > 0:
        levels = y_pred if isinstance(predictor.objective, PoissonObjective) else None
        models.append(_fit_excess_model(sample, weights, np.maximum(excess, 0), levels))
    if excess.min() < 0:
        models.append(_fit_excess_model(sample, weights, np.minimum(excess, 0), None))
    predictor = replace(predictor, excess_models=models)
    if reference := predictor.drift_reference:
        new_y_pred = predictor.add_excess(sample.matrix, y_pred)
        reference = reference.adjust_predictions(y_pred, new_y_pred, sampling_weights[indices])
    return replace(predictor, drift_reference=reference)


def _fit_excess_model(
    data: TrainingData, weights: Array, excess: Array, levels: Array | None
) -> ExcessModel:
    """Model the `excess` of each row of `data`, which has one sign and is 0 for most rows.

    The predictions have the same total under `weights`. With `levels`, the ordinary predictions,
    they are proportional to those.
    """
    exposures = weights if levels is None else weights * levels
    factors = []
    for amounts in (weights * (excess != 0), weights * abs(excess)):
        fractions = amounts / amounts.sum()
        counts = fractions / (fractions @ fractions)  # their sum is the effective sample size
        for _ in range(MAX_FACTORS):
            factor = _fit_factor(data, exposures / exposures.sum(), counts)
            if factor is None:
                break
            factors.append(factor)
            exposures = exposures * factor(data.matrix)
    return ExcessModel(float(weights @ excess / exposures.sum()), factors, levels is not None)


def _fit_factor(data: TrainingData, exposures: Array, counts: Array) -> SegmentFactor | None:
    """Return the posterior mean of `counts` over `exposures`, or None if it may be constant.

    `exposures` are each row's expected fraction of the counts, and sum to 1.
    """
    segments = list(_summarize_segments(data, exposures, counts))
    if not segments:
        return None
    columns, lower, upper, priors, expected, observed = np.hstack(segments)
    total = counts.sum()
    inside, outside = PRIOR_COUNT * expected, PRIOR_COUNT * (1 - expected)
    log_evidence = (
        np.log(priors / priors.sum())
        + betaln(inside + observed, outside + total - observed)
        - betaln(inside, outside)
        - observed * np.log(expected)
        - (total - observed) * np.log1p(-expected)
    )
    if logsumexp(log_evidence) < np.log(PRIOR_ODDS):
        return None
    best = np.argsort(-log_evidence)[:MAX_SEGMENTS]
    posteriors = softmax(np.append(log_evidence[best], -np.log(PRIOR_ODDS)))[:-1]
    fractions = (inside + observed)[best] / (PRIOR_COUNT + total)
    inside_ratios, outside_ratios = (
        fractions / expected[best],
        (1 - fractions) / (1 - expected[best]),
    )
    return SegmentFactor(
        columns[best].astype(int),
        lower[best],
        upper[best],
        coefficients=posteriors * (inside_ratios - outside_ratios),
        intercept=float(1 + posteriors @ (outside_ratios - 1)),
    )


def _summarize_segments(data: TrainingData, exposures: Array, counts: Array) -> Iterator[Array]:
    """Yield, for each column, an array of shape (6, n_segments).

    Its rows are the column, the two bounds, the prior weight, the exposure and the count.
    """
    constrained_indices = data.monotonic_columns.indices if data.monotonic_columns else []
    categorical_indices = set(data.categorical_indices)
    for column, values in enumerate(data.matrix.T):
        present_values = values[np.isfinite(values)].astype(float)
        if column in constrained_indices or not len(present_values):
            continue
        find_bounds = _find_categories if column in categorical_indices else _find_thresholds
        lower, upper = find_bounds(present_values)
        is_member = (values > lower[:, None]) & (values < upper[:, None])
        expected, observed = np.stack([exposures, counts]) @ is_member.T
        is_proper = (expected > 1e-9) & (expected < 1 - 1e-9)
        if is_proper.any():
            rows = np.broadcast_arrays(
                column, lower, upper, 1 / is_proper.sum(), expected, observed
            )
            yield np.stack(rows)[:, is_proper]


def _find_categories(codes: Array) -> tuple[Array, Array]:
    distinct_codes, counts = np.unique(codes, return_counts=True)
    frequent_codes = distinct_codes[np.argsort(-counts)[:MAX_CATEGORIES]]
    return frequent_codes - 0.5, frequent_codes + 0.5


def _find_thresholds(values: Array) -> tuple[Array, Array]:
    """Return the bounds of the segments above some quantiles, midway between two `values`."""
    distinct_values = np.unique(values)
    quantiles = np.quantile(values, THRESHOLD_QUANTILES, method="lower")
    indices = np.flatnonzero(np.isin(distinct_values[:-1], quantiles))
    thresholds = (distinct_values[indices] + distinct_values[indices + 1]) / 2
    return thresholds, np.full(len(thresholds), np.inf)
