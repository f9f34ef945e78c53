"""Detection of edits to generated files, from the digests that were recorded with them."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from dbcascade.utils.file_transaction import FileContents


def compute_digests(files: FileContents) -> dict[str, str]:
    return {name: _compute_digest(content) for name, content in files.items()}


def find_edited_files(
    directory: Path, names: Iterable[str], *known_digests: Mapping[str, str]
) -> list[str]:
    """Return the `names` of files in `directory` whose digest is in none of `known_digests`."""
    paths = {name: directory / name for name in sorted(names) if (directory / name).is_file()}
    return [
        name
        for name, digest in compute_digests(paths).items()
        if all(digests.get(name) != digest for digests in known_digests)
    ]


def _compute_digest(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
