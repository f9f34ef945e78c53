"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def make_set_option(description: str) -> Any:
    """Return the `--set` option, with `description` saying which keys the command accepts."""
    return typer.Option("--set", metavar="KEY=VALUE", help=f"{description} May be repeated.")


DeviceOption = Annotated[
    Device | None,
    typer.Option(help="Device on which neural networks are trained.", show_default="cpu"),
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, help="Number of CPU cores to use.", show_default="all"),
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print the result to stdout as a single JSON object.")
]
TargetOption = Annotated[
    str | None,
    typer.Option(
        "--target",
        "-t",
        metavar="COLUMN",
        help="Target column, by name or by position (1 is the first column, -1 the last). "
        "Required unless the input carries its own labels, as a directory of images does.",
    ),
]
ModelArgument = Annotated[Path, typer.Argument(help="Model file written by `dbcascade fit`.")]
TableArgument = Annotated[
    Path,
    typer.Argument(
        help="Input data: a table such as a CSV, Excel or Parquet file, a directory of images, "
        "or `-` for stdin."
    ),
]
