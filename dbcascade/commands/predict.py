"""The `predict` command: read a file in batches with a model's schema, and write predictions."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from dbcascade.base.predictor import Predictor
from dbcascade.commands.explanations import make_explainer
from dbcascade.commands.input_monitor import InputMonitor
from dbcascade.io.csv_output import format_escape_message
from dbcascade.io.formats.parquet import PARQUET_SUFFIXES
from dbcascade.io.options import PredictOptions
from dbcascade.io.schema_reader import InputBatch, read_with_schema
from dbcascade.io.value_formatting import convert_frame
from dbcascade.io.writers import get_output_format
from dbcascade.metrics.predictions import Predictions
from dbcascade.persistence.loading import ModelFile, read_model_file
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.schema import Schema, TypedTable
from dbcascade.schema.shift import ShiftDetector
from dbcascade.utils.arrays import compute_batch_size, make_batch_slices
from dbcascade.utils.errors import InputError, prefix_errors
from dbcascade.utils.files import check_output_path, check_replaceable, open_atomic

MAX_REPORTED_SHIFTS = 5
# The columns that can follow `prediction` in an output.
_OUTPUT_COLUMN_PATTERN = re.compile(
    r"(p|belief)_.*|(vote|reason|effect)_\d+|lower|upper|base|other_effects"
    r"|rules|rule_weights|unassigned",
    re.DOTALL,
)


@dataclass(frozen=True, kw_only=True)
class ExtraOutputs:
    """The optional columns to write with each prediction."""

    id_columns: Sequence[str] = ()
    n_explained_features: int | None = None
    interval_coverage: float | None = None


@dataclass(frozen=True)
class PredictResult:
    n_rows: int
    messages: list[str]  # skipped rows, assumed formats, drift and distribution shift


def predict_file(
    model_path: Path,
    data_path: Path,
    options: PredictOptions,
    output_path: Path,
    extras: ExtraOutputs,
    *,
    force: bool = False,
) -> PredictResult:
    """Write a prediction for each row of `data_path`, or no file at all if any row fails."""
    open_writer = get_output_format(output_path).open_writer
    model_file = _load_with_decision(model_path, options.decision_rule_options)
    schema, predictor = model_file.schema, require_predictor(model_file.predictor)
    if data_path.is_dir():
        _check_not_in_parquet_table(output_path, data_path, schema)
    input_files = [path for path in (model_path, data_path) if not path.is_dir()]
    check_output_path(output_path, input_files, force=True)
    if not force:
        id_names = [*extras.id_columns, *(["path"] if schema.image_shape else [])]
        is_output = partial(_is_predictions_file, id_names=id_names)
        check_replaceable(
            output_path, is_output, "an output of dbcascade predict with these --id columns"
        )
    if extras.interval_coverage is not None:
        with prefix_errors("--interval"):
            predictor.require_intervals(extras.interval_coverage)
    explainer = None
    if extras.n_explained_features:
        explainer = make_explainer(model_path, schema, predictor, extras.n_explained_features)
    lookup = ColumnLookup(schema.names)
    exempt_columns = {lookup.require(name, "column in allow_shift") for name in options.allow_shift}
    # The output has a column per class, so a batch of narrow input rows may need splitting.
    batch_size = compute_batch_size(predictor.objective.n_outputs)

    def write_predictions(batches: Iterator[InputBatch]) -> PredictResult:
        monitor = InputMonitor(model_file)
        n_escaped_cells = 0
        with open_atomic(output_path) as stream, open_writer(stream) as append_rows:
            for batch in batches:
                table = batch.schema.read(batch.raw_columns)
                id_columns = _get_id_columns(batch)
                for row_slice in make_batch_slices(len(table), batch_size):
                    rows = table.take(row_slice)
                    predictions = predictor(rows, None)
                    monitor.update(rows, predictions)
                    output = _build_frame(predictor, rows, predictions, extras.interval_coverage)
                    if explainer:
                        raw_columns = batch.raw_columns.iloc[row_slice]
                        output = output.join(explainer(rows, raw_columns, predictions))
                    n_escaped_cells += append_rows(_join_columns(id_columns[row_slice], output))
            _check_no_shift(monitor.shift_detector, exempt_columns)
        drift = monitor.compute_drift()
        messages = (drift.format_messages() if drift else []) + monitor.format_shift_messages()
        return PredictResult(monitor.n_rows, messages + _format_escape_messages(n_escaped_cells))

    result, messages = read_with_schema(
        schema, data_path, options, write_predictions, extras.id_columns
    )
    if explainer and not predictor.model.has_native_explanation:
        explained_output = predictor.describe_explained_output(schema)
        messages = [*messages, f"the base and effect columns sum to {explained_output}"]
    return PredictResult(result.n_rows, messages + result.messages)


def require_predictor(predictor: Any) -> Predictor[Any]:
    """Return `predictor`, or raise `InputError` if it is a transformer's `FeatureMap`."""
    if not isinstance(predictor, Predictor):
        raise InputError("the model is a transformer; expected a classifier or a regressor")
    return predictor


