import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from dbcascade.preprocessing.ngrams import NGramHasher, TfidfWeights


def test_word_counts_match_count_vectorizer_up_to_column_order():
    documents = ["the cat sat", "The cat, the cat", "", "sat the dog"]
    counts, _ = NGramHasher()(np.array(documents, object))
    expected = CountVectorizer(ngram_range=(1, 2)).fit_transform(documents).toarray()
    used_counts = counts[:, np.unique(counts.indices)].toarray()
    assert sorted(used_counts.T.tolist()) == sorted(expected.T.tolist())


def test_tfidf_matches_sklearn_without_singleton_buckets():
    counts = np.random.default_rng(0).poisson(1, (20, 6)).astype(np.float32)
    counts[:, 0] = np.arange(20) == 0
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, 1:]).toarray()
    counts = sparse.csr_array(counts)
    weights = TfidfWeights.from_counts(counts, max_features=100)
    np.testing.assert_allclose(weights(counts).toarray(), expected, rtol=1e-5)
