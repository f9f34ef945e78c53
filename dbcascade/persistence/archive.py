"""The ZIP container of a model file: its header, checksums and size limits."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dbcascade.utils.errors import InputError
from dbcascade.utils.libraries import get_library_versions

FORMAT = 3
HEADER_MEMBER = "dbcascade.json"
TREE_MEMBER = "model.json"
MAX_UNCOMPRESSED_GB = 4
MAX_MEMBERS = 60_000


@dataclass(frozen=True)
class ArchiveHeader:
    format: int
    versions: dict[str, str]  # library name -> version that wrote the file


def pack_archive(members: Mapping[str, bytes]) -> bytes:
    """Return a ZIP archive of `members`, preceded by a header with their checksums."""
    _check_size_limits([len(data) for data in members.values()])
    header = {
        "format": FORMAT,
        "versions": get_library_versions(),
        "sha256": _compute_checksums(members),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {HEADER_MEMBER: json.dumps(header, indent=1).encode(), **members}.items():
            compression = zipfile.ZIP_STORED if name.endswith(".npy") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), data, compression, compresslevel=1)
    return buffer.getvalue()


def read_archive(path: Path) -> tuple[ArchiveHeader, dict[str, bytes]]:
    """Return the header and the other members, after checking sizes, format and checksums."""
    with zipfile.ZipFile(path) as archive:
        _check_size_limits([member.file_size for member in archive.infolist()])
        header = json.loads(archive.read(HEADER_MEMBER))
        if header["format"] > FORMAT:
            raise InputError(
                f"the file has format {header['format']}, from a newer release; expected format "
                f"{FORMAT} or lower; upgrade dbcascade"
            )
        members = {name: archive.read(name) for name in archive.namelist() if name != HEADER_MEMBER}
    if _compute_checksums(members) != header["sha256"]:
        raise InputError(
            "checksum mismatch: the file was modified after it was saved; copy the file again"
        )
    return ArchiveHeader(header["format"], header["versions"]), members


def is_model_file(path: Path) -> bool:
    """Return whether `path` is a ZIP archive with a dbcascade header, without validating it."""
    try:
        with zipfile.ZipFile(path) as archive:
            return HEADER_MEMBER in archive.namelist()
    except zipfile.BadZipFile, OSError:
        return False


def _compute_checksums(members: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}


def _check_size_limits(member_sizes: list[int]) -> None:
    size_gb = sum(member_sizes) / 2**30
    if size_gb > MAX_UNCOMPRESSED_GB or len(member_sizes) > MAX_MEMBERS:
        raise InputError(
            f"the uncompressed model has {size_gb:.1f} GB in {len(member_sizes)} archive members; "
            f"the limits are {MAX_UNCOMPRESSED_GB} GB and {MAX_MEMBERS} members"
        )
