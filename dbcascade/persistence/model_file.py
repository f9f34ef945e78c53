"""Saving and loading fitted estimators. docs/model-file.md specifies the file format."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from dbcascade.base.estimator import TableEstimator
from dbcascade.inspection.shapley import summarize_importances
from dbcascade.persistence.archive import TREE_MEMBER, ArchiveHeader, pack_archive, read_archive
from dbcascade.persistence.codec import encode_value, require_stored_name
from dbcascade.persistence.description import (
    DESCRIPTION_MEMBER,
    TRAINING_MEMBER,
    ModelDescription,
    TrainingRecord,
)
from dbcascade.persistence.loading import decode_saved_model, translate_load_errors
from dbcascade.persistence.saved_model import SavedModel
from dbcascade.utils.files import open_atomic
from dbcascade.utils.progress import report_progress_to
from dbcascade.utils.strict_json import format_json


def save(model: TableEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a model file atomically.

    Parameters
    ----------
    model : estimator
        Any fitted dbcascade estimator, except a cascade with custom `learners`.
    path : str or path
        The file to write. The conventional extension is .dbc.
    """
    write_model_file(model, Path(path), None)


def write_model_file(model: TableEstimator, path: Path, training: TrainingRecord | None) -> None:
    data = serialize_model(model, training)
    with open_atomic(path) as stream:
        stream.write(data)


def serialize_model(model: TableEstimator, training: TrainingRecord | None = None) -> bytes:
    """Return the content of the model file for the fitted `model`."""
    check_is_fitted(model)
    saved_model = SavedModel(
        estimator=require_stored_name(type(model)),
        options=model.get_params(deep=False),
        schema=model.schema_,
        predictor=model.predictor_,
        diagnostics=model.diagnostics_,
    )
    parts: dict[str, bytes] = {}
    tree = format_json(encode_value(saved_model, parts)).encode()
    description = ModelDescription.from_estimator(model)
    if not description.image_shape:
        with report_progress_to(lambda *_: None):
            importances = summarize_importances(model.predictor_, model.schema_)
        description = replace(description, importances=importances)
    members = parts | {TREE_MEMBER: tree, DESCRIPTION_MEMBER: description.to_bytes()}
    if training:
        members[TRAINING_MEMBER] = training.to_bytes()
    return pack_archive(members)


def load(path: str | os.PathLike[str]) -> Any:
    """Load a model file from this or any earlier release, without executing code from it.

    Parameters
    ----------
    path : str or path
        A file written by `save` or `dbcascade fit`.

    Returns
    -------
    estimator
        The fitted estimator, of the class that was saved.

    Raises
    ------
    InputError
        If the file is corrupt, modified, too large, or from a newer release.
    """
    return load_with_header(Path(path))[0]


def load_with_header(path: Path) -> tuple[TableEstimator, ArchiveHeader]:
    with translate_load_errors(path):
        header, members = read_archive(path)
        return decode_saved_model(header, members).to_estimator(), header
