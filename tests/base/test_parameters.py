import numpy as np
import pytest
from sklearn.datasets import load_iris

from dbcascade import DBNClassifier, InputError
from dbcascade.base.parameters import copy_with_validated_parameters, parse_parameters
from dbcascade.models.registry import get_estimator_classes

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"depth": np.float32(2)}, r"depth is np.float32\(2.0\), but should be the int 2"),
        ({"depth": 2.0}, "depth is 2.0, but should be the int 2"),
        ({"learning_rate": "0.1"}, "learning_rate is '0.1', but should be the float 0.1"),
        ({"augment": "no"}, "augment is 'no', but should be the bool False"),
        ({"depth": 0}, "depth is 0, but should be greater than or equal to 1"),
    ],
)
def test_fit_rejects_invalid_parameter(parameters, message):
    with pytest.raises(InputError, match=message):
        DBNClassifier(**parameters).fit(X, y)


def test_fit_uses_validated_values_and_leaves_parameters_unchanged():
    width = np.uint8(200)  # arithmetic on this type would overflow
    model = DBNClassifier(width=width, depth=np.int64(1), epochs=2, random_state=0).fit(X, y)
    expected = DBNClassifier(width=200, depth=1, epochs=2, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    assert model.width is width


def test_integer_for_fraction_is_validated_as_float():
    """scikit-learn would read the integer 1 as one feature, instead of all of them."""
    forest = get_estimator_classes("random_forest")["classification"](max_features=1)
    assert type(copy_with_validated_parameters(forest).max_features) is float


def test_parse_parameters_converts_strings_from_yaml():
    assert parse_parameters(DBNClassifier, {"learning_rate": "1e-3"}) == {"learning_rate": 0.001}


def test_parse_parameters_suggests_similar_name():
    with pytest.raises(InputError, match=r"'widht'.*width"):
        parse_parameters(DBNClassifier, {"widht": 4})
