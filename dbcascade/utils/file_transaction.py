"""Atomic replacement of several files in one directory.

The new files are written to a staging directory, and each old file is backed up there as a hard
link. A journal of the added names then marks the start of the renames. The transaction commits
with one rename of the backup directory, and can be rolled back until then.
"""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from dbcascade.utils.files import write_text_atomic

_STAGING_NAME = ".replacing"
_NEW_FILES_NAME = "new"
_BACKUP_NAME = "old"
_JOURNAL_NAME = "added.json"

FileContents = Mapping[str, bytes | Path]  # relative path -> content, or a file to copy


def replace_files(
    directory: Path,
    files: FileContents,
    removed_names: Iterable[str],
    archive_directory: Path | None = None,
) -> None:
    """Write `files` and delete `removed_names` in `directory`, in one transaction.

    The replaced and deleted files are moved to `archive_directory`, which must not exist yet, or
    are discarded if that is None.
    """
    staging = directory / _STAGING_NAME
    new_files, backup = staging / _NEW_FILES_NAME, staging / _BACKUP_NAME
    removed_names = [
        name for name in removed_names if name not in files and (directory / name).is_file()
    ]
    added_names = [name for name in files if not (directory / name).exists()]
    try:
        backup.mkdir(parents=True)
        for name, content in files.items():
            _write_content(_ensure_parent(new_files / name), content)
        for name in {*removed_names, *files}.difference(added_names):
            _link_or_copy(directory / name, _ensure_parent(backup / name))
        write_text_atomic(staging / _JOURNAL_NAME, json.dumps(added_names))
        for name in files:
            (new_files / name).replace(_ensure_parent(directory / name))
        for name in removed_names:
            (directory / name).unlink()
        backup.rename(_ensure_parent(archive_directory or staging / "discarded"))
    finally:
        roll_back_transaction(directory)


def roll_back_transaction(directory: Path) -> None:
    """Undo any uncommitted transaction in `directory`, and delete the staging directory."""
    staging = directory / _STAGING_NAME
    journal, backup = staging / _JOURNAL_NAME, staging / _BACKUP_NAME
    if journal.exists() and backup.exists():
        for name in filter_contained_paths(directory, json.loads(journal.read_bytes())):
            (directory / name).unlink(missing_ok=True)
        backup_paths = [path for path in backup.rglob("*") if path.is_file()]
        for path in backup_paths:
            path.replace(directory / path.relative_to(backup))
    journal.unlink(missing_ok=True)
    if staging.exists():
        shutil.rmtree(staging)


def filter_contained_paths(directory: Path, names: Iterable[str]) -> list[str]:
    """Return the `names` that resolve inside `directory`. A stored list may have been edited."""
    root = directory.resolve()
    return [name for name in names if (directory / name).resolve().is_relative_to(root)]


def _ensure_parent(path: Path) -> Path:
    """Create the parent directory of `path`, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_content(path: Path, content: bytes | Path) -> None:
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content)


def _link_or_copy(source: Path, destination: Path) -> None:
    try:
        os.link(source, destination)
    except OSError:  # a file system without hard links
        shutil.copy2(source, destination)
