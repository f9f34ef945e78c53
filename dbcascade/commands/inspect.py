"""The `inspect` command: the metadata, layers, rules and feature importances of a saved model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dbcascade.base.decision import MinimumCostRule, ThresholdRule
from dbcascade.inspection.shapley import summarize_importances
from dbcascade.io.csv_output import count_escaped_cells, format_csv, format_escape_message
from dbcascade.persistence.description import ModelDescription, TrainingRecord
from dbcascade.persistence.loading import ModelFile, read_model_file
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError, format_count, format_items
from dbcascade.utils.files import check_output_path, write_text_atomic

if TYPE_CHECKING:
    from dbcascade.base.estimator import TableEstimator
    from dbcascade.inspection.table_check import TableCheck

MAX_LISTED_NAMES = 100
# The metadata keys are part of `inspect --json`. These keys are displayed with another label.
_METADATA_LABELS = {
    "Set aside": "Excluded columns",
    "Images": "Image shape",
    "Decision": "Decision rule",
    "Growth stopped": "Stop reason",
    "Cut short": "Timed out",
    "Kept rows": "Stored rows",
}


@dataclass(frozen=True, kw_only=True)
class Inspection:
    model_path: Path
    model_file: ModelFile
    description: ModelDescription
    metadata: dict[str, str]  # the keys are public, as `facts` in `inspect --json`
    layers: pd.DataFrame | None  # a cascade's validation scores
    importances: pd.Series | None  # mean absolute Shapley values

    @cached_property
    def model(self) -> TableEstimator:
        return _load_estimator(self.model_path)

    @property
    def labeled_metadata(self) -> dict[str, str]:
        return {_METADATA_LABELS.get(key, key): value for key, value in self.metadata.items()}

    @property
    def rules(self) -> list[str]:
        """A belief rule base's rules, as IF-THEN text."""
        may_have_rules = getattr(self.model_file.predictor.model, "has_native_explanation", False)
        if may_have_rules and hasattr(self.model, "rules_text"):
            return list(self.model.rules_text())
        return []


def inspect_file(
    model_path: Path,
    export_path: Path | None,
    data_path: Path | None,
    log_callback: Callable[[str], None],
) -> Inspection:
    """Describe the saved model, and write its rules to `export_path` if that is given.

    With `data_path`, Shapley importances are skipped, as the caller computes permutation
    importances on that file.
    """
    model_file = read_model_file(model_path)
    description = model_file.description
    description = description or ModelDescription.from_estimator(_load_estimator(model_path))
    if export_path:
        input_paths = [model_path, data_path] if data_path else [model_path]
        n_escaped_cells = _export_rules(_load_estimator(model_path), export_path, input_paths)
        if n_escaped_cells:
            log_callback(f"{export_path}: {format_escape_message(n_escaped_cells)}")
    importances = description.importances
    if not importances and not data_path and not description.image_shape:
        importances = summarize_importances(model_file.predictor, model_file.schema)
    return Inspection(
        model_path=model_path,
        model_file=model_file,
        description=description,
        metadata=_collect_metadata(model_file, description),
        layers=None if description.layers is None else pd.DataFrame(description.layers),
        importances=pd.Series(importances) if importances and not data_path else None,
    )


def write_report(path: Path, inspection: Inspection, check: TableCheck | None) -> None:
    """Write the HTML page on the model and on `check` to `path`."""
    from dbcascade.report.check_report import render_check_report  # Matplotlib is slow to import

    title = inspection.model_path.name + (f" on {check.path.name}" if check else "")
    page = render_check_report(title, inspection.labeled_metadata, inspection.importances, check)
    write_text_atomic(path, page)


def _load_estimator(model_path: Path) -> TableEstimator:
    from dbcascade.persistence.model_file import load  # imports scikit-learn, which is slow

    return load(model_path)


def _export_rules(model: TableEstimator, path: Path, input_paths: list[Path]) -> int:
    """Write the rules to `path`, and return the number of escaped cells."""
    if not hasattr(model, "rules_table"):
        raise InputError(f"--export requires a belief rule base; got {type(model).__name__}")
    text = format_csv(model.rules_table())
    check_output_path(path, input_paths)
    write_text_atomic(path, text)
    return count_escaped_cells(text)


def _collect_metadata(model_file: ModelFile, description: ModelDescription) -> dict[str, str]:
    """Return the entries that apply to the model, in display order."""
    header, schema, predictor = model_file.header, model_file.schema, model_file.predictor
    target = schema.target
    classes = [] if target.classes is None else map(str, target.classes)
    # A format-1 image model is shown as a table, with one column per pixel.
    image_shape = description.image_shape if header.format > 1 else None
    layer_sizes = predictor.model.get_layer_sizes()
    versions = ", ".join(f"{name} {version}" for name, version in header.versions.items())
    metadata = {
        "Target": target.name,
        "Classes": format_items(classes, MAX_LISTED_NAMES),
        **_describe_training(model_file.training),
        "Decision": _describe_decision_rule(schema, predictor),
        "Row weights": schema.weight_column or "",
        "Images": " x ".join(map(str, image_shape or ())),
        "Set aside": format_items(schema.excluded_columns, MAX_LISTED_NAMES),
        "Model": description.estimator_repr,
        **description.details,
        "Networks": ", ".join("-".join(map(str, sizes)) for sizes in layer_sizes),
        "Saved with": f"format {header.format}; {versions}",
    }
    return {key: value for key, value in metadata.items() if value}


def _describe_training(training: TrainingRecord | None) -> dict[str, str]:
    if training is None:
        return {}
    return {
        "Goal": (training.estimates[0]["goal"] or "") if training.estimates else "",
        "Estimate": training.summary,
        "Trained": f"{training.date}, on {format_count(training.n_rows, 'row')}",
    }


def _describe_decision_rule(schema: Schema, predictor: Any) -> str:
    match getattr(predictor, "decision", None), schema.target.classes:
        case ThresholdRule(positive, threshold), classes if classes is not None:
            return f"{str(classes[positive])!r} if its probability is at least {threshold:.4g}"
        case MinimumCostRule(), _:
            return "the class with the lowest expected cost"
    return ""
