"""The blocks of a report, which other modules render as Markdown, HTML or LaTeX.

Blocks hold plain text. Each renderer escapes that text, so user data cannot inject markup.
"""

from collections.abc import Sequence
from dataclasses import dataclass


class Bold(str):
    """A table cell in bold, which marks the best score."""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    collapsed: bool = False  # in HTML, the section is hidden until the reader expands it


@dataclass(frozen=True)
class Table:
    name: str  # the file stem under latex/
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_label_columns: int = 1  # leading, left-aligned text columns; the others are right-aligned


@dataclass(frozen=True)
class Image:
    name: str  # the file stem under figures/
    caption: str
    svg: bytes


Block = Heading | Table | Image | str | list[str]  # a str is a paragraph, a list a bullet list
