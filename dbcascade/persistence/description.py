"""What `inspect` shows of a model, stored so that reading it imports no estimator."""

from copy import copy
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dbcascade.utils.strict_json import format_json, parse_json

if TYPE_CHECKING:
    from dbcascade.base.estimator import TableEstimator

DESCRIPTION_MEMBER = "description.json"
TRAINING_MEMBER = "training.json"


@dataclass(frozen=True)
class _JsonRecord:
    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**parse_json(data))

    def to_bytes(self) -> bytes:
        return format_json(asdict(self)).encode()


@dataclass(frozen=True, kw_only=True)
class TrainingRecord(_JsonRecord):
    """What only the `fit` command knows. Unlike the other members, it depends on the date."""

    date: str  # ISO 8601
    n_rows: int
    time_column: str | None
    estimates: list[dict[str, Any]]  # as in `fit --json`
    summary: str  # of the first estimate


@dataclass(frozen=True, kw_only=True)
class ModelDescription(_JsonRecord):
    estimator_name: str
    estimator_repr: str
    image_shape: list[int] | None  # from the schema or the parameters
    details: dict[str, str]  # the model-specific lines, by label
    layers: dict[str, list[Any]] | None  # a cascade's validation scores, by column
    importances: dict[str, float] | None = None  # mean absolute Shapley values, largest first

    @classmethod
    def from_estimator(cls, model: TableEstimator) -> ModelDescription:
        image_shape = get_image_shape(model)
        layers = getattr(model, "layers_", None)
        return cls(
            estimator_name=type(model).__name__,
            estimator_repr=_format_estimator(model),
            image_shape=list(map(int, image_shape)) if image_shape else None,
            details=model._describe_model(),
            layers=None if layers is None else layers.to_dict("list"),
        )


def get_image_shape(model: TableEstimator) -> tuple[int, ...] | None:
    """Return the image shape from the schema or the parameters, or None for tabular data."""
    return model.schema_.image_shape or getattr(model, "image_shape", None)


def _format_estimator(model: TableEstimator) -> str:
    """Return `repr(model)` on one line, with a `rules` parameter abbreviated."""
    model = copy(model)
    if getattr(model, "rules", None):
        model.set_params(rules=...)
    if isinstance(model.random_state, np.random.RandomState):
        model.random_state = None  # as the model file stores it
    return " ".join(repr(model).replace("Ellipsis", "...").split())
