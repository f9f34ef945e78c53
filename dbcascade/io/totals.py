"""Detection of rows that aggregate other rows.

A label such as "Total" makes a row a candidate. Its numbers decide whether it is a total.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbcascade.io.row_blocks import RowBlock, is_blank, is_string_column, strip_to_null
from dbcascade.schema.parsers.numbers import parse_numbers_leniently
from dbcascade.utils.arrays import Array

_SUM_KEYWORDS = (
    "(grand |sub[- ]?)?totals?|sum|overall|totale?|totaal|totalt|gesamt(summe|ergebnis)?|summe|"
    "somme|suma|summa|razem|celkem|итого|всего|合计|总计|小计|合計|総計|總計|小計|합계"
)
_MEAN_KEYWORDS = "averages?|avg|mean|moyenne|mittelwert|promedio|平均值?"
_MARGIN_KEYWORDS = r"all(?: \w+)?|ytd|year to date"
_STATISTIC_KEYWORDS = (
    r"(?:min|max)(?:imum)?|median|count|std\.? ?(?:dev\.?)?|stdev|standard deviation"
)
_CANDIDATE_LABEL_PATTERN = (
    f"(?i)^(?:(?:.{{1,40}} )?(?P<keyword>{_SUM_KEYWORDS}|{_MEAN_KEYWORDS})(?: .{{1,40}})?"
    f"|{_MARGIN_KEYWORDS}|{_STATISTIC_KEYWORDS})[:：]?$"
)
_TOTAL_LABEL_PATTERN = re.compile(f"(?i)({_SUM_KEYWORDS}|{_MEAN_KEYWORDS}) ?[:：]?")
_RELATIVE_TOLERANCE = 0.002  # a total of rounded numbers is seldom their exact sum
_MIN_DATA_ROWS = 5  # for evidence that does not come from both a label and a sum
_MIN_FOOTER_KEYWORDS = 3  # such as Mean, Min and Max

# A "summary" of some rows is an array of shape (2, n_columns) with these two rows.
_SUMS = 0
_COUNTS = 1  # of finite numbers


class TotalRows(NamedTuple):
    """Row numbers of the totals to skip, and of ambiguous candidates, which are kept."""

    confirmed: Sequence[int] = ()
    ambiguous: Sequence[int] = ()


class _Row(NamedTuple):
    row_number: int
    label: str  # "" for a data row
    values: Array  # (n_columns,), NaN where a cell is not a number
    has_value: Array  # (n_columns,), False where a cell is blank
    summary_above: Array  # of the data rows above this row


def is_total_label(cell: str) -> bool:
    """Return whether `cell` is an unqualified keyword, such as "Total" but not "East Total"."""
    return _TOTAL_LABEL_PATTERN.fullmatch(cell.strip()) is not None


def has_total_candidates(
    block: RowBlock, label_columns: Sequence[int], is_last_block: bool
) -> bool:
    """Return whether a row has a candidate label, or the table's last row has no label.

    This check is much cheaper than `find_total_rows`.
    """
    if is_last_block and is_blank(block.table.column(label_columns[0])[-1:])[0]:
        return True
    return bool(_find_candidate_labels(block, label_columns))


def find_total_rows(blocks: Iterable[RowBlock], label_columns: Sequence[int]) -> TotalRows:
    """Find the totals among all `blocks` of a table, whose columns must be strings.

    `label_columns` holds the indices of the columns to search. Only candidates stay in memory.
    """
    detector = _TotalDetector()
    for block in blocks:
        detector.update(block, _find_candidate_labels(block, label_columns))
    # If "Total" is an ordinary category, few rows of its group will equal a sum by chance.
    groups = defaultdict(list)
    for candidate in detector.candidates:
        groups[_get_group_key(candidate.label)].append(candidate)
    confirmed: list[int] = []
    ambiguous: list[int] = []
    for group in groups.values():
        last_row = group[-1]
        if detector.is_group_of_sums(group):
            confirmed += [row.row_number for row in group]
        elif len(group) == 1 and is_total_label(last_row.label) and detector.is_footer(last_row):
            if detector.is_atypical(last_row):
                confirmed.append(last_row.row_number)
            else:
                ambiguous.append(last_row.row_number)
    footer = [row for row in detector.candidates if detector.is_footer(row)]
    if len({_extract_keyword(row.label) for row in footer}) >= _MIN_FOOTER_KEYWORDS:
        confirmed += [row.row_number for row in footer]
        ambiguous = [row_number for row_number in ambiguous if row_number not in confirmed]
    if detector.has_unlabeled_total(label_columns[0]):
        confirmed.append(detector.last_data_row.row_number)
    return TotalRows(confirmed, ambiguous)


def _find_candidate_labels(block: RowBlock, label_columns: Sequence[int]) -> dict[int, str]:
    """Map the index of each candidate row in `block` to its leftmost matching cell."""
    all_rows = np.arange(len(block.row_numbers))
    searches = [(column_index, all_rows) for column_index in label_columns]
    indented_rows = block.find_blank_rows(label_columns)
    if len(indented_rows):  # their label may be further right
        other_columns = range(max(label_columns), block.table.num_columns)
        searches += [(column_index, indented_rows) for column_index in other_columns]
    labels: dict[int, str] = {}
    for column_index, row_indices in reversed(searches):
        column = block.table.column(column_index)
        if is_string_column(column) and _may_have_letters(column):
            values = pc.utf8_trim_whitespace(column.take(row_indices))
            matches = np.flatnonzero(pc.match_substring_regex(values, _CANDIDATE_LABEL_PATTERN))
            matched_labels = values.take(matches).to_pylist()
            labels.update(zip(row_indices[matches].tolist(), matched_labels, strict=True))
    return labels


def _may_have_letters(column: pa.ChunkedArray) -> bool:
    """Scan the bytes of a string column, which spares a column of numbers the label pattern."""
    buffers = (chunk.buffers()[2] or b"" for chunk in column.chunks)
    return any(np.frombuffer(data, np.uint8).max(initial=0) >= ord("A") for data in buffers)


def _extract_keyword(label: str) -> str:
    """Return the sum or mean keyword in `label`, or else all of `label`, in lowercase."""
    match = re.match(_CANDIDATE_LABEL_PATTERN, label)
    keyword = match["keyword"] if match else None
    return (keyword or label).lower()


def _get_group_key(label: str) -> tuple[str, bool]:
    """Return a key that "East Total" shares with "West Total", but not with "Total"."""
    return _extract_keyword(label), is_total_label(label)


def _parse_numbers(column: pa.ChunkedArray) -> Array:
    return parse_numbers_leniently(strip_to_null(column).combine_chunks())


class _TotalDetector:
    """Collects the candidate rows, and column statistics of all other rows (the data rows)."""

    last_data_row: _Row

    def __init__(self) -> None:
        self.candidates: list[_Row] = []
        self._n_data_rows = 0
        # These broadcast to the number of columns in the first update.
        self._summary: Array = np.zeros((2, 1))
        self._non_blank_counts: Array = np.zeros(1)
        self._max_abs_values: Array = np.zeros(1)

    def update(self, block: RowBlock, candidate_labels: dict[int, str]) -> None:
        values = np.column_stack([_parse_numbers(column) for column in block.table.columns])
        has_value = ~np.column_stack([is_blank(column) for column in block.table.columns])
        is_data_row = np.ones(len(values), bool)
        is_data_row[list(candidate_labels)] = False
        is_summed = np.isfinite(values) & is_data_row[:, None]
        row_summaries = np.stack([np.where(is_summed, values, 0), is_summed], axis=1)
        cumulative_summaries = self._summary + row_summaries.cumsum(axis=0)

        def build_row(index: int) -> _Row:
            return _Row(
                row_number=int(block.row_numbers[index]),
                label=candidate_labels.get(index, ""),
                values=values[index].copy(),
                has_value=has_value[index].copy(),
                summary_above=cumulative_summaries[index] - row_summaries[index],
            )

        self.candidates += map(build_row, sorted(candidate_labels))
        if is_data_row.any():
            self.last_data_row = build_row(int(np.flatnonzero(is_data_row)[-1]))
        self._n_data_rows += int(is_data_row.sum())
        self._summary = cumulative_summaries[-1]
        self._non_blank_counts = self._non_blank_counts + has_value[is_data_row].sum(axis=0)
        block_max_abs_values = np.abs(row_summaries[:, _SUMS]).max(axis=0)
        self._max_abs_values = np.maximum(self._max_abs_values, block_max_abs_values)

    def is_group_of_sums(self, group: Sequence[_Row]) -> bool:
        """Return whether most rows of `group` are the sum of an adjacent section or of all rows."""
        if re.fullmatch(_MEAN_KEYWORDS, _extract_keyword(group[0].label)):
            return False  # "Average" is a common category, and many data rows are near the mean
        boundaries = [
            np.zeros_like(self._summary),
            *(row.summary_above for row in group),
            self._summary,
        ]
        min_terms = 3 if len(group) == 1 else 2  # a sum of fewer terms may match by coincidence
        n_matches = 0
        n_strong_matches = 0
        for row, start, end in zip(group, boundaries, boundaries[2:], strict=False):
            above = row.summary_above
            summaries = [above - start, end - above, above, self._summary]
            n_matches += any(_is_sum(row, summary, 1) for summary in summaries)
            n_strong_matches += any(_is_sum(row, summary, min_terms) for summary in summaries)
        return n_matches >= 0.8 * len(group) and n_strong_matches >= 0.5 * len(group)

    def is_footer(self, row: _Row) -> bool:
        """Return whether `row` is below the last of at least two data rows."""
        return self._n_data_rows > 1 and row.row_number > self.last_data_row.row_number

    def is_atypical(self, row: _Row) -> bool:
        """Return whether `row` has no text but its label, and has blanks, outliers or means."""
        counts = self._summary[_COUNTS]
        is_text = row.has_value & np.isnan(row.values) & (counts == 0)
        if is_text.sum() > 1:
            return False
        is_only_blank = ~row.has_value & (self._non_blank_counts == self._n_data_rows)
        is_outlier = (np.abs(row.values) > 2 * self._max_abs_values) & (counts >= _MIN_DATA_ROWS)
        is_mean = _is_close_to_mean(row.values, self._summary)[np.isfinite(row.values)]
        return bool(is_only_blank.any() or is_outlier.any() or 2 * is_mean.sum() > len(is_mean))

    def has_unlabeled_total(self, label_column: int) -> bool:
        """Return whether the last row is blank in `label_column`, and holds only column sums."""
        if self._n_data_rows < _MIN_DATA_ROWS or self.last_data_row.has_value[label_column]:
            return False
        row = self.last_data_row
        values = row.values[row.has_value]
        sums, counts = row.summary_above[:, row.has_value]
        is_informative = counts.min() >= _MIN_DATA_ROWS - 1 and (values != 0).any()
        return bool(is_informative and np.isclose(values, sums, rtol=1e-6).all())


def _is_sum(row: _Row, summary: Array, min_terms: int) -> bool:
    """Return whether most numbers of `row` are sums or means in `summary`, one a nonzero sum.

    Only columns with at least `min_terms` numbers in `summary` are compared.
    """
    sums, counts = summary
    is_compared = np.isfinite(row.values) & (counts >= min_terms)
    equals_sum = np.isclose(row.values, sums, rtol=_RELATIVE_TOLERANCE) & is_compared
    is_match = (equals_sum | _is_close_to_mean(row.values, summary))[is_compared]
    return bool((equals_sum & (row.values != 0)).any() and is_match.mean() > 0.5)


def _is_close_to_mean(values: Array, summary: Array) -> Array:
    sums, counts = summary
    return np.isclose(values, sums / np.maximum(counts, 1), rtol=_RELATIVE_TOLERANCE, atol=0.005)
