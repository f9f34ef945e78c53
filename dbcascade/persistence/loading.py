"""Decoding the records of a model file, without importing an estimator or scikit-learn."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbcascade.persistence.archive import TREE_MEMBER, ArchiveHeader, read_archive
from dbcascade.persistence.codec import RecordFactory, build_record, decode_value
from dbcascade.persistence.description import (
    DESCRIPTION_MEMBER,
    TRAINING_MEMBER,
    ModelDescription,
    TrainingRecord,
)
from dbcascade.persistence.migrations.format2 import migrate_record
from dbcascade.persistence.saved_model import SavedModel
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError, prefix_errors
from dbcascade.utils.strict_json import parse_json

_CORRUPT_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
    AttributeError,
    ArithmeticError,
    OSError,
)


@dataclass(frozen=True)
class ModelFile:
    """The contents of a model file that can be read without an estimator."""

    header: ArchiveHeader
    schema: Schema
    predictor: Any  # a `Predictor`, or a transformer's `FeatureMap`
    description: ModelDescription | None  # None before format 3
    training: TrainingRecord | None  # None unless the `fit` command wrote format 3


def read_model_file(path: Path) -> ModelFile:
    with translate_load_errors(path):
        header, members = read_archive(path)
        description, training = members.get(DESCRIPTION_MEMBER), members.get(TRAINING_MEMBER)
        return ModelFile(
            header,
            *_decode_predictor(header, members),
            ModelDescription.from_bytes(description) if description else None,
            TrainingRecord.from_bytes(training) if training else None,
        )


def _decode_predictor(header: ArchiveHeader, members: dict[str, bytes]) -> tuple[Schema, Any]:
    if header.format == 1:
        saved_model = decode_saved_model(header, members)
        return saved_model.schema, saved_model.predictor
    root = parse_json(members[TREE_MEMBER])["saved_model"]
    factory = _select_record_factory(header)
    schema = decode_value(root["schema"], members, factory)
    return schema, decode_value(root["predictor"], members, factory)


def decode_saved_model(header: ArchiveHeader, members: dict[str, bytes]) -> SavedModel:
    """Decode the root record, migrating it if the file has an earlier format."""
    tree = parse_json(members[TREE_MEMBER])
    if header.format == 1:
        from dbcascade.persistence.migrations.format1 import migrate_model

        return migrate_model(tree, members)
    return decode_value(tree, members, _select_record_factory(header))


def _select_record_factory(header: ArchiveHeader) -> RecordFactory:
    return migrate_record if header.format == 2 else build_record


@contextmanager
def translate_load_errors(path: Path) -> Iterator[None]:
    """Raise an `InputError` that names `path` if the model file is missing or corrupt."""
    with prefix_errors(path):
        if not path.is_file():
            raise InputError("no such model file")
        try:
            yield
        except InputError:
            raise
        except _CORRUPT_FILE_ERRORS:
            raise InputError(
                "the file is not a dbcascade model file, or is truncated or corrupt; copy the "
                "file again"
            ) from None
