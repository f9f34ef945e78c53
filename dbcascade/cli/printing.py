"""Terminal summaries of a dataset, a saved model and its scores."""

from math import isnan
from typing import TYPE_CHECKING

from dbcascade.cli.console import log_messages, print_blocks, print_table
from dbcascade.metrics.definitions import format_number
from dbcascade.report.document import Block

if TYPE_CHECKING:
    import pandas as pd

    from dbcascade.commands.inspect import Inspection
    from dbcascade.inspection.table_check import TableCheck
    from dbcascade.io.dataset import Dataset
    from dbcascade.schema.schema import Schema


def print_dataset(dataset: Dataset) -> None:
    from dbcascade.report.dataset_summary import build_dataset_blocks

    log_messages(dataset.messages)
    print_blocks(build_dataset_blocks(dataset))


def print_inspection(inspection: Inspection) -> None:
    model_file = inspection.model_file
    for label, value in inspection.labeled_metadata.items():
        print(f"{label + ':':18}{value}")
    if "Images" not in inspection.metadata:
        _print_columns(model_file.schema)
    if inspection.layers is not None:
        _print_layer_scores(inspection.layers, model_file.predictor.objective.score_name)
    if inspection.importances is not None:
        _print_shapley_importances(inspection.importances)
    if inspection.rules:
        print("", *inspection.rules, sep="\n")


def _print_columns(schema: Schema) -> None:
    header = ["Column", "Type"]
    rows = [[column.name, column.column_type] for column in schema.columns]
    if schema.columns[0].profile:  # a format-1 file has no profiles and no per-column formats
        header.append("Read as")
        for row, column in zip(rows, schema.columns, strict=True):
            row.append(column.format.describe(column.column_type))
    print()
    print_table(header, rows, n_label_columns=len(header))


def _print_layer_scores(layers: pd.DataFrame, score_name: str) -> None:
    title = {"r2": "R²", "d2": "D²"}.get(score_name, score_name)
    scores = layers[["layer", f"mean_{score_name}", f"vote_{score_name}", "variance"]]
    rows = [
        [str(layer), f"{mean_score:.2%}", f"{vote_score:.2%}", f"{variance:.4f}"]
        for layer, mean_score, vote_score, variance in scores.itertuples(index=False)
    ]
    print("\nValidation scores, which select the depth and are optimistic as test estimates:")
    print_table(["Layer", f"Mean {title}", f"Vote {title}", "Variance"], rows)


def _print_shapley_importances(importances: pd.Series) -> None:
    rows = [
        [str(name), "requires data" if isnan(importance) else format_number(importance, ".4g")]
        for name, importance in importances.items()
    ]
    print("\nFeature importance, computed on synthetic rows:")
    print_table(["Column", "Mean absolute Shapley value"], rows)


def print_check(check: TableCheck) -> None:
    """Print the details of `check`, and last its conclusions."""
    from dbcascade.report import check_summary

    log_messages(check.messages)
    blocks: list[Block] = []
    if scores := check.scores:
        if not scores.importances.empty:
            blocks += check_summary.build_permutation_blocks(scores.importances)
        blocks += check_summary.build_score_blocks(check, scores)
        if scores.periods:
            blocks += check_summary.build_period_blocks(scores)
    if check.drift:
        blocks += check_summary.build_drift_blocks(check.drift)
    if sentences := check_summary.summarize_check(check):
        blocks += ["Summary:", sentences]
    print()
    print_blocks(blocks)
