"""The cascade's classifiers and regressors, with and without the networks."""

from typing import Literal

from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.parameters import estimator_dataclass
from dbcascade.inspection.interval_fitting import IntervalRegressor
from dbcascade.models.cascade.base import CASCADE_DOCS, BaseCascade
from dbcascade.models.cascade.decision_mixin import DecisionMixin
from dbcascade.models.cascade.extractor_mixin import EXTRACTOR_DOCS, ExtractorMixin
from dbcascade.models.dbn.overrides import NETWORK_DOCS

_DEEP_CASCADE_DOCS = {
    "deep_cascade_parameters": """
        original_columns : bool or "later_layers"
            Whether the learners read the input columns as well as the networks' features. The
            paper's recipe ignores True. "later_layers" passes them to every layer but the first.
        keep_rows : bool
            Whether duplicate rows may fall in different inner folds, for a table whose rows recur.
            The model then memorizes them, at the expense of new rows.
        """
}
_fill_cascade_docstring = fill_docstring(
    _DEEP_CASCADE_DOCS, CASCADE_DOCS, EXTRACTOR_DOCS, NETWORK_DOCS
)


@_fill_cascade_docstring
@estimator_dataclass
class DeepBeliefCascadeClassifier(ExtractorMixin, BaseCascade, DecisionMixin):
    """Three deep belief networks, feature selection, a boosting cascade and a plurality vote.

    Parameters
    ----------
    $cascade_parameters
    $decision_parameters
    $class_weight
    $deep_cascade_parameters
    stacking : {"out_of_fold", "in_sample"}
        Which predictions of a layer train the next. "in_sample" follows the paper's algorithm, for
        ablations. It leaks training labels into the inner scores, so it requires `n_layers`.
    $share_kept
    $dbn_parameters
    $pretrain_epochs
    $fine_tuning_parameters
    $recipe
    $device
    $n_jobs
    $common_parameters

    Attributes
    ----------
    $cascade_attributes
    $extractor_attributes
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import DeepBeliefCascadeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> DeepBeliefCascadeClassifier(random_state=0).fit(X, y).predict(X[[0, 149]])
    array([0, 2])
    """

    _reports_training_accuracy = True  # its paper compares training and test accuracy

    original_columns: bool | Literal["later_layers"] = True
    keep_rows: bool = False
    stacking: Literal["out_of_fold", "in_sample"] = "out_of_fold"


@_fill_cascade_docstring
@estimator_dataclass
class DeepBeliefCascadeRegressor(ExtractorMixin, BaseCascade, IntervalRegressor):
    """Three deep belief networks, feature selection, a boosting cascade and a mean.

    If no training target is negative, no prediction is negative.

    Parameters
    ----------
    $cascade_parameters
    $target_parameters
    $deep_cascade_parameters
    $share_kept
    $dbn_parameters
    $pretrain_epochs
    $fine_tuning_parameters
    $recipe
    $device
    $n_jobs
    $common_parameters

    Attributes
    ----------
    $cascade_attributes
    $extractor_attributes
    $outliers_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from dbcascade import DeepBeliefCascadeRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> model = DeepBeliefCascadeRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.85
    True
    """

    original_columns: bool | Literal["later_layers"] = True
    keep_rows: bool = False


@_fill_cascade_docstring
@estimator_dataclass
class BoostingCascadeClassifier(BaseCascade, DecisionMixin):
    """The cascade without its networks: layers of four boosters, and a plurality vote.

    Parameters
    ----------
    $cascade_parameters
    $decision_parameters
    $class_weight
    $recipe
    $n_jobs
    $common_parameters

    Attributes
    ----------
    $cascade_attributes
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import BoostingCascadeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> BoostingCascadeClassifier(random_state=0).fit(X, y).predict(X[[0, 149]])
    array([0, 2])
    """


@_fill_cascade_docstring
@estimator_dataclass
class BoostingCascadeRegressor(BaseCascade, IntervalRegressor):
    """The cascade regressor without its networks: layers of four boosters, and their mean.

    Parameters
    ----------
    $cascade_parameters
    $target_parameters
    $recipe
    $n_jobs
    $common_parameters

    Attributes
    ----------
    $cascade_attributes
    $outliers_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from dbcascade import BoostingCascadeRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> model = BoostingCascadeRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.7
    True
    """
