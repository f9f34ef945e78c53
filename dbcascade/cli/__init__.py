"""The command line: argument parsing and terminal output.

Each command imports its implementation when it runs, which keeps `--help` fast.
"""

import atexit
import errno
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from dbcascade import __version__
from dbcascade.cli import experiments, export, fit, models
from dbcascade.utils.errors import InputError

EXIT_FAILURE = 1
EXIT_BAD_INPUT = 2
_OUT_OF_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("fit")(fit.handle_fit)
app.command("predict")(models.handle_predict)
app.command("inspect")(models.handle_inspect)
app.command("export")(export.handle_export)
app.command("init")(experiments.handle_init)
app.command("run")(experiments.handle_run)
app.command("report")(experiments.handle_report)
app.command("reproduce")(experiments.handle_reproduce)
app.command("list")(experiments.handle_list)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"dbcascade {__version__}")
        raise typer.Exit


@app.callback()
def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train deep-belief boosting cascades on tables and images, and compare models."""


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Unwind the stack on SIGTERM as on Ctrl-C, which removes partial files and stops workers."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGTERM, lambda signum, frame: sys.exit(128 + signum))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def main() -> None:
    """Run the command in `sys.argv`, and report input and OS errors without a traceback."""
    # Imports allocate many objects but no garbage, so collect rarely, and not at exit.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console may not be UTF-8
    try:
        with _exit_on_sigterm():
            app(models.expand_explain_flag(sys.argv[1:]), prog_name="dbcascade")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        reason = error.strerror or error
        print(f"error: {location}{reason}; fix the cause and rerun the command", file=sys.stderr)
        sys.exit(EXIT_FAILURE if error.errno in _OUT_OF_SPACE_ERRNOS else EXIT_BAD_INPUT)
