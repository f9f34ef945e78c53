"""Generate docs/cli.md from the help text of the Typer app: `make docs`."""

import inspect
from pathlib import Path

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from dbcascade.cli import app

PAGE_PATH = Path(__file__).with_name("cli.md")
INTRODUCTION = """\
# CLI reference

`make docs` generates this page from the help text that `dbcascade COMMAND --help` shows.
`dbcascade --version` prints the version. See [Getting started](getting-started.md) for a tutorial,
[read options](column-types.md#read-options) and the [API reference](api.md) for the keys of
`--set`, and [Pipelines](pipelines.md#exit-status-and-output-streams) for exit statuses."""

Parameter = TyperArgument | TyperOption


def build_page() -> str:
    """Return the Markdown reference of every command, in the order of `dbcascade --help`."""
    commands = typer.main.get_command(app).commands
    sections = [_format_command(name, command) for name, command in commands.items()]
    return "\n\n".join([INTRODUCTION, *sections]) + "\n"


def _format_command(name: str, command: TyperCommand) -> str:
    context = typer.Context(command, info_name=name)
    parts = [
        f"## dbcascade {name}",
        inspect.cleandoc(command.help),
        f"```text\n{_format_usage(name, command, context)}\n```",
    ]
    if command.params:
        rows = ["| Argument or option | Description | Default |", "|---|---|---|"]
        rows += [_format_row(parameter, context) for parameter in command.params]
        parts.append("\n".join(rows))
    return "\n\n".join(parts)


def _format_usage(name: str, command: TyperCommand, context: typer.Context) -> str:
    tokens = ["dbcascade", name]
    for parameter in command.params:
        if isinstance(parameter, TyperArgument):
            placeholder = _format_signature(parameter, context)
            tokens.append(placeholder if parameter.required else f"[{placeholder}]")
    if any(isinstance(parameter, TyperOption) for parameter in command.params):
        tokens.append("[OPTIONS]")
    return " ".join(tokens)


def _format_row(parameter: Parameter, context: typer.Context) -> str:
    signature = _format_signature(parameter, context)
    cells = [f"`{signature}`", parameter.help or "", _format_default(parameter)]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _format_signature(parameter: Parameter, context: typer.Context) -> str:
    """Return an argument's placeholder, or an option's flags and value as `--help` shows them."""
    if isinstance(parameter, TyperArgument):
        return parameter.name.upper()
    signature, _ = parameter.get_help_record(context)
    return signature


def _format_default(parameter: Parameter) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if parameter.default is None or parameter.default is False:
        return ""
    if parameter.default is True:
        return f"`{parameter.opts[0]}`"
    if isinstance(parameter.default, Path):
        return f"`{parameter.default.as_posix()}`"  # the same text on Windows
    return f"`{parameter.default}`"


if __name__ == "__main__":
    PAGE_PATH.write_text(build_page(), encoding="utf-8")
