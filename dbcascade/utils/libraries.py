"""Imports of native libraries, their versions, and the digest of dbcascade's source."""

import hashlib
import platform
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from dbcascade import __version__
from dbcascade.utils.errors import InputError

_OPENMP_INSTALL_HINTS = {
    "libomp": "on macOS, run `brew install libomp`",
    "libgomp": "on Debian or Ubuntu, run `apt install libgomp1`",
}
_VERSIONED_LIBRARIES = ["numpy", "scipy", "pandas", "sklearn", "xgboost", "lightgbm"]
_PRESENTATION_PACKAGES = ("cli", "report")


def import_library(name: str) -> ModuleType:
    """Import the module `name`, raising `InputError` if the OpenMP runtime is missing."""
    try:
        return import_module(name)
    except (OSError, ValueError) as error:  # from LightGBM and XGBoost respectively
        # XGBoost's message lists the library of every platform before the one that is missing.
        cause = str(error).rpartition("Error message")[2]
        for library, hint in _OPENMP_INSTALL_HINTS.items():
            if library in cause:
                raise InputError(f"the boosters need the library {library}; {hint}") from error
        raise


def get_library_versions() -> dict[str, str]:
    versions = {name: import_library(name).__version__ for name in _VERSIONED_LIBRARIES}
    return {"dbcascade": __version__, "python": platform.python_version(), **versions}


@cache
def compute_code_digest() -> str:
    """Hash the source files that can affect a score. Editing them does not change the version."""
    package_directory = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for path in sorted(package_directory.rglob("*.py")):
        if path.relative_to(package_directory).parts[0] not in _PRESENTATION_PACKAGES:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
