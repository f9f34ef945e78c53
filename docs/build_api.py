"""Generate docs/api.md from the numpydoc docstrings of the public names: `make docs`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dbcascade

PAGE_PATH = Path(__file__).with_name("api.md")
MAIN_ESTIMATORS = ["DeepBeliefCascadeClassifier", "DeepBeliefCascadeRegressor"]
INTRODUCTION = """\
# API reference

Import each of these names from `dbcascade`. The estimators follow scikit-learn's conventions, and
their hyperparameters are keyword-only. A parameter, attribute or method that several of them share
is described where it first appears. `make docs` generates this page from the docstrings, which
`help()` also shows."""
SECTION_HEADING = re.compile(r"(?m)^(\w[\w ]*)\n-{3,}\n")


def parse_sections(documented: Any) -> dict[str, str]:
    """Return the docstring's sections by heading, with the summary under the heading ""."""
    parts = SECTION_HEADING.split(inspect.getdoc(documented) or "")
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))


def parse_entries(section: str) -> dict[str, str]:
    """Return each `name : type` entry of `section`, with its indented description, by name."""
    entries = filter(None, re.split(r"\n(?=\S)", section))
    return {entry.partition(" : ")[0]: entry for entry in entries}


def build_page() -> str:
    """Return the Markdown reference of every public name."""
    other_names = sorted(set(dbcascade.__all__) - {*MAIN_ESTIMATORS, "__version__"})
    paragraphs = [INTRODUCTION]
    written_rows: set[str] = set()
    for name in MAIN_ESTIMATORS + other_names:
        public = getattr(dbcascade, name)
        paragraphs += [f"## {name}", parse_sections(public)[""]]
        for heading, rows in _collect_tables(public).items():
            paragraphs += _format_table(heading, rows, written_rows)
            written_rows.update(rows.values())
    return "\n\n".join(paragraphs) + "\n"


def _collect_tables(public: Any) -> dict[str, dict[str, str]]:
    """Return the Markdown table rows by heading and then by name."""
    is_exception = isinstance(public, type) and issubclass(public, Exception)
    parameters = {} if is_exception else inspect.signature(public).parameters
    defaults = {name: p.default for name, p in parameters.items() if not callable(p.default)}
    sections = parse_sections(public)
    tables = {}
    for heading in ("Parameters", "Attributes", "Returns", "Raises"):
        entries = parse_entries(sections.get(heading, ""))
        tables[heading] = {name: _format_row(entry, defaults) for name, entry in entries.items()}
    return tables | {"Methods": dict(_iter_method_rows(public))}


def _format_table(heading: str, rows: dict[str, str], written_rows: set[str]) -> Iterator[str]:
    """Yield a table of the new `rows`, and a list of the names of those in `written_rows`."""
    new_rows = [row for row in rows.values() if row not in written_rows]
    repeated_names = [f"`{name}`" for name, row in rows.items() if row in written_rows]
    if new_rows:
        yield "\n".join([f"| {heading} | Description |", "|---|---|", *new_rows])
    if repeated_names:
        yield f"{heading} as above: {', '.join(repeated_names)}."


def _format_row(entry: str, defaults: dict[str, Any]) -> str:
    first_line, _, description = entry.partition("\n")
    name, _, type_text = first_line.partition(" : ")
    default = f"; default `{defaults[name]!r}`" if name in defaults else ""
    annotation = f" ({type_text}{default})" if type_text else ""
    return f"| `{name}`{annotation} | {' '.join(description.split())} |"


def _iter_method_rows(public: Any) -> Iterator[tuple[str, str]]:
    """Yield the name and the row of each public method that dbcascade itself defines."""
    for name, method in inspect.getmembers(public, inspect.isfunction):
        if name.startswith(("_", "set_")) or not method.__module__.startswith("dbcascade."):
            continue
        arguments = ", ".join(list(inspect.signature(method).parameters)[1:])
        summary = parse_sections(method)[""].split("\n\n")[0]
        yield name, f"| `{name}({arguments})` | {' '.join(summary.split())} |"


if __name__ == "__main__":
    PAGE_PATH.write_text(build_page(), encoding="utf-8")
