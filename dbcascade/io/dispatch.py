"""Selection of a reader by file suffix or content, and conversion of its errors."""

import csv
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from dbcascade.io.formats.arff import is_arff, read_arff
from dbcascade.io.formats.arrays import is_idx, read_idx, read_npz
from dbcascade.io.formats.decoding import TextFile
from dbcascade.io.formats.delimited import read_delimited
from dbcascade.io.formats.image_directory import IMAGE_SUFFIXES, is_image_directory, read_images
from dbcascade.io.formats.json_lines import is_json_lines, read_json_lines
from dbcascade.io.formats.libsvm import is_libsvm, read_libsvm
from dbcascade.io.formats.parquet import PARQUET_SUFFIXES, list_parquet_files, read_parquet
from dbcascade.io.formats.workbook import read_workbook
from dbcascade.io.headers import HEADER_SEARCH_ROWS, HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.utils.errors import InputError, prefix_errors

type Reader = Callable[[Path, ReadOptions, HeaderHints], RawTable]

_READERS_BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys([".csv", ".tsv"], read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys(PARQUET_SUFFIXES, read_parquet),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], read_libsvm),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys(IMAGE_SUFFIXES, read_images),
    ".arff": read_arff,
    ".npz": read_npz,
}
# For any other suffix: a predicate on the file's first lines, and the reader that it selects.
_READERS_BY_CONTENT = {is_arff: read_arff, is_libsvm: read_libsvm, is_json_lines: read_json_lines}
_OPTIONAL_HEADER_SUFFIXES = (".data", ".dat", ".test")
_UNSUPPORTED_SUFFIXES = (".numbers", ".zip", ".bz2", ".xz", ".7z", ".zst", ".feather", ".pkl")
_MAX_REASON_LENGTH = 200


@contextmanager
def open_table(path: Path, options: ReadOptions, hints: HeaderHints) -> Iterator[RawTable]:
    """Open `path` with the reader for its format. The path `-` is the standard input.

    Read errors, including those of lazily read blocks, are raised as InputError prefixed by `path`.
    """
    with prefix_errors(path), _ensure_seekable(path) as seekable_path:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        hints = replace(
            hints,
            has_header=hints.has_header if options.header is None else options.header,
            is_optional=hints.is_optional or suffix in _OPTIONAL_HEADER_SUFFIXES,
        )
        with _convert_read_errors():
            reader = _select_reader(seekable_path, suffix, options, hints)
            raw_table = reader(seekable_path, options, hints)
        raw_table.can_reopen = seekable_path == path
        raw_table.blocks = _convert_block_errors(iter(raw_table.blocks))
        if raw_table.bulk_reader:
            raw_table.bulk_reader = _convert_read_errors()(raw_table.bulk_reader)
        yield raw_table


def _select_reader(path: Path, suffix: str, options: ReadOptions, hints: HeaderHints) -> Reader:
    if path.is_dir():
        has_images = is_image_directory(path, len(list_parquet_files(path)), hints)
        return read_images if has_images else read_parquet
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{suffix} files are not supported; save the table as .xlsx or .csv")
    if is_idx(path):
        return read_idx
    if suffix in _READERS_BY_SUFFIX:
        return _READERS_BY_SUFFIX[suffix]
    first_lines = list(islice(TextFile(path, options.encoding).iter_lines(), HEADER_SEARCH_ROWS))
    for is_format, reader in _READERS_BY_CONTENT.items():
        if is_format(first_lines):
            return reader
    return read_delimited


@contextmanager
def _ensure_seekable(path: Path) -> Iterator[Path]:
    """Yield `path`, or a temporary copy of its content if it is a pipe or the standard input."""
    is_stdin = path.as_posix() in ("-", "/dev/stdin")
    if not is_stdin and (path.is_file() or path.is_dir()):
        yield path
        return
    if not is_stdin and not path.is_fifo():
        raise InputError("no such file")
    with TemporaryDirectory() as directory:
        copy_path = Path(directory, path.name)
        with copy_path.open("wb") as destination:
            if is_stdin:
                shutil.copyfileobj(sys.stdin.buffer, destination)
            else:
                with path.open("rb") as source:
                    shutil.copyfileobj(source, destination)
        yield copy_path


@contextmanager
def _convert_read_errors() -> Iterator[None]:
    """Convert the exceptions that parsers raise for a malformed file to InputError."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        KeyError,
        SyntaxError,
        csv.Error,
        pa.ArrowNotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        lines = str(error).splitlines()
        reason = lines[0][:_MAX_REASON_LENGTH] if lines else type(error).__name__
        raise InputError(
            f"the file cannot be read in the format that its name indicates ({reason})"
        ) from None


def _convert_block_errors(blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    with _convert_read_errors():
        yield from blocks
