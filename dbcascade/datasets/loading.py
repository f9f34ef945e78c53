"""Loading a dataset by name: from the bundle, then from DBCASCADE_DATA, then from OpenML."""

import socket
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

import numpy as np
from sklearn import datasets as sklearn_datasets

from dbcascade.datasets.catalog import (
    CATALOG,
    DATA_DIRECTORY_VARIABLE,
    CatalogEntry,
    find_bundled_file,
    find_local_file,
)
from dbcascade.datasets.generators import GENERATORS
from dbcascade.io.dataset import Dataset, build_dataset, read_dataset
from dbcascade.io.formats.arrays import TARGET_COLUMN, build_array_table, is_idx
from dbcascade.io.formats.image_files import LUMA_WEIGHTS
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.schema.schema import Task
from dbcascade.utils.errors import InputError, format_unknown_name, prefix_errors

OPENML_TIMEOUT_SECONDS = 20  # without any data, in each attempt


class UnavailableError(InputError):
    """A catalog dataset is not on this machine and could not be downloaded."""


def load_dataset(
    name: str, options: ReadOptions | None = None, implied_task: Task | None = None
) -> Dataset:
    """Load the catalog dataset `name`, or a file of that name in DBCASCADE_DATA.

    `implied_task` is the task that the models imply, and defaults to the task in the catalog.
    """
    entry = CATALOG.get(name)
    path = find_bundled_file(name) or find_local_file(name)
    options = options or ReadOptions()
    default_target = entry.target if entry else TARGET_COLUMN
    options = options.model_copy(update={"target": options.target or default_target})
    if entry is None:
        if path is None:
            message = format_unknown_name("dataset", name, CATALOG)
            raise InputError(f"{message}. To read a file, set path")
        return _read_dataset_file(path, options, implied_task)

    task = implied_task or entry.task
    if path and not entry.provider:
        dataset = _read_dataset_file(path, options, task)
    else:
        raw_table = _load_raw_table(name, entry)
        with prefix_errors(name):
            dataset = build_dataset(raw_table, options, task)
    has_all_rows = len(dataset.labels) == entry.shape[0]
    return replace(
        dataset,
        n_train=dataset.n_train or (entry.n_train if has_all_rows else None),
        image_shape=dataset.image_shape or entry.image_shape,
    )


def _read_dataset_file(path: Path, options: ReadOptions, implied_task: Task | None) -> Dataset:
    """Read `path`, and for an IDX training file also the "t10k" test file next to it."""
    test_path = path.with_name(path.name.replace("train", "t10k"))
    has_test_file = is_idx(path) and test_path.exists()
    return read_dataset(path, options, test_path if has_test_file else None, implied_task)


def _load_raw_table(name: str, entry: CatalogEntry) -> RawTable:
    """Load a catalog dataset that does not come from a local file."""
    if entry.provider == "generated":
        features, targets = GENERATORS[name](np.random.default_rng(0))
        return build_array_table(features, targets)
    if entry.provider == "scikit-learn":
        bunch = getattr(sklearn_datasets, f"load_{name}")(as_frame=True)
        return RawTable([bunch.data.assign(**{TARGET_COLUMN: bunch.target_names[bunch.target]})])
    if entry.color_dataset:
        return _convert_to_grayscale(load_dataset(entry.color_dataset))
    return _fetch_from_openml(name, entry)


def _convert_to_grayscale(dataset: Dataset) -> RawTable:
    pixels = dataset.table.to_numpy()
    n_channels = len(LUMA_WEIGHTS)
    if dataset.image_shape:  # image files store the channels last
        luma = pixels.reshape(len(pixels), -1, n_channels) @ LUMA_WEIGHTS
    else:  # OpenML's flat rows store the channels first
        luma = LUMA_WEIGHTS @ pixels.reshape(len(pixels), n_channels, -1)
    return build_array_table(luma.round().astype(np.uint8), dataset.labels, dataset.n_train)


@contextmanager
def _set_socket_timeout(seconds: float) -> Iterator[None]:
    """Set the timeout of new sockets within the block, since `fetch_openml` takes none."""
    previous_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(seconds)
    try:
        yield
    finally:
        socket.setdefaulttimeout(previous_timeout)


def _fetch_from_openml(name: str, entry: CatalogEntry) -> RawTable:
    remedy = (
        f"put {name}.csv.gz (with the target column {entry.target!r}) or {name}.npz in a "
        f"directory, and set {DATA_DIRECTORY_VARIABLE} to that directory"
    )
    if entry.openml_id is None:
        raise UnavailableError(f"{name} is not bundled; {remedy}")
    try:
        with warnings.catch_warnings(action="ignore"), _set_socket_timeout(OPENML_TIMEOUT_SECONDS):
            # The pandas parser fails on categories that look like numbers.
            bunch = sklearn_datasets.fetch_openml(
                data_id=entry.openml_id, as_frame=True, n_retries=1, parser="liac-arff"
            )
    except (OSError, ValueError, EOFError, HTTPException, zlib.error) as error:
        reason = str(error).partition(". ")[0]
        raise UnavailableError(
            f"{name} could not be fetched from OpenML ({reason}); try again, or {remedy}"
        ) from None
    if bunch.data.shape != entry.shape:
        raise UnavailableError(
            f"{name} from OpenML has shape {bunch.data.shape}, but {entry.shape} was expected; "
            f"{remedy}"
        )
    return RawTable([bunch.data.copy().assign(**{TARGET_COLUMN: bunch.target})])
