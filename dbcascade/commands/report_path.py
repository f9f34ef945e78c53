"""Validation of the option `--report`."""

from pathlib import Path

from dbcascade.utils.errors import InputError
from dbcascade.utils.files import check_output_path


def check_report_path(path: Path, input_paths: list[Path], model_path: Path) -> None:
    check_output_path(path, input_paths)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {path}: expected a file name that ends in .html")
    if path.resolve() == model_path.resolve():
        raise InputError(f"--report {path} is also the model file; choose another name")
