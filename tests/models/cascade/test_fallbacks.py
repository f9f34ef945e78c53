"""On generated problems, the default cascade keeps up with a linear model and with XGBoost."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor

N_TRAIN_ROWS = 300
N_ROWS = 2300
MAX_ERROR_RATIO = 1.1


def make_problem(name, seed=0):
    """Return a table, and a numeric target that follows the rule `name`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 4)), columns=list("abcd"))
    X["plan"] = rng.choice(["basic", "plus"], N_ROWS)
    noise = rng.normal(size=N_ROWS)
    linear = 2 * X["a"] - X["b"] + X["c"] + (X["plan"] == "plus")
    match name:
        case "linear":
            y = linear + noise
        case "sum":
            X[list("abc")] = np.exp(X[list("abc")] + 4).round(2)
            y = X["a"] + X["b"] + X["c"]
        case "multiplicative":
            y = np.exp(0.3 * linear + 0.2 * noise)
        case "step":
            y = 3 * (X["a"] > 0.3) + 2 * (X["b"] > -0.5) * (X["c"] > 0) + 0.5 * noise
        case "rare_segment":
            X.loc[::75, "plan"] = "enterprise"
            y = np.where(X["plan"] == "enterprise", 5087, 100 + 5 * linear) + 5 * noise
        case "capped":
            y = np.minimum(100, 85 + 6 * linear + 2 * noise)
        case "counts":
            y = rng.poisson(np.exp(0.2 * linear + 0.3))
        case "offset":
            X["a"] += 1e9
            y = 1e9 + linear + noise
    return X, np.asarray(y, float)


def fit_peers(peers, X, y):
    """Return the fitted `peers`, and the test rows in the encoding that they read."""
    encoded = pd.get_dummies(X).astype(float)
    pipelines = [make_pipeline(StandardScaler(), peer) for peer in peers]
    return [model.fit(encoded[:N_TRAIN_ROWS], y) for model in pipelines], encoded[N_TRAIN_ROWS:]


@pytest.mark.parametrize(
    "name",
    ["linear", "sum", "multiplicative", "step", "rare_segment", "capped", "counts", "offset"],
)
def test_regressor_is_not_behind_ridge_or_xgboost(name):
    X, y = make_problem(name)
    y_train, y_test = np.split(y, [N_TRAIN_ROWS])
    model = DeepBeliefCascadeRegressor(random_state=0).fit(X[:N_TRAIN_ROWS], y_train)
    error = np.linalg.norm(model.predict(X[N_TRAIN_ROWS:]) - y_test)
    mean = y_train.mean()
    peers, X_test = fit_peers([Ridge(), XGBRegressor(n_jobs=1)], X, y_train - mean)
    peer_errors = [np.linalg.norm(peer.predict(X_test) - (y_test - mean)) for peer in peers]
    assert error <= MAX_ERROR_RATIO * min(peer_errors)


@pytest.mark.parametrize("name", ["linear", "multiplicative", "step", "rare_segment", "offset"])
def test_classifier_is_not_behind_logistic_regression_or_xgboost(name):
    X, y = make_problem(name)
    y_train, y_test = np.split(y > np.quantile(y, 0.7), [N_TRAIN_ROWS])
    model = DeepBeliefCascadeClassifier(random_state=0).fit(X[:N_TRAIN_ROWS], y_train)
    loss = log_loss(y_test, model.predict_proba(X[N_TRAIN_ROWS:]))
    peers, X_test = fit_peers([LogisticRegression(), XGBClassifier(n_jobs=1)], X, y_train)
    peer_losses = [log_loss(y_test, peer.predict_proba(X_test)) for peer in peers]
    assert loss <= MAX_ERROR_RATIO * min(peer_losses)


def test_interval_of_rare_segment_reflects_its_few_rows():
    X, y = make_problem("rare_segment")
    is_rare = (X["plan"] == "enterprise").to_numpy()
    y[is_rare] += 300 * np.random.default_rng(1).normal(size=is_rare.sum())
    model = DeepBeliefCascadeRegressor(preset="fast", random_state=0)
    lower, upper = model.fit(X[:N_TRAIN_ROWS], y[:N_TRAIN_ROWS]).predict_interval(X).T
    assert ((lower <= y) & (y <= upper))[is_rare].mean() >= 0.8
    assert np.median((upper - lower)[~is_rare]) < 60


@pytest.mark.filterwarnings("ignore::dbcascade.ShiftWarning")
def test_noisy_linear_fit_does_not_extrapolate_a_typing_error():
    X, y = make_problem("linear")
    model = DeepBeliefCascadeRegressor(preset="fast", random_state=0).fit(X[:200], y[:200])
    assert model.predict(X[:5].assign(a=1e6)).max() < 3 * y.max()
