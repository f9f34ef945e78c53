"""Scores and permutation importances of a fitted model on labeled rows, for `inspect`."""

import numpy as np
import pandas as pd

from dbcascade.base.estimator import TableEstimator
from dbcascade.base.goal_scorers import DecisionScorer, build_scorer, describe_goal, get_metrics
from dbcascade.commands.estimate_intervals import TAIL_PROBABILITY
from dbcascade.inspection.periods import split_into_periods
from dbcascade.inspection.permutation import PermutedSample, compute_permutation_importances
from dbcascade.inspection.table_check import (
    INTERVAL_COVERAGE,
    PeriodScores,
    TableScores,
    read_estimated_scores,
)
from dbcascade.metrics.predictions import Predictions, ScoredRows
from dbcascade.metrics.scoring import Scorer
from dbcascade.model_selection.estimates import ScoreInterval
from dbcascade.persistence.description import TrainingRecord, get_image_shape
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.schema import TypedTable
from dbcascade.schema.structure_columns import MIN_GROUPS, find_time_candidates
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

RESAMPLED_ROW_BUDGET = 5 * 10**6  # resamples times rows
MIN_RESAMPLES = 50
MAX_RESAMPLES = 400


def score_rows(
    model: TableEstimator, training: TrainingRecord | None, table: TypedTable, rows: ScoredRows
) -> TableScores:
    """Score `rows`, whose predictions are those of the model's `Predictor` for `table`."""
    if model.schema_.target.classes is not None:
        y_true = _to_string_labels(rows.y_true)
        predictions = _decode_labels(model, rows.predictions, y_true)
        rows = ScoredRows(y_true, predictions, rows.sample_weight)
    scorer = build_scorer(model, rows.predictions.classes)
    positive = _select_positive_class(model, rows.predictions.classes)
    is_covered = _find_covered_rows(model, table, rows)
    time_column = _select_time_column(model, training, table)
    indices_by_period = split_into_periods(table.get_values(time_column)) if time_column else {}
    periods = [
        PeriodScores(
            period,
            len(indices),
            _compute_scores(scorer, rows.take(indices), positive),
            _compute_coverage(is_covered, rows.sample_weight, indices),
        )
        for period, indices in indices_by_period.items()
    ]
    importances = pd.DataFrame()  # single pixels are uninformative, and too many to permute
    if not get_image_shape(model):
        importances = _compute_permutation_importances(model, scorer, table, rows)
    estimates = training.estimates if training else []
    return TableScores(
        n_rows=len(table),
        weight_column=None if rows.sample_weight is None else model.schema_.weight_column,
        metrics=get_metrics(scorer),
        scores=_compute_score_intervals(scorer, rows, _get_group_ids(model, table), positive),
        estimate=read_estimated_scores(estimates[0]) if estimates else {},
        goal=describe_goal(scorer),
        minima=_get_minima(scorer),
        coverage=_compute_coverage(is_covered, rows.sample_weight, np.arange(len(table))),
        time_column=time_column,
        periods=periods if len(periods) > 1 else [],
        importances=importances,
    )


def _to_string_labels(labels: Array) -> Array:
    return np.array(list(map(str, labels)), dtype=object)


def _decode_labels(model: TableEstimator, predictions: Predictions, labels: Array) -> Predictions:
    """Convert class indices to strings, over the union of the model's classes and `labels`."""
    if model.schema_.target.classes is None:
        return predictions
    classes = _to_string_labels(model.schema_.target.classes)
    return predictions.decode_labels(classes).align_classes(np.union1d(classes, pd.unique(labels)))


def _select_positive_class(model: TableEstimator, classes: Array | None) -> int | None:
    """Return the index in two `classes` of the less probable one in training, or else None.

    The minority class of the scored rows would change the meaning of PR AUC from table to table.
    """
    reference, model_classes = model.predictor_.drift_reference, model.schema_.target.classes
    if reference is None or model_classes is None or classes is None or len(classes) != 2:
        return None
    return classes.tolist().index(str(model_classes[reference.predictions.means.argmin()]))


