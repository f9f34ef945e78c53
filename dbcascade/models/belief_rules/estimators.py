"""A belief rule base as a regressor and as a classifier."""

import numpy as np

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.parameters import NonNegativeInt, PositiveInt, estimator_dataclass
from dbcascade.base.regressor import TableRegressor
from dbcascade.base.training_data import TrainingData
from dbcascade.models.belief_rules.base import (
    RULE_BASE_DOCS,
    BaseBRB,
    BaseSubspaceBRB,
    RuleFitResult,
    build_fit_result,
)
from dbcascade.models.belief_rules.defaults import MIN_CLASS_PROBABILITY
from dbcascade.models.belief_rules.stacking import fit_stacking_weights


@fill_docstring(RULE_BASE_DOCS)
@estimator_dataclass
class BRBRegressor(BaseBRB, TableRegressor):
    """One belief rule base, trained on squared error, that predicts the expected utility.

    Parameters
    ----------
    $rule_parameters
    $common_parameters

    Attributes
    ----------
    $rule_attributes
    $common_attributes

    Examples
    --------
    >>> import numpy as np
    >>> from dbcascade import BRBRegressor
    >>> X = np.linspace(-3, 3, 100).reshape(-1, 1)
    >>> y = np.sin(X[:, 0])
    >>> model = BRBRegressor(reference_values=5, random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.99
    True
    >>> model.bases_[0].beliefs.shape  # (n_rules, n_grades)
    (5, 5)
    """

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> RuleFitResult:
        return build_fit_result(self._train_independent_members(data, n_subsets=1, rng=rng))


@fill_docstring(RULE_BASE_DOCS)
@estimator_dataclass
class BRBClassifier(BaseSubspaceBRB, TableClassifier):
    """A belief rule base whose grades are the classes.

    If the data has more than `max_attributes` attributes, the model is a weighted mean of
    `n_estimators` rule bases on random subsets of them.

    Parameters
    ----------
    $ensemble_parameters
    $rule_parameters
    $decision_parameters
    $decision_time_column
    $class_weight
    $common_parameters

    Attributes
    ----------
    $rule_attributes
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import BRBClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> BRBClassifier(random_state=0).fit(X, y).predict(X[[0, 100]])
    array([0, 2])
    """

    max_attributes: PositiveInt | None = 4
    max_iter: NonNegativeInt = 10

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> RuleFitResult:
        members = self._train_independent_members(data, self.n_estimators, rng)
        weights = None
        if self.rules is None and len(members) > 1:
            weights = fit_stacking_weights([member.base for member in members], data, rng)
        return build_fit_result(members, weights=weights, min_probability=MIN_CLASS_PROBABILITY)
