"""Reader for delimited text: CSV, TSV and UCI's .data files."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dbcascade.io.formats.decoding import TextFile
from dbcascade.io.formats.dialect import Dialect, detect_dialect
from dbcascade.io.formats.numeric_columns import NumericTypes, infer_numeric_types, read_frame
from dbcascade.io.formats.quotes import QuoteScanner
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import MAX_EXCERPT_LENGTH, RawTable
from dbcascade.io.row_blocks import STRING_TYPE, RowBlock, build_string_table
from dbcascade.io.row_filter import RowError, RowFilter, is_footnote
from dbcascade.io.totals import is_total_label
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.missing_values import R_NA_VALUE
from dbcascade.utils.errors import format_count

BLOCK_BYTES = 2**22
# Each block has an overhead for each column, so a wide table uses a multiple of BLOCK_BYTES.
_COLUMNS_PER_BLOCK_MULTIPLE = 500
_MAX_BLOCK_MULTIPLE = 16
_MAX_THREADS = 8
_ROW_ESTIMATE_MARGIN = 1.2


def read_delimited(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    text_file = TextFile(path, options.encoding, hints.encoding)
    dialect = detect_dialect(text_file, hints)
    parser = _DelimitedParser(text_file, dialect)
    row_filter = RowFilter(
        dialect.header,
        dialect.preview,
        reread_tables=partial(parser.iter_tables, {}),
        messages=text_file.messages,
        target=options.target,
    )

    def read_blocks(numeric_types: NumericTypes, decimal: str = ".") -> Iterator[RowBlock]:
        return row_filter.filter_tables(parser.iter_tables(numeric_types, decimal))

    def read_all_rows() -> pd.DataFrame:
        estimated_n_rows = _ROW_ESTIMATE_MARGIN * path.stat().st_size / dialect.mean_line_length
        numeric_types, decimal = _select_numeric_types(dialect, options, hints)
        return read_frame(read_blocks, numeric_types, int(estimated_n_rows), decimal)

    return RawTable(
        (block.to_frame() for block in read_blocks({})),
        has_header=dialect.header.is_in_file,
        decimal="." if dialect.separator == "," else None,
        messages=text_file.messages,
        get_encoding=text_file.get_legacy_encoding,
        units=row_filter.units,
        is_na_literal=parser.is_na_literal,
        bulk_reader=read_all_rows,
    )


def _select_numeric_types(
    dialect: Dialect, options: ReadOptions, hints: HeaderHints
) -> tuple[NumericTypes, str]:
    """Return the columns to parse as numbers while reading, and their decimal separator."""
    if hints.string_columns is None:
        return {}, "."
    header = dialect.header
    rows = dialect.preview[header.data_start :]
    lookup = ColumnLookup(header.names)
    requested = [options.target, options.group, *options.categorical, *options.text_columns]
    string_columns = {lookup.find(name) for name in [*requested, *hints.string_columns] if name}
    numeric_types = infer_numeric_types(rows, header.names)
    decimal = "."
    if dialect.separator != "," or options.decimal == ",":
        if options.decimal == "." or pa.float64() in numeric_types.values():
            return {}, "."  # type inference needs the strings to find each column's separator
        decimal = ","
        numeric_types = infer_numeric_types(rows, header.names, decimal)
        # One feature stays a string, from which type inference learns of the decimal comma.
        string_columns.update(map(lookup.find, [*options.drop, options.weight_column or ""]))
        float_names = (name for name, dtype in numeric_types.items() if dtype == pa.float64())
        string_columns.add(next((name for name in float_names if name not in string_columns), None))
    return {
        name: numeric_types[name] for name in numeric_types if name not in string_columns
    }, decimal


class _DelimitedParser:
    """Parses the rows below the header into Arrow tables. A blank line is a row of empty cells."""

    def __init__(self, text_file: TextFile, dialect: Dialect) -> None:
        self._text_file = text_file
        self._dialect = dialect
        self._names = dialect.header.names

    def iter_tables(self, numeric_types: NumericTypes, decimal: str = ".") -> Iterator[pa.Table]:
        """Yield one table for each chunk of the file.

        The columns in `numeric_types` are numeric in a table if all of them parse, and are strings
        otherwise. The other columns are always strings.
        """
        string_options = self._make_convert_options({}, decimal)
        numeric_options = (
            self._make_convert_options(numeric_types, decimal) if numeric_types else None
        )

        def parse_chunk(chunk: bytes) -> tuple[pa.Table, RowError | None]:
            if numeric_options:
                try:
                    return self._parse_csv(chunk, numeric_options), None
                except pa.ArrowInvalid:
                    pass
            return self._parse_ragged_csv(chunk, string_options)

        for table, error in _map_chunks_in_threads(parse_chunk, self._iter_row_chunks()):
            yield table
            if error:
                raise error

    def is_na_literal(self, name: str) -> bool:
        """Return whether the column `name` has a quoted NA and no unquoted one."""
        convert_options = pyarrow.csv.ConvertOptions(
            column_types={name: STRING_TYPE},
            include_columns=[name],
            null_values=[R_NA_VALUE, f" {R_NA_VALUE}"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        has_quoted_na = False
        for chunk in self._iter_row_chunks():
            column = self._parse_csv(chunk, convert_options, lambda row: "skip").column(name)
            if column.null_count:
                return False
            has_quoted_na = has_quoted_na or bool(pc.any(pc.equal(column, R_NA_VALUE)).as_py())
        return has_quoted_na

    def _iter_row_chunks(self) -> Iterator[bytes]:
        scanner = QuoteScanner(self._dialect.separator, len(self._names))
        return scanner.align_chunks_to_rows(self._iter_line_chunks())

    def _iter_line_chunks(self) -> Iterator[bytes]:
        """Yield chunks of complete lines, starting below the header."""
        n_lines_to_skip = self._dialect.n_header_lines
        multiple = min(_MAX_BLOCK_MULTIPLE, 1 + len(self._names) // _COLUMNS_PER_BLOCK_MULTIPLE)
        for chunk in self._text_file.iter_chunks(BLOCK_BYTES * multiple):
            if n_lines_to_skip:
                *skipped_lines, chunk = chunk.split(b"\n", n_lines_to_skip)
                n_lines_to_skip -= len(skipped_lines)
            if self._dialect.separator == " ":
                chunk = b"\n".join(b" ".join(line.split()) for line in chunk.split(b"\n"))
            yield chunk

    def _make_convert_options(
        self, numeric_types: NumericTypes, decimal: str
    ) -> pyarrow.csv.ConvertOptions:
        column_types = {name: numeric_types.get(name, STRING_TYPE) for name in self._names}
        return pyarrow.csv.ConvertOptions(
            column_types=column_types, null_values=[""], check_utf8=False, decimal_point=decimal
        )

    def _parse_csv(
        self,
        chunk: bytes,
        convert_options: pyarrow.csv.ConvertOptions,
        invalid_row_handler: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
    ) -> pa.Table:
        read_options = pyarrow.csv.ReadOptions(
            column_names=self._names, use_threads=False, block_size=len(chunk) + 1
        )
        parse_options = pyarrow.csv.ParseOptions(
            delimiter=self._dialect.separator,
            ignore_empty_lines=False,
            invalid_row_handler=invalid_row_handler,
        )
        source = pa.BufferReader(chunk)
        return pyarrow.csv.read_csv(source, read_options, parse_options, convert_options)

    def _parse_ragged_csv(
        self, chunk: bytes, convert_options: pyarrow.csv.ConvertOptions
    ) -> tuple[pa.Table, RowError | None]:
        """Parse `chunk`, repairing the rows that have too many or too few cells.

        If a row cannot be repaired, return the rows before it and the error.
        """
        ragged_rows: list[pyarrow.csv.InvalidRow] = []

        def record_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
            ragged_rows.append(row)
            return "skip"

        table = self._parse_csv(chunk, convert_options, record_ragged_row)
        if not ragged_rows:
            return table, None
        repaired_rows: list[list[str]] = []
        insertion_indices: list[int] = []  # of each repaired row in `table`
        error = None
        for row in ragged_rows:
            table_index = row.number - 1 - len(repaired_rows)
            repaired_row = self._repair_row(row.text)
            if repaired_row is None:
                error = _make_ragged_row_error(row, len(self._names))
                table = table[:table_index]
                break
            insertion_indices.append(table_index)
            repaired_rows.append(repaired_row)
        repaired_indices = len(table) + np.arange(len(repaired_rows))
        order = np.insert(np.arange(len(table)), insertion_indices, repaired_indices)
        repaired_table = build_string_table(repaired_rows, self._names)
        return pa.concat_tables([table, repaired_table]).take(order), error

    def _repair_row(self, line: str) -> list[str] | None:
        """Drop blank surplus cells, or pad a blank, footnote or total row. Else return None."""
        n_columns = len(self._names)
        row = next(csv.reader([line], delimiter=self._dialect.separator), [])
        if len(row) > n_columns:
            return None if any(map(str.strip, row[n_columns:])) else row[:n_columns]
        if not any(map(str.strip, row)) or is_footnote(row) or is_total_label(row[0]):
            return row + [""] * (n_columns - len(row))
        return None


def _make_ragged_row_error(row: pyarrow.csv.InvalidRow, n_columns: int) -> RowError:
    return RowError(
        f"has {format_count(row.actual_columns, 'cell')}, expected {n_columns:,}: "
        f"{row.text[:MAX_EXCERPT_LENGTH]!r}; correct or remove the row, and quote any cell that "
        "contains the separator"
    )


def _map_chunks_in_threads[Result](
    parse_chunk: Callable[[bytes], Result], chunks: Iterable[bytes]
) -> Iterator[Result]:
    """Map `parse_chunk` over `chunks` in order, with a bounded number of pending chunks.

    A RowError from `chunks` is raised after the results of all earlier chunks are yielded.
    """
    n_threads = min(pa.cpu_count(), _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_threads) as executor:
        try:
            for chunk in chunks:
                pending.append(executor.submit(parse_chunk, chunk))
                if len(pending) > n_threads + 1:
                    yield pending.popleft().result()
        except RowError:
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
