from sklearn.datasets import load_wine, make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from dbcascade import DBNFeatureExtractor


def test_extractor_selects_higher_scoring_half_of_each_network():
    X, y = load_wine(return_X_y=True)
    extractor = DBNFeatureExtractor(width=20, epochs=5, random_state=0).fit(X, y)
    networks = extractor.features_.groupby("network")
    assert networks.size().tolist() == [40, 20, 60]
    assert extractor.transform(X).shape == (len(X), 60)
    for _, units in networks:
        scores = units["ed"] / units["ed"].mean() + units["cv"] / units["cv"].mean()
        assert scores[units["selected"]].min() >= scores[~units["selected"]].max() - 1e-6


def test_default_features_outperform_mlp_on_many_classes():
    # Above 2,000 rows, a cascade for two classes would use its small network.
    X, y = make_classification(3500, 30, n_informative=20, n_classes=10, random_state=0)
    pipeline = make_pipeline(DBNFeatureExtractor(random_state=0), RidgeClassifier())
    score = pipeline.fit(X[:2100], y[:2100]).score(X[2100:], y[2100:])
    with threadpool_limits(1):  # more BLAS threads only slow down products this small
        baseline = MLPClassifier(early_stopping=True, random_state=0).fit(X[:2100], y[:2100])
    assert score > baseline.score(X[2100:], y[2100:])
