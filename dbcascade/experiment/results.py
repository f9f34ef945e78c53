"""The stored trials of a run, as tables."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.experiment import format1
from dbcascade.experiment.custom_metric import get_custom_definition
from dbcascade.experiment.grids import (
    find_grids,
    format_validated_name,
    select_records_by_validation,
)
from dbcascade.experiment.prediction_files import read_predictions
from dbcascade.experiment.records import (
    ID_COLUMNS,
    RecordGroups,
    concatenate_record_tables,
    get_status,
    group_finished_records,
    select_metric,
    summarize_records,
)
from dbcascade.experiment.run_directory import Manifest, RunDirectory, TrialRecord
from dbcascade.metrics.definitions import METRICS, METRICS_BY_TASK, RESOURCE_METRICS, Metric
from dbcascade.metrics.functions import compute_class_scores
from dbcascade.metrics.predictions import ScoredRows
from dbcascade.utils.arrays import Array
from dbcascade.utils.files import make_file_stem

_TRIAL_DETAIL_COLUMNS = [
    "predictions",
    "baseline",
    "threads",
    "train_rows",
    "test_rows",
    "test_rows_in_training",
    "selected",
    "validation",
    "inputs",
    "seed",
    "parameters",
    "cut_short",
    "status",
    "error",
]
_F1_COLUMNS = ["dataset", "model", "class", "precision", "recall", "f1", "support"]
_LAYER_COLUMNS = ["layer", "mean_accuracy", "variance", "kept", "stop_reason"]
_FEATURE_COLUMNS = ["fold", "network", "layer", "unit", "ed", "cv", "selected"]


def format_trial_stem(record: TrialRecord) -> str:
    """Return the file name, without a suffix, of a trial's predictions and saved model."""
    dataset = make_file_stem(record["dataset"])
    model = make_file_stem(record["model"])
    return f"{dataset}-{model}-{int(record['split'])}"


