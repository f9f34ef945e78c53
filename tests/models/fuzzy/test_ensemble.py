"""`FuzzyEnsembleDBNClassifier`."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

from dbcascade import FuzzyEnsembleDBNClassifier, InputError

N_ROWS = 150
RNG = np.random.default_rng(0)
DEGENERATE_INPUTS = {
    "one-hot": np.eye(30)[RNG.geometric(0.3, N_ROWS) % 30],
    "constant": np.ones((N_ROWS, 3)),
    "heavy-tailed": RNG.standard_cauchy((N_ROWS, 4)) ** 5,
    "784 columns": RNG.random((N_ROWS, 784)),
}


@pytest.mark.parametrize("name", DEGENERATE_INPUTS)
@pytest.mark.parametrize("params", [{}, {"recipe": "paper"}, {"weighting": "gaussian"}])
def test_degenerate_inputs_get_a_box_and_valid_probabilities(name, params):
    X = DEGENERATE_INPUTS[name]
    model = FuzzyEnsembleDBNClassifier(
        widths=[[4]] * 4, epochs=1, pretrain_epochs=1, n_jobs=1, random_state=0, **params
    )
    model.fit(X, np.arange(N_ROWS) % 3)
    inputs = model.predictor_.model.scaler(model._encode_input(X))
    assert model.partition_.assign_boxes(inputs).any(axis=1).all()
    np.testing.assert_allclose(model.predict_proba(np.vstack([X, 1e9 * X])).sum(axis=1), 1)


def test_local_networks_differ_in_width_and_do_not_depend_on_n_jobs():
    X, y = load_digits(return_X_y=True)
    serial, parallel = (
        FuzzyEnsembleDBNClassifier(epochs=8, n_jobs=n_jobs, random_state=0).fit(X[::2], y[::2])
        for n_jobs in (1, 2)
    )
    assert len({tuple(local_model.network.widths) for local_model in serial.local_models_}) == 4
    np.testing.assert_array_equal(serial.predict_proba(X), parallel.predict_proba(X))
    assert serial.score(X[1::2], y[1::2]) > 0.85


def test_widths_requires_one_list_for_each_cluster():
    model = FuzzyEnsembleDBNClassifier(n_clusters=3, widths=[[4]], random_state=0)
    with pytest.raises(InputError, match="widths has 1 list, but n_clusters is 3"):
        model.fit(*load_iris(return_X_y=True))


def test_dropped_cluster_omits_its_own_widths(monkeypatch):
    """With so narrow a box, the cluster that no row is nearest to is empty."""
    centers = np.array([[1e3], [-0.5], [0.5]])
    monkeypatch.setattr("dbcascade.models.fuzzy.partition.fit_cmeans", lambda *_: centers)
    X = np.linspace(-1, 1, 40)[:, None]
    model = FuzzyEnsembleDBNClassifier(
        n_clusters=3, overlap=0.1, widths=[[2], [3], [4]], epochs=1, random_state=0
    ).fit(X, X[:, 0] > 0)
    assert [list(local_model.network.widths) for local_model in model.local_models_] == [[3], [4]]


def test_report_plots_diagnostics_of_fuzzy_and_dynamic_models(cli, experiment):
    kinds = ["fuzzy_ensemble", "dynamic_dbn", "fuzzy_network"]
    path = experiment(
        datasets=[{"name": "gauss", "max_rows": 300}],
        models=[{"kind": kind, "params": {"epochs": 2}} for kind in kinds],
    )
    cli("run", path, "--out", "run")
    figure_names = {figure.stem for figure in Path("run/figures").iterdir()}
    assert {"gauss-partition", "gauss-growth", "gauss-memberships"} <= figure_names
    assert "Local models" in Path("run/report.md").read_text()
