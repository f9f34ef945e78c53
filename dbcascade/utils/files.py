"""Atomic file writes, output path validation and portable file names."""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dbcascade.utils.errors import InputError

PARTIAL_SUFFIX = ".partial"
_OUTPUT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".gz", ".xlsx", ".dbc", ".yaml", ".html")
_WRITE_PERMISSION_BITS = 0o222
_MAX_SLUG_LENGTH = 40


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        with temporary_path.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text_atomic(path: Path, text: str) -> None:
    with open_atomic(path) as stream:
        stream.write(text.encode())


def is_read_only(path: Path) -> bool:
    """Check the permission bits too: a rename ignores them, as does `os.access` for root."""
    return not (path.stat().st_mode & _WRITE_PERMISSION_BITS and os.access(path, os.W_OK))


def _is_part_of_input(path: Path, input_path: Path) -> bool:
    """Return whether `path` is `input_path`, or a file inside it with no output suffix."""
    if input_path.is_dir():
        is_output = path.suffix.lower() in _OUTPUT_SUFFIXES
        return not is_output and path.resolve().is_relative_to(input_path.resolve())
    return input_path.exists() and path.samefile(input_path)


def check_output_path(output: Path, inputs: Iterable[Path], *, force: bool = False) -> None:
    """Raise `InputError` if `output` is not writable or would overwrite one of `inputs`.

    `force` allows a read-only file to be replaced, but never an input.
    """
    if output.exists():
        if not output.is_file():
            raise InputError(f"{output} is not a regular file; give the output a file name")
        if any(_is_part_of_input(output, input_path) for input_path in inputs):
            raise InputError(f"{output} is also an input; choose another name for the output")
        if not force and is_read_only(output):
            raise InputError(f"{output} is read-only; choose another name for the output")
    directory = next(parent for parent in output.absolute().parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK):
        raise InputError(f"{output}: cannot write in {directory}; choose another output")


def check_replaceable(path: Path, is_own_output: Callable[[Path], bool], description: str) -> None:
    """Raise `InputError` if replacing `path` needs --force.

    It does not if the file is writable, and is empty (as from `mktemp`) or an earlier output.
    """
    if not path.exists():
        return
    if path.stat().st_size and not is_own_output(path):
        raise InputError(
            f"{path} exists and is not {description}; choose another name, or pass --force to "
            "replace the file"
        )
    if is_read_only(path):
        raise InputError(f"{path} is read-only; choose another name, or pass --force")


def make_file_stem(name: str) -> str:
    """Convert `name` to a stem that is valid on any file system.

    If that changes `name`, a hash is appended so that different names do not collide.
    """
    slug = re.sub(r"[^a-z0-9_]+", "_", name.lower()).strip("_")[:_MAX_SLUG_LENGTH]
    if slug == name:
        return slug
    return f"{slug}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