@dataclass
class Results:
    """The results of an experiment, as returned by `run_experiment`.

    Each data frame has the content of the CSV file of the same name in the run directory. A grid
    has rows for each variant, and for the model "NAME (by validation)".

    Attributes
    ----------
    summary : DataFrame
        One row per dataset and model: the mean of each metric and time over the finished splits,
        each metric's sample standard deviation in `*_std` (0 for one split), the median
        `peak_memory_mb`, the number of finished `splits`, and whether the splits are `complete`.
    trials : DataFrame
        One row per dataset, model and split: every metric, the times, `peak_memory_mb`, the row
        counts, the `seed`, the path of the `predictions` in the run directory, the `status` ("ok",
        "failed" or "not run") and any `error`.
    f1 : DataFrame
        One row per dataset, model and class: `precision`, `recall`, `f1` and `support`, over the
        test rows of all splits. Empty for regression.
    layers : DataFrame
        One row per cascade layer of each trial: the out-of-fold scores, `kept` and `stop_reason`.
        Empty if no model is a cascade.
    features : DataFrame
        One row per hidden unit of each trial of a deep belief cascade: its position, the feature
        selection scores `ed` and `cv`, and whether it was `selected`.
    metric : str
        The name of the metric that ranks the models.
    failures : list of dict
        One record per failed trial, with its `dataset`, `model`, `split`, `error` and `traceback`.
    manifest : dict
        The content of manifest.json: the resolved experiment, seeds, dataset hashes, library
        versions and hardware.
    directory : RunDirectory
        The run directory, whose location is `directory.path`.
    """

    directory: RunDirectory
    manifest: Manifest = field(repr=False)
    records: list[TrialRecord] = field(repr=False)  # one per planned trial

    @classmethod
    def from_directory(cls, directory: RunDirectory, manifest: Manifest) -> Results:
        """Read the record of each trial that `manifest` lists."""
        records = [trial | directory.read_record(trial["key"]) for trial in manifest["trials"]]
        for record in records:
            record["status"] = get_status(record)
        if manifest["format"] == 1:
            manifest = format1.upgrade_run(manifest, records, directory)
        for record in records:
            if record["status"] == "ok":
                record["predictions"] = f"predictions/{format_trial_stem(record)}.csv"
                select_metric(record, manifest)
        return cls(directory, manifest, records)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarize_records(self._all_records, self.metric_names, self.metric)

    @cached_property
    def trials(self) -> pd.DataFrame:
        columns = [*ID_COLUMNS, *self.metric_names, *RESOURCE_METRICS, *_TRIAL_DETAIL_COLUMNS]
        return pd.DataFrame(self._all_records, columns=columns)

    @cached_property
    def f1(self) -> pd.DataFrame:
        if not self.is_classification or not self.finished_trials:
            return pd.DataFrame(columns=_F1_COLUMNS)
        tables = [
            self.compute_class_scores(dataset, model).fillna(0).assign(dataset=dataset, model=model)
            for dataset, model in self._all_finished_records
        ]
        return pd.concat(tables, ignore_index=True)[_F1_COLUMNS]

    @cached_property
    def layers(self) -> pd.DataFrame:
        return concatenate_record_tables(self.records, "layers", _LAYER_COLUMNS)

    @cached_property
    def features(self) -> pd.DataFrame:
        return concatenate_record_tables(self.records, "features", _FEATURE_COLUMNS)

    @property
    def is_classification(self) -> bool:
        return self.manifest["task"] == "classification"

    @property
    def metric_names(self) -> list[str]:
        return list(dict.fromkeys([*METRICS_BY_TASK[self.manifest["task"]], self.metric]))

    def get_metric(self, name: str | None = None) -> Metric:
        """Return the definition of the metric `name`, by default of the one that ranks models."""
        if definition := METRICS.get(name or self.metric):
            return definition
        custom = self.manifest["custom_metric"]
        return get_custom_definition(self.metric, custom["name"], custom["greater_is_better"])

    @property
    def metric(self) -> str:
        return self.manifest["metric"]

    @property
    def sign(self) -> int:
        """1 if a higher value of `metric` is better, and otherwise -1."""
        return self.get_metric().sign

    @property
    def failures(self) -> list[TrialRecord]:
        return [record for record in self.records if record["status"] == "failed"]

    @cached_property
    def finished_trials(self) -> RecordGroups:
        """The finished trials of each dataset and planned model, in split order."""
        return group_finished_records(self.records)

    @cached_property
    def grids(self) -> dict[str, list[str]]:
        """The variant names of each model family that has several."""
        return find_grids(self.manifest)

    @cached_property
    def _validated_records(self) -> list[TrialRecord]:
        """The trials of each grid's "by validation" model."""
        selected_records = []
        for family, variants in self.grids.items():
            records = [record for record in self.records if record["model"] in variants]
            selected_records += select_records_by_validation(
                family, records, self.metric, self.sign
            )
        return selected_records

    @cached_property
    def _all_finished_records(self) -> RecordGroups:
        return group_finished_records(self._all_records)

    @cached_property
    def models(self) -> list[str]:
        """The rows of the report tables: the planned models, and "by validation" after a grid."""
        validated_names = {record["model"] for record in self._validated_records}
        names = []
        for model, metadata in self.manifest["models"].items():
            names.append(model)
            validated_name = format_validated_name(metadata["family"])
            if validated_name in validated_names and model == self.grids[metadata["family"]][-1]:
                names.append(validated_name)
        return names

    @cached_property
    def compared_models(self) -> list[str]:
        """The ranked and tested models. Grid variants are excluded to avoid selection bias."""
        variants = {model for models in self.grids.values() for model in models}
        return [model for model in self.models if model not in variants]

    @cached_property
    def _all_records(self) -> list[TrialRecord]:
        """The planned trials and those by validation, in order of dataset and then of `models`."""
        dataset_indices = {name: index for index, name in enumerate(self.manifest["datasets"])}
        model_indices = {name: index for index, name in enumerate(self.models)}
        return sorted(
            self.records + self._validated_records,
            key=lambda record: (dataset_indices[record["dataset"]], model_indices[record["model"]]),
        )

    @cached_property
    def extended_summary(self) -> pd.DataFrame:
        """`summary` with the Boolean column `compared`."""
        return self.summary.assign(compared=self.summary["model"].isin(self.compared_models))

    def get_finished_trials(self, dataset: str, model: str) -> list[TrialRecord]:
        """Return the records of the finished trials of `model` on `dataset`, in split order."""
        return self._all_finished_records[dataset, model]

    def get_predictions_path(self, record: TrialRecord) -> Path:
        """Return the stored file of `record`, which in a comparison of runs has its directory."""
        return record.get("directory", self.directory).get_trial_path(record["key"], "csv")

    def read_test_predictions(self, record: TrialRecord) -> ScoredRows:
        """Read the test rows of the trial `record`, with classes as indices."""
        classes = self.get_classes(record["dataset"])
        return read_predictions(self.get_predictions_path(record), classes)

    @cached_property
    def _rankings(self) -> dict[str, pd.DataFrame]:
        table = self.extended_summary.set_index("model")
        table = table.sort_values(["compared", self.metric], ascending=[False, self.sign < 0])
        return {
            dataset: table[(table["dataset"] == dataset) & table["complete"]]
            for dataset in self.manifest["datasets"]
        }

    def rank_models(self, dataset: str) -> pd.DataFrame:
        """Return the summary of the models that finished every split of `dataset`, best first.

        Grid variants follow all the compared models.
        """
        return self._rankings[dataset]

    def get_compared_scores(self, dataset: str) -> pd.Series:
        """Return the mean `metric` of each ranked model on `dataset`, best first."""
        ranking = self.rank_models(dataset)
        return ranking.loc[ranking["compared"], self.metric].dropna()

    def compute_baseline_score(self, dataset: str, metric: str) -> float:
        """Compute the mean `metric` on `dataset` of a baseline that ignores the features.

        Models with different goals have different baselines, of which the best counts.
        """
        sign = self.get_metric(metric).sign
        records = [
            record
            for record in self.records
            if record["dataset"] == dataset and "baselines" in record
        ]
        splits = [record["split"] for record in records]
        scores = pd.Series([record["baselines"].get(metric) for record in records], splits, float)
        return float(sign * (sign * scores).groupby(level=0).max().mean())

    def group_models_by_goal(self, dataset: str) -> dict[str | None, list[str]]:
        """Group the planned models by the description of their goal on `dataset`.

        The key is "" for no goal, and None for formats 1 and 2, which do not record it.
        """
        groups: dict[str | None, list[str]] = {}
        for model, metadata in self.manifest["models"].items():
            groups.setdefault(metadata.get("goals", {}).get(dataset), []).append(model)
        return groups

    def get_classes(self, dataset: str) -> list[Any]:
        """Return the class labels of `dataset`."""
        return list(self.manifest["datasets"][dataset]["classes"])

    def compute_confusion_matrix(
        self, dataset: str, model: str, *, weighted: bool = False
    ) -> Array:
        """Sum the confusion matrices of all splits. Rows are true classes, as in `get_classes`."""
        n_classes = len(self.get_classes(dataset))
        matrix = np.zeros((n_classes, n_classes), float if weighted else int)
        for record in self.get_finished_trials(dataset, model):
            y_true, y_pred, counts = np.array(record["confusion"]).T
            matrix[y_true, y_pred] += (
                record.get("confusion_weights", counts) if weighted else counts
            )
        return matrix

    def compute_class_scores(self, dataset: str, model: str) -> pd.DataFrame:
        """Compute precision, recall, F1 and support (a row count) over the tests of all splits.

        A class that is neither tested nor predicted is omitted.
        """
        classes = self.get_classes(dataset)
        counts = self.compute_confusion_matrix(dataset, model)
        weights = self.compute_confusion_matrix(dataset, model, weighted=True)
        y_true, y_pred = counts.nonzero()
        scores = compute_class_scores(y_true, y_pred, len(classes), weights[None, y_true, y_pred])
        table = pd.DataFrame({"class": classes} | {name: row[0] for name, row in scores.items()})
        return table.assign(support=counts.sum(axis=1)).iloc[np.union1d(y_true, y_pred)]
