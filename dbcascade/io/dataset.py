"""The Dataset record, and its construction from a file by type and task inference."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd

from dbcascade.io.dispatch import open_table
from dbcascade.io.feature_columns import (
    format_exclusion_messages,
    format_type_messages,
    infer_feature_types,
)
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.io.raw_table import RawTable
from dbcascade.io.role_columns import (
    find_group_ids,
    parse_groups,
    resolve_target_name,
    resolve_task,
)
from dbcascade.io.schema_reader import InputBatch, read_with_schema
from dbcascade.schema.column_format import ColumnType, Locale
from dbcascade.schema.column_names import ColumnLookup, is_position
from dbcascade.schema.frame_parsing import parse_frame
from dbcascade.schema.image_shapes import get_channel_count
from dbcascade.schema.inference import InferredTable
from dbcascade.schema.labels import check_class_count
from dbcascade.schema.missing_values import mask_user_na_values
from dbcascade.schema.schema import Schema, Target, Task, TypedTable
from dbcascade.schema.targets import NumericTargetParser, parse_labels, parse_targets_with_schema
from dbcascade.schema.token_columns import TOKEN_COLUMN_SUFFIX
from dbcascade.schema.weights import parse_weights
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import InputError, prefix_errors


@dataclass(frozen=True)
class Dataset:
    """Parsed features and labels, with their schema and metadata about the source file."""

    table: pd.DataFrame
    labels: Array  # strings or integers; floats for regression
    schema: Schema
    row_indices: Array  # zero-based index of each row among the file's data rows
    groups: Array | None = None
    folds: Array | None = None  # each row's value in the fold column, as a string
    sample_weight: Array | None = None  # the values of `schema.weight_column`
    n_train: int | None = None  # number of rows before the predefined test set
    image_shape: tuple[int, ...] | None = None
    messages: list[str] = field(default_factory=list)  # skipped rows, excluded columns, and why
    # Row counts by column name and missing-value token.
    missing_token_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    image_paths: Array | None = None  # the files of an image directory, indexed by `row_indices`
    keep_columns: frozenset[str] = frozenset()  # the `keep` option, resolved to column names
    time_column: str | None = "auto"  # the option of that name
    # The group ids of each column in `drop` that holds recurring identifiers.
    dropped_group_ids: dict[str, Array] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        return "regression" if self.schema.target.classes is None else "classification"

    @property
    def column_types(self) -> dict[str, ColumnType]:
        return self.schema.column_types

    @cached_property
    def classes(self) -> Array:
        """The sorted unique labels; empty for regression."""
        labels = self.labels if self.task == "classification" else self.labels[:0]
        return np.sort(pd.unique(labels))

    @cached_property
    def row_hashes(self) -> Array:
        """A hash of each row's features, of shape (n_rows,)."""
        return pd.util.hash_pandas_object(self.table, index=False).to_numpy()

    @cached_property
    def digest(self) -> str:
        """The SHA-256 hex digest of the data, the column types and the predefined split."""
        digest = hashlib.sha256(repr((self.column_types, self.n_train, self.image_shape)).encode())
        arrays = (self.row_hashes, self.labels, self.row_indices, self.groups, self.sample_weight)
        for values in arrays:
            if values is not None:
                digest.update(pd.util.hash_array(values).tobytes())
        return digest.hexdigest()

    def to_typed_table(self) -> TypedTable:
        return TypedTable.from_frame(self.schema, self.table)

    def take(self, indices: Array) -> Dataset:
        """Return the subset of rows at the positional `indices`."""
        return replace(
            self,
            table=self.table.take(indices),
            labels=self.labels[indices],
            row_indices=self.row_indices[indices],
            groups=None if self.groups is None else self.groups[indices],
            folds=None if self.folds is None else self.folds[indices],
            sample_weight=None if self.sample_weight is None else self.sample_weight[indices],
            n_train=_count_training_rows(indices, self.n_train),
            dropped_group_ids={
                name: pd.factorize(group_ids[indices])[0]
                for name, group_ids in self.dropped_group_ids.items()
            },
        )


def read_dataset(
    path: Path,
    options: ReadOptions,
    test_path: Path | None = None,
    implied_task: Task | None = None,
) -> Dataset:
    """Read `path` and infer its schema.

    The rows of `test_path` are appended as the predefined test set. `implied_task` is the task
    that the models to be fitted imply, if any.
    """
    target_names = [options.target] if options.target else []
    hints = HeaderHints(
        target_names, is_optional=any(map(is_position, target_names)), string_columns=[]
    )
    with open_table(path, options, hints) as raw_table:
        dataset = build_dataset(raw_table, options, implied_task)
    if test_path is None:
        return dataset
    if dataset.n_train is not None:
        raise InputError(f"{path} already contains a test set; remove test_path")
    return _append_test_rows(dataset, test_path, options)


