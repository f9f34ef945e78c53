"""Scores, estimates and interval coverage on later rows and unseen groups.

Run with `python -m benchmarks.non_iid [temporal] [grouped]`.
"""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.fits import WORKER_SCRIPT, compute_scores, find_interpreter
from benchmarks.pages import NOT_RUN, RESULTS_PAGE
from benchmarks.suite import AUTOGLUON, CATBOOST, LIGHTGBM, ModelSpec
from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor, ShiftWarning
from dbcascade.commands.fit import prepare_fit
from dbcascade.datasets.catalog import DATA_DIRECTORY_VARIABLE
from dbcascade.model_selection.splits import Split
from dbcascade.report.document import Block, Table

TRAIN_TIME_FRACTION = 0.8
TEST_GROUP_FRACTION = 0.3
# With the seed 0, two tables' test groups lack classes. Each further seed of the grouped tables
# reduces their noise, and takes about 20 minutes on two cores.
SEEDS_BY_STRUCTURE = {"temporal": [0], "grouped": [1]}
RATIO_BOUNDS = (0.75, 1.33)
PEERS = [CATBOOST, AUTOGLUON]
MODEL_TITLES = ["dbcascade", *(peer.title for peer in PEERS)]
ESTIMATE_TITLE = "Estimated / actual error"


def select_test_rows(keys: pd.Series, structure: str, seed: int) -> np.ndarray:
    """Return a mask of the latest rows, or of the rows of random groups."""
    if structure == "temporal":
        times = pd.to_datetime(keys)
        return (times > times.quantile(TRAIN_TIME_FRACTION, interpolation="lower")).to_numpy()
    groups = np.random.default_rng(seed).permutation(np.sort(keys.unique()))
    return keys.isin(groups[: round(TEST_GROUP_FRACTION * len(groups))]).to_numpy()


def encode_for_booster(X: pd.DataFrame, time_column: str | None) -> pd.DataFrame:
    """Replace `time_column` with its calendar features, and strings with category codes."""
    X = X.copy()
    if time_column:
        times = pd.to_datetime(X.pop(time_column))
        X["elapsed days"] = (times - times.min()) / pd.Timedelta(days=1)
        for part in ("month", "day_of_week", "day", "hour"):
            X[f"time {part}"] = getattr(times.dt, part)
    for column in X.select_dtypes(exclude=["number", "bool"]):
        X[column] = pd.Categorical(pd.factorize(X[column], sort=True)[0] + 1)
    return X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1)


def score_peer(peer: ModelSpec, encoded: pd.DataFrame, y: np.ndarray, split: Split) -> float:
    """Fit `peer` in its own environment, and return its score, or NaN if it is not installed."""
    interpreter = find_interpreter(peer)
    if interpreter is None:
        return np.nan
    with TemporaryDirectory() as directory:
        job_path, result_path = Path(directory, "job.npz"), Path(directory, "result.npz")
        np.savez(
            job_path,
            x=encoded.to_numpy(float),
            y=y,
            categorical=np.flatnonzero(encoded.dtypes == "category"),
            image_shape=(),
            train=[split.train],
            test=[split.test],
        )
        spec = {"kind": peer.kind, "outputs": [str(result_path)]}
        subprocess.run([interpreter, WORKER_SCRIPT, job_path, json.dumps(spec)], check=True)
        with np.load(result_path) as result:
            return compute_scores(result["y_true"], result["predictions"])["score"]


def estimate_error(X: pd.DataFrame, y: np.ndarray, is_regression: bool) -> float:
    """Return the headline estimate of `dbcascade fit`: the RMSE, or the error rate in percent."""
    settings = {"task": "regression" if is_regression else "classification"}
    with TemporaryDirectory() as directory:
        path = Path(directory, "train.csv")
        X.assign(target=y).to_csv(path, index=False)
        job = prepare_fit(path, "target", "cascade", settings, Path(directory, "model.dbc"))
        scores = job.estimate_scores(None, time_order=False)[0].scores["cascade"]
    return scores["rmse"].value if is_regression else 100 * (1 - scores["accuracy"].value)


