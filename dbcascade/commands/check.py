"""The check of a saved model on a table: drift, and scores if the table has labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from dbcascade.commands.input_monitor import InputMonitor
from dbcascade.commands.inspect import Inspection
from dbcascade.commands.predict import require_predictor
from dbcascade.inspection.drift import MIN_ROWS
from dbcascade.inspection.table_check import TableCheck
from dbcascade.io.options import ReadOptions
from dbcascade.io.schema_reader import InputBatch, read_with_schema
from dbcascade.metrics.predictions import Predictions, ScoredRows
from dbcascade.persistence.loading import ModelFile
from dbcascade.schema.schema import TypedTable
from dbcascade.schema.strings import to_string_array
from dbcascade.schema.targets import parse_targets_with_schema
from dbcascade.schema.weights import parse_weights


@dataclass(frozen=True)
class _LabeledRows:
    table: TypedTable
    rows: ScoredRows  # with the output of the `Predictor`, in which classes are indices
    messages: list[str]


def check_file(inspection: Inspection, path: Path, options: ReadOptions) -> TableCheck:
    """Predict the rows of `path` once, and compare them and their scores with training."""
    model_file = inspection.model_file
    schema, predictor = model_file.schema, require_predictor(model_file.predictor)
    (monitor, labeled), messages = read_with_schema(
        schema,
        path,
        options,
        lambda batches: _predict_batches(model_file, batches, options),
        [options.target] if options.target else [],
    )
    drift = monitor.compute_drift()
    messages += monitor.format_shift_messages()
    if predictor.drift_reference is None:
        messages.append("the model file has no statistics for drift detection; refit the model")
    elif drift is None:
        messages.append(f"drift detection needs at least {MIN_ROWS} rows")
    if labeled is None:
        reason = "the model does not record the name of its target column"
        if schema.target.name:
            reason = f"the file has no labels in a column {schema.target.name!r}"
        messages.append(f"{reason}, so there are no scores; name the column with --target")
        return TableCheck(path, monitor.n_rows, drift, None, messages)

    from dbcascade.commands.score import score_rows  # imports scikit-learn

    messages += labeled.messages
    if schema.weight_column and labeled.rows.sample_weight is None:
        messages.append(
            f"the file has no column {schema.weight_column!r}, so the scores are unweighted"
        )
    scores = score_rows(inspection.model, model_file.training, labeled.table, labeled.rows)
    return TableCheck(path, monitor.n_rows, drift, scores, messages)


def _predict_batches(
    model_file: ModelFile, batches: Iterator[InputBatch], options: ReadOptions
) -> tuple[InputMonitor, _LabeledRows | None]:
    """Monitor every row. Rows are kept in memory only if the file has a target column."""
    monitor = InputMonitor(model_file)
    tables, all_predictions, target_columns, weight_columns = [], [], [], []
    for batch in batches:
        table = batch.schema.read(batch.raw_columns)
        predictions = model_file.predictor(table, None)
        monitor.update(table, predictions)
        if batch.raw_target is not None:
            tables.append(table)
            all_predictions.append(replace(predictions, votes=None))
            target_columns.append(batch.raw_target)
            weight_columns.append(batch.raw_weights)
    if all(to_string_array(column).null_count == len(column) for column in target_columns):
        return monitor, None
    y_true, labeled_rows = parse_targets_with_schema(
        pd.concat(target_columns),
        model_file.schema.target,
        options.label_case,
        options.locale,
        batch.locale,
    )
    indices = labeled_rows.indices
    sample_weight = None
    if batch.raw_weights is not None:
        raw_weights = pd.concat(weight_columns).iloc[indices]
        sample_weight = parse_weights(raw_weights, options.locale, batch.locale)
    rows = ScoredRows(y_true, Predictions.concatenate(all_predictions).take(indices), sample_weight)
    table = TypedTable.concatenate(tables).take(indices)
    return monitor, _LabeledRows(table, rows, labeled_rows.format_messages())
