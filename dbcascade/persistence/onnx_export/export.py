"""The public function `to_onnx`, which needs the onnx extra only when it is called."""

from __future__ import annotations  # `inspect.signature` would evaluate the names below

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError

if TYPE_CHECKING:
    from onnx import ModelProto

    from dbcascade.base.estimator import TableEstimator
    from dbcascade.persistence.onnx_export.verification import Agreement


def to_onnx(model: TableEstimator) -> ModelProto:
    """Convert a fitted model to an ONNX graph, and check the graph in ONNX Runtime.

    Parameters
    ----------
    model : estimator
        A fitted cascade, network or booster, without text columns or custom `learners`.

    Returns
    -------
    onnx.ModelProto
        A graph with one input of shape (n_rows,) for each column. Its outputs are `prediction`
        and, for a classifier, `probabilities` in the order of `classes_`.

    Raises
    ------
    InputError
        If the model is not supported, or the onnx extra is not installed.
    """
    from sklearn.utils.validation import check_is_fitted

    if not hasattr(model, "_set_fitted_state"):
        raise InputError(f"model is a {type(model).__name__}; expected a dbcascade estimator")
    check_is_fitted(model)
    return export_predictor(model.schema_, model.predictor_)[0]


def export_predictor(schema: Schema, predictor: Any) -> tuple[ModelProto, Agreement]:
    """Return the verified ONNX model of `predictor`, and the result of the verification."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError(
            "the ONNX export needs onnx and onnxruntime; install dbcascade's onnx extra"
        )
    from dbcascade.persistence.onnx_export.tracing import trace_model
    from dbcascade.persistence.onnx_export.verification import verify_model

    model = trace_model(schema, predictor)
    return model, verify_model(model, schema, predictor)
