"""Exception and warning classes, and functions that format their messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice


class InputError(ValueError):
    """Invalid input. The message gives the location and the remedy; the CLI exits with code 2."""


class ShiftWarning(UserWarning):
    """A column has almost only missing values or unseen categories, unlike in the training data,
    or rows lie further ahead in time than the model was validated for."""


class GoalWarning(UserWarning):
    """`min_precision` cannot be met, so the nearest decision rule is used instead."""


def format_unknown_name(noun: str, name: object, choices: Iterable[object]) -> str:
    """Return a message such as "unknown column 'kode'; the nearest is 'code'"."""
    choices_by_lowercase = {str(choice).lower(): choice for choice in choices}
    matches = get_close_matches(str(name).lower(), choices_by_lowercase, n=1, cutoff=0)
    hint = f"; the nearest is {choices_by_lowercase[matches[0]]!r}" if matches else ""
    return f"unknown {noun} {name!r}{hint}"


def format_items(items: Iterable[object], max_items: int = 6) -> str:
    """Join the `repr` of the first `max_items` items, followed by "..." if there are more."""
    quoted_items = [repr(item) for item in islice(items, max_items + 1)]
    if len(quoted_items) > max_items:
        quoted_items[-1] = "..."
    return ", ".join(quoted_items)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return a phrase such as "1 row" or "1,200 rows". `plural` defaults to `noun` and an s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


@contextmanager
def prefix_errors(location: object) -> Iterator[None]:
    """Prepend `location` to the message of any `InputError` raised in the block."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{location}: {error}") from None
