"""Experiments on data with time or group structure."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dbcascade import run_experiment
from dbcascade.experiment.loading import load_experiment
from dbcascade.experiment.plan import make_plan
from dbcascade.experiment.retained_trials import RetainedTrials
from dbcascade.experiment.selection import InnerValidation
from dbcascade.utils.errors import InputError
from tests.experiment.helpers import RUN_DIRECTORY, SYNTHETIC_DATASET, read_report
from tests.paths import STORED_FILES

pytestmark = pytest.mark.usefixtures("quick_runs")
N_ROWS = 240


def make_sales_table(trend=0.3):
    """Return two rows for each day, in random order."""
    rng = np.random.default_rng(0)
    days = rng.permutation(N_ROWS) // 2
    x, noise = rng.normal(size=(2, N_ROWS))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return pd.DataFrame({"date": dates, "x": x, "y": trend * days + x + noise})


def make_visits_table():
    """Return six similar rows for each patient, whose target is random."""
    rng = np.random.default_rng(0)
    patients = rng.permutation(N_ROWS) // 6
    x, y = rng.normal(size=(2, N_ROWS))[:, patients] + rng.normal(scale=0.01, size=(2, N_ROWS))
    return pd.DataFrame({"patient_id": [f"P{index}" for index in patients], "x": x, "y": y})


def plan_experiment(table, protocol, settings=None, **dataset_options):
    table.to_csv("t.csv", index=False)
    datasets = [SYNTHETIC_DATASET | dataset_options]
    config = {"name": "study", "datasets": datasets, "models": ["cascade"], "protocol": protocol}
    return make_plan(load_experiment(config, settings or {}), Path(), {}, RetainedTrials())


def test_rolling_scores_do_not_depend_on_row_order_or_repeats(cli, experiment):
    table = make_sales_table()
    models = ["ridge", {"kind": "ridge", "name": "underfit", "params": {"alpha": 500}}]
    summaries = []
    for rows, n_repeats in [(table, 1), (table.sort_values("date", ascending=False), 2)]:
        rows.to_csv("t.csv", index=False)
        protocol = {"kind": "rolling", "folds": 3, "repeats": n_repeats}
        path = experiment(datasets=[SYNTHETIC_DATASET], models=models, protocol=protocol)
        summaries.append(cli("run", path, "-j", 1).out.partition("t: ridge won")[2])
    assert "corrected t-test on periods" in read_report()
    assert "optimistic" not in summaries[0]
    assert summaries[0] == summaries[1]
    assert "3 rolling forward splits by date, 2 times" in read_report()


def test_time_ordered_holdout_groups_equal_times_for_the_test(experiment):
    table = make_sales_table()
    table.loc[table["date"] == "2020-01-01", "date"] = None
    table.to_csv("t.csv", index=False)
    path = experiment(datasets=[SYNTHETIC_DATASET], models=["ridge"], protocol={"time_order": True})
    results = run_experiment(path, jobs=1)
    assert results.records[0]["units"] == np.arange(36).repeat(2).tolist()
    assert "in time order by date, excluding 2 rows with a missing time" in read_report()


def test_auto_prefers_the_time_column_that_matters():
    table = make_sales_table()
    table.insert(0, "due", pd.date_range("2021-01-01", periods=N_ROWS))
    assert plan_experiment(table, "rolling").split_plans["t"].time_column == "date"
    plan = plan_experiment(table, "rolling", settings={"time_column": "due"})
    assert plan.split_plans["t"].time_column == "due"


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"drop": "date"}, "no date, year or period column was found; set time_column"),
        ({"time_column": "none"}, "needs a time column, but time_column is none"),
        ({"time_column": "dat"}, "time_column: .*'date'"),
    ],
)
def test_rolling_requires_time_column(options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        plan_experiment(make_sales_table(), "rolling", **options)


def test_time_order_without_time_column_follows_row_order():
    plan = plan_experiment(make_sales_table(), {"time_order": True}, time_column="none")
    assert plan.trials[0].split.test.tolist() == list(range(168, N_ROWS))


@pytest.mark.parametrize(("n_times", "expected_min_gap"), [(14, 1), (6, 0)])
def test_inner_validation_is_forward_and_divides_a_time_only_if_necessary(
    n_times, expected_min_gap
):
    table = make_sales_table()
    table["date"] = 2000 + table["date"].rank(method="dense").sub(1) * n_times // 120
    plan = plan_experiment(table, "rolling", time_column="date", keep="date")
    trial = plan.trials[0]
    train = plan.datasets["t"].take(trial.split.train)
    times = train.table["date"].to_numpy()
    splits = InnerValidation.from_training_set(train, trial).splits
    gaps = [times[split.test].min() - times[split.train].max() for split in splits]
    assert min(gaps) == expected_min_gap


def test_trial_key_covers_time_column_and_dropped_groups():
    visits = make_visits_table()
    regrouped = visits.assign(patient_id=visits["patient_id"].sort_values().to_numpy())
    plans = [
        plan_experiment(table, "holdout", drop="patient_id", time_column=time_column)
        for table, time_column in [(visits, "auto"), (visits, "none"), (regrouped, "auto")]
    ]
    assert len({plan.trials[0].key for plan in plans}) == 3


def test_subsample_retains_time_column_and_dropped_groups():
    table = make_visits_table()
    plan = plan_experiment(table, "holdout", drop="patient_id", time_column="none", max_rows=100)
    dataset = plan.datasets["t"]
    expected_ids = pd.factorize(table["patient_id"].iloc[dataset.row_indices])[0]
    assert dataset.time_column is None
    np.testing.assert_array_equal(dataset.dropped_group_ids["patient_id"], expected_ids)


@pytest.mark.parametrize(
    ("table", "expected_phrases"),
    [
        (make_sales_table(trend=3), ["ignore the time column 'date'", "set protocol to rolling"]),
        (make_visits_table(), ["optimistic for new groups", "group to 'patient_id'."]),
    ],
    ids=["time", "group"],
)
def test_summary_names_ignored_column_without_the_data(cli, experiment, table, expected_phrases):
    table.to_csv("t.csv", index=False)
    run_output = cli("run", experiment(datasets=[SYNTHETIC_DATASET], models=["ridge"]), "-j", 1).out
    Path("t.csv").unlink()
    for text in (run_output, cli("report", RUN_DIRECTORY).out, read_report()):
        assert all(phrase in text for phrase in expected_phrases)
        assert "alone predicts the target" not in text


@pytest.mark.parametrize(
    ("table", "protocol", "options", "expected_columns"),
    [
        (make_sales_table(trend=0), "kfold", {}, {}),
        (make_sales_table(), "kfold", {"time_column": "none"}, {}),
        (make_sales_table(), {"time_order": True}, {}, {}),
        (make_visits_table(), "kfold", {"drop": "patient_id"}, {"group": "patient_id"}),
        (make_visits_table(), "kfold", {"drop": "patient_id", "group": "patient_id"}, {}),
    ],
    ids=["no trend", "disabled", "time order", "dropped identifier", "grouped"],
)
def test_only_ignored_structure_is_reported(table, protocol, options, expected_columns):
    plan = plan_experiment(table, protocol, **options)
    assert plan.split_plans["t"].ignored_columns == expected_columns


def test_format2_run_directory_opens_without_ignored_columns(cli):
    shutil.copytree(STORED_FILES / "format2/run", RUN_DIRECTORY)
    assert "optimistic for" not in cli("report", RUN_DIRECTORY).out
    assert json.loads((RUN_DIRECTORY / "manifest.json").read_text())["format"] == 2
