"""Reader for Weka's ARFF format and its KEEL variant.

SciPy's reader supports neither string attributes nor non-ASCII text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from dbcascade.io.formats.decoding import TextFile
from dbcascade.io.headers import HeaderHints, deduplicate_names
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import MAX_EXCERPT_LENGTH, RawTable
from dbcascade.io.row_blocks import iter_string_tables
from dbcascade.schema.column_names import check_column_count
from dbcascade.schema.column_parser import ROW_INDEX_NAME
from dbcascade.schema.missing_values import ARFF_NA_VALUES
from dbcascade.utils.errors import InputError, format_count, prefix_errors

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_TOKEN_PATTERN = re.compile(rf"{_QUOTED}|[^\s,]+")
_COMMA_FIELD_PATTERN = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")
# An apostrophe inside a word does not open a quote, and KEEL does not quote values such as 10%.
_BEFORE_COMMENT_PATTERN = re.compile(rf"(?:(?<!\w)(?:{_QUOTED})|[^%]|(?<=\d)%(?=\s*(?:[,}}]|$)))*+")
_ATTRIBUTE_PATTERN = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]*)\s*(.*)")
_WEIGHT_PATTERN = re.compile(r"(?<=[\s,}])\{\s*([-+.\deE]+)\s*\}$")
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r"}
# Keyed by the fields of Java's SimpleDateFormat: a letter, repeated at least this many times.
_STRPTIME_DIRECTIVES = {
    **{"y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d"},
    **{"D": "%j", "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M"},
    **{"s": "%S", "S": "%f", "Z": "%z", "X": "%z", "z": "%Z"},
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    data_type: Literal["nominal", "string", "date", "numeric"]
    sparse_default: str  # the value if a sparse row omits this attribute
    java_date_format: str = ""
    strptime_format: str = ""

    def parse_token(self, token: str) -> str:
        """Return `token` unquoted, with a date in ISO format and "" for a missing value."""
        if token in ARFF_NA_VALUES:
            return ""
        value = _unquote(token)
        return self._to_iso_format(value) if self.java_date_format and value else value

    def _to_iso_format(self, value: str) -> str:
        try:
            timestamp = datetime.strptime(value, self.strptime_format)
        except ValueError:
            raise InputError(
                f"{value!r} in column {self.name!r} does not match the declared date format "
                f"{self.java_date_format!r}; correct the value or the format"
            ) from None
        has_date_fields = re.search("%[YymbBdj]", self.strptime_format)
        if has_date_fields:
            return timestamp.isoformat(" ").removesuffix(" 00:00:00")
        return timestamp.time().isoformat()


def is_arff(first_lines: list[str]) -> bool:
    """Detect ARFF by content, since KEEL shares the suffix .dat with other formats."""
    for line in map(str.strip, first_lines):
        if line and not line.startswith("%"):
            return re.match(r"@(relation|attribute)\s", line.lower()) is not None
    return False


def read_arff(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    text_file = TextFile(path, options.encoding, hints.encoding)
    lines = filter(None, map(_strip_comment, text_file.iter_lines()))
    attributes = _read_attributes(lines)
    names = deduplicate_names(attribute.name for attribute in attributes)
    data_types = {
        name: attribute.data_type for name, attribute in zip(names, attributes, strict=True)
    }
    tables = iter_string_tables(_iter_rows(lines, attributes), names)
    return RawTable(
        (table.to_pandas() for table in tables),
        categorical=[name for name in names if data_types[name] == "nominal"],
        messages=text_file.messages,
        get_encoding=text_file.get_legacy_encoding,
        is_na_literal=lambda name: data_types[name] in ("nominal", "string"),
    )


def _strip_comment(line: str) -> str:
    match = _BEFORE_COMMENT_PATTERN.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _read_attributes(lines: Iterator[str]) -> list[_Attribute]:
    """Consume `lines` up to and including @data, and return the declared attributes."""
    attributes = []
    for line in lines:
        if line.lower() == "@data":
            break
        if match := _ATTRIBUTE_PATTERN.match(line):
            attributes.append(_parse_attribute(*match.groups()))
            check_column_count(len(attributes))
    if not attributes:
        raise InputError("the file has no @attribute lines; expected at least 1 in an ARFF file")
    return attributes


def _parse_attribute(name_token: str, type_token: str, type_arguments: str) -> _Attribute:
    name = _unquote(name_token)
    match type_token.lower():
        case "{":
            first_category = _TOKEN_PATTERN.search(type_arguments.removesuffix("}"))
            sparse_default = _unquote(first_category[0]) if first_category else ""
            return _Attribute(name, "nominal", sparse_default)
        case "date":
            java_format = _unquote(type_arguments)
            strptime_format = _to_strptime_format(java_format)
            return _Attribute(name, "date", "1970-01-01", java_format, strptime_format)
        case "string":
            return _Attribute(name, "string", "")
        case "relational":
            raise InputError(f"the attribute {name!r} is relational; flatten it into plain columns")
        case _:
            return _Attribute(name, "numeric", "0")


def _to_strptime_format(java_format: str) -> str:
    def convert_field(match: re.Match[str]) -> str:
        field = match[0]
        if field[0] == "'":
            return field[1:-1].replace("%", "%%") or "'"
        if field == "%":
            return "%%"
        for length in range(len(field), 0, -1):
            if field[:length] in _STRPTIME_DIRECTIVES:
                return _STRPTIME_DIRECTIVES[field[:length]]
        raise InputError(
            f"{field!r} in the date format {java_format!r} is not supported; use yyyy-MM-dd"
        )

    return re.sub(r"'[^']*'|%|([A-Za-z])\1*", convert_field, java_format)


def _iter_rows(lines: Iterator[str], attributes: list[_Attribute]) -> Iterator[list[str]]:
    """Parse the data lines. Instance weights must all be equal, which is the same as none."""
    sparse_defaults = [attribute.sparse_default for attribute in attributes]
    first_weight = None
    for row_number, weighted_line in enumerate(lines, 1):
        with prefix_errors(f"{ROW_INDEX_NAME} {row_number}"):
            line, weight = _split_weight(weighted_line)
            if first_weight is None:
                first_weight = weight
            if weight != first_weight:
                raise InputError(
                    f"the instance weight is {weight:g}, and the first row's is {first_weight:g}; "
                    "unequal weights are not supported, so remove the weights in braces"
                )
            if line.startswith("{"):
                row = _parse_sparse_row(line, attributes, sparse_defaults)
            else:
                row = _parse_dense_row(line, attributes)
        yield row


def _split_weight(line: str) -> tuple[str, float]:
    """Return `line` without a trailing weight such as {2}, and that weight or 1."""
    match = _WEIGHT_PATTERN.search(line) if line.endswith("}") else None
    if match is None:
        return line, 1.0
    return line[: match.start()].rstrip().removesuffix(",").rstrip(), float(match[1])


def _parse_dense_row(line: str, attributes: list[_Attribute]) -> list[str]:
    """Split `line` at commas, or else at commas and whitespace.

    Commas are tried first, because some programs write empty fields and unquoted spaces.
    """
    tokens = _COMMA_FIELD_PATTERN.findall(line + ",")
    if len(tokens) != len(attributes):
        tokens = _TOKEN_PATTERN.findall(line)
    if len(tokens) != len(attributes):
        raise InputError(
            f"got {format_count(len(tokens), 'value')} for "
            f"{format_count(len(attributes), 'attribute')}: {line[:MAX_EXCERPT_LENGTH]!r}; "
            "correct or remove the row, and quote any value that contains a comma or a space"
        )
    return [
        attribute.parse_token(token) for attribute, token in zip(attributes, tokens, strict=True)
    ]


def _parse_sparse_row(line: str, attributes: list[_Attribute], defaults: list[str]) -> list[str]:
    tokens = _TOKEN_PATTERN.findall(line[1:-1])
    index_tokens = tokens[::2]
    value_tokens = tokens[1::2]
    is_valid = (
        all(token.isdecimal() and int(token) < len(attributes) for token in index_tokens)
        and line.endswith("}")
        and len(index_tokens) == len(value_tokens)
    )
    if not is_valid:
        raise InputError(
            f"{line[:MAX_EXCERPT_LENGTH]!r} is not a sparse row; expected pairs of an index from "
            f"0 to {len(attributes) - 1} and a value, in braces"
        )
    row = defaults.copy()
    for index, token in zip(map(int, index_tokens), value_tokens, strict=True):
        row[index] = attributes[index].parse_token(token)
    return row


def _unquote(token: str) -> str:
    if token[:1] not in ("'", '"') or not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _decode_escape, token[1:-1])


def _decode_escape(match: re.Match[str]) -> str:
    escape = match[1]
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED_CHARACTERS.get(escape, escape)
