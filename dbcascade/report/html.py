"""The HTML renderer, which uses the Jinja templates in templates/."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from dbcascade.report.document import Block, Bold, Heading, Image, Table


@dataclass
class _Section:
    heading: Heading
    anchor: str
    blocks: list[Block] = field(default_factory=list)
    children: list[_Section] = field(default_factory=list)


def render_html(title: str, blocks: Sequence[Block]) -> str:
    """Render `blocks` as one self-contained HTML page. `title` replaces any level-1 heading."""
    environment = Environment(
        loader=PackageLoader("dbcascade.report"),
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["bold"] = lambda cell: isinstance(cell, Bold)
    environment.tests["image"] = lambda block: isinstance(block, Image)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    return environment.get_template("page.html").render(root=_build_section_tree(title, blocks))


def _build_section_tree(title: str, blocks: Sequence[Block]) -> _Section:
    root = _Section(Heading(title, 1), "top")
    stack = [root]
    for index, block in enumerate(blocks):
        if not isinstance(block, Heading):
            stack[-1].blocks.append(block)
        elif block.level > 1:
            while stack[-1].heading.level >= block.level:
                stack.pop()
            section = _Section(block, f"section-{index}")
            stack[-1].children.append(section)
            stack.append(section)
    return root
