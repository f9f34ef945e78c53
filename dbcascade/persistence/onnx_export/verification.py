"""The comparison of a graph with its predictor, on synthetic rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from onnx import ModelProto

from dbcascade.base.predictor import Predictor
from dbcascade.persistence.onnx_export.inputs import (
    SECONDS_PER_DAY,
    UNSEEN_CATEGORY,
)
from dbcascade.persistence.onnx_export.tracing import convert_labels
from dbcascade.preprocessing.category_encoding import CategoryEncoding
from dbcascade.preprocessing.table_encoding import MAX_MAGNITUDE
from dbcascade.schema.missing_values import find_na_numbers
from dbcascade.schema.schema import Column, Schema, TypedTable
from dbcascade.schema.token_columns import get_parsed_category
from dbcascade.utils.arrays import Array, convert_to_epoch_days, make_batch_slices
from dbcascade.utils.errors import InputError

N_PROBE_ROWS = 500
BATCH_SIZE = 50  # limits the memory of an image model's filter responses
TOLERANCE = 1e-4
# A rounding error can move a row across a tree's threshold, so a few rows may exceed `TOLERANCE`.
MAX_MISMATCH_FRACTION = 0.01
SPECIAL_VALUE_FRACTION = 0.1  # of each column: missing, and again unseen or out of range


@dataclass(frozen=True)
class Agreement:
    n_rows: int
    n_mismatches: int  # the rows with another class, or with a difference above `TOLERANCE`
    max_difference: float  # of a probability, or of a prediction relative to its size


def verify_model(model: ModelProto, schema: Schema, predictor: Predictor[Any]) -> Agreement:
    """Run `model` in ONNX Runtime, and raise `InputError` unless it agrees with `predictor`."""
    columns = _generate_probe_columns(schema, predictor)
    outputs = _run_model(model, list(columns.values()))
    expected = predictor(_parse_columns(schema, columns), 1)
    if schema.target.classes is None:
        sizes = np.maximum(abs(expected.values), np.median(abs(expected.values)) or 1)
        differences = abs(outputs[0] - expected.values) / sizes
        is_equal = differences <= TOLERANCE
    else:
        differences = abs(outputs[1] - expected.probabilities).max(axis=1)
        labels = convert_labels(schema.target.classes)[expected.values]
        is_equal = (differences <= TOLERANCE) & (outputs[0] == labels)
    agreement = Agreement(N_PROBE_ROWS, int((~is_equal).sum()), float(differences.max()))
    if agreement.n_mismatches > MAX_MISMATCH_FRACTION * N_PROBE_ROWS:
        raise InputError(
            f"the ONNX graph differs from the model on {agreement.n_mismatches} of {N_PROBE_ROWS} "
            f"synthetic rows, by up to {agreement.max_difference:.2g}; this is a bug in dbcascade"
        )
    return agreement


def _run_model(model: ModelProto, inputs: list[Array]) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs_by_name = dict(zip((value.name for value in model.graph.input), inputs, strict=True))
    batches = [
        session.run(None, {name: values[batch] for name, values in inputs_by_name.items()})
        for batch in make_batch_slices(N_PROBE_ROWS, BATCH_SIZE)
    ]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def _generate_probe_columns(schema: Schema, predictor: Predictor[Any]) -> dict[str, Array]:
    """Return graph inputs by column name, with missing, unseen and out-of-range values."""
    rng = np.random.default_rng(0)
    columns = {}
    for column, values in zip(schema.columns, _list_known_values(schema, predictor), strict=True):
        sample = rng.choice(values, N_PROBE_ROWS)
        if column.column_type == "category":
            choices: list[Any] = ["", UNSEEN_CATEGORY]
        else:
            finite_values = values[abs(values) < MAX_MAGNITUDE]
            span = np.ptp(finite_values) if len(finite_values) else 0
            choices = [np.nan, np.round(sample + span * rng.uniform(-1, 1, N_PROBE_ROWS))]
        draws = rng.random(N_PROBE_ROWS) / SPECIAL_VALUE_FRACTION
        columns[column.name] = np.select([draws < 1, draws < 2], choices, sample)
    return columns


def _list_known_values(schema: Schema, predictor: Predictor[Any]) -> list[Array]:
    """Return typical inputs for each column, from what the model stores about it."""
    if predictor.background:
        return [
            np.round(convert_to_epoch_days(values) * SECONDS_PER_DAY)
            if values.dtype.kind == "M"
            else values
            for values, _ in predictor.background.get_histograms(schema)
        ]
    encodings = iter(predictor.encoding.encodings)
    return [
        _list_numbers(column) if is_number else _list_encoded_values(next(encodings))
        for column, is_number in zip(schema.columns, schema.is_number, strict=True)
    ]


def _list_numbers(column: Column) -> Array:
    if column.profile and column.profile.value_range:
        low, high = np.clip(column.profile.value_range, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        return np.linspace(low, high, 32)
    return np.sinh(np.linspace(-3, 6, 32))  # a format-1 file has no profiles


def _list_encoded_values(encoding: Any) -> Array:
    if isinstance(encoding, CategoryEncoding):
        return np.array([*encoding.categories, ""], object)
    return (encoding.origin + np.arange(0, 1000, 7.25)) * SECONDS_PER_DAY


def _parse_columns(schema: Schema, columns: dict[str, Array]) -> TypedTable:
    """Return the table that the graph inputs `columns` stand for."""
    frame: dict[str, Any] = {}
    for column in schema.columns:
        values = columns[column.name]
        if column.column_type == "date":
            values = np.datetime64(0, "us") + values.astype("timedelta64[s]")
        elif column.column_type == "number":
            values = np.where(find_na_numbers(values, schema.na_values), np.nan, values)
        frame[column.name] = values
    for column in schema.columns:
        if column.source:
            category = get_parsed_category(schema.column_types[column.source])
            is_missing = pd.isna(frame[column.source])
            frame[column.name] = np.where(is_missing, frame[column.name], category)
    return TypedTable.from_frame(schema, pd.DataFrame(frame))
