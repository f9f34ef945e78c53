"""One deep belief network as a classifier and as a regressor."""

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.parameters import estimator_dataclass
from dbcascade.models.dbn.base import BaseDBN
from dbcascade.models.dbn.extrapolation import ExtrapolatedIntervalRegressor
from dbcascade.models.dbn.overrides import NETWORK_DOCS


@fill_docstring(NETWORK_DOCS)
@estimator_dataclass
class DBNClassifier(BaseDBN, TableClassifier):
    """A deep belief network: stacked RBMs and a softmax layer, fine-tuned by backpropagation.

    With 200 rows or more, the modern recipe holds out a twelfth of them for early stopping.

    Parameters
    ----------
    $dbn_parameters
    $pretrain_epochs
    $fine_tuning_parameters
    $recipe
    $device
    $decision_parameters
    $decision_time_column
    $class_weight
    $common_parameters

    Attributes
    ----------
    $network_attributes
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import DBNClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> DBNClassifier(random_state=0).fit(X, y).predict(X[[0, 149]])
    array([0, 2])
    """


@fill_docstring(NETWORK_DOCS)
@estimator_dataclass
class DBNRegressor(BaseDBN, ExtrapolatedIntervalRegressor):
    """A deep belief network for regression: stacked RBMs and one output unit, fine-tuned.

    With 48 rows or more, the modern recipe holds out a twelfth of them for early stopping.

    Parameters
    ----------
    $dbn_parameters
    $pretrain_epochs
    $fine_tuning_parameters
    $recipe
    $device
    $target_parameters
    time_column : str, "auto" or None
        The column by which prediction intervals are calibrated forward in time. "auto" uses a
        date, year or period column if forward splits score clearly worse than random ones.
    $common_parameters

    Attributes
    ----------
    $network_attributes
    $outliers_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from dbcascade import DBNRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> model = DBNRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.7
    True
    """
