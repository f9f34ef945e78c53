"""The output columns of `predict --explain`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.base.predictor import Predictor
from dbcascade.inspection.shapley import ShapleyExplainer
from dbcascade.inspection.words import find_influential_words
from dbcascade.metrics.predictions import Predictions
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.schema.strings import to_string_array
from dbcascade.utils.arrays import Array

MAX_VALUE_LENGTH = 60  # characters

# (parsed rows, the same rows as written in the file, their predictions) -> explanation columns
type Explainer = Callable[[TypedTable, pd.DataFrame, Predictions], pd.DataFrame]


def make_explainer(
    model_path: Path, schema: Schema, predictor: Predictor[Any], n_features: int
) -> Explainer:
    """Use the model's native explanation, or else its `n_features` largest Shapley values."""
    if predictor.model.has_native_explanation:
        from dbcascade.persistence.model_file import load  # imports scikit-learn

        model = load(model_path)
        return lambda table, *_: model.explain(table)
    return partial(_explain_top_features, ShapleyExplainer(predictor, schema), n_features)


def _explain_top_features(
    explainer: ShapleyExplainer,
    n_features: int,
    table: TypedTable,
    raw_columns: pd.DataFrame,
    predictions: Predictions,
) -> pd.DataFrame:
    """Return each row's base value, top features by absolute Shapley value, and the remainder."""
    shapley_values, base_values = explainer.explain(table, predictions)
    names = np.array(table.schema.names, object)
    raw_values = np.column_stack(
        [_format_raw_values(column) for _, column in raw_columns[names].items()]
    )
    ranking = np.argsort(-abs(shapley_values), axis=1, kind="stable")
    for index, column in enumerate(table.schema.columns):
        if column.column_type == "text":
            is_shown = (ranking[:, :n_features] == index).any(axis=1)
            effects = np.where(is_shown, shapley_values[:, index], 0)
            word_lists = find_influential_words(explainer, table, predictions, column.name, effects)
            raw_values[:, index] += np.array(list(map(_format_words, word_lists)), object)
    row_indices = np.arange(len(shapley_values))
    output: dict[str, Any] = {"base": base_values}
    for rank, column_indices in enumerate(ranking.T[:n_features], start=1):
        values = raw_values[row_indices, column_indices]
        output[f"reason_{rank}"] = names[column_indices] + " = " + values
        output[f"effect_{rank}"] = shapley_values[row_indices, column_indices]
    remainder = np.take_along_axis(shapley_values, ranking[:, n_features:], axis=1)
    output["other_effects"] = remainder.sum(axis=1)
    return pd.DataFrame(output)


def _format_raw_values(column: pd.Series) -> Array:
    """Return the values of `column` as strings, truncated to `MAX_VALUE_LENGTH`."""
    strings = to_string_array(column).to_pandas().fillna("(empty)")
    is_too_long = strings.str.len() > MAX_VALUE_LENGTH
    return strings.mask(is_too_long, strings.str[: MAX_VALUE_LENGTH - 1] + "…").to_numpy(object)


def _format_words(words: list[str]) -> str:
    return f" (words: {', '.join(words)})" if words else ""
