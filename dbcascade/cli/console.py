"""Terminal output: tables and JSON on stdout, messages and progress on stderr."""

import io
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dbcascade.report.document import Block, Table
from dbcascade.utils.errors import GoalWarning
from dbcascade.utils.progress import report_progress_to

MAX_TABLE_ROWS = 2000
MAX_MESSAGES = 30
PROGRESS_LOG_INTERVAL_SECONDS = 5.0
PROGRESS_BAR_DELAY_SECONDS = 0.1


def sanitize_text(text: str) -> str:
    """Replace each non-printable character, such as a terminal escape, with a space."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], n_label_columns: int = 1
) -> None:
    """Print a table without wrapping. Only the first `n_label_columns` are left-aligned."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    header_rule_only = Box("    \n    \n -  \n" + "    \n" * 5, ascii=True)
    table = RichTable(box=header_rule_only, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, title in enumerate(header):
        table.add_column(
            Text(sanitize_text(title)), justify="left" if index < n_label_columns else "right"
        )
    for row in rows[:MAX_TABLE_ROWS]:
        table.add_row(*(Text(sanitize_text(value)) for value in row))
    buffer = io.StringIO()
    Console(file=buffer, width=10**6, color_system=None).print(table)
    print(*map(str.rstrip, buffer.getvalue().splitlines()), sep="\n")
    if len(rows) > MAX_TABLE_ROWS:
        print(f"... and {len(rows) - MAX_TABLE_ROWS:,} more")


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print `blocks` with a blank line between them, except after text that ends in a colon."""
    needs_blank_line = False
    for block in blocks:
        if needs_blank_line:
            print()
        if isinstance(block, Table):
            print_table(block.header, block.rows, block.n_label_columns)
        else:
            lines = block if isinstance(block, list) else [str(block)]
            print(*map(sanitize_text, lines), sep="\n")
        needs_blank_line = not (isinstance(block, str) and block.endswith(":"))


def print_json(content: Any) -> None:
    """Print `content` as strict JSON, in which NaN and infinity become null."""
    from pydantic_core import to_json

    encoded = to_json(
        content, indent=2, inf_nan_mode="null", ensure_ascii=True, fallback=_to_builtin_type
    )
    print(encoded.decode())


def _to_builtin_type(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def log_message(message: str) -> None:
    """Write `message` to stderr as one line."""
    sys.stderr.write(sanitize_text(message) + "\n")


def log_messages(messages: Sequence[str]) -> None:
    """Write the first `MAX_MESSAGES` of `messages` to stderr, and a count of the rest."""
    for message in messages[:MAX_MESSAGES]:
        log_message(message)
    if len(messages) > MAX_MESSAGES:
        log_message(f"... and {len(messages) - MAX_MESSAGES:,} more")


@contextmanager
def capture_goal_warnings() -> Iterator[list[str]]:
    """Log each `GoalWarning` as a plain message, and append its text to the yielded list."""
    messages: list[str] = []
    with warnings.catch_warnings(action="always", category=GoalWarning):
        default_handler = warnings.showwarning

        def handle_warning(
            message: Any, category: type[Warning], *args: Any, **kwargs: Any
        ) -> None:
            if category is GoalWarning:
                messages.append(str(message))
                log_message(str(message))
            else:
                default_handler(message, category, *args, **kwargs)

        warnings.showwarning = handle_warning
        yield messages


@contextmanager
def show_progress() -> Iterator[None]:
    """Show progress on stderr: as bars on a terminal, and otherwise as log lines."""
    is_terminal = sys.stderr.isatty()
    with _show_progress_bars() if is_terminal else report_progress_to(_make_progress_logger()):
        yield


def _make_progress_logger() -> Callable[[str, int, int], None]:
    """Return a callback that logs every layer and fold, and rate-limits the other stages."""
    last_log_time = time.monotonic() - PROGRESS_LOG_INTERVAL_SECONDS

    def log_progress(stage: str, completed: int, total: int) -> None:
        nonlocal last_log_time
        if stage == "trials" or completed >= total:  # the runner logs each trial itself
            return
        is_due = time.monotonic() - last_log_time > PROGRESS_LOG_INTERVAL_SECONDS
        if is_due or stage.endswith(("layer", "fold")):
            last_log_time = time.monotonic()
            log_message(f"{stage} {completed + 1}/{total}")

    return log_progress


@contextmanager
def _show_progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TaskID,
        TextColumn,
        TimeElapsedColumn,
    )

    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
    )
    task_ids: dict[str, TaskID] = {}
    start_times: dict[str, float] = {}
    lock = threading.Lock()

    def update_bar(stage: str, completed: int, total: int) -> None:
        with lock:
            if completed == total:
                start_times.pop(stage, None)
                if stage in task_ids:
                    progress.remove_task(task_ids.pop(stage))
            elif stage in task_ids:
                progress.update(task_ids[stage], completed=completed)
            else:
                # Adding a bar redraws the screen, so very short stages get none.
                now = time.monotonic()
                elapsed = now - start_times.setdefault(stage, now)
                if stage == "trials" or elapsed > PROGRESS_BAR_DELAY_SECONDS:
                    description = sanitize_text(stage)
                    task_ids[stage] = progress.add_task(
                        description, total=total, completed=completed
                    )

    with progress, report_progress_to(update_bar):
        yield