def build_dataset(
    raw_table: RawTable, options: ReadOptions, implied_task: Task | None = None
) -> Dataset:
    """Read all rows of `raw_table`, parse the target, and infer the feature columns' types."""
    frame = raw_table.read_all()
    lookup = ColumnLookup(frame.columns)
    target_name = resolve_target_name(raw_table, options, lookup)
    group_name = options.group and lookup.require(options.group, "group column")
    fold_name = options.fold_column and lookup.require(options.fold_column, "fold_column")
    weight_name = options.weight_column and lookup.require(options.weight_column, "weight_column")
    if weight_name == target_name:
        raise InputError(f"weight_column is the target, {target_name!r}; expected another column")
    dropped_names = _resolve_source_names(options.drop, lookup, "column in drop")
    other_names = [*dropped_names, target_name, group_name, fold_name, weight_name]
    features = _select_features(frame, other_names)
    keep_columns = frozenset(_resolve_source_names(options.keep, lookup, "column in keep"))
    target_column = mask_user_na_values(frame[[target_name]], options.na_values)[target_name]
    default_locale = Locale(raw_table.decimal)

    def infer_features(
        indices: Array, locale: Locale, read_target: Callable[[Locale], pd.Series]
    ) -> InferredTable:
        labeled = features.iloc[indices] if len(indices) < len(features) else features
        return infer_feature_types(
            labeled, raw_table, options, lookup, keep_columns, locale, read_target
        )

    if resolve_task(target_column, options, implied_task, lookup) == "regression":
        target_parser = NumericTargetParser(target_column, options.locale, default_locale)
        labeled_rows = target_parser.labeled_rows
        inferred = infer_features(
            labeled_rows.indices,
            target_parser.locale,
            lambda locale: pd.Series(target_parser.read(locale)[0]),
        )
        labels, target_format = target_parser.read(inferred.locale)
        if np.ptp(labels) == 0:
            raise InputError(
                f"the target column {target_name!r} is constant; expected 2 or more distinct values"
            )
        target = Target(name=target_name, format=target_format)
    else:
        labels, labeled_rows = parse_labels(
            target_column,
            options.label_case,
            options.na_label,
            lambda: raw_table.is_na_literal(target_name),
        )
        classes = np.sort(pd.unique(labels))
        check_class_count(classes, f"the target column {target_name!r}")
        inferred = infer_features(
            labeled_rows.indices, default_locale, lambda _: pd.Series(labels, dtype="category")
        )
        target = Target(name=target_name, classes=classes, label_case=options.label_case)

    schema = replace(
        inferred.schema,
        headerless_columns=None if raw_table.has_header else list(frame.columns),
        target=target,
        units=raw_table.units,
        encoding=raw_table.get_encoding(),
        weight_column=weight_name or None,
    )
    sample_weight = None
    if weight_name:
        raw_weights = frame[weight_name].iloc[labeled_rows.indices]
        sample_weight = parse_weights(raw_weights, options.locale, inferred.locale)
    is_image_directory = raw_table.image_paths is not None
    if raw_table.image_shape and (
        is_image_directory or _is_uint8_image_table(features, raw_table.image_shape)
    ):
        schema = replace(schema, image_shape=raw_table.image_shape, quantizes_images=False)
    categorical = {*map(lookup.find, options.categorical), *raw_table.categorical}
    column_messages = format_type_messages(inferred, categorical)
    column_messages += format_exclusion_messages(schema, raw_table.empty_column_hint)
    labeled_frame = frame[list(dict.fromkeys(filter(None, other_names)))].iloc[labeled_rows.indices]
    return Dataset(
        table=inferred.values.reset_index(drop=True),
        labels=labels,
        schema=schema,
        row_indices=inferred.values.index.to_numpy() - 1,
        groups=parse_groups(labeled_frame[group_name]) if group_name else None,
        folds=parse_groups(labeled_frame[fold_name], "fold") if fold_name else None,
        sample_weight=sample_weight,
        n_train=_count_training_rows(labeled_rows.indices, raw_table.n_train),
        image_shape=raw_table.image_shape,
        messages=raw_table.messages + labeled_rows.format_messages() + column_messages,
        missing_token_counts=inferred.missing_token_counts,
        image_paths=raw_table.image_paths,
        keep_columns=keep_columns | {c.name for c in schema.columns if c.source in keep_columns},
        time_column=options.time_column,
        dropped_group_ids=find_group_ids(labeled_frame[dropped_names]),
    )


