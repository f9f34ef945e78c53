"""The command `export`, which writes a saved model as an ONNX file."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dbcascade.persistence.loading import read_model_file
from dbcascade.persistence.onnx_export.export import export_predictor
from dbcascade.utils.errors import InputError, prefix_errors
from dbcascade.utils.files import check_output_path, check_replaceable, open_atomic

if TYPE_CHECKING:
    from dbcascade.persistence.onnx_export.verification import Agreement

# A model's fields are serialized in order: 2 bytes for its IR version, and then its producer.
_PRODUCER_FIELD = b"\x12\x09dbcascade"


@dataclass(frozen=True)
class ExportResult:
    input_names: dict[str, list[str]]  # by column type
    output_names: list[str]
    agreement: Agreement


def export_file(model_path: Path, output_path: Path, *, force: bool = False) -> ExportResult:
    """Write the model's ONNX graph, or no file at all if the graph disagrees with the model."""
    if output_path.suffix.lower() != ".onnx":
        raise InputError(f"{output_path} has an unsupported extension; expected .onnx")
    check_output_path(output_path, [model_path], force=True)
    if not force:
        check_replaceable(output_path, _is_exported_model, "an output of dbcascade export")
    model_file = read_model_file(model_path)
    with prefix_errors(model_path):
        model, agreement = export_predictor(model_file.schema, model_file.predictor)
    with open_atomic(output_path) as stream:
        stream.write(model.SerializeToString())
    input_names: dict[str, list[str]] = {}
    for column, value in zip(model_file.schema.columns, model.graph.input, strict=True):
        input_names.setdefault(column.column_type, []).append(value.name)
    return ExportResult(input_names, [value.name for value in model.graph.output], agreement)


def _is_exported_model(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(2)
        return stream.read(len(_PRODUCER_FIELD)) == _PRODUCER_FIELD
