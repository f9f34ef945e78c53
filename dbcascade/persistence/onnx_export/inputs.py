"""The inputs of a graph: one for each column, from which it builds a traced table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbcascade.base.background import Background
from dbcascade.persistence.onnx_export.graph import ROWS
from dbcascade.persistence.onnx_export.indexing import broadcast, set_shape, take
from dbcascade.persistence.onnx_export.operations import look_up
from dbcascade.persistence.onnx_export.tensor import make_tensor
from dbcascade.schema.missing_values import CATEGORY_NA_VALUES, find_na_numbers
from dbcascade.schema.schema import Column, Schema, TypedTable
from dbcascade.schema.token_columns import get_parsed_category

OUTPUT_NAMES = ("prediction", "probabilities")
SECONDS_PER_DAY = 86_400
# A value that no model knows. The graph encodes every unknown value as the model encodes this one.
UNSEEN_CATEGORY = "\N{REPLACEMENT CHARACTER}unseen"


def _get_input_names(schema: Schema) -> list[str]:
    """Return the input name of each column: its own, unless an output has that name."""
    names = []
    for name in schema.names:
        is_reserved = not name or name in OUTPUT_NAMES
        while is_reserved and name in schema.names:
            name += "_input"
        names.append(name)
    return names


def declare_inputs(schema: Schema) -> dict[str, Any]:
    """Return a tensor of shape (n_rows,) for each column, by input name."""
    dtypes = [object if column.column_type == "category" else float for column in schema.columns]
    return {
        name: make_tensor("Input", [], [ROWS], dtype, name=name)
        for name, dtype in zip(_get_input_names(schema), dtypes, strict=True)
    }


@dataclass(frozen=True)
class CategoryInput:
    """A column of strings, which a graph can only look up in a table."""

    strings: Any
    aliases: Mapping[str, str]  # for each other known spelling, the value that the model gets

    def map_values(self, function: Any, categories: Iterable[str]) -> Any:
        """Trace `function`, which maps an array of strings to one row of numbers for each.

        It is evaluated now, on the spellings of `categories` and on an unknown value.
        """
        spellings = {spelling: spelling for spelling in _list_spellings(categories)}
        spellings |= self.aliases
        spellings = {key: key for key in map(_collapse_spaces, spellings)} | spellings
        results = function(np.array([*spellings.values(), UNSEEN_CATEGORY], object))
        row_bytes = results.astype(float).reshape(len(results), -1).view(np.int64)  # NaN is equal
        _, firsts, codes = np.unique(row_bytes, axis=0, return_index=True, return_inverse=True)
        codes_by_spelling = dict(zip(spellings, codes[:-1].tolist(), strict=True))
        return take(results[firsts], _look_up_spellings(self.strings, codes_by_spelling, codes[-1]))


def _look_up_spellings(strings: Any, codes: Mapping[str, int], unseen_code: int) -> Any:
    """Return the code of each of `strings`, ignoring leading, trailing and repeated spaces.

    A key of `codes` is matched exactly only if its code differs from that of its collapsed form.
    """
    collapsed, exact = {}, {}
    for spelling, code in codes.items():
        if code != codes[_collapse_spaces(spelling)]:
            exact[spelling] = code
        elif code != unseen_code:
            collapsed[spelling] = code
    # One word more than any key has, so that a longer string does not match by its prefix.
    n_words = 1 + max((len(_split_words(spelling)) for spelling in collapsed), default=0)
    padded = {_pad_words(spelling, n_words): code for spelling, code in collapsed.items()}
    result = _look_up_codes(_trace_pad_words(strings, n_words), padded, unseen_code)
    if not exact:
        return result
    exact_result = _look_up_codes(strings, exact, -1)
    return np.where(exact_result >= 0, exact_result, result)


def _look_up_codes(strings: Any, codes: Mapping[str, int], default: int) -> Any:
    return look_up(strings, np.array(list(codes), object), np.array([*codes.values()]), default)


def _split_words(string: str) -> list[str]:
    """Split `string` as ONNX Runtime's StringSplit does: at spaces, and not at other whitespace."""
    return [word for word in string.split(" ") if word]