def _resolve_source_names(names: list[str], lookup: ColumnLookup, role: str) -> list[str]:
    """Return the file's columns with these `names`. A token column stands for its source."""
    names = [lookup.find(name) or name.removesuffix(TOKEN_COLUMN_SUFFIX) for name in names]
    return list(dict.fromkeys(lookup.require(name, role) for name in names))


def _count_training_rows(indices: Array, n_train: int | None) -> int | None:
    return None if n_train is None else int((indices < n_train).sum())


def _is_uint8_image_table(features: pd.DataFrame, image_shape: tuple[int, ...]) -> bool:
    """Return whether `features` holds exactly the pixels of 8-bit grayscale or RGB images."""
    return (
        features.shape[1] == prod(image_shape)
        and get_channel_count(image_shape) in (1, 3)
        and bool((features.dtypes == "uint8").all())
    )


def _select_features(frame: pd.DataFrame, other_names: list[str | None]) -> pd.DataFrame:
    """Return `frame` without the columns in `other_names`."""
    features = frame.drop(columns=list(filter(None, other_names)))
    if features.shape[1] == 0:
        raise InputError("the table has no feature columns; expected 1 or more besides the target")
    return features


def _concatenate_batches(
    batch_iterator: Iterator[InputBatch],
) -> tuple[pd.DataFrame, pd.DataFrame, Locale]:
    """Return the parsed features, the unparsed extra columns and the file's locale."""
    batches = list(batch_iterator)
    tables = [
        parse_frame(batch.schema.columns, batch.raw_columns, batch.schema.na_values)
        for batch in batches
    ]
    extra_columns = [batch.extra_columns for batch in batches]
    return pd.concat(tables), pd.concat(extra_columns), batches[0].locale


def _append_test_rows(dataset: Dataset, test_path: Path, options: ReadOptions) -> Dataset:
    """Read `test_path` with the schema of `dataset`, and append its rows as the test set."""
    schema = dataset.schema
    extra_names = list(filter(None, [schema.target.name, options.group, schema.weight_column]))
    # For IDX input, `target` may name the training set's label file.
    options = options.model_copy(update={"target": None})
    (test_table, extra_columns, locale), test_messages = read_with_schema(
        schema, test_path, options, _concatenate_batches, extra_names
    )
    groups = dataset.groups
    sample_weight = dataset.sample_weight
    with prefix_errors(test_path):
        test_labels, labeled_rows = parse_targets_with_schema(
            extra_columns.iloc[:, 0], schema.target, options.label_case, options.locale, locale
        )
        if groups is not None:
            test_groups = parse_groups(extra_columns.iloc[labeled_rows.indices, 1])
            if shared_groups := set(groups).intersection(test_groups):
                raise InputError(f"the group {min(shared_groups)!r} is in the training file too")
            groups = np.concatenate([groups, test_groups])
        if sample_weight is not None:
            weight_name = ColumnLookup(extra_columns.columns).require(str(schema.weight_column))
            raw_weights = extra_columns[weight_name].iloc[labeled_rows.indices]
            test_weights = parse_weights(raw_weights, options.locale, locale)
            sample_weight = np.concatenate([sample_weight, test_weights])
    category_dtypes = {
        name: "category"
        for name, column_type in dataset.column_types.items()
        if column_type == "category"
    }
    test_table = test_table.iloc[labeled_rows.indices]
    train_labels = dataset.labels
    if test_labels.dtype == object:
        train_labels = train_labels.astype(str).astype(object)
    return replace(
        dataset,
        table=pd.concat([dataset.table, test_table], ignore_index=True).astype(category_dtypes),
        labels=np.concatenate([train_labels, test_labels]),
        row_indices=np.concatenate([dataset.row_indices, test_table.index - 1]),
        groups=groups,
        sample_weight=sample_weight,
        dropped_group_ids={},  # the test file need not have the dropped columns
        n_train=len(dataset.labels),
        image_paths=None,  # the test rows' indices refer to another directory
        messages=dataset.messages + test_messages + labeled_rows.format_messages("test "),
    )
