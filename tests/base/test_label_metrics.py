"""Scorers as a classifier's `metric`."""

import numpy as np
import pytest
from sklearn import metrics

from dbcascade import InputError
from dbcascade.base.label_metrics import LabelMetric
from tests.base.test_classifier import make_classifier, make_fraud_data


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("name", ["f1", "jaccard", "precision", "recall"])
def test_named_metrics_match_sklearn(name):
    rng = np.random.default_rng(0)
    weights = rng.random(50)
    for average in ("binary", "macro", "micro", "weighted"):
        n_classes = 2 if average == "binary" else 4
        # Of 5 classes, one is never predicted, and one does not occur at all.
        y_true, y_pred = rng.integers([[n_classes], [min(3, n_classes)]], size=(2, 50))
        classes = np.arange(2 if average == "binary" else 5)
        metric = LabelMetric.from_parameter(
            f"{name}_{average}".removesuffix("_binary"), classes, None
        )
        function = getattr(metrics, f"{name}_score")
        expected = function(y_true, y_pred, average=average, sample_weight=weights)
        assert metric.compute_score(y_true, y_pred, weights) == pytest.approx(expected)


def test_scorer_of_a_loss_moves_the_threshold_to_its_optimum():
    def compute_cost(y_true, y_pred):
        return np.mean((y_true != y_pred) * np.where(y_true == "fraud", 9, 1))

    scorer = metrics.make_scorer(compute_cost, greater_is_better=False)
    model = make_classifier("logistic", metric=scorer).fit(*make_fraud_data(1000)[:2])
    X, y, probabilities = make_fraud_data(5000, seed=1)
    optimal_cost = compute_cost(y, np.where(probabilities > 0.1, "fraud", "ok"))
    assert compute_cost(y, model.predict(X)) < 1.1 * optimal_cost


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("roc_auc", "metric of predicted labels"),
        ("r2", "metric of predicted labels"),
        ("f1", "needs positive"),
        (metrics.get_scorer("neg_log_loss"), "scorer of predicted labels"),
        (metrics.accuracy_score, "make_scorer"),
    ],
)
def test_fit_rejects_an_unusable_metric(metric, message):
    with pytest.raises(InputError, match=message):
        make_classifier("logistic", metric=metric).fit(*make_fraud_data(50)[:2])
