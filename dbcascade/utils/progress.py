"""Progress reporting through a context variable, so that training code needs no callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called as listener(stage, n_completed, n_steps). The stage ends when n_completed == n_steps.
ProgressListener = Callable[[str, int, int], None]

_current_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


@contextmanager
def report_progress_to(listener: ProgressListener) -> Iterator[None]:
    """Send the progress of the work in the block to `listener`."""
    token = _current_listener.set(listener)
    try:
        yield
    finally:
        _current_listener.reset(token)


def get_progress_listener() -> ProgressListener:
    """Return the current listener, or a no-op if none is set."""
    return _current_listener.get() or (lambda stage, n_completed, n_steps: None)


def iter_with_progress(stage: str, n_steps: int) -> Iterator[int]:
    """Yield `range(n_steps)` and report each step. Leaving the loop early ends the stage."""
    listener = get_progress_listener()
    n_completed = 0
    try:
        for step in range(n_steps):
            listener(stage, step, n_steps)
            n_completed = step + 1
            yield step
    finally:
        listener(stage, n_completed, n_completed)
