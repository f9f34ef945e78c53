"""The parameter `monotonic_cst`."""

from dataclasses import replace
from typing import Any, Literal

from dbcascade.base.estimator import FitResult, TableEstimator
from dbcascade.base.monotonic import MonotonicColumns
from dbcascade.base.parameters import estimator_dataclass
from dbcascade.base.predictor import Predictor
from dbcascade.base.training_data import TrainingData
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.schema import Schema
from dbcascade.utils.errors import InputError, prefix_errors


@estimator_dataclass
class MonotonicMixin(TableEstimator):
    """Mixin for estimators whose `_fit_model` respects `data.monotonic_columns`."""

    monotonic_cst: dict[str | int, Literal[-1, 0, 1]] | None = None

    def _build_training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
        data = super()._build_training_data(X, y, sample_weight, groups)
        with prefix_errors("monotonic_cst"):
            self._monotonic_signs = self._resolve_signs(data.schema)  # `fit` works on a copy
        return self._add_monotonic_columns(data)

    def _resolve_signs(self, schema: Schema) -> dict[str, int]:
        """Return the direction of the last output in each constrained column, by exact name."""
        lookup = ColumnLookup(schema.input_names)
        signs: dict[str, int] = {}
        for column, sign in (self.monotonic_cst or {}).items():
            name = lookup.require_name_or_index(column)
            column_type = schema.column_types.get(name)
            if not sign or column_type is None:  # an excluded column has no effect
                continue
            if column_type != "number":
                raise InputError(f"the column {name!r} has the type {column_type}; expected number")
            signs[name] = sign
        classes = schema.target.classes
        if not signs or classes is None:
            return signs
        if len(classes) > 2:
            raise InputError(f"the target has {len(classes)} classes; expected 2 or a regression")
        orientation = self._get_orientation(schema)
        return {name: orientation * sign for name, sign in signs.items()}

    def _get_orientation(self, schema: Schema) -> int:
        """Return -1 if the parameter `positive` names the first class, and otherwise 1."""
        classifier: Any = self
        if getattr(self, "positive", None) is None:
            return 1
        return 1 if classifier._get_decision_goal(schema.target.classes).positive else -1

    def _add_monotonic_columns(self, data: TrainingData) -> TrainingData:
        if not self._monotonic_signs:
            return data
        columns = MonotonicColumns.from_signs(self._monotonic_signs, data.encoding, data.schema)
        return replace(data, monotonic_columns=columns)

    def _build_predictor(self, result: FitResult[Any, Any], data: TrainingData) -> Predictor[Any]:
        predictor = super()._build_predictor(result, data)
        return replace(predictor, monotonic_signs=self._monotonic_signs)

    def _describe_model(self) -> dict[str, str]:
        description = super()._describe_model()
        if not (signs := self.predictor_.monotonic_signs):
            return description
        orientation = self._get_orientation(self.schema_)
        classes = self.schema_.target.classes
        output = "the prediction"
        if classes is not None:
            output = f"the probability of {str(classes[int(orientation > 0)])!r}"
        effects = [
            f"never {'decreases' if orientation * sign > 0 else 'increases'} with {name!r}"
            for name, sign in signs.items()
        ]
        return {"Monotonic": f"{output} {', '.join(effects)}"} | description
