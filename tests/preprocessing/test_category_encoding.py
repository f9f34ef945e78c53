import numpy as np
from sklearn.preprocessing import OneHotEncoder

from dbcascade.preprocessing.category_encoding import CategoryEncoder

VALUES = np.repeat(np.array(["red", "blue", "green"], object), [2, 4, 3])
TEST_VALUES = np.array(["blue", "red", "unseen"], object)


def test_encoding_matches_one_hot_encoder_in_frequency_order():
    oracle = OneHotEncoder(categories=[["blue", "green", "red"]], handle_unknown="ignore")
    expected = oracle.fit(VALUES[:, None]).transform(TEST_VALUES[:, None]).toarray()
    np.testing.assert_array_equal(CategoryEncoder().fit(VALUES).transform(TEST_VALUES), expected)


def test_two_categories_give_one_column():
    encoded = CategoryEncoder().fit(VALUES[:6]).transform(TEST_VALUES)
    np.testing.assert_array_equal(encoded, [[0], [1], [np.nan]])


def test_high_cardinality_adds_log_count_and_ordinal_code():
    encoded = CategoryEncoder(max_one_hot_categories=1).fit(VALUES).transform(TEST_VALUES)
    np.testing.assert_allclose(encoded, [[1, np.log(4), 0], [0, np.log(2), 2], [0, 0, np.nan]])
