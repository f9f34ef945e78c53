import pytest
from sklearn.datasets import load_breast_cancer, make_friedman1

from dbcascade import BRBClassifier, BRBRegressor, InputError


def test_regressor_rejects_too_many_attributes():
    X, y = make_friedman1(50, 15, random_state=0)
    with pytest.raises(InputError, match=r"more than 2000 rules.*random subsets"):
        BRBRegressor(random_state=0).fit(X, y)


def test_classifier_fits_wide_data_with_attribute_subsets():
    X, y = load_breast_cancer(return_X_y=True)
    model = BRBClassifier(n_estimators=10, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.92
