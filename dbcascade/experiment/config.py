"""The schema of an experiment file. docs/experiments.md describes each key."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator
from sklearn.metrics import get_scorer_names

from dbcascade.experiment.custom_metric import get_metric_name
from dbcascade.io.options import ReadOptions
from dbcascade.metrics.definitions import BUILT_IN_METRICS, METRICS
from dbcascade.model_selection.protocols import Protocol
from dbcascade.models.baselines.external import InputMode
from dbcascade.models.registry import get_parameter_names
from dbcascade.utils.errors import format_unknown_name
from dbcascade.utils.yaml_loader import StrictModel

Name = Annotated[str, Field(min_length=1, max_length=200)]
ParameterGrid = dict[str, Annotated[list[Any], Field(min_length=1)]]
SelectionMode = Literal["validation", "none"] | None

# The model parameters that set a goal, and those that only qualify one.
GOAL_SELECTORS = {"metric", "costs", "min_recall", "min_precision", "loss"}
GOAL_KEYS = [*sorted(GOAL_SELECTORS), "positive", "quantile"]


class DatasetEntry(ReadOptions):
    """An item of `datasets`. A plain string is a catalog name."""

    name: Name | None = None
    path: str | None = None
    test_path: str | None = None
    protocol: Protocol | None = None
    max_rows: Annotated[int, Field(ge=10)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.path is None and self.test_path:
            raise ValueError("test_path requires path, the training file")
        if self.test_path and self.fold_column:
            raise ValueError("test_path and fold_column both define the test rows; remove one")
        if self.path is None and self.name is None:
            raise ValueError("expected a catalog name in name, or a file in path")
        return self

    @property
    def fold_column(self) -> str | None:
        return self.protocol.fold_column if self.protocol else None

    @property
    def title(self) -> str:
        """The dataset's name in the result tables."""
        return self.name or Path(str(self.path).removesuffix(".gz")).stem


class ModelEntry(StrictModel):
    """An item of `models`. A plain string is a model kind."""

    kind: str
    name: Name | None = None
    params: dict[str, Any] = {}
    grid: ParameterGrid = {}
    tune: Annotated[int, Field(ge=1, le=1000, strict=True)] | None = None
    select: SelectionMode = None
    by_dataset: dict[str, dict[str, Any]] = {}
    published: dict[str, dict[str, float]] = {}  # by metric, then by dataset

    @field_validator("published")
    @classmethod
    def _check_published_metrics(cls, published: dict[str, Any]) -> dict[str, Any]:
        for metric in published:
            if metric not in METRICS:
                raise ValueError(format_unknown_name("metric", metric, METRICS))
        return published

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_search_method(self) -> Self:
        if self.tune and self.grid:
            raise ValueError("set tune or grid, but not both")
        return self

    @property
    def title(self) -> str:
        """The model's name in the result tables."""
        return self.name or self.kind


class EstimatorEntry(StrictModel):
    """A value of `run_experiment(estimators=...)`. YAML cannot specify one."""

    estimator: Any
    grid: ParameterGrid = {}
    select: SelectionMode = None
    inputs: InputMode = "auto"

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping) else {"estimator": value}

    @field_validator("estimator")
    @classmethod
    def _check_estimator(cls, estimator: Any) -> Any:
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise ValueError(
                f"expected a scikit-learn estimator instance, such as SVC(); got {estimator!r:.60}"
            )
        return estimator


class Experiment(StrictModel):
    """The validated content of an experiment file."""

    name: Name
    description: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    datasets: Annotated[list[DatasetEntry], Field(min_length=1)]
    protocol: Protocol = Protocol()
    models: list[ModelEntry] = []
    metric: str | Callable[..., float] | None = None
    goal: dict[str, Any] = {}  # model parameters, for every model that sets no goal itself
    reference: Name | None = None
    select: SelectionMode = None
    save_models: bool = False
    device: Literal["cpu", "cuda"] = "cpu"

    @field_validator("metric", mode="before")
    @classmethod
    def _check_metric(cls, metric: Any) -> Any:
        valid_metrics = [*BUILT_IN_METRICS, *get_scorer_names()]
        if metric is not None and not callable(metric) and metric not in valid_metrics:
            raise ValueError(format_unknown_name("metric", str(metric), valid_metrics))
        return metric

    @model_validator(mode="before")
    @classmethod
    def _reject_misplaced_goal(cls, value: Any) -> Any:
        for key in GOAL_KEYS:
            if key in value and key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; write it as goal: {{{key}: ...}}")
        return value

    @field_validator("goal")
    @classmethod
    def _check_goal_keys(cls, goal: dict[str, Any]) -> dict[str, Any]:
        for key in goal:
            if key not in GOAL_KEYS:
                raise ValueError(format_unknown_name("key", key, GOAL_KEYS))
        return {key: value for key, value in goal.items() if value is not None}

    @field_serializer("metric", when_used="json")
    def _serialize_metric(self, metric: Any) -> str | None:
        return get_metric_name(metric) if callable(metric) else metric

    @field_serializer("goal", when_used="json")
    def _serialize_goal(self, goal: dict[str, Any]) -> dict[str, Any]:
        return goal | {key: get_metric_name(goal[key]) for key in goal if callable(goal[key])}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        dataset_names = [entry.title for entry in self.datasets]
        _check_unique_names("datasets", dataset_names)
        _check_unique_names("models", [model.title for model in self.models])
        for model in self.models:
            for name in model.by_dataset:
                if name not in dataset_names:
                    message = format_unknown_name("dataset", name, dataset_names)
                    raise ValueError(f"{model.title}: {message}")
        return self

    @property
    def has_goal(self) -> bool:
        return not GOAL_SELECTORS.isdisjoint(self.goal)

    def select_goal_params(
        self, valid_names: Collection[str], explicit_names: Collection[str]
    ) -> dict[str, Any]:
        """Return the part of `goal` for a model with the parameters `valid_names`.

        A model whose `explicit_names` select a goal, even the default one, keeps that goal.
        """
        names = GOAL_KEYS if GOAL_SELECTORS.isdisjoint(explicit_names) else ["positive"]
        return {
            name: value
            for name, value in self.goal.items()
            if name in names and name in valid_names and name not in explicit_names
        }

    def get_fixed_params(self, model: ModelEntry, dataset_name: str) -> dict[str, Any]:
        """Return the parameters that all variants of `model` have on one dataset."""
        params = model.params | model.by_dataset.get(dataset_name, {})
        valid_names = get_parameter_names(model.kind)
        return params | self.select_goal_params(valid_names, [*params, *model.grid])

    def get_protocol(self, dataset: DatasetEntry) -> Protocol:
        """Return the protocol for `dataset`, whose `protocol` or `test_path` takes precedence."""
        if dataset.protocol:
            return dataset.protocol
        if dataset.test_path and (self.protocol.kind != "official" or self.protocol.fold_column):
            return Protocol(kind="official")
        return self.protocol


def _check_unique_names(key: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"two {key} are named {name!r}; give each a unique name")
