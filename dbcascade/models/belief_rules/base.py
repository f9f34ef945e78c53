"""The base classes and shared docstring entries of the belief rule base estimators."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import check_is_fitted

from dbcascade.base.estimator import FitResult, TableLike
from dbcascade.base.parameters import (
    Auto,
    NonNegativeInt,
    PositiveInt,
    copy_with_validated_parameters,
    estimator_dataclass,
)
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.io.dataset import Dataset
from dbcascade.models.belief_rules.expert_rules import build_expert_rule_base
from dbcascade.models.belief_rules.explanations import explain_predictions, format_rules
from dbcascade.models.belief_rules.initialization import RuleBaseInitializer
from dbcascade.models.belief_rules.model import RuleBaseModel
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.models.belief_rules.rule_files import build_rules_table, read_rules
from dbcascade.models.belief_rules.training import (
    RuleTrainingConfig,
    TrainingResult,
    train_rule_base,
    weight_by_sample,
)
from dbcascade.schema.strings import normalize_string
from dbcascade.utils.errors import prefix_errors
from dbcascade.utils.progress import iter_with_progress

RULE_BASE_DOCS = {
    "rule_parameters": """
        rules : path, dict, list of dict, or None
            The initial rules, as a CSV or YAML file or as a mapping in the YAML format. By default
            they are estimated from the data.
        reference_values : "auto", int or dict
            The number of reference values per attribute, or a dict that maps attribute names to
            lists of reference values.
        trainer : {"lbfgs", "paper", "slsqp", "differential_evolution", "particle_swarm"}
            The optimizer: SciPy's L-BFGS-B, the paper's sign descent with step halving, or one of
            the three optimizers that the paper uses as baselines.
        max_iter : int
            The maximum number of training iterations. 0 leaves the initial rules unchanged.
        freeze : list of str
            The parameter groups to exclude from training: any of "beliefs", "rule_weights",
            "attribute_weights", "reference_values" and "utilities".
        """,
    "ensemble_parameters": """
        n_estimators : int
            The number of rule bases in an ensemble.
        max_attributes : int or None
            The maximum number of attributes per rule base. If the data has more, each rule base
            uses a random subset of this size. None means no limit.
        """,
    "rule_attributes": """
        bases_ : list of RuleBase
            The fitted rule bases.
        attributes_ : list of str
            The name of each encoded column.
        grades_ : list of str
            The name of each grade.
        n_iter_ : int
            The number of training iterations; for an ensemble, the maximum over its members.
        """,
}

RulesSource = str | os.PathLike | dict[str, Any] | list[dict[str, Any]] | None
ReferenceValues = (
    Auto | Annotated[int, Field(ge=2)] | dict[str, Annotated[list[float], Field(min_length=1)]]
)
ParameterGroup = Literal[
    "beliefs", "rule_weights", "attribute_weights", "reference_values", "utilities"
]
TrainerName = Literal["lbfgs", "paper", "slsqp", "differential_evolution", "particle_swarm"]


@dataclass(frozen=True)
class RuleDiagnostics:
    n_iter: int  # the maximum over the members


type RuleFitResult = FitResult[RuleBaseModel, RuleDiagnostics]


def build_fit_result(members: Sequence[TrainingResult], **model_fields: Any) -> RuleFitResult:
    """Combine `members` in a `RuleBaseModel` whose other fields are `model_fields`."""
    model = RuleBaseModel(bases=[member.base for member in members], **model_fields)
    return FitResult(model, RuleDiagnostics(max(member.n_iter for member in members)))


@estimator_dataclass
class BaseBRB(InspectionMixin):
    """Base class for estimators that train belief rule bases."""

    _use_float64 = True

    rules: RulesSource = None
    reference_values: ReferenceValues = "auto"
    trainer: TrainerName = "lbfgs"
    max_iter: NonNegativeInt = 200
    freeze: Sequence[ParameterGroup] = ()

    @property
    def bases_(self) -> list[RuleBase]:
        return self.predictor_.model.bases

    @property
    def attributes_(self) -> list[str]:
        return self.predictor_.encoding.get_feature_names(self.schema_)

    @property
    def grades_(self) -> list[str]:
        classes = self.schema_.target.classes
        if classes is not None:
            return list(map(normalize_string, classes))
        return [f"G{index + 1}" for index in range(self.bases_[0].n_grades)]

    @property
    def n_iter_(self) -> int:
        return self.diagnostics_.method.n_iter

    def first_base(self, X: TableLike, y: ArrayLike) -> RuleBase:
        """Return the untrained rule base that `fit` would start from, validating as `fit` does."""
        validated = copy_with_validated_parameters(self)
        data = validated._build_training_data(X, y, None, None)
        return validated._make_initializer(data).create_rule_base(0, self._create_rng())

    def explain(self, X: TableLike) -> pd.DataFrame:
        """Return each row's activated rules, their weights, and the belief in each grade.

        The column `unassigned` holds the belief that no grade receives.
        """
        matrix = self._encode_input(X)
        return explain_predictions(self.predictor_.model, matrix, self.grades_)

    def rules_table(self) -> pd.DataFrame:
        """Return the rules as a table. Saved as CSV without the index, it is valid as `rules`."""
        check_is_fitted(self)
        return build_rules_table(self.bases_, self.attributes_, self.grades_)

    def rules_text(self) -> Iterator[str]:
        """Yield the rules as lines of IF-THEN text."""
        yield from format_rules(self.bases_, self.attributes_, self.grades_)

    def _check_dataset(self, dataset: Dataset) -> None:
        self.first_base(dataset.to_typed_table(), dataset.labels)

    def _get_max_attributes(self) -> int | None:
        return None

    def _make_training_config(self) -> RuleTrainingConfig:
        return RuleTrainingConfig(trainer=self.trainer, max_iter=self.max_iter, freeze=self.freeze)

    def _make_initializer(self, data: TrainingData) -> RuleBaseInitializer:
        feature_names = data.encoding.get_feature_names(data.schema)
        classes = data.schema.target.classes
        specs = [] if self.rules is None else read_rules(self.rules)
        with prefix_errors("rules"):
            expert_bases = [build_expert_rule_base(spec, feature_names, classes) for spec in specs]
        return RuleBaseInitializer(
            data=data,
            feature_names=feature_names,
            expert_bases=expert_bases,
            reference_values=self.reference_values,
            max_attributes=self._get_max_attributes(),
        )

    def _train_independent_members(
        self, data: TrainingData, n_subsets: int, rng: np.random.Generator
    ) -> list[TrainingResult]:
        """Train each expert rule base, or one on all attributes, or `n_subsets` on subsets."""
        initializer = self._make_initializer(data)
        config = self._make_training_config()
        uses_subsets = initializer.uses_attribute_subsets
        n_members = n_subsets if uses_subsets else max(1, len(initializer.expert_bases))
        members = []
        for member_index in iter_with_progress("rule base", n_members):
            targets = data.targets
            if uses_subsets:
                targets = weight_by_sample(targets, rng.permutation(len(targets)))
            initial_base = initializer.create_rule_base(member_index, rng)
            members.append(train_rule_base(initial_base, data.matrix, targets, config, rng))
        return members


@estimator_dataclass
class BaseSubspaceBRB(BaseBRB):
    """Base class for estimators whose rule bases may use random subsets of the attributes."""

    n_estimators: PositiveInt = 25
    max_attributes: PositiveInt | None = 5

    def _get_max_attributes(self) -> int | None:
        return self.max_attributes
