"""Loading an experiment file: lookup, `--set` overrides and validation."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from dbcascade.datasets.catalog import find_local_file, list_bundled_experiments
from dbcascade.experiment.config import (
    GOAL_KEYS,
    GOAL_SELECTORS,
    DatasetEntry,
    EstimatorEntry,
    Experiment,
    ModelEntry,
)
from dbcascade.io.options import ReadOptions
from dbcascade.models.registry import check_kind_parameters, get_parameter_names
from dbcascade.utils.errors import InputError, format_unknown_name, prefix_errors
from dbcascade.utils.yaml_loader import read_yaml, validate_config

KeyPath = list[str]  # such as ["models", "dbn", "params", "width"]


def resolve_experiment_path(path_or_name: str) -> Path:
    """Return `path_or_name` if it is a file, or else the bundled experiment of that name."""
    if Path(path_or_name).is_file():
        return Path(path_or_name)
    bundled_paths = list_bundled_experiments()
    if path_or_name in bundled_paths:
        return bundled_paths[path_or_name]
    message = format_unknown_name("bundled experiment", path_or_name, bundled_paths)
    raise InputError(f"{path_or_name}: no such file, and {message}")


def load_experiment(
    source: Path | Mapping[str, Any], settings: Mapping[str, Any], *, full: bool = False
) -> Experiment:
    """Validate the YAML file or mapping `source`, and apply the overrides in `settings`.

    With `full`, the overrides under the experiment's `full` key are applied first.
    """
    config = read_yaml(source) if isinstance(source, Path) else deepcopy(dict(source))
    if not isinstance(config, dict):
        raise InputError(
            f"expected a mapping with the keys datasets and models; got {config!r:.60}"
        )
    config.setdefault("name", source.stem if isinstance(source, Path) else "experiment")
    full_settings = config.pop("full", {})
    if not isinstance(full_settings, dict):
        raise InputError(
            f"full: expected a mapping of overrides, as for --set; got {full_settings!r:.60}"
        )
    experiment = validate_config(Experiment, config)
    overrides = full_settings | dict(settings) if full else settings
    goal_keys = {*experiment.goal, *(key.removeprefix("goal.") for key in overrides)}
    has_other_goal = bool((goal_keys & GOAL_SELECTORS) - {"metric"})
    for key, value in overrides.items():
        with prefix_errors(f"--set {key}"):
            config = experiment.model_dump()
            key_paths = _expand_key_path(key.split("."), value, experiment)
            if key == "metric" and has_other_goal:
                key_paths = [[key]]  # it only ranks the models
            for key_path in key_paths:
                _set_nested_value(config, key_path, value)
            experiment = validate_config(Experiment, config)
    return experiment


def load_estimators(estimators: Mapping[str, Any]) -> dict[str, EstimatorEntry]:
    """Validate the `estimators` argument of `run_experiment`."""
    entries = {}
    for name, value in estimators.items():
        with prefix_errors(f"estimator {name}"):
            entries[name] = validate_config(EstimatorEntry, value)
    return entries


def list_input_files(experiment: Experiment, base_directory: Path) -> list[Path]:
    """Return the data files and rule files that `experiment` refers to."""
    paths = [path for entry in experiment.datasets for path in (entry.path, entry.test_path)]
    catalog_names = [entry.title for entry in experiment.datasets if entry.path is None]
    for model in experiment.models:
        for rules in _list_rule_sources(model):
            if Path(rules).suffix:
                paths.append(rules)
            else:
                catalog_names.append(rules)
    files = [base_directory / Path(path).expanduser() for path in paths if path]
    return files + [file for file in map(find_local_file, catalog_names) if file]


def _list_rule_sources(model: ModelEntry) -> list[str]:
    """Return the values of the `rules` parameter that are paths or catalog names."""
    values = [params.get("rules") for params in (model.params, *model.by_dataset.values())]
    values += model.grid.get("rules", [])
    return [value for value in values if isinstance(value, str)]


def _expand_key_path(keys: KeyPath, value: Any, experiment: Experiment) -> list[KeyPath]:
    """Return the full key paths for a `--set` key, which may be PARAMETER or MODEL.PARAMETER."""
    if len(keys) == 1:
        return _expand_single_key(keys[0], value, experiment)
    first_key, *other_keys = keys
    model_names = [model.title for model in experiment.models]
    # These two keys hold strings, so a path below them can only refer to a model of that name.
    is_model = first_key in model_names and first_key in ("metric", "reference")
    if first_key in Experiment.model_fields and not is_model:
        return [keys]
    if first_key not in model_names:
        valid_keys = [*Experiment.model_fields, *model_names]
        raise InputError(format_unknown_name("key", first_key, valid_keys))
    if len(other_keys) == 1 and other_keys[0] not in ("tune", "select"):
        return [["models", first_key, "params", *other_keys]]
    return [["models", *keys]]


def _expand_single_key(key: str, value: Any, experiment: Experiment) -> list[KeyPath]:
    """Resolve `key` as an experiment key, a model parameter or a read option, in that order."""
    if key == "metric":
        return [[key], *(_expand_goal_key(key, experiment) if _is_goal_metric(value) else [])]
    if key in GOAL_KEYS:
        return _expand_goal_key(key, experiment)
    if key in Experiment.model_fields:
        return [[key]]
    dataset_paths = [["datasets", entry.title, key] for entry in experiment.datasets]
    # These are also model parameters, but reading and splitting use them.
    if key in ("keep", "text_columns", "na_values", "time_column"):
        return dataset_paths
    parameter_names = {model.title: get_parameter_names(model.kind) for model in experiment.models}
    model_paths = [
        ["models", model, "params", key] for model, names in parameter_names.items() if key in names
    ]
    if model_paths:
        return model_paths
    if key in ReadOptions.model_fields:
        return dataset_paths
    valid_keys = [*Experiment.model_fields, *GOAL_KEYS, *ReadOptions.model_fields]
    valid_keys += [name for names in parameter_names.values() for name in names]
    raise InputError(format_unknown_name("key", key, valid_keys))


def _expand_goal_key(key: str, experiment: Experiment) -> list[KeyPath]:
    """Return the paths of `key` in the shared goal and in each model that has it."""
    models = [model for model in experiment.models if key in get_parameter_names(model.kind)]
    return [["goal", key], *(["models", model.title, "params", key] for model in models)]


def _is_goal_metric(metric: Any) -> bool:
    """Return whether a classifier can tune its decision rule to the named `metric`."""
    if not isinstance(metric, str):
        return False
    try:
        check_kind_parameters("logistic", {"metric": metric})
    except InputError:
        return False
    return True


def _set_nested_value(container: Any, key_path: KeyPath, value: Any) -> None:
    """Set the item of `container` at `key_path` to `value`, creating missing mappings."""
    key: Any = key_path[0]
    if isinstance(container, list):
        key = _find_entry_index(container, key)
    elif not isinstance(container, dict):
        raise InputError(f"cannot set the key {key!r} in {container!r}, which is not a mapping")
    elif len(key_path) > 1 and container.get(key) is None:
        container[key] = {}
    if len(key_path) == 1:
        container[key] = value
    else:
        _set_nested_value(container[key], key_path[1:], value)
    if len(key_path) == 2 and key == "params":
        # `grid` and `by_dataset` take precedence over `params`, and would mask the override.
        for params in (container.get("grid", {}), *container.get("by_dataset", {}).values()):
            params.pop(key_path[1], None)


def _find_entry_index(entries: list[Any], key: str) -> int:
    """Return the index for `key`, which is an entry's name or a zero-based index."""
    names = [_get_entry_name(entry) for entry in entries]
    if key in names:
        return names.index(key)
    if key.isdigit() and int(key) < len(entries):
        return int(key)
    raise InputError(format_unknown_name("entry", key, names))


def _get_entry_name(entry: Any) -> str:
    if not isinstance(entry, dict):
        return str(entry)
    entry_class = ModelEntry if "kind" in entry else DatasetEntry
    return entry_class.model_construct(**entry).title