def _load_with_decision(model_path: Path, decision_params: dict[str, Any]) -> ModelFile:
    """Read the model file. Any `decision_params` replace its decision rule."""
    model_file = read_model_file(model_path)
    if not decision_params:
        return model_file
    from dbcascade.persistence.model_file import load  # imports scikit-learn

    model = load(model_path)
    if not hasattr(model, "with_decision"):
        raise InputError(
            f"--set {min(decision_params)} requires a classifier; got {type(model).__name__}"
        )
    with prefix_errors("--set"):
        return replace(model_file, predictor=model.with_decision(**decision_params).predictor_)


def _build_frame(
    predictor: Predictor[Any],
    table: TypedTable,
    predictions: Predictions,
    interval_coverage: float | None,
) -> pd.DataFrame:
    classes = table.schema.target.classes
    if classes is not None:
        return predictions.decode_labels(classes).to_frame()
    frame = predictions.to_frame()
    if interval_coverage is not None:
        bounds = predictor.predict_interval(table, predictions.values, interval_coverage)
        frame[["lower", "upper"]] = bounds
    return frame


def _get_id_columns(batch: InputBatch) -> pa.Table:
    """Return the extra columns, with the types in which the file stores them if it has types."""
    original = batch.original_block or pa.table({})
    fields, columns = [], []
    for name in batch.extra_columns:
        is_original = name in original.column_names
        source = original if is_original else convert_frame(batch.extra_columns[[name]])
        fields.append(source.field(name))
        columns.append(source[name])
    return pa.table(columns, schema=pa.schema(fields))


def _join_columns(id_columns: pa.Table, output: pd.DataFrame) -> pa.Table:
    """Concatenate the columns. An id column named like an output gets the suffix `_input`."""
    table = convert_frame(output.infer_objects())
    for index, field in enumerate(id_columns.schema):
        name = f"{field.name}_input" if field.name in output else field.name
        table = table.add_column(index, field.with_name(name), id_columns.column(index))
    return table


def _format_escape_messages(n_escaped_cells: int) -> list[str]:
    if not n_escaped_cells:
        return []
    message = format_escape_message(n_escaped_cells)
    return [f"{message}; .xlsx, .parquet and .jsonl keep such text unchanged"]


def _is_predictions_file(path: Path, id_names: Sequence[str]) -> bool:
    """Return whether the file has only the columns of an output.

    Any table may end in `prediction`, so unless class probabilities follow it, the columns before
    it must be in `id_names`.
    """
    names = get_output_format(path).read_column_names(path)
    if "prediction" not in names:
        return False
    index = names.index("prediction")
    leading_names, output_names = names[:index], names[index + 1 :]
    if not all(map(_OUTPUT_COLUMN_PATTERN.fullmatch, output_names)):
        return False
    has_probabilities = sum(name.startswith("p_") for name in output_names) >= 2
    lookup = ColumnLookup([*id_names, *(f"{name}_input" for name in id_names)])
    return has_probabilities or all(lookup.find(name) is not None for name in leading_names)


def _check_not_in_parquet_table(output_path: Path, directory: Path, schema: Schema) -> None:
    """Reject an output that would be read as a part of the input `directory` from then on."""
    is_inside = output_path.resolve().is_relative_to(directory.resolve())
    if is_inside and output_path.suffix.lower() in PARQUET_SUFFIXES and not schema.image_shape:
        raise InputError(
            f"{output_path} would be a part of the input table {directory}; write it elsewhere"
        )


def _check_no_shift(shift_detector: ShiftDetector, exempt_columns: set[str]) -> None:
    shifts = {
        name: description
        for name, description in shift_detector.find_shifted_columns().items()
        if name not in exempt_columns
    }
    if not shifts:
        return
    descriptions = list(shifts.values())[:MAX_REPORTED_SHIFTS]
    if len(shifts) > MAX_REPORTED_SHIFTS:
        descriptions.append("...")
    raise InputError(
        f"{'; '.join(descriptions)}. Correct the file, or accept the distribution shift with "
        f"--set allow_shift={shlex.quote(','.join(shifts))}"
    )
