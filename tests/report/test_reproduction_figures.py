"""The figures that a reproduction page adds to those of the experiment report."""

import numpy as np
import pytest

from dbcascade import run_experiment
from dbcascade.datasets.loading import load_dataset
from dbcascade.report.reproduction_figures import build_paper_figures


@pytest.fixture
def run_and_plot(monkeypatch):
    """Return a function that runs an experiment, and returns its results and figures by name."""
    monkeypatch.setattr("dbcascade.commands.run.build_report_files", lambda *_, **__: {})

    def run_config(**config):
        results = run_experiment({"name": "one", **config}, jobs=1)
        return results, {figure.name: figure.figure for figure in build_paper_figures(results)}

    return run_config


def test_fitted_curves_show_the_untrained_and_reference_models_in_row_order(run_and_plot):
    models = [
        {"kind": "brb", "name": name, "params": {"max_iter": max_iter}}
        for name, max_iter in {"initial": 0, "other": 1, "main": 2}.items()
    ]
    results, figures = run_and_plot(datasets=["multimodal"], models=models, reference="main")
    assert list(figures) == ["multimodal-initial-curve", "multimodal-main-curve"]
    curve_axes, error_axes = figures["multimodal-main-curve"].axes
    rows, y_true = curve_axes.lines[0].get_data()
    assert (np.diff(rows) > 0).all()
    np.testing.assert_allclose(y_true, load_dataset("multimodal").labels[rows.astype(int)], 1e-5)
    errors = error_axes.lines[0].get_ydata()
    assert np.mean(errors**2) == pytest.approx(results.records[2]["mse"], rel=1e-4)


def test_loss_figure_has_a_curve_for_each_fuzzy_network_of_a_grid(run_and_plot):
    model = {"kind": "fuzzy_network", "params": {"recipe": "paper"}, "grid": {"epochs": [2, 3]}}
    _, figures = run_and_plot(datasets=["iris"], models=[model], select="none")
    [axes] = figures["iris-fuzzy_network-losses"].axes
    assert [list(line.get_xdata()) for line in axes.lines] == [[1, 2], [1, 2, 3]]


def test_growth_figure_shows_the_first_dynamic_dbn_even_if_it_ranks_last(run_and_plot):
    models = [
        {"kind": "dynamic_dbn", "name": name, "params": {"max_units": max_units, "epochs": 5}}
        for name, max_units in {"narrow": 1, "wide": 10}.items()
    ]
    results, figures = run_and_plot(datasets=["iris"], models=models)
    assert results.rank_models("iris").index[-1] == "narrow"
    assert set(figures["iris-growth"].axes[0].lines[0].get_ydata()) == {1}
