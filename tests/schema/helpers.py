"""Tables, models and CLI calls shared by the tests of schema inference and parsing."""

from pathlib import Path

import numpy as np
import pandas as pd

from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.models.baselines.boosters import XGBoostBaseline
from dbcascade.schema.dataframes import read_training_frame

N_ROWS = 120
# Arguments of DataFrame.to_csv
US_CSV = {"float_format": "%.3f", "date_format": "%m/%d/%Y", "index": False}
GERMAN_CSV = US_CSV | {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}


def make_classifier(**params):
    return XGBoostBaseline(n_estimators=20, random_state=0, n_jobs=1, **params)


def make_table():
    """Return a table whose target, y, depends on a number, a date and two categorical columns."""
    rng = np.random.default_rng(0)
    day_offsets = pd.to_timedelta(np.sort(rng.integers(0, 360, N_ROWS)), "D")
    table = pd.DataFrame(
        {
            "weight": rng.uniform(1, 9, N_ROWS).round(3),
            "ratio": rng.random(N_ROWS).round(3),
            "day": pd.Timestamp("2023-01-01") + day_offsets,
            "member": rng.choice(["Yes", "No"], N_ROWS),
            "zip": rng.choice(["01234", "04567", "98101"], N_ROWS),
        }
    )
    conditions = [
        table["weight"] > 5,
        table["day"].dt.month > 6,
        table["member"] == "Yes",
        table["zip"] == "01234",
    ]
    return table.assign(y=np.where(np.sum(conditions, axis=0) >= 2, "hi", "lo"))


def parse_csv_column(strings, **options):
    """Write `strings` as the column v of table.csv, and return the file as a Dataset."""
    table = pd.DataFrame({"v": strings, "y": np.arange(len(strings)) % 2})
    table.to_csv("table.csv", index=False)
    return read_dataset(Path("table.csv"), ReadOptions(target="y", **options))


def parse_frame_column(values):
    """Return the TypedTable of a data frame with `values` as its column v."""
    return read_training_frame(pd.DataFrame({"v": values}), is_frame=True, keep=None)


def parse_from_file_and_frame(strings):
    """Return the column's type and values, after checking that a file and a frame agree."""
    [(file_column, file_values)] = parse_csv_column(strings).to_typed_table().get_column_values()
    [(frame_column, frame_values)] = parse_frame_column(strings).get_column_values()
    assert file_column.column_type == frame_column.column_type
    np.testing.assert_array_equal(file_values, frame_values)
    return file_column.column_type, file_values


def _format_settings(settings):
    return [f"--set={setting}" for setting in settings]


def fit_file(cli, path, *settings):
    """Fit a small XGBoost model to the column y of `path`, and save it as m.dbc."""
    options = _format_settings(["seed=0", "n_estimators=20", "n_jobs=1", *settings])
    return cli("fit", path, "-t", "y", "-o", "m.dbc", "--model=xgboost", "--no-estimate", *options)


def fit_table(cli, table, *settings, csv_options=US_CSV):
    """Fit m.dbc to `table` as train.csv, and return the text of its predictions, expected.csv."""
    table.to_csv("train.csv", **csv_options)
    fit_file(cli, "train.csv", "categorical=zip", *settings)
    cli("predict", "m.dbc", "train.csv", "-o", "expected.csv")
    return Path("expected.csv").read_text()


def predict_table(cli, table, *settings, csv_options=US_CSV):
    """Run `predict` on `table` as new.csv, and return the text of the predictions and stderr."""
    table.to_csv("new.csv", **csv_options)
    result = cli("predict", "m.dbc", "new.csv", "-o", "out.csv", *_format_settings(settings))
    return Path("out.csv").read_text(), result.err


def predict_with_error(cli, table, *settings, csv_options=US_CSV):
    """Check that `predict` rejects `table` and writes no output, and return stderr."""
    table.to_csv("new.csv", **csv_options)
    options = _format_settings(settings)
    result = cli("predict", "m.dbc", "new.csv", "-o", "rejected.csv", *options, expect=2)
    assert not Path("rejected.csv").exists()
    return result.err
