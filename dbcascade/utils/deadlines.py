"""A time limit in a context variable, which training loops check and stages subdivide."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from threading import Event
from time import monotonic

_MIN_SECONDS = 1e-9


@dataclass(frozen=True)
class _Deadline:
    start: float
    end: float
    timed_out: Event  # shared by all nested budgets of one time limit


_current_deadline: ContextVar[_Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def _set_deadline(seconds: float, timed_out: Event) -> Iterator[None]:
    deadline = _Deadline(monotonic(), monotonic() + max(seconds, _MIN_SECONDS), timed_out)
    token = _current_deadline.set(deadline)
    try:
        yield
    finally:
        _current_deadline.reset(token)


@contextmanager
def limit_time(seconds: float | None) -> Iterator[None]:
    """Set a time limit for the block. None or 0 means no limit."""
    with _set_deadline(seconds or inf, Event()):
        yield


@contextmanager
def allocate_time_budget(fraction: float) -> Iterator[None]:
    """Limit the block to `fraction` of the remaining time."""
    deadline = _current_deadline.get() or _Deadline(0, inf, Event())
    with _set_deadline(fraction * (deadline.end - monotonic()), deadline.timed_out):
        yield


def get_elapsed_fraction() -> float:
    """Return the elapsed fraction of the current time budget, or 0 if there is no limit."""
    deadline = _current_deadline.get()
    if deadline is None:
        return 0
    return (monotonic() - deadline.start) / max(deadline.end - deadline.start, _MIN_SECONDS)


def get_remaining_seconds() -> float:
    deadline = _current_deadline.get()
    return deadline.end - monotonic() if deadline else inf


def record_timeout() -> None:
    if deadline := _current_deadline.get():
        deadline.timed_out.set()


def has_timed_out() -> bool:
    """Return whether the current time limit has stopped any work early."""
    deadline = _current_deadline.get()
    return deadline is not None and deadline.timed_out.is_set()


def is_deadline_exceeded(required_seconds: float = 0) -> bool:
    """Return whether fewer than `required_seconds` remain.

    If so, a timeout is recorded, so the caller must stop.
    """
    is_exceeded = get_remaining_seconds() < required_seconds
    if is_exceeded:
        record_timeout()
    return is_exceeded
