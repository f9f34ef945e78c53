"""The auxiliary text model."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from dbcascade import DeepBeliefCascadeClassifier, load, save
from dbcascade.model_selection.splits import make_kfold_splits
from dbcascade.models.cascade.text import TextModelConfig, fit_text_model
from dbcascade.preprocessing.ngrams import NGramHasher, TfidfWeights
from tests.models.cascade.helpers import CHINESE_WORDS, make_documents, make_regressor


def predict_with_text_model(documents, y, n_train_rows):
    """Fit the text model alone, and return the other rows' probabilities of class 1."""
    X = pd.DataFrame({"document": documents[:n_train_rows]})
    estimator = DeepBeliefCascadeClassifier(text_columns=["document"])
    data = estimator._build_training_data(X, y[:n_train_rows], None, None)
    rng = np.random.default_rng(0)
    splits = make_kfold_splits(data.targets.strata, data.split_group_ids, 3, rng)
    model = fit_text_model(data, splits, TextModelConfig(reads_other_columns=False), 1).model
    test_documents = np.array(documents[n_train_rows:], object)
    matrix = np.empty((len(test_documents), 0))
    return model.predict(matrix, [test_documents], data.targets.objective)[:, 1]


def test_probabilities_of_a_rare_class_are_unbiased_on_few_rows():
    rng = np.random.default_rng(0)
    y = (np.arange(1300) % 5 == 0).astype(int)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(600)]
    documents = [
        " ".join([*rng.choice(words, 12), *rng.choice(words[60 * label : 60 * label + 60], 3)])
        for label in y
    ]
    assert predict_with_text_model(documents, y, 300).mean() == pytest.approx(0.2, abs=0.025)


def test_letter_case_is_predictive():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    documents = ["".join(rng.choice(list("abcdefgh "), 30)) for _ in y]
    documents = [text.title() if label else text for text, label in zip(documents, y, strict=True)]
    assert roc_auc_score(y[100:], predict_with_text_model(documents, y, 100)) > 0.99


def test_character_ngram_features_match_sklearn_tfidf():
    documents = ["good food", "Good  food here", "", "bad food here", "bad bad", None]
    _, counts = NGramHasher()(np.array(documents, object))
    features = TfidfWeights.from_counts(counts, 1000)(counts).toarray()
    padded = [f" {' '.join(document.split())} " if document else "" for document in documents]
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True, min_df=2)
    expected = vectorizer.fit_transform(padded).toarray()
    # Hashing permutes the columns, which leaves the Gram matrix unchanged.
    np.testing.assert_allclose(features @ features.T, expected @ expected.T, atol=1e-6)


def test_text_is_combined_with_numeric_column_and_not_stored():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"document": make_documents(800, rng), "size": rng.normal(size=800)})
    y = X["size"] + sum(X["document"].str.count(word) for word in CHINESE_WORDS[:30]) / 2
    save(make_regressor(max_layers=2).fit(X[:500], y[:500]), "model.dbc")
    model = load("model.dbc")
    assert model.score(X[500:], y[500:]) > 0.85  # either column alone explains under 0.6
    np.testing.assert_allclose(model.predict(X[507:508]), model.predict(X[500:])[7:8])

    with zipfile.ZipFile("model.dbc") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for document in X["document"][:50]:
        for encoding in ("utf-8", "unicode_escape"):
            assert document[:4].encode(encoding) not in content
