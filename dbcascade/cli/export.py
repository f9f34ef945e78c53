"""The command `export`."""

from pathlib import Path
from typing import Annotated

import typer

from dbcascade.cli.arguments import ModelArgument
from dbcascade.utils.errors import format_count, format_items

_INPUT_FORMATS = {
    "number": "double, NaN if missing",
    "date": "double, seconds since 1970",
    "category": 'string, "" if missing',
}


def handle_export(
    model: ModelArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="File to write.", show_default="the model's name, with .onnx"
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace the output file even if it is not an earlier export."
        ),
    ] = False,
) -> None:
    """Write a saved model as an ONNX graph, after checking it in ONNX Runtime."""
    from dbcascade.commands.export import export_file

    output = output or model.parent / f"{model.stem}.onnx"
    result = export_file(model, output, force=force)
    agreement = result.agreement
    for column_type, names in result.input_names.items():
        count = format_count(len(names), f"{column_type} input")
        print(f"{count} ({_INPUT_FORMATS[column_type]}): {format_items(names)}")
    print(f"Outputs: {format_items(result.output_names)}")
    print(
        f"The graph agrees with the model on {agreement.n_rows - agreement.n_mismatches} of "
        f"{agreement.n_rows} synthetic rows; the largest difference is "
        f"{agreement.max_difference:.1g}"
    )
    print(f"Wrote {output}")
