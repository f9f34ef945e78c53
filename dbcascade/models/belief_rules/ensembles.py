"""Bagging and AdaBoost.R2 over rule bases, with scikit-learn's resampling and reweighting."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import TableLike
from dbcascade.base.parameters import PositiveFloat, estimator_dataclass
from dbcascade.base.regressor import TableRegressor
from dbcascade.base.training_data import TrainingData
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.functions import compute_regression_scores
from dbcascade.models.belief_rules.base import (
    RULE_BASE_DOCS,
    BaseSubspaceBRB,
    RuleFitResult,
    build_fit_result,
)
from dbcascade.models.belief_rules.defaults import (
    INDEPENDENT_ITERATION_DIVISOR,
    LARGE_DATA_ITERATION_DIVISOR,
    LARGE_DATA_ROWS,
)
from dbcascade.models.belief_rules.inference import predict_outputs
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.models.belief_rules.training import TrainingResult, train_rule_base, weight_by_sample
from dbcascade.utils.arrays import Array
from dbcascade.utils.progress import get_progress_listener


class _MemberAdapter(RegressorMixin, BaseEstimator):
    """A rule base as a member of a scikit-learn ensemble.

    `X` is one column of row indices, so the ensemble never receives missing values. The callables
    must be plain functions, which `clone` shares between members without copying their data.
    """

    def __init__(
        self,
        train_member: Callable[[Array], TrainingResult],
        predict_all_rows: Callable[[RuleBase], Array],
    ) -> None:
        self.train_member = train_member
        self.predict_all_rows = predict_all_rows

    def fit(self, X: Array, y: Any) -> Self:
        self.result_ = self.train_member(X[:, 0].astype(int))
        return self

    def predict(self, X: Array) -> Array:
        return self.predict_all_rows(self.result_.base)[X[:, 0].astype(int)]


class BaseBRBEnsemble(BaseSubspaceBRB, TableRegressor):
    """Base class for regressors whose rule bases are trained by a scikit-learn ensemble."""

    def staged_predict(self, X: TableLike) -> Iterator[Array]:
        """Yield the predictions of the first member, the first two members, and so on."""
        matrix = self._encode_input(X)
        model = self.predictor_.model
        outputs = model.predict_members(matrix)
        return (model.combine_outputs(outputs[: index + 1])[:, 0] for index in range(len(outputs)))

    def _train_ensemble(
        self, ensemble: Any, data: TrainingData, rng: np.random.Generator, *, warm_start: bool
    ) -> list[TrainingResult]:
        """Fit the scikit-learn `ensemble` in place, and return its members.

        With `warm_start`, and always on large data, each member starts from the previous one,
        unless the members have different attributes or different expert rules.
        """
        initializer = self._make_initializer(data)
        has_expert_ensemble = len(initializer.expert_bases) > 1
        n_members = len(initializer.expert_bases) if has_expert_ensemble else self.n_estimators
        is_large = len(data.matrix) > LARGE_DATA_ROWS
        has_distinct_members = initializer.uses_attribute_subsets or has_expert_ensemble
        is_independent = has_distinct_members or not (warm_start or is_large)
        base_config = self._make_training_config()
        report_progress = get_progress_listener()
        members: list[TrainingResult] = []

        def train_member(sampled_indices: Array) -> TrainingResult:
            report_progress("rule base", len(members), n_members)
            if is_independent or not members:
                initial_base = initializer.create_rule_base(len(members), rng)
                is_shortened = is_independent and self.trainer == "lbfgs"
                divisor = INDEPENDENT_ITERATION_DIVISOR if is_shortened else 1
            else:
                initial_base = members[-1].base
                divisor = LARGE_DATA_ITERATION_DIVISOR if is_large else 1
            config = replace(base_config, max_iter=ceil(base_config.max_iter / divisor))
            targets = weight_by_sample(data.targets, sampled_indices)
            members.append(train_rule_base(initial_base, data.matrix, targets, config, rng))
            return members[-1]

        ensemble.set_params(
            estimator=_MemberAdapter(
                train_member, lambda base: predict_outputs(base, data.matrix)[0]
            ),
            n_estimators=n_members,
            random_state=int(rng.integers(2**30)),
        )
        ensemble.fit(np.arange(len(data.matrix))[:, None], data.targets.values)
        report_progress("rule base", n_members, n_members)
        # AdaBoost may discard the last of `members`.
        return [adapter.result_ for adapter in ensemble.estimators_]

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        staged_predictions = self.staged_predict(test.to_typed_table())
        scores = [compute_regression_scores(test.labels, y_pred) for y_pred in staged_predictions]
        return {
            "stages": [score["rmse"] for score in scores],
            "stage_correlations": [score["pearson"] for score in scores],
        }


@fill_docstring(RULE_BASE_DOCS)
@estimator_dataclass
class BRBBaggingRegressor(BaseBRBEnsemble):
    """An ensemble of belief rule bases, each trained on a bootstrap sample.

    Parameters
    ----------
    combine : {"kmeans", "mean"}
        How to combine the members' predictions for a row. "kmeans" takes the center of their
        largest k-means cluster, and "mean" takes their mean. Members that use different
        attributes are always combined by their mean.
    $ensemble_parameters
    $rule_parameters
    $common_parameters

    Attributes
    ----------
    $rule_attributes
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from dbcascade import BRBBaggingRegressor
    >>> X, y = make_friedman1(300, n_features=5, random_state=0)
    >>> model = BRBBaggingRegressor(n_estimators=4, max_iter=20, random_state=0)
    >>> model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.7
    True
    """

    combine: Literal["kmeans", "mean"] = "kmeans"

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> RuleFitResult:
        from sklearn.ensemble import BaggingRegressor

        # On small data the samples overlap, so warm-started members would share their errors.
        members = self._train_ensemble(BaggingRegressor(), data, rng, warm_start=False)
        # Among members with different attributes, an outlier may be the best informed one.
        has_same_attributes = len({tuple(member.base.columns) for member in members}) == 1
        uses_kmeans = self.combine == "kmeans" and has_same_attributes
        return build_fit_result(members, use_largest_cluster=uses_kmeans)


@fill_docstring(RULE_BASE_DOCS)
@estimator_dataclass
class BRBAdaBoostRegressor(BaseBRBEnsemble):
    """A weighted mean of belief rule bases that are trained by AdaBoost.R2.

    Parameters
    ----------
    loss : {"linear", "square"}
        The loss of a row: its absolute error divided by the largest one, or the square of that.
    learning_rate : float
        The strength of the row reweighting. With the paper's value of 1, a well-fitted rule base
        ends the boosting within a few rounds.
    $ensemble_parameters
    $rule_parameters
    $common_parameters

    Attributes
    ----------
    member_weights_ : ndarray
        The weight of each member in the mean.
    $rule_attributes
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from dbcascade import BRBAdaBoostRegressor
    >>> X, y = make_friedman1(300, n_features=5, random_state=0)
    >>> model = BRBAdaBoostRegressor(n_estimators=4, max_iter=20, random_state=0)
    >>> model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.7
    True
    """

    loss: Literal["linear", "square"] = "linear"
    learning_rate: PositiveFloat = 0.25

    @property
    def member_weights_(self) -> Array:
        weights = self.predictor_.model.weights
        assert weights is not None
        return weights

    def _fit_model(self, data: TrainingData, rng: np.random.Generator) -> RuleFitResult:
        from sklearn.ensemble import AdaBoostRegressor

        booster = AdaBoostRegressor(loss=self.loss, learning_rate=self.learning_rate)
        members = self._train_ensemble(booster, data, rng, warm_start=True)
        # AdaBoost keeps a first member with a mean loss of 0.5 or more, but gives it weight 0.
        weights = np.maximum(booster.estimator_weights_[: len(members)], 1e-12)
        return build_fit_result(members, weights=weights)
