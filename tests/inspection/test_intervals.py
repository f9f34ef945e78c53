"""Prediction intervals, on noise of known standard deviation."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import DBNRegressor, DeepBeliefCascadeRegressor, InputError, load


def make_heteroscedastic_data(n_rows, seed=0):
    """Return a dataset whose noise grows tenfold along the first column."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    return X, 3 * X[:, 1] + (0.1 + 0.9 * X[:, 0]) * rng.normal(size=n_rows)


@pytest.mark.parametrize(
    ("model", "n_rows"),
    [
        (DeepBeliefCascadeRegressor(preset="fast", epochs=5, max_layers=2, random_state=0), 1200),
        (DBNRegressor(epochs=5, random_state=0), 9000),  # calibrates on a twelfth of the rows
    ],
    ids=["cascade", "dbn"],
)
def test_intervals_adapt_to_noise_and_reach_coverage(model, n_rows):
    model.fit(*make_heteroscedastic_data(n_rows))
    X, y = make_heteroscedastic_data(5000, seed=1)
    lower, upper = model.predict_interval(X).T
    is_covered = (lower <= y) & (y <= upper)
    assert 0.88 < is_covered.mean() < 0.93
    assert is_covered[X[:, 0] < 0.5].mean() > 0.85
    assert is_covered[X[:, 0] > 0.5].mean() > 0.85
    constant_width = 2 * np.quantile(abs(y - model.predict(X)), is_covered.mean())
    assert np.mean(upper - lower) < constant_width
    np.testing.assert_allclose(model.predict_interval(X[5:6])[0], [lower[5], upper[5]])


@pytest.mark.parametrize(
    ("n_rows", "coverage", "message"),
    [(20, 0.9, "enough rows"), (60, 0.99, "more calibration rows"), (60, 90, "between 0 and 1")],
)
def test_predict_interval_rejects_unattainable_coverage(n_rows, coverage, message):
    X, y = make_heteroscedastic_data(n_rows)
    model = DBNRegressor(epochs=1, random_state=0).fit(X, y)
    with pytest.raises(InputError, match=message):
        model.predict_interval(X, coverage)


def test_cli_interval_of_counts_is_non_negative(cli):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(200)})
    X.assign(y=rng.poisson(3 * X["a"])).to_csv("train.csv", index=False)
    options = [f"--set={setting}" for setting in ("task=regression", "preset=fast", "epochs=3")]
    cli("fit", "train.csv", "-t", "y", "-o", "model.dbc", "--no-estimate", "--set=seed=0", *options)
    cli("predict", "model.dbc", "train.csv", "-o", "out.csv", "--interval", "0.8")
    output = pd.read_csv("out.csv")
    assert output["lower"].min() == 0
    expected = load("model.dbc").predict_interval(X, 0.8)
    np.testing.assert_allclose(output[["lower", "upper"]], expected)
