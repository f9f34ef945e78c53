"""The Markdown renderer."""

import html
import re
from collections.abc import Sequence

from dbcascade.report.document import Block, Bold, Heading, Image, Table

# An underscore between two alphanumeric characters is not markup.
_SPECIAL_CHARACTERS = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")


def render_markdown(blocks: Sequence[Block]) -> str:
    """Render `blocks` as Markdown. Images are links to SVG files under figures/."""
    return "\n\n".join(map(_render_block, blocks)) + "\n"


def _render_block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_render_text(text)}"
        case Table():
            return _render_table(block)
        case Image(name, caption):
            return f"![{_render_text(caption)}](figures/{name}.svg)"
        case list():
            return "\n".join(f"- {_render_text(item)}" for item in block)
        case str():
            return _render_text(block)


def _render_table(table: Table) -> str:
    n_numeric_columns = len(table.header) - table.n_label_columns
    alignments = ["---"] * table.n_label_columns + ["---:"] * n_numeric_columns
    header, *body = ([*map(_render_text, row)] for row in (table.header, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *body))


def _render_text(text: str) -> str:
    """Collapse the whitespace in `text`, and escape HTML and Markdown syntax."""
    escaped = html.escape(" ".join(text.split()), quote=False)
    escaped = escaped.replace("&lt; ", "< ")  # as in "p < 0.001", which cannot open a tag
    escaped = _SPECIAL_CHARACTERS.sub(r"\\\g<0>", escaped)
    return f"**{escaped}**" if isinstance(text, Bold) else escaped
