"""Paths in the checkout that tests read."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
STORED_FILES = ROOT / "tests" / "files"
