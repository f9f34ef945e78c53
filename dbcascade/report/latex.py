r"""The LaTeX renderer for tables.

graphicx's \resizebox scales a tabular down if it is wider than \linewidth. So that the scaled text
stays legible, long labels are wrapped, and a large table is split into several tabulars, each of
which repeats the header and the label columns.
"""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import batched
from math import ceil

from dbcascade.report.document import Bold, Table

# Widths are in characters. The article class fits about 90 on a line in \footnotesize.
MAX_TABULAR_WIDTH = 108
MAX_TABULAR_LINES = 36
_COLUMN_SPACING = 2
_MIN_WRAP_WIDTH = 15
_MAX_WRAP_WIDTH = 30
_LABEL_COLUMNS_WIDTH = 48  # divided among the label columns

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after \\, a bare [ or * would be parsed as an argument
        "*": "{*}",
        "±": r"$\pm$",
        "–": "--",
    }
)
_FILE_TEMPLATE = r"""%% Requires \usepackage{booktabs,graphicx} in the preamble.
\begingroup\footnotesize\setlength{\tabcolsep}{0.4em}%%
%s\endgroup
"""
_TABULAR_TEMPLATE = r"""\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{@{}%s@{}}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}}\par
"""

type _Row = list[list[str]]  # the unescaped lines of each cell


def render_latex_table(table: Table) -> str:
    """Render `table` as one or more tabulars, for use inside a `table` environment."""
    n_labels = table.n_label_columns
    rows = _wrap_cells(table)
    tabulars = []
    for column_indices in _split_columns(rows, n_labels):
        header, *body = ([row[index] for index in column_indices] for row in rows)
        alignments = "l" * n_labels + "r" * (len(column_indices) - n_labels)
        tabulars += [_render_tabular(header, chunk, alignments) for chunk in _split_rows(body)]
    return _FILE_TEMPLATE % "\\medskip\n".join(tabulars)


def _wrap_cells(table: Table) -> list[_Row]:
    """Return the header row and the body rows, with the header and label cells wrapped."""
    n_labels = table.n_label_columns
    label_width = max(_MIN_WRAP_WIDTH, _LABEL_COLUMNS_WIDTH // max(1, n_labels))
    rows = [[_wrap_text(title, _MIN_WRAP_WIDTH) for title in table.header]]
    for row in table.rows:
        labels = [_wrap_text(label, label_width) for label in row[:n_labels]]
        rows.append(labels + [[score] for score in row[n_labels:]])
    return rows


def _wrap_text(text: str, width: int) -> list[str]:
    """Wrap `text` at spaces. Only a word longer than `_MAX_WRAP_WIDTH` is broken."""
    lines = textwrap.wrap(text, min(width, _MAX_WRAP_WIDTH), break_long_words=False)
    return [part for line in lines for part in textwrap.wrap(line, _MAX_WRAP_WIDTH)] or [""]


def _split_columns(rows: Sequence[_Row], n_labels: int) -> list[list[int]]:
    """Return the column indices of each tabular, with the numeric columns divided evenly."""
    widths = [
        max(len(line) for cell in column for line in cell) + _COLUMN_SPACING
        for column in zip(*rows, strict=True)
    ]
    label_indices = list(range(n_labels))
    numeric_indices = range(n_labels, len(widths))
    groups = [label_indices]
    for n_groups in range(1, len(numeric_indices) + 1):
        group_size = ceil(len(numeric_indices) / n_groups)
        batches = batched(numeric_indices, group_size, strict=False)
        groups = [[*label_indices, *batch] for batch in batches]
        if all(sum(widths[index] for index in group) <= MAX_TABULAR_WIDTH for group in groups):
            break
    return groups


def _split_rows(rows: Sequence[_Row]) -> Iterator[list[_Row]]:
    """Yield chunks of at most `MAX_TABULAR_LINES` lines, since a tabular cannot span pages."""
    chunk: list[_Row] = []
    n_lines = 0
    for row in rows:
        row_height = max(map(len, row))
        if chunk and n_lines + row_height > MAX_TABULAR_LINES:
            yield chunk
            chunk = []
            n_lines = 0
        chunk.append(row)
        n_lines += row_height
    yield chunk


def _render_tabular(header: _Row, body: Sequence[_Row], alignments: str) -> str:
    body_text = "\n".join(_render_row(row, alignments, baseline="t") for row in body)
    header_text = _render_row(header, alignments, baseline="b")
    return _TABULAR_TEMPLATE % (alignments, header_text, body_text)


def _render_row(row: _Row, alignments: str, baseline: str) -> str:
    """Render one row. Multi-line cells align on their top ("t") or bottom ("b") line."""
    cells = []
    for lines, alignment in zip(row, alignments, strict=True):
        text = r"\\".join(map(_render_text, lines))
        if len(lines) > 1:
            text = rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
        cells.append(text)
    return " & ".join(cells) + r" \\"


def _render_text(text: str) -> str:
    """Escape `text`. In a `Bold` cell of the form "mean ± std", only the mean is bold."""
    value, separator, std = " ".join(text.split()).partition(" ± ")
    value = value.translate(_ESCAPES)
    if isinstance(text, Bold):
        value = rf"\textbf{{{value}}}"
    return value + (separator.strip() + std).translate(_ESCAPES)
