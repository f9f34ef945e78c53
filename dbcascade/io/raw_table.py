"""The RawTable that every reader returns, and the readers' decompression helpers."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dbcascade.schema.column_parser import ROW_INDEX_NAME
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError

MAX_UNCOMPRESSED_GB = 16
MAX_EXCERPT_LENGTH = 60  # characters of an invalid line that an error message quotes
NO_ROWS_MESSAGE = "the file has no rows of data"


@dataclass
class RawTable:
    """A file's values before type inference, and the metadata that its format provides.

    The rows can be read once, with `iter_blocks` or `read_all`, while the file is open.
    """

    blocks: Iterable[pd.DataFrame]  # consecutive rows, read lazily where the format allows
    has_header: bool = True
    decimal: str | None = "."  # the decimal mark that the format implies; None if unknown
    target: str | None = None  # the label column, if the format defines one
    categorical: list[str] = field(default_factory=list)  # columns declared as categorical
    image_shape: tuple[int, ...] | None = None
    n_train: int | None = None  # number of rows before the predefined test set
    messages: list[str] = field(default_factory=list)  # skipped rows and assumptions, for the user
    units: dict[str, str] = field(default_factory=dict)  # by column name, from a subheader
    index_columns: list[str] = field(default_factory=list)  # row labels, which are not features
    image_paths: Array | None = None  # the file of each row, for an image directory
    id_columns: list[str] = field(default_factory=list)  # always copied to the predictions
    # Columns of the latest block as the file stores them, before any lossy conversion.
    original_block: pa.Table | None = None
    empty_column_hint: str | None = None  # why a named column may be empty in this format
    can_reopen: bool = True  # False for a pipe
    # Whether every "NA" in the named column is a literal string, and not R's missing value.
    is_na_literal: Callable[[str], bool] = field(default=lambda name: False)
    # Returns `Schema.encoding`, which is known once the rows have been read.
    get_encoding: Callable[[], str | None] = field(default=lambda: None)
    # A format-specific replacement for concatenating the blocks.
    bulk_reader: Callable[[], pd.DataFrame] | None = None

    def read_all(self) -> pd.DataFrame:
        """Read all rows into one frame, indexed by one-based row number."""
        return self.bulk_reader() if self.bulk_reader else pd.concat(self.iter_blocks())

    def iter_blocks(self) -> Iterator[pd.DataFrame]:
        """Yield the non-empty blocks, indexed by the one-based row numbers that messages use."""
        n_rows_read = 0
        for block in filter(len, self.blocks):
            if block.index.name != ROW_INDEX_NAME:
                start = n_rows_read + 1
                index = pd.RangeIndex(start, start + len(block), name=ROW_INDEX_NAME)
                block = block.set_axis(index)
            n_rows_read += len(block)
            yield block
        if n_rows_read == 0:
            raise InputError(NO_ROWS_MESSAGE)


def open_binary(path: Path) -> io.BufferedReader:
    """Open `path` for binary reading, with decompression if its suffix is .gz."""
    if path.suffix.lower() == ".gz":
        return io.BufferedReader(pa.input_stream(str(path), compression="gzip"))
    return path.open("rb")


def check_archive_size(path: Path) -> None:
    """Reject a ZIP archive whose members exceed `MAX_UNCOMPRESSED_GB` in total."""
    with zipfile.ZipFile(path) as archive:
        check_uncompressed_size(sum(member.file_size for member in archive.infolist()))


def check_uncompressed_size(n_bytes: int) -> None:
    size_gb = n_bytes / 2**30
    if size_gb > MAX_UNCOMPRESSED_GB:
        raise InputError(
            f"the uncompressed data takes {size_gb:.0f} GB; the limit is {MAX_UNCOMPRESSED_GB} GB"
        )
