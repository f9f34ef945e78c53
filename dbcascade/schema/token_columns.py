"""The categorical column that holds the tokens of a number or date column, such as LO and HI.

The two columns are parsed from the same input column, and are independent features from then on.
"""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.schema.column_format import ColumnFormat, ColumnType
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.parsers.markers import extract_bounds, split_markers

TOKEN_COLUMN_SUFFIX = " (category)"


def make_token_column_name(source_name: str, existing_names: Collection[str]) -> str:
    name = source_name + TOKEN_COLUMN_SUFFIX
    return make_token_column_name(name, existing_names) if name in existing_names else name


def get_parsed_category(column_type: ColumnType) -> str:
    """Return the category of the rows that hold a number or a date, and not a token."""
    return f"({column_type})"


def read_tokens(
    parser: ColumnParser, column_type: ColumnType, column_format: ColumnFormat
) -> pa.Array:
    """Return each row's token, with null for a missing value and "(number)" or "(date)" otherwise.

    Tokens are in lower case, so that LO and Lo are one category. With `has_markers`, a number's
    marker replaces "(number)".
    """
    parsed_category = pa.scalar(get_parsed_category(column_type), pa.large_string())
    if parser.has_native_dtype:
        return pc.if_else(parser.is_empty, None, parsed_category)
    if column_format.has_markers:
        strings = parser.encoded.uniques
        markers = split_markers(strings)[1]
        parsed_category = pc.coalesce(extract_bounds(strings), markers, parsed_category)
    is_token = parser.find_tokens(column_type, replace(column_format, na_values=()))
    categories = pc.if_else(is_token, parser.normalized_uniques, parsed_category)
    categories = pc.if_else(parser.find_na_tokens(), None, categories)
    codes = parser.encoded.codes
    return categories.take(pa.array(codes, mask=codes == len(categories)))
