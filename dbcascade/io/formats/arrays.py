"""Readers for arrays of images or feature rows: NumPy's NPZ format and MNIST's IDX format."""

import re
import zipfile
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import (
    RawTable,
    check_archive_size,
    check_uncompressed_size,
    open_binary,
)
from dbcascade.schema.column_names import check_column_count, make_default_names
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, format_items

TARGET_COLUMN = "class"
_IDX_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def build_array_table(x: Array, y: Array | None, n_train: int | None = None) -> RawTable:
    """Flatten `x`, of shape (n_rows, ...), into columns, and add `y` as `TARGET_COLUMN`.

    An `x` with 3 or 4 dimensions holds images.
    """
    if x.ndim < 2 or len(x) == 0 or (y is not None and y.size != len(x)):
        y_description = "" if y is None else f" and y has shape {y.shape}"
        raise InputError(
            f"x has shape {x.shape}{y_description}; expected a non-empty x with 2 or more "
            "dimensions, and one label for each row"
        )
    n_features = x[0].size
    check_column_count(n_features)
    frame = pd.DataFrame(x.reshape(len(x), -1), columns=make_default_names(n_features), copy=False)
    if y is not None:
        frame[TARGET_COLUMN] = y.ravel().astype(str) if y.dtype.kind == "S" else y.ravel()
    image_shape = x.shape[1:] if x.ndim in (3, 4) else None
    return RawTable([frame], target=TARGET_COLUMN, image_shape=image_shape, n_train=n_train)


def read_npz(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    """Read the arrays x and y, or x_train, y_train, x_test and y_test, in any letter case."""
    check_archive_size(path)
    _check_declared_array_sizes(path)
    with np.load(path) as archive:
        arrays = {name.lower(): archive[name] for name in archive.files}
    if "x" in arrays:
        target_key = (options.target or "").lower()
        return build_array_table(arrays["x"], arrays.get(target_key, arrays.get("y")))
    splits = [split for split in ("train", "test") if f"x_{split}" in arrays]
    if not splits:
        raise InputError(
            f"the archive has the arrays {format_items(arrays)}; "
            "expected x and y, or x_train and y_train"
        )
    has_labels = all(f"y_{split}" in arrays for split in splits)
    return build_array_table(
        np.concatenate([arrays[f"x_{split}"] for split in splits]),
        np.concatenate([arrays[f"y_{split}"] for split in splits]) if has_labels else None,
        n_train=len(arrays["x_train"]) if len(splits) == 2 else None,
    )


def _check_declared_array_sizes(path: Path) -> None:
    """Check the shapes in the NPY headers, since NumPy allocates before it reads any data."""
    n_bytes = 0
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if not name.endswith(".npy"):
                continue
            with archive.open(name) as member:
                if npy.read_magic(member) == (1, 0):
                    shape, _, dtype = npy.read_array_header_1_0(member)
                else:
                    shape, _, dtype = npy.read_array_header_2_0(member)
            n_bytes += prod(shape) * dtype.itemsize
            if name.lower() in ("x.npy", "x_train.npy", "x_test.npy"):
                check_column_count(prod(shape[1:]))
    check_uncompressed_size(n_bytes)


def is_idx(path: Path) -> bool:
    return re.search(r"(?i)(idx\d-ubyte|\.idx\d?)(\.gz)?$", path.name) is not None


def read_idx(path: Path, options: ReadOptions, hints: HeaderHints) -> RawTable:
    label_path = _find_idx_label_file(path, options.target)
    x = _read_idx_array(path)
    y = _read_idx_array(label_path) if label_path else None
    return build_array_table(x, y)


def _find_idx_label_file(path: Path, target: str | None) -> Path | None:
    """Return the file that `target` names, or else the one that MNIST's naming scheme implies."""
    default_name = re.sub(r"idx\d", "idx1", path.name.replace("images", "labels"))
    candidates = [path.parent / target, Path(target)] if target else []
    for candidate in [*candidates, path.parent / default_name]:
        if candidate.is_file() and not candidate.samefile(path):
            return candidate
    return None


def _read_idx_array(path: Path) -> Array:
    """Read a header (2 zero bytes, type code, ndim, one uint32 for each axis) and the values."""
    with open_binary(path) as stream:
        data = stream.read()
    if len(data) < 8 or data[:2] != b"\0\0" or data[2] not in _IDX_DTYPES:
        raise InputError(f"{path.name} does not start with an IDX header")
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4).tolist()
    values = np.frombuffer(data, _IDX_DTYPES[data[2]], offset=4 + 4 * len(shape))
    if len(values) != prod(shape):
        raise InputError(f"{path.name} has {len(values)} values; its header declares {prod(shape)}")
    return values.reshape(shape).astype(values.dtype.newbyteorder("="))
