"""The CSV file of a trial's predictions, which has one row for each test row."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.io.csv_output import escape_formula, format_csv
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions, ScoredRows

TEST_SET_COLUMNS = ("row", "truth", "weight")  # the same for every model


def format_predictions(predictions: Predictions, test: Dataset) -> str:
    columns = {"row": test.row_indices, "truth": test.labels, **predictions.to_columns()}
    if test.sample_weight is not None:
        columns["weight"] = test.sample_weight
    if test.image_paths is not None:
        columns["path"] = test.image_paths[test.row_indices]
    return format_csv(pd.DataFrame(columns, copy=False))


def read_predictions(path: Path, classes: Sequence[Any]) -> ScoredRows:
    """Read `path`, with labels as indices into `classes`, which is empty for regression."""
    label_dtype = str if classes else float
    dtypes = {"truth": label_dtype, "prediction": label_dtype}
    table = pd.read_csv(path, dtype=dtypes, na_filter=False)
    weights = table["weight"].to_numpy(float) if "weight" in table else None
    y_true, y_pred = table["truth"].to_numpy(), table["prediction"].to_numpy()
    if not classes:
        return ScoredRows(y_true, Predictions(y_pred), weights)
    stored_labels = pd.Index([str(escape_formula(label)) for label in classes])
    y_true, y_pred = stored_labels.get_indexer(y_true), stored_labels.get_indexer(y_pred)
    probability_table = table.filter(regex="^p_")
    probabilities = None if probability_table.empty else probability_table.to_numpy(float)
    return ScoredRows(y_true, Predictions(y_pred, np.arange(len(classes)), probabilities), weights)