def _compute_scores(scorer: Scorer, rows: ScoredRows, positive: int | None) -> dict[str, float]:
    return scorer.compute_scores(
        rows.y_true, rows.predictions, positive=positive, sample_weight=rows.sample_weight
    )


def _compute_score_intervals(
    scorer: Scorer, rows: ScoredRows, group_ids: Array, positive: int | None
) -> dict[str, ScoreInterval]:
    """Return each score, with a 95% bootstrap interval unless it needs probabilities."""
    n_resamples = int(np.clip(RESAMPLED_ROW_BUDGET // len(group_ids), MIN_RESAMPLES, MAX_RESAMPLES))
    rng = np.random.default_rng(0)
    draws = scorer.bootstrap_scores(
        rows.y_true, rows.predictions.values, group_ids, n_resamples, rng, rows.sample_weight
    )
    bounds = draws.quantile([TAIL_PROBABILITY, 1 - TAIL_PROBABILITY])
    return {
        name: ScoreInterval(score, min(score, *bounds[name]), max(score, *bounds[name]))
        if name in bounds
        else ScoreInterval(score)
        for name, score in _compute_scores(scorer, rows, positive).items()
    }


def _get_group_ids(model: TableEstimator, table: TypedTable) -> Array:
    reference = model.predictor_.drift_reference
    if reference and reference.group_column:
        group_ids = pd.factorize(table.get_values(reference.group_column), use_na_sentinel=False)[0]
        if group_ids.max() + 1 >= MIN_GROUPS:
            return group_ids
    return np.arange(len(table))


def _get_minima(scorer: Scorer) -> dict[str, float]:
    if not isinstance(scorer, DecisionScorer):
        return {}
    minima = {"recall": scorer.goal.min_recall, "precision": scorer.goal.min_precision}
    return {name: minimum for name, minimum in minima.items() if minimum}


def _find_covered_rows(model: TableEstimator, table: TypedTable, rows: ScoredRows) -> Array | None:
    """Return a mask of the targets inside their prediction intervals, if the model has any."""
    try:
        bounds = model.predictor_.predict_interval(
            table, rows.predictions.values, INTERVAL_COVERAGE
        )
    except InputError:
        return None
    return (bounds[:, 0] <= rows.y_true) & (rows.y_true <= bounds[:, 1])


def _compute_coverage(
    is_covered: Array | None, sample_weight: Array | None, indices: Array
) -> float | None:
    if is_covered is None:
        return None
    weights = np.ones(len(indices)) if sample_weight is None else sample_weight[indices]
    return float(np.average(is_covered[indices], weights=weights)) if weights.any() else np.nan


def _select_time_column(
    model: TableEstimator, training: TrainingRecord | None, table: TypedTable
) -> str | None:
    """Return the time column of training, or else the first column of `table` that could be one."""
    name = training.time_column if training else None
    name = name or getattr(model, "time_column_", None) or getattr(model, "time_column", "auto")
    if name == "auto":
        return next(iter(find_time_candidates(table)), None)
    return ColumnLookup(table.schema.names).match_name(name) if name else None


def _compute_permutation_importances(
    model: TableEstimator, scorer: Scorer, table: TypedTable, rows: ScoredRows
) -> pd.DataFrame:
    """Return the mean increase in each loss of `rows` when a column of `table` is permuted."""
    all_labels = rows.y_true if rows.predictions.classes is None else rows.predictions.classes

    def compute_loss_increases(sample: PermutedSample) -> pd.Series:
        y_true, predictions, _ = rows.take(sample.row_indices)
        permuted = _decode_labels(model, model.predictor_(sample.table, None), all_labels)
        losses = scorer.compute_losses(y_true, predictions, sample.weights)
        permuted_losses = scorer.compute_losses(y_true, permuted, sample.weights)
        return pd.Series(permuted_losses) - pd.Series(losses)

    return compute_permutation_importances(table, compute_loss_increases, rows.sample_weight)
