import re

from dbcascade.report.document import Heading
from dbcascade.report.html import render_html


def test_table_of_contents_links_to_collapsible_sections():
    blocks = [
        Heading("Title", 1),
        Heading("Expanded"),
        Heading("Nested", 3, collapsed=True),
        "first paragraph",
        Heading("<Collapsed>", collapsed=True),
        "second paragraph",
    ]
    html = render_html("Title", blocks)

    links = re.findall(r'<a href="#([^"]+)">([^<]+)', html)
    assert [text for _, text in links] == ["Expanded", "&lt;Collapsed&gt;"]
    assert all(f'id="{anchor}"' in html for anchor, _ in links)
    assert re.findall(r"</details>|<details[^>]*>", html) == [
        '<details class="level-2" open>',
        '<details class="level-3">',
        "</details>",
        "</details>",
        '<details class="level-2">',
        "</details>",
    ]
