"""The root record of a model file."""

from dataclasses import dataclass, fields
from typing import Any

from dbcascade.base.predictor import Diagnostics, FeatureMap, Predictor
from dbcascade.persistence.names import get_estimator_class
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError, format_items


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    estimator: str  # a key of names.STORED_TYPES
    options: dict[str, Any]  # constructor parameters, for display and refitting only
    schema: Schema
    predictor: Predictor[Any] | FeatureMap[Any]
    diagnostics: Diagnostics[Any]

    def to_estimator(self) -> Any:
        """Build the fitted estimator. A parameter absent from `options` takes its default.

        An unknown option is an error, because a refit without it would train another model.
        """
        estimator_class = get_estimator_class(self.estimator)
        unknown_options = self.options.keys() - {field.name for field in fields(estimator_class)}
        if unknown_options:
            raise InputError(
                f"the file sets {format_items(sorted(unknown_options))}, which "
                f"{estimator_class.__name__} does not accept in this version; upgrade dbcascade"
            )
        estimator = estimator_class(**self.options)
        return estimator._set_fitted_state(self.schema, self.predictor, self.diagnostics)
