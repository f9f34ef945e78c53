"""Warnings that are attributed to the user's code."""

import os
import warnings
from functools import cache
from importlib.util import find_spec

# scikit-learn wraps estimator methods (`set_output`, `score`, `Pipeline`), and its model selection
# tools call them through joblib.
_SKIPPED_PACKAGES = ("dbcascade", "sklearn", "joblib")


def warn_at_caller(message: str, category: type[Warning]) -> None:
    """Issue a warning at the innermost stack frame outside dbcascade, scikit-learn and joblib.

    A fixed `stacklevel` cannot do this, because the call depth varies by estimator and method.
    """
    warnings.warn(message, category, skip_file_prefixes=_find_skipped_directories())


@cache
def _find_skipped_directories() -> tuple[str, ...]:
    """Locate `_SKIPPED_PACKAGES` without importing them.

    The trailing separator keeps a sibling such as dbcascade_demo.py from matching as a prefix.
    """
    directories: list[str] = []
    for package in _SKIPPED_PACKAGES:
        spec = find_spec(package)
        if spec and spec.submodule_search_locations:
            directories.extend(path + os.sep for path in spec.submodule_search_locations)
    return tuple(directories)
