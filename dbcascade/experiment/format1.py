"""The in-memory upgrade of a format 1 run directory to the current format. No file is modified."""

from typing import Any

import numpy as np
import pandas as pd

from dbcascade.experiment.run_directory import Manifest, RunDirectory, TrialRecord
from dbcascade.metrics.definitions import METRICS_BY_TASK
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import METRICS_REQUIRING_TWO_CLASSES, SCORERS
from dbcascade.utils.arrays import Array


def upgrade_run(
    manifest: Manifest, records: list[TrialRecord], directory: RunDirectory
) -> Manifest:
    """Return `manifest` with the keys that format 1 lacks, and add those of `records` in place.

    Format 1 does not record the training rows, so the baselines are computed from the test rows.
    """
    task = manifest["task"]
    finished_records = [record for record in records if record["status"] == "ok"]
    for record in finished_records:
        if task == "classification":
            _upgrade_classification_record(record)
        else:
            _upgrade_regression_record(record, directory)
    datasets = {}
    for name, metadata in manifest["datasets"].items():
        dataset_records = [record for record in finished_records if record["dataset"] == name]
        datasets[name] = metadata | {
            "positive": None,
            "giveaways": [],
            "tested": _count_test_rows_by_class(metadata, dataset_records),
            "protocol": metadata["protocol"] | {"copies": "split"},
        }
    return manifest | {
        "metric": METRICS_BY_TASK[task][0],
        "baseline": "test rows' " + ("mean" if task == "regression" else "commonest class"),
        "config": manifest["config"] | {"reference": None},
        "datasets": datasets,
    }


def _upgrade_classification_record(record: TrialRecord) -> None:
    true_classes, _, counts = np.array(record["confusion"]).T
    y_true = np.repeat(true_classes, counts)
    record["baselines"] = _compute_baseline_scores("classification", y_true)
    if len(np.unique(true_classes)) == 1:
        record |= dict.fromkeys(METRICS_REQUIRING_TWO_CLASSES, np.nan)


def _upgrade_regression_record(record: TrialRecord, directory: RunDirectory) -> None:
    path = directory.get_trial_path(record["key"], "csv")
    if path.exists():
        y_true = pd.read_csv(path, usecols=["truth"])["truth"].to_numpy(float)
        record["baselines"] = _compute_baseline_scores("regression", y_true)


def _compute_baseline_scores(task: str, y_true: Array) -> dict[str, float]:
    scorer = SCORERS[task]
    predictions = Predictions(scorer.predict_baseline(y_true, len(y_true)).values)
    return scorer.compute_scores(y_true, predictions, METRICS_BY_TASK[task][:1])


def _count_test_rows_by_class(metadata: dict[str, Any], records: list[TrialRecord]) -> list[int]:
    """Count the test rows of one repeat, since format 1 does not record how repeats overlap."""
    protocol = metadata["protocol"]
    n_folds = protocol["folds"] if protocol["kind"] == "kfold" else 1
    records_by_fold = {
        record["split"] % n_folds: record for record in records if "confusion" in record
    }
    class_counts = np.zeros(len(metadata["classes"]), int)
    for record in records_by_fold.values():
        true_classes, _, counts = np.array(record["confusion"]).T
        np.add.at(class_counts, true_classes, counts)
    return class_counts.tolist()
