"""Operations on the stored records of trials: status, grouping and aggregation."""

import numpy as np
import pandas as pd

from dbcascade.experiment.run_directory import Manifest, TrialRecord
from dbcascade.metrics.definitions import RESOURCE_METRICS, TIME_METRICS

ID_COLUMNS = ["dataset", "model", "split"]

RecordGroups = dict[tuple[str, str], list[TrialRecord]]  # by dataset and model


def select_metric(record: TrialRecord, manifest: Manifest) -> None:
    """Add the keys that depend on the manifest's metric to the finished `record`, in place."""
    metric = manifest["metric"]
    if custom_metric := manifest.get("custom_metric"):  # formats 1 and 2 lack the key
        scores = record.get("custom_scores", {}).get(custom_metric["fingerprint"], {})
        record[metric] = scores.get("score", np.nan)
        record["baselines"][metric] = scores.get("baseline")
        record["pseudovalues"] = scores.get("pseudovalues", [])
    record["baseline"] = record.get("baselines", {}).get(metric)
    record["validation"] = record.get("validation_scores", {}).get(metric)


def get_status(record: TrialRecord) -> str:
    if "fit_seconds" in record:
        return "ok"
    return "failed" if "error" in record else "not run"


def group_finished_records(records: list[TrialRecord]) -> RecordGroups:
    groups: RecordGroups = {}
    for record in records:
        if record["status"] == "ok":
            groups.setdefault((record["dataset"], record["model"]), []).append(record)
    return groups


def summarize_records(
    records: list[TrialRecord], metric_names: list[str], ranking_metric: str
) -> pd.DataFrame:
    """Aggregate `records` by dataset and model into the columns of `Results.summary`."""
    trials = pd.DataFrame(records, columns=[*ID_COLUMNS, *metric_names, *RESOURCE_METRICS])
    groups = trials.groupby(["dataset", "model"], sort=False)
    means = groups[metric_names + TIME_METRICS].mean()
    means[ranking_metric] = means[ranking_metric].mask(
        _find_unscored_models(trials, ranking_metric)
    )
    stds = groups[metric_names].std().fillna(0).where(means[metric_names].notna())
    metric_columns = [column for name in metric_names for column in (name, f"{name}_std")]
    table = means.join(stds.add_suffix("_std"))[metric_columns + TIME_METRICS]
    # The first trial in a process also loads libraries, which the median ignores.
    table["peak_memory_mb"] = groups["peak_memory_mb"].median()
    n_finished = groups["fit_seconds"].count()
    return table.assign(splits=n_finished, complete=n_finished == groups.size()).reset_index()


def _find_unscored_models(trials: pd.DataFrame, metric: str) -> pd.Series:
    """Flag each dataset and model that lacks `metric` on a finished split where another has it.

    The mean of its other splits would not be comparable.
    """
    is_scored_split = trials.groupby(["dataset", "split"])[metric].transform("count") > 0
    is_unscored = is_scored_split & trials[metric].isna() & trials["fit_seconds"].notna()
    return is_unscored.groupby([trials["dataset"], trials["model"]], sort=False).any()


def concatenate_record_tables(
    records: list[TrialRecord], key: str, default_columns: list[str]
) -> pd.DataFrame:
    """Stack the tables stored under `key`. If there are none, the result has `default_columns`."""
    tables = [
        pd.DataFrame({column: record[column] for column in ID_COLUMNS} | record[key])
        for record in records
        if key in record
    ]
    if not tables:
        return pd.DataFrame(columns=ID_COLUMNS + default_columns)
    return pd.concat(tables, ignore_index=True)
