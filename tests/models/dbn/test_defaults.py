from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from dbcascade import DBNClassifier


def test_default_network_outperforms_mlp_on_many_classes():
    X, y = make_classification(3500, 30, n_informative=20, n_classes=10, random_state=0)
    score = DBNClassifier(random_state=0).fit(X[:2100], y[:2100]).score(X[2100:], y[2100:])
    with threadpool_limits(1):  # more BLAS threads only slow down products this small
        baseline = MLPClassifier(early_stopping=True, random_state=0).fit(X[:2100], y[:2100])
    assert score > baseline.score(X[2100:], y[2100:])
