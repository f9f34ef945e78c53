"""Reader for JSON Lines: one object on each line, whose keys are the column names."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any

import pandas as pd
import pyarrow as pa

from dbcascade.io.formats.decoding import TextFile
from dbcascade.io.headers import HeaderHints, deduplicate_names
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import MAX_EXCERPT_LENGTH, RawTable
from dbcascade.schema.column_names import check_column_count
from dbcascade.utils.arrays import compute_batch_size
from dbcascade.utils.errors import InputError


def is_json_lines(first_lines: list[str]) -> bool:
    first_line = next(filter(None, map(str.strip, first_lines)), "")
    return first_line.startswith('{"') and first_line.endswith("}")


def read_json_lines(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    """Read `path` in two passes, since Arrow's reader fails on a key with mixed value types."""
    text_file = TextFile(path, options.encoding, hints.encoding)
    types_by_key = _collect_value_types(text_file)
    names = deduplicate_names(key.strip() for key in types_by_key)

    def iter_blocks() -> Iterator[pd.DataFrame]:
        records = _iter_records(text_file)
        while batch := list(islice(records, compute_batch_size(len(names)))):
            columns, original_columns = {}, {}
            for name, (key, value_types) in zip(names, types_by_key.items(), strict=True):
                values = [record.get(key) for record in batch]
                columns[name] = _build_column(values, value_types)
                if value_types & {list, dict}:
                    original_columns[name] = _build_json_array(values)
                elif value_types - {NoneType} == {bool}:
                    original_columns[name] = pa.array(values, pa.bool_())
            raw_table.original_block = pa.table(original_columns)
            yield pd.DataFrame(columns)

    raw_table = RawTable(
        iter_blocks(),
        messages=text_file.messages,
        get_encoding=text_file.get_legacy_encoding,
        is_na_literal=lambda name: True,
    )
    return raw_table


def _collect_value_types(text_file: TextFile) -> dict[str, set[type]]:
    """Return the types of each key's values. An integer that overflows int64 counts as str."""
    types_by_key: dict[str, set[type]] = defaultdict(set)
    for record in _iter_records(text_file):
        for key, value in record.items():
            is_overflow = type(value) is int and abs(value) >= 2**63
            types_by_key[key].add(str if is_overflow else type(value))
        check_column_count(len(types_by_key))
    return types_by_key


def _iter_records(text_file: TextFile) -> Iterator[dict[str, Any]]:
    for line_number, line in enumerate(text_file.iter_lines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"line {line_number} is not a JSON object: {line[:MAX_EXCERPT_LENGTH]!r}; write "
                "each row as one object on one line, or save the table as .csv"
            )
        yield record


def _build_column(values: list[Any], value_types: set[type]) -> Any:
    """Convert `values` to the dtype for `value_types`, the key's types in the whole file."""
    value_types = value_types - {NoneType}
    if value_types & {list, dict}:
        # The column is never a feature, so only its dtype and its missing values matter.
        lists: list[Any] = [None if value is None else [] for value in values]
        return pd.array(lists, pd.ArrowDtype(pa.list_(pa.large_string())))
    if value_types == {int}:
        return pd.array(values, "Int64")
    if value_types in ({float}, {int, float}):
        return pd.Series(values, dtype=float)
    return pd.array([None if value is None else _to_string(value) for value in values], "str")


def _build_json_array(values: list[Any]) -> pa.Array:
    # Strict JSON has no NaN or Infinity, so they are written as in a column of numbers.
    values = json.loads(
        json.dumps(values), parse_constant=lambda name: None if name == "NaN" else name
    )
    texts = [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    return pa.array(texts, pa.json_())


def _to_string(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
