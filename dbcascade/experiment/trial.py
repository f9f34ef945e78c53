"""Running one trial: fit on the training rows of a split, and score on its test rows."""

import time
import traceback
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.experiment.diagnostics import collect_diagnostics
from dbcascade.experiment.memory import MemoryMonitor
from dbcascade.experiment.plan import Trial
from dbcascade.experiment.prediction_files import format_predictions
from dbcascade.experiment.run_directory import TrialRecord
from dbcascade.experiment.selection import InnerValidation, select_best_variant
from dbcascade.experiment.variants import build_baseline_scorer
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.definitions import METRICS
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS
from dbcascade.model_selection.jackknife import assign_blocks, compute_pseudovalues
from dbcascade.model_selection.protocols import (
    compute_dataset_group_ids,
    count_test_rows_in_training,
)
from dbcascade.models.fitting import fit_on_dataset, predict_dataset, restore_n_jobs
from dbcascade.persistence.model_file import serialize_model
from dbcascade.utils.errors import InputError

MAX_ERROR_LENGTH = 500


@dataclass(frozen=True)
class TrialResult:
    """The content of a trial's files. docs/results.md describes the JSON `record`."""

    record: TrialRecord
    predictions_csv: str = ""
    model_bytes: bytes | None = None

    @classmethod
    def from_error(cls, error: BaseException) -> TrialResult:
        """Return the result of a failed trial, whose record has only `error` and `traceback`."""
        first_line = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        traceback_text = "".join(traceback.format_exception(error))
        return cls({"error": first_line[:MAX_ERROR_LENGTH], "traceback": traceback_text})


def run_trial(trial: Trial, dataset: Dataset, n_threads: int) -> TrialResult:
    """Run `trial`. An exception becomes a failed result, so that the other trials continue."""
    try:
        return _fit_and_score(trial, dataset, n_threads)
    except Exception as error:
        return TrialResult.from_error(error)


def _fit_and_score(trial: Trial, dataset: Dataset, n_threads: int) -> TrialResult:
    train, test = map(dataset.take, trial.split)
    with MemoryMonitor() as memory:
        start_time = time.perf_counter()
        candidate_name = _select_candidate(trial, train, n_threads)
        estimator = trial.variant.candidates[candidate_name]
        model = fit_on_dataset(estimator, train, trial.seed, n_threads)
        fit_end_time = time.perf_counter()
        predictions = predict_dataset(model, test).align_classes(dataset.classes)
        predict_end_time = time.perf_counter()

    scorer = SCORERS[dataset.task]
    positive, weights = scorer.select_positive_class(dataset.labels), test.sample_weight
    baseline = _predict_baseline(trial, dataset)
    record = {
        "fit_seconds": fit_end_time - start_time,
        "predict_seconds": predict_end_time - fit_end_time,
        "peak_memory_mb": memory.peak_megabytes,
        "threads": n_threads,
        "selected": candidate_name if trial.variant.has_selection else "",
        "inputs": getattr(model, "inputs_", ""),  # set by the adapter of an external estimator
        "train_rows": len(train.labels),
        "test_rows": len(test.labels),
        "test_rows_in_training": count_test_rows_in_training(dataset, trial.split),
        "baselines": scorer.compute_scores(test.labels, baseline, METRICS, positive, weights),
        **_collect_test_groups(trial, test),
        **_collect_validation_scores(trial, estimator, train, n_threads),
        **scorer.build_record(test.labels, predictions, positive, weights),
        **collect_diagnostics(model, train, test, predictions, trial.split_index == 0),
    }
    record = add_custom_scores(record, trial, dataset, predictions)
    model_bytes = serialize_model(restore_n_jobs(model, estimator)) if trial.saves_model else None
    return TrialResult(record, format_predictions(predictions, test), model_bytes)


def _predict_baseline(trial: Trial, dataset: Dataset) -> Predictions:
    """Predict the test rows of `trial` with the constant model of its training rows."""
    train, test = trial.split
    weights = None if dataset.sample_weight is None else dataset.sample_weight[train]
    scorer = build_baseline_scorer(trial.variant, dataset)
    baseline = scorer.predict_baseline(dataset.labels[train], len(test), weights)
    return baseline.align_classes(dataset.classes)


def add_custom_scores(
    record: TrialRecord, trial: Trial, dataset: Dataset, predictions: Predictions
) -> TrialRecord:
    """Return `record` with all that a report needs of `trial.custom_metric`, by its fingerprint."""
    metric = trial.custom_metric
    if metric is None:
        return record
    test = dataset.take(trial.split.test)
    scores: dict[str, Any] = {
        "score": metric.compute_score(test, predictions),
        "baseline": metric.compute_score(test, _predict_baseline(trial, dataset)),
    }
    if trial.supports_row_test:
        group_ids = np.array(record.get("units", range(len(test.labels))))
        blocks = assign_blocks(test.labels, group_ids, trial.protocol, dataset.task, metric.key)
        scores["pseudovalues"] = compute_pseudovalues(
            lambda rows: metric.compute_score(test.take(rows), predictions.take(rows)),
            blocks,
        ).tolist()
    custom_scores = record.get("custom_scores", {}) | {metric.fingerprint: scores}
    return record | {"custom_scores": custom_scores}


def _select_candidate(trial: Trial, train: Dataset, n_threads: int) -> str:
    """Return the name of the candidate with the best validation score inside `train`."""
    candidates = trial.variant.candidates
    if not trial.variant.has_selection:
        return next(iter(candidates))
    validation = InnerValidation.from_training_set(train, trial)
    scores = {
        name: validation.compute_scores(estimator, n_threads)
        for name, estimator in candidates.items()
    }
    return select_best_variant(scores, trial.metric, trial.metric_sign)


def _collect_validation_scores(
    trial: Trial, estimator: Any, train: Dataset, n_threads: int
) -> TrialRecord:
    """Return the scores by which a report selects a grid variant without using the test rows."""
    if not trial.variant.needs_validation_scores:
        return {}
    try:
        validation = InnerValidation.from_training_set(train, trial)
    except InputError:  # too few rows or groups for inner splits
        return {}
    return {"validation_scores": validation.compute_scores(estimator, n_threads)}


def _collect_test_groups(trial: Trial, test: Dataset) -> TrialRecord:
    """Return the test rows' group IDs for the significance tests, unless all are independent.

    Without a group column, a single split by time groups the rows that have equal times.
    """
    if not trial.supports_row_test:
        return {}
    if trial.time_scheme and trial.protocol.is_fixed and test.groups is None:
        keys = trial.time_scheme.times[trial.split.test]
    else:
        keys = compute_dataset_group_ids(test, trial.protocol.copies)
    group_ids, unique_ids = pd.factorize(keys, use_na_sentinel=False)
    return {"units": group_ids.tolist()} if len(unique_ids) < len(group_ids) else {}
