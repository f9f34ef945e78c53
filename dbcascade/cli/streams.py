"""Standard streams in a shell pipeline: `-o -`, and a reader that closes the pipe early."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import (
    AbstractContextManager,
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
)
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO


def is_stdout(path: Path) -> bool:
    return str(path) == "-"


def redirect_stdout_to_stderr(enabled: bool) -> AbstractContextManager[Any]:
    """If `enabled`, print to stderr within the block, which reserves stdout for data."""
    return redirect_stdout(sys.stderr) if enabled else nullcontext()


@contextmanager
def resolve_output_path(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yield `path`, or for `-` a temporary file that is copied to stdout only on success."""
    if not is_stdout(path):
        yield path
        return
    with TemporaryDirectory() as directory:
        temporary_path = Path(directory, f"output{suffix}")
        yield temporary_path
        with temporary_path.open("rb") as stream:
            shutil.copyfileobj(stream, sys.stdout.buffer)
        sys.stdout.flush()


class _BrokenPipeSafeStream:
    """A stream wrapper that discards output once the pipe's reader has exited."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            with Path(os.devnull).open("w") as devnull:
                os.dup2(devnull.fileno(), self._stream.fileno())
        return len(text)


@contextmanager
def ignore_broken_pipe() -> Iterator[None]:
    """Continue if stdout or stderr is closed, so that `| head` does not abort a training run."""
    with Path(os.devnull).open("w") as devnull:
        stdout: Any = _BrokenPipeSafeStream(sys.stdout or devnull)
        stderr: Any = _BrokenPipeSafeStream(sys.stderr or devnull)
        with redirect_stdout(stdout), redirect_stderr(stderr):
            yield
