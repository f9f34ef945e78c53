import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from dbcascade.preprocessing.bag_of_words import BagOfWordsEncoder, extract_unique_tokens


def test_encoding_matches_binary_count_vectorizer():
    documents = ["Good service", "good, good price", "bad service", "good call", "the service"]
    encoder = BagOfWordsEncoder()
    encoded = encoder.fit_transform(np.array(documents, object))
    vectorizer = CountVectorizer(binary=True, min_df=3)
    np.testing.assert_array_equal(encoded[:, 1:], vectorizer.fit_transform(documents).toarray())
    assert encoder.encoding_.vocabulary == ["good", "service"]
    np.testing.assert_allclose(encoded[:, 0], np.log1p([len(text) for text in documents]))


def test_each_chinese_character_is_a_token():
    assert extract_unique_tokens("Café 很好ok") == {"café", "很", "好", "ok"}
