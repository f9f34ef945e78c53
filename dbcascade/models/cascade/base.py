"""The base class of the cascade's classifiers and regressors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from dbcascade.base.estimator import FitResult, FittedState
from dbcascade.base.extrapolation import ExtrapolatedRows, LaterRows, UnseenGroups
from dbcascade.base.monotonic_mixin import MonotonicMixin
from dbcascade.base.parameters import (
    Auto,
    Depth,
    NonNegativeFloat,
    PositiveFloat,
    RecipeName,
    estimator_dataclass,
)
from dbcascade.base.predictor import Predictor
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.io.dataset import Dataset
from dbcascade.models.cascade.defaults import DEEP_COMPONENTS, Component
from dbcascade.models.cascade.depth import DepthRule, build_layer_table, describe_stop_reason
from dbcascade.models.cascade.extrapolation import fit_extrapolations
from dbcascade.models.cascade.model import Cascade
from dbcascade.models.cascade.plan import CascadeParameters, make_training_plan
from dbcascade.models.cascade.training import CascadeDiagnostics, fit_cascade
from dbcascade.models.dbn.overrides import NetworkOverrides
from dbcascade.models.fitting import assign_dropped_groups
from dbcascade.models.structure import Structure, detect_structure
from dbcascade.utils.deadlines import allocate_time_budget, limit_time

CASCADE_DOCS: dict[str, str] = {
    "cascade_parameters": """
        preset : {"fast", "default", "best"}
            The trade-off between training time and accuracy.
        time_limit : float or None
            The time limit of `fit`, in seconds. The model then depends on the machine's speed.
        epsilon : float
            No further layer is added once the variance of a layer's scores is below this. The
            scores are accuracies, or for a regressor R², in percentage points.
        max_layers : int
            The maximum number of layers.
        n_layers : int or None
            The exact number of layers, which overrides `epsilon` and `max_layers`.
        folds : int or "auto"
            The number of inner cross-validation folds. On large data, "auto" uses one validation
            split instead.
        learners : list of scikit-learn estimators, or None
            Estimators that replace the four boosters of each layer. Such a model cannot be saved.
        without : sequence of str
            Components to leave out, for ablations: "networks", "piecewise_linear",
            "feature_search", "text_model", "feature_crosses", "linear_model", "plain_booster",
            "pairwise_differences", "tree_blend" and "final_fit".
        monotonic_cst : dict or None
            Maps numeric columns, by name or index, to 1 if the prediction must never decrease as
            the column increases, or to -1 if it must never increase. With two classes, it
            constrains the probability of `positive`, or by default of `classes_[1]`.
        time_column : str, "auto" or None
            The column that orders the rows in time. Rows after the training period are predicted
            by a model of trend and seasons that is validated forward in time. "auto" uses a date,
            year or period column if forward splits score clearly worse than random ones.
        """,
    "cascade_attributes": """
        n_layers_ : int
            The number of layers that prediction uses.
        stop_reason_ : {"variance", "accuracy", "max_layers", "n_layers", "time_limit"}
            The reason why no further layer was added.
        cut_short_ : bool
            Whether `time_limit` ended any part of the training early.
        layers_ : data frame
            Each layer's out-of-fold scores. They determine the depth, so they are slightly
            optimistic.
        time_column_ : str or None
            The time column in use.
        group_column_ : str or None
            The column of recurring identifiers, if new ones are predicted by a second cascade that
            is validated across groups.
        """,
}


def _check_is_estimator(learner: Any) -> Any:
    if not hasattr(learner, "get_params") or not hasattr(learner, "fit"):
        raise ValueError("should hold scikit-learn estimators, which only Python can supply")
    return learner


Learners = Annotated[
    Sequence[Annotated[Any, AfterValidator(_check_is_estimator)]], Field(min_length=1)
]


@estimator_dataclass
class BaseCascade(MonotonicMixin, InspectionMixin):
    """Base class for cascades. A subclass that also has `ExtractorMixin` trains the networks."""

    preset: Literal["fast", "default", "best"] = "default"
    time_limit: PositiveFloat | None = None
    epsilon: NonNegativeFloat = 0.01
    max_layers: Depth = 5
    n_layers: Depth | None = None
    folds: Annotated[int, Field(ge=2, le=50)] | Auto = "auto"
    learners: Learners | None = None
    without: Sequence[Component] = ()
    time_column: str | None = "auto"
    recipe: RecipeName = "modern"
    n_jobs: int | None = None

    @property
    def n_layers_(self) -> int:
        return len(self.predictor_.model.layers)

    @property
    def stop_reason_(self) -> str:
        return self.diagnostics_.method.stop_reason

    @property
    def cut_short_(self) -> bool:
        return self.diagnostics_.timed_out

    @property
    def layers_(self) -> pd.DataFrame:
        scores = self.diagnostics_.method.layer_scores
        objective = self.predictor_.objective
        return build_layer_table(scores, objective, self.n_layers_, self.stop_reason_)

    @property
    def time_column_(self) -> str | None:
        return self._get_extrapolated_column(LaterRows)

    @property
    def group_column_(self) -> str | None:
        return self._get_extrapolated_column(UnseenGroups)

    def _get_extrapolated_column(self, rows_class: type[ExtrapolatedRows]) -> str | None:
        rows = self.predictor_.find_extrapolated_rows(rows_class)
        return rows.column if rows else None

    def _fit_dataset(self, dataset: Dataset, seed: int) -> Self:
        """Validate across the groups of a dropped identifier, which other columns can reveal."""
        if self.recipe == "modern":
            dataset = assign_dropped_groups(dataset)
        return super()._fit_dataset(dataset, seed)

    def _fit_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        structure = self._detect_structure(data)
        if not structure.time and not structure.group:
            return self._fit_main_predictor(data, rng)
        with allocate_time_budget(0.5):
            predictor, diagnostics = self._fit_main_predictor(data, rng)
        extrapolations = fit_extrapolations(self, data, structure, rng)
        return replace(predictor, extrapolations=extrapolations), diagnostics

    def _fit_main_predictor(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[Predictor[Any], Any]:
        """Fit and calibrate one cascade, without predictors for other times or groups."""
        return super()._fit_predictor(data, rng)

    def _detect_structure(self, data: TrainingData) -> Structure:
        """Return no structure for the paper's recipe, unless `time_column` names a column."""
        if self.recipe == "paper" and self.time_column in ("auto", None):
            return Structure()
        structure = detect_structure(data.select_table_rows(), data.targets, self.time_column)
        # Switching to another predictor along a constrained column would break its monotonicity.
        time, group = structure.time, structure.group
        return Structure(
            None if time and time.column in self._monotonic_signs else time,
            None if group and group.column in self._monotonic_signs else group,
        )

    def _compute_fitted_state(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> FittedState:
        with limit_time(self.time_limit):
            return super()._compute_fitted_state(X, y, sample_weight, groups)

    def _fit_model(
        self, data: TrainingData, rng: np.random.Generator
    ) -> FitResult[Cascade, CascadeDiagnostics]:
        data = replace(data, keep_rows=getattr(self, "keep_rows", False))
        plan = make_training_plan(data, self._get_cascade_parameters(), rng)
        return fit_cascade(data, plan, getattr(self, "device", "cpu"), self.n_jobs, rng)

    def _get_cascade_parameters(self) -> CascadeParameters:
        parameters = CascadeParameters(
            recipe=self.recipe,
            preset=self.preset,
            folds=self.folds,
            depth_rule=DepthRule(self.epsilon, self.max_layers, self.n_layers),
            learners=self.learners,
            has_time_limit=self.time_limit is not None,
            without=self.without,
        )
        if not hasattr(self, "share_kept"):  # a cascade without networks
            return replace(parameters, without=[*self.without, *DEEP_COMPONENTS])
        return replace(
            parameters,
            network=NetworkOverrides.from_estimator(self),
            share_kept=self.share_kept,
            original_columns=self.original_columns,
            stacking=getattr(self, "stacking", "out_of_fold"),
        )

    def _describe_model(self) -> dict[str, str]:
        description = {
            "Layers": f"{len(self.layers_)} trained; predictions use {self.n_layers_}",
            "Growth stopped": describe_stop_reason(self.stop_reason_, self.predictor_.objective),
        }
        if self.time_column_:
            description["Later rows"] = f"a temporal model, by {self.time_column_!r}"
        if self.group_column_:
            description["New groups"] = f"a second cascade, without {self.group_column_!r}"
        if self.cut_short_:
            description["Cut short"] = f"by a time_limit of {self.time_limit:g} s"
        if getattr(self, "keep_rows", False):
            description["Kept rows"] = "this file may reveal training rows"
        return description | super()._describe_model()

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        diagnostics = super()._collect_diagnostics(test, is_first_split) | {
            "layers": self.layers_.round(12).to_dict("list"),
            "cut_short": self.cut_short_,
        }
        # Other recipes prune the learners that only a shallower cascade would use.
        if self.recipe == "paper" and self.n_layers and test.task == "classification":
            depths = range(1, self.n_layers_ + 1)
            diagnostics["depth_accuracies"] = [self._score_depth(test, depth) for depth in depths]
        return diagnostics

    def _score_depth(self, test: Dataset, depth: int) -> float:
        """Return the accuracy on `test` of the first `depth` layers. Only reports use it."""
        cascade = self.predictor_.model
        predictor = replace(self.predictor_, model=replace(cascade, layers=cascade.layers[:depth]))
        class_indices = predictor(test.to_typed_table(), self.n_jobs).values
        return float(np.mean(self.classes_[class_indices] == test.labels))
