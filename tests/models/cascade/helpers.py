"""Small estimators, synthetic datasets and patches that the cascade's tests share."""

import numpy as np
from sklearn.datasets import make_classification

from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor
from dbcascade.models.cascade.model import Cascade

SMALL_CASCADE = {"preset": "fast", "width": 16, "epochs": 3, "random_state": 0}
CHINESE_WORDS = np.array([chr(0x4E00 + i) + chr(0x5E00 + i) for i in range(60)])


def make_classifier(**parameters):
    return DeepBeliefCascadeClassifier(**SMALL_CASCADE | parameters)


def make_regressor(**parameters):
    return DeepBeliefCascadeRegressor(**SMALL_CASCADE | parameters)


def make_classification_data(n_rows, **parameters):
    return make_classification(n_rows, 10, n_informative=5, random_state=0, **parameters)


def make_xor_data(n_rows, n_columns, seed=0):
    """Return a dataset whose two classes depend only on thresholds in columns 3 and 7."""
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns)).astype(np.float32)
    return X, (X[:, 3] > 0) ^ (X[:, 7] > 1)


def make_documents(n_documents, rng):
    """Return documents of 12 words each, without spaces between the words."""
    return ["".join(rng.choice(CHINESE_WORDS, 12)) for _ in range(n_documents)]


def build_training_data(estimator, X, y):
    """Return the `TrainingData` that `estimator.fit(X, y)` would train on."""
    return estimator._preprocess_targets(estimator._build_training_data(X, y, None, None))


def get_first_layer(model):
    """Return the first layer's fitted learners, by learner and then fold."""
    return model.predictor_.model.layers[0].learners


def disable_pruning(monkeypatch):
    monkeypatch.setattr("dbcascade.models.cascade.training.prune_cascade", lambda cascade: cascade)


class UnplannedCascade(Cascade):
    def _get_plan(self, inputs, objective):
        return None


def remove_plan(cascade):
    """Return a cascade that runs every network, and then each fold of each learner by itself."""
    return UnplannedCascade(**cascade.__getstate__())


def force_holdout(monkeypatch):
    """Make `folds="auto"` select one holdout split on a dataset of any size."""
    monkeypatch.setattr("dbcascade.models.cascade.folds._should_use_holdout", lambda *_: True)
