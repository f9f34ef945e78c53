"""A dataset's size, target and column types, as blocks for the terminal and the model report."""

from collections import Counter
from collections.abc import Iterator, Mapping

from dbcascade.io.dataset import Dataset
from dbcascade.report.document import Block, Table
from dbcascade.schema.column_format import ColumnFormat
from dbcascade.utils.errors import format_count

# In a wider table, the plain numeric columns with no missing values are summarized in one row.
MAX_LISTED_COLUMNS = 200
_MAX_LISTED_TOKENS = 5
_PLAIN_NUMBER_FORMAT = "decimal point"


def build_dataset_blocks(dataset: Dataset) -> Iterator[Block]:
    yield f"{_describe_size(dataset)}; {_describe_target(dataset)}, so the task is {dataset.task}"
    if not dataset.image_shape:
        yield _build_column_table(dataset)


def _describe_size(dataset: Dataset) -> str:
    n_rows = len(dataset.labels)
    if dataset.image_shape:
        return f"{n_rows:,} images of {' x '.join(map(str, dataset.image_shape))}"
    return f"{n_rows:,} rows, {format_count(dataset.table.shape[1], 'column')}"


def _describe_target(dataset: Dataset) -> str:
    target = dataset.schema.target
    if dataset.task != "regression":
        return f"the target {target.name!r} has {len(dataset.classes)} classes"
    value_range = f"from {dataset.labels.min():.10g} to {dataset.labels.max():.10g}"
    return f"the target {target.name!r} is numeric, {value_range}{_describe_unit(target.format)}"


def _describe_unit(column_format: ColumnFormat | None) -> str:
    if column_format and column_format.is_duration:
        return " (in seconds)"
    if column_format and column_format.unit:
        return " (1 is 100%)" if column_format.unit == "%" else f" (in {column_format.unit})"
    return ""


def _build_column_table(dataset: Dataset) -> Table:
    missing_counts = dataset.table.isna().sum()
    is_wide = len(dataset.schema.columns) > MAX_LISTED_COLUMNS
    rows = []
    n_omitted = 0
    for column in dataset.schema.columns:
        name = column.name
        if column.column_type == "category":
            description = format_count(dataset.table[name].nunique(), "category", "categories")
        else:
            description = column.format.describe(column.column_type)
        if is_wide and description == _PLAIN_NUMBER_FORMAT and missing_counts[name] == 0:
            n_omitted += 1
            continue
        token_counts = dataset.missing_token_counts.get(name, {})
        missing_values = _describe_missing_values(missing_counts[name], token_counts)
        rows.append([name, column.column_type, description, missing_values])
    if n_omitted:
        label = f"{n_omitted:,} {'more' if rows else 'columns'}"
        rows.append([label, "number", _PLAIN_NUMBER_FORMAT, ""])
    header = ["Column", "Type", "Read as", "Missing values"]
    return Table("columns", header, rows, n_label_columns=len(header))


def _describe_missing_values(n_missing: int, token_counts: Mapping[str, int]) -> str:
    """Return a phrase such as "3 'N/A', 1 empty"."""
    listed_counts = dict(Counter(token_counts).most_common(_MAX_LISTED_TOKENS))
    phrases = [f"{count:,} {token!r}" for token, count in listed_counts.items()]
    if n_unlisted := sum(token_counts.values()) - sum(listed_counts.values()):
        phrases.append(f"{n_unlisted:,} other")
    n_empty = n_missing - sum(token_counts.values())
    if n_empty:
        phrases.append(f"{n_empty:,} empty")
    return ", ".join(phrases)