def _collapse_spaces(string: str) -> str:
    return " ".join(_split_words(string))


def _pad_words(string: str, n_words: int) -> str:
    """Join the words of `string` with spaces, appending empty ones up to `n_words`."""
    words = _split_words(string)
    return " ".join(words + [""] * (n_words - len(words)))


def _trace_pad_words(strings: Any, n_words: int) -> Any:
    """Compute `_pad_words` in the graph, for `strings` of shape (n_rows,)."""
    shape = (ROWS, n_words)  # at most, until the padding is appended
    words = make_tensor("StringSplit", [strings], shape, object, maxsplit=n_words - 1)
    padding = broadcast(np.array("", object), shape)
    words = make_tensor("Concat", [words, padding], shape, object, axis=1)
    result = take(words, 0, axis=1)
    for index in range(1, n_words):
        for suffix in (np.array(" ", object), take(words, index, axis=1)):
            result = make_tensor("StringConcat", [result, suffix], [ROWS], object)
    return result


def _list_spellings(categories: Iterable[str]) -> list[str]:
    """Return `categories`, and the variants of them that a model is most likely to be given."""
    values = [*categories, *sorted(CATEGORY_NA_VALUES), "", "true", "false", "yes", "no", "NaN"]
    return [
        spelling
        for value in values
        for spelling in (value, *_vary_case(value), *_vary_number(value))
    ]


def _vary_case(value: str) -> list[str]:
    return [value.lower(), value.upper(), value.title()]


def _vary_number(value: str) -> list[str]:
    integer = value.removesuffix(".0")
    if not integer.removeprefix("-").isdecimal():
        return []
    return [integer, f"{integer}.0", integer.lstrip("0")]


def build_table(
    schema: Schema, background: Background | None, inputs: Mapping[str, Any]
) -> TypedTable:
    """Return the table of `inputs`, in which dates are days since 1970."""
    tensors = dict(zip(schema.names, inputs.values(), strict=True))
    non_numeric_values: list[Any] = []
    histograms = background.get_histograms(schema) if background else None
    for index, column in enumerate(schema.columns):
        if column.column_type == "date":
            non_numeric_values.append(tensors[column.name] / SECONDS_PER_DAY)
        elif column.column_type == "category":
            aliases = _collect_aliases(histograms[index][0] if histograms else [], schema)
            strings = _fill_tokens(schema, column, tensors)
            non_numeric_values.append(CategoryInput(strings, aliases))
    numbers = [tensors[column.name] for column in schema.columns if column.column_type == "number"]
    return TypedTable(schema, _stack_numbers(numbers, schema), non_numeric_values)


def _stack_numbers(columns: list[Any], schema: Schema) -> Any:
    """Return the matrix of `columns`, with NaN in place of the schema's `na_values`."""
    if not columns:
        return np.empty((1, 0))
    # Three nodes, where `np.stack` would need one for each column.
    flat = make_tensor("Concat", columns, [ROWS], float, axis=0)
    numbers: Any = set_shape(flat, (len(columns), ROWS)).T
    if not schema.na_values:
        return numbers
    return np.where(find_na_numbers(numbers, schema.na_values), np.nan, numbers)


def _collect_aliases(training_values: Iterable[object], schema: Schema) -> dict[str, str]:
    """Map each of `training_values` to itself, and the schema's `na_values` to missing.

    A model's categories are NFKC-normalized, so they lack a training value such as "m²".
    """
    aliases = {value: value for value in map(str, training_values)}
    for value in schema.na_values:
        aliases |= dict.fromkeys([*_vary_case(value), *_vary_number(value)], "")
    return aliases


def _fill_tokens(schema: Schema, column: Column, tensors: Mapping[str, Any]) -> Any:
    """Return the strings of `column`. A token column is ignored where its source has a value."""
    strings = tensors[column.name]
    if column.source is None:
        return strings
    source = tensors[column.source]
    is_missing = np.isnan(source) | find_na_numbers(source, schema.na_values)
    parsed_category = np.array(get_parsed_category(schema.column_types[column.source]), object)
    return np.where(is_missing, strings, parsed_category)
