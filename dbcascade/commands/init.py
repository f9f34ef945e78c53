"""The `init` command: write a commented experiment file for a dataset."""

import json
from pathlib import Path, PurePath

from dbcascade.io.dataset import Dataset, read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.utils.errors import InputError
from dbcascade.utils.files import check_output_path, write_text_atomic

_TEMPLATE = """\
# Run this with: dbcascade run {command}
name: {name}  # the run directory is results/NAME
seed: 0

datasets:
  - path: {path}  # relative to this file
{settings}
    # drop: [a, b]       columns to exclude from the features
    # keep: [a]          columns to use as features even if they look like identifiers
    # categorical: [a]   numeric columns to treat as categorical
    # group: a           rows with the same value are never split between train and test

# Every model gets the same splits. Alternative: {{kind: kfold, folds: 5}}
protocol: {protocol}
{goal}
models:
{models}
  - kind: xgboost
  - kind: gbdt
"""
_GOAL_COMMENTS_BY_TASK = {
    "classification": "# goal: {metric: macro_f1}   tunes and ranks all models, for rare classes\n",
    "regression": "",
}
_MODELS_BY_TASK = {
    "classification": """\
  - kind: cascade
  - kind: dbn""",
    "regression": """\
  - kind: cascade
  - kind: dbn
  - kind: ridge""",
}


def write_experiment(data_path: Path, read_options: ReadOptions, output_path: Path) -> Dataset:
    """Write the experiment file, which must not exist yet, and return the dataset as read."""
    check_output_path(output_path, [data_path])
    if output_path.exists():
        raise InputError(
            f"{output_path} already exists; remove the file, or choose another name with -o"
        )
    dataset = read_dataset(data_path, read_options)
    text = _render_experiment(dataset, data_path, read_options, output_path)
    write_text_atomic(output_path, text)
    return dataset


def _render_experiment(
    dataset: Dataset, data_path: Path, read_options: ReadOptions, output_path: Path
) -> str:
    settings = read_options.model_dump(exclude_defaults=True) | {"task": dataset.task}
    relative_path = _make_relative_path(output_path.resolve().parent, data_path.resolve())
    return _TEMPLATE.format(
        command=_quote_value(output_path.name),
        name=_quote_value(data_path.name.split(".")[0] or data_path.name),
        path=_quote_value(relative_path.as_posix()),
        settings="\n".join(f"    {key}: {_quote_value(value)}" for key, value in settings.items()),
        goal=_GOAL_COMMENTS_BY_TASK[dataset.task],
        models=_MODELS_BY_TASK[dataset.task],
        protocol=_render_protocol(dataset),
    )


def _render_protocol(dataset: Dataset) -> str:
    """Use the official split if there is one, or else a holdout with fewer repeats on more rows."""
    if dataset.n_train:
        return "{kind: official}"
    n_rows = len(dataset.labels)
    if n_rows < 2000:
        n_repeats = 10
    elif n_rows < 50_000:
        n_repeats = 3
    else:
        n_repeats = 1
    return f"{{kind: holdout, test_size: 0.3, repeats: {n_repeats}}}"


def _quote_value(value: object) -> str:
    """Return `value` as JSON, which is valid YAML and escapes any special character."""
    return json.dumps(value, ensure_ascii=False)


def _make_relative_path(directory: PurePath, path: PurePath) -> PurePath:
    """Return `path` relative to `directory`, or unchanged if it is on another Windows drive."""
    return path.relative_to(directory, walk_up=True) if path.anchor == directory.anchor else path