def measure_split(table: pd.DataFrame, entry: Any, seed: int) -> dict[str, Any]:
    """Return each score over default LightGBM's, the estimate's ratio and the coverage."""
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    is_test = select_test_rows(X[entry.key], entry.structure, seed)
    train = np.random.default_rng(0).permutation(np.flatnonzero(~is_test))
    is_regression = entry.task == "regression"
    if is_regression:
        y = y.astype(float)
    else:
        y = pd.Index(np.unique(y[train])).get_indexer(y)
        is_test = is_test & (y >= 0)  # no model can predict a class that it has not seen

    cascade_class = DeepBeliefCascadeRegressor if is_regression else DeepBeliefCascadeClassifier
    cascade = cascade_class(random_state=0).fit(X.iloc[train], y[train])
    predict = cascade.predict if is_regression else cascade.predict_proba
    scores = compute_scores(y[is_test], predict(X[is_test]))
    encoded = encode_for_booster(X, entry.key if entry.structure == "temporal" else None)
    split = Split(train, np.flatnonzero(is_test))
    reference = score_peer(LIGHTGBM, encoded, y, split)
    record: dict[str, Any] = {
        peer.title: score_peer(peer, encoded, y, split) / reference for peer in PEERS
    }
    if is_regression:
        lower, upper = cascade.predict_interval(X[is_test]).T
        record["coverage"] = np.mean((lower <= y[is_test]) & (y[is_test] <= upper))
    return record | {
        "dbcascade": scores["score"] / reference,
        "detected": ", ".join(filter(None, [cascade.time_column_, cascade.group_column_])),
        "estimated_error": estimate_error(X.iloc[train], y[train], is_regression),
        "actual_error": scores["score" if is_regression else "error"],
    }


def measure_dataset(path: Path, entry: Any) -> dict[str, Any]:
    """Average the results of `measure_split` over the splits of one table."""
    print(entry.name, file=sys.stderr, flush=True)
    table = pd.read_csv(path)
    seeds = SEEDS_BY_STRUCTURE[entry.structure]
    splits = pd.DataFrame([measure_split(table, entry, seed) for seed in seeds])
    return {
        **entry._asdict(),
        **_compute_geometric_means(splits[MODEL_TITLES]),
        ESTIMATE_TITLE: splits["estimated_error"].mean() / splits["actual_error"].mean(),
        "coverage": np.mean(splits.get("coverage", np.nan)),
        "detected": " / ".join(splits["detected"].unique()),
    }


def _compute_geometric_means(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean(skipna=False))


def _format_scores(ratios: pd.Series, coverage: float) -> list[str]:
    ratio_texts = [NOT_RUN if np.isnan(ratio) else f"{ratio:.3f}" for ratio in ratios]
    return [*ratio_texts, "" if np.isnan(coverage) else f"{coverage:.2f}"]


def build_blocks(records: pd.DataFrame) -> Iterator[Block]:
    yield "Each model's score is divided by that of default LightGBM, so lower is better."
    ratio_titles = [*MODEL_TITLES, ESTIMATE_TITLE]
    rows = []
    for _, record in records.iterrows():
        scores = _format_scores(record[ratio_titles], record["coverage"])
        rows.append([record["name"], record["role"], record["detected"], *scores])
    for role, subset in [("all", records), *records.groupby("role")]:
        ratios = subset[MODEL_TITLES].clip(*RATIO_BOUNDS).join(subset[ESTIMATE_TITLE])
        scores = _format_scores(_compute_geometric_means(ratios), subset["coverage"].mean())
        rows.append(["Mean", role, "", *scores])
    header = ["Dataset", "Role", "Detected", *ratio_titles, "Coverage of 90% intervals"]
    yield Table("", header, rows, n_label_columns=3)


def main() -> None:
    directory = Path(os.environ.get(DATA_DIRECTORY_VARIABLE, ""), "non_iid")
    if not (directory / "index.csv").exists():
        print(f"not run: non_iid/index.csv not found in {DATA_DIRECTORY_VARIABLE}")
        return
    warnings.simplefilter("ignore", ShiftWarning)
    index = pd.read_csv(directory / "index.csv")
    for structure in sys.argv[1:] or SEEDS_BY_STRUCTURE:
        entries = index[index["structure"] == structure].itertuples()
        records = [measure_dataset(directory / f"{entry.name}.csv.gz", entry) for entry in entries]
        command = f"python -m benchmarks.non_iid {structure}"
        RESULTS_PAGE.write_section(structure, command, build_blocks(pd.DataFrame(records)))


if __name__ == "__main__":
    main()
