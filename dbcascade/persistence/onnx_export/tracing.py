"""The graph of a predictor: its model, its decision, and the routing to its extrapolations."""

import json
from typing import Any

import numpy as np
import pandas as pd
from onnx import ModelProto, helper

from dbcascade.base.predictor import Predictor
from dbcascade.persistence.onnx_export.graph import ROWS, build_model
from dbcascade.persistence.onnx_export.indexing import broadcast, take
from dbcascade.persistence.onnx_export.inputs import OUTPUT_NAMES, build_table, declare_inputs
from dbcascade.persistence.onnx_export.operations import select_rows
from dbcascade.persistence.onnx_export.registry import convert_records, make_refusal
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import format_items


def trace_model(schema: Schema, predictor: Predictor[Any]) -> ModelProto:
    """Return the ONNX model that predicts as `predictor` does, or raise `InputError`."""
    text_names = [column.name for column in schema.columns if column.column_type == "text"]
    if text_names:
        raise make_refusal(f"text columns; refit the model without {format_items(text_names)}")
    traced_predictor = convert_records(predictor)
    inputs = declare_inputs(schema)
    table = build_table(schema, predictor.background, inputs)
    results = _trace_predictor(traced_predictor, table)
    outputs = [results[:, 0]]
    metadata = {}
    if schema.target.classes is not None:
        labels = convert_labels(schema.target.classes)
        outputs = [take(labels, results[:, 0]), results[:, 1:]]
        metadata["classes"] = json.dumps(labels.tolist())
    model = build_model(
        {name: tensor.node for name, tensor in inputs.items()},
        {name: tensor.node for name, tensor in zip(OUTPUT_NAMES, outputs, strict=False)},
    )
    helper.set_model_props(model, metadata)
    return model


def convert_labels(classes: Array) -> Array:
    """Return `classes` as booleans, int64 or float64 if they are such, and else as strings."""
    labels = pd.Series(classes).infer_objects()
    dtype = {"b": bool, "i": np.int64, "u": np.int64, "f": float}.get(labels.dtype.kind)
    return labels.to_numpy(dtype) if dtype else np.array(list(map(str, classes)), object)


def _trace_predictor(
    predictor: Predictor[Any], table: TypedTable, main_outputs: Any = None, main_weight: float = 0
) -> Any:
    """Trace `Predictor._predict_batch`. Return a column of predictions, then any probabilities."""
    matrix = predictor.encoding(table)
    outputs = predictor.model.predict(matrix, predictor.objective)
    outputs = broadcast(outputs, (len(outputs), ROWS, outputs.shape[2]))  # it may be a constant
    if main_outputs is not None and main_weight:
        outputs = main_weight * main_outputs + (1 - main_weight) * outputs
    predictions = predictor.objective.decide(outputs, predictor.decision)
    columns = [predictions.values, predictions.probabilities]
    results = np.column_stack([column for column in columns if column is not None])
    for extrapolation in reversed(predictor.extrapolations):  # so that the first has precedence
        features = extrapolation.rows.select_features(table)
        routed = _trace_predictor(
            extrapolation.predictor, features, outputs, extrapolation.main_weight
        )
        results = select_rows(extrapolation.rows.select(table), routed, results)
    if predictor.excess_models:
        return predictor.add_excess(matrix, results[:, 0])[:, None]
    return results
