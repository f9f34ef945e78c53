"""The decision rule and the row weights of a user's estimator."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from dbcascade import InputError
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.models.baselines.external import ExternalEstimatorAdapter
from dbcascade.models.fitting import configure_for_dataset, fit_and_predict
from tests.base.test_classifier import make_fraud_data


def read_fraud_dataset(n_rows, **options):
    X, y, _ = make_fraud_data(n_rows)
    X.assign(y=y, c=np.where(y == "fraud", 50, 1) if options else X["c"]).to_csv(
        "t.csv", index=False
    )
    return read_dataset(Path("t.csv"), ReadOptions(target="y", **options))


@pytest.mark.parametrize(
    ("estimator", "inputs"), [(KNeighborsClassifier(25), "raw"), (LinearSVC(), "encoded")]
)
def test_metric_tunes_probabilities_or_margins(estimator, inputs):
    dataset = read_fraud_dataset(3000)
    train, test = map(dataset.take, np.split(np.arange(3000), [600]))
    scores = []
    for metric in ("accuracy", "balanced_accuracy"):
        adapter = ExternalEstimatorAdapter(estimator, inputs, metric=metric)
        y_pred = fit_and_predict(adapter, train, test, 0, 1).values
        scores.append(balanced_accuracy_score(test.labels, y_pred))
    assert scores[1] > max(0.76, scores[0] + 0.08)


def test_weights_reach_the_last_step_of_a_pipeline():
    dataset = read_fraud_dataset(200, weight_column="c")
    adapter = ExternalEstimatorAdapter(make_pipeline(StandardScaler(), DummyClassifier()))
    assert set(fit_and_predict(adapter, dataset, dataset, 0, 1).values) == {"fraud"}


def test_estimator_without_weights_is_rejected_before_training():
    dataset = read_fraud_dataset(200, weight_column="c")
    with pytest.raises(InputError, match="has no parameter sample_weight"):
        configure_for_dataset(ExternalEstimatorAdapter(KNeighborsClassifier()), dataset)
