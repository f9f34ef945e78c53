"""Reader for LIBSVM's sparse format: a label, then index:value pairs. Omitted features are 0."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dbcascade.io.formats.arrays import TARGET_COLUMN
from dbcascade.io.formats.decoding import TextFile
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import MAX_EXCERPT_LENGTH, RawTable, check_uncompressed_size
from dbcascade.schema.column_names import MAX_COLUMNS, ColumnLookup, check_column_count
from dbcascade.schema.column_parser import ROW_INDEX_NAME
from dbcascade.utils.arrays import Array, compute_batch_size
from dbcascade.utils.errors import InputError

_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_ROW_PATTERN = re.compile(rf"{_NUMBER}(?:\s+(?:qid|[1-9]\d*|0):{_NUMBER})*+")


def is_libsvm(first_lines: list[str]) -> bool:
    """Detect LIBSVM by content, since these files often have no suffix."""
    rows = list(filter(None, map(_strip_comment, first_lines)))
    return all(map(_ROW_PATTERN.fullmatch, rows)) and any(row.count(":") > 1 for row in rows)


def read_libsvm(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    """Read feature i as the column xi, so that files with different index ranges align."""
    text_file = TextFile(path, options.encoding)
    expected_indices = [int(name[1:]) for name in hints.names if re.fullmatch(r"x\d{1,6}", name)]
    min_index = min([1, *expected_indices])
    max_index = max(expected_indices, default=1)
    n_rows = 0
    for features, labels in _iter_sparse_chunks(text_file):
        min_index = int(features.indices.min(initial=min_index))
        max_index = int(features.indices.max(initial=max_index))
        n_rows += len(labels)
        check_column_count(max_index - min_index + 1)
    names = [f"x{index}" for index in range(min_index, max_index + 1)]

    def iter_blocks() -> Iterator[pd.DataFrame]:
        batch_size = compute_batch_size(len(names))
        for features, labels in _iter_sparse_chunks(text_file):
            features.resize(len(labels), max_index + 1)
            for start in range(0, len(labels), batch_size):
                batch = slice(start, start + batch_size)
                values = np.column_stack([labels[batch], features[batch, min_index:].toarray()])
                yield pd.DataFrame(values, columns=[TARGET_COLUMN, *names], copy=False)

    def read_all_rows() -> pd.DataFrame:
        check_uncompressed_size(n_rows * len(names) * np.dtype(float).itemsize)
        return RawTable(iter_blocks()).read_all()

    is_target_a_feature = ColumnLookup(names).match_name(options.target or "") is not None
    return RawTable(
        iter_blocks(),
        target=None if is_target_a_feature else TARGET_COLUMN,
        messages=text_file.messages,
        bulk_reader=read_all_rows,
    )


def _iter_sparse_chunks(text_file: TextFile) -> Iterator[tuple[Any, Array]]:
    """Yield a CSR feature matrix and the labels for each non-empty chunk of `text_file`."""
    n_rows_read = 0
    for chunk in text_file.iter_chunks():
        try:
            features, labels = _parse_svmlight(chunk)
        except ValueError, OverflowError:
            _check_rows(chunk, first_row_number=n_rows_read + 1)
            raise
        n_rows_read += len(labels)
        if len(labels):
            yield features, labels


def _parse_svmlight(data: bytes) -> tuple[Any, Array]:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(data), zero_based=True)


def _check_rows(chunk: bytes, first_row_number: int) -> None:
    """Parse each row of `chunk` separately, to report the number of the first invalid row."""
    rows = filter(None, map(_strip_comment, chunk.decode().split("\n")))
    for row_number, row in enumerate(rows, first_row_number):
        try:
            _parse_svmlight(row.encode())
        except OverflowError:
            raise InputError(
                f"{ROW_INDEX_NAME} {row_number} has a feature index that is too large; "
                f"the limit is {MAX_COLUMNS} columns"
            ) from None
        except ValueError:
            raise InputError(
                f"{ROW_INDEX_NAME} {row_number} is {row[:MAX_EXCERPT_LENGTH]!r}; expected one "
                "numeric label, then pairs such as 3:0.5 with increasing indices; "
                "correct or remove the row"
            ) from None


def _strip_comment(line: str) -> str:
    return line.partition("#")[0].strip()
