import numpy as np
import onnx
import onnxruntime
import pandas as pd

from dbcascade.persistence.onnx_export.graph import ROWS, build_model
from dbcascade.persistence.onnx_export.tensor import make_tensor


def run_graph(graph, inputs):
    """Check `graph` against the ONNX specification, and return its outputs for `inputs`."""
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options).run(None, inputs)


def run_traced(function, array):
    """Return what the graph of `function` computes from `array`, whose first axis is the rows."""
    tensor = make_tensor("Input", [], (ROWS, *array.shape[1:]), array.dtype)
    return run_graph(build_model({"x": tensor.node}, {"y": function(tensor).node}), {"x": array})[0]


def convert_column(column):
    if column.dtype.kind == "M":
        return ((column - pd.Timestamp("1970-01-01")) / pd.Timedelta(seconds=1)).to_numpy(float)
    if column.dtype.kind in "biuf":
        return column.to_numpy(float)
    return column.astype("string").fillna("").to_numpy(object)


def run_on_frame(graph, frame):
    inputs = {value.name: convert_column(frame[value.name]) for value in graph.graph.input}
    return run_graph(graph, inputs)


def assert_same_predictions(graph, model, frame):
    outputs = run_on_frame(graph, frame)
    if hasattr(model, "classes_"):
        np.testing.assert_array_equal(outputs[0], model.predict(frame))
        np.testing.assert_allclose(outputs[1], model.predict_proba(frame), atol=1e-5)
    else:
        np.testing.assert_allclose(outputs, [model.predict(frame)], rtol=1e-5, atol=1e-5)
