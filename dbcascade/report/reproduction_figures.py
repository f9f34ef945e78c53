"""The figures of a reproduction page, which correspond to those of the papers."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from dbcascade.experiment.results import Results
from dbcascade.report.evaluation_plots import plot_train_test_accuracy
from dbcascade.report.figures import CaptionedFigure, build_dataset_figures, build_sweep_figures
from dbcascade.report.inspection_plots import plot_growth_and_pruning
from dbcascade.report.plot_style import GRAY, add_legend, create_subplots
from dbcascade.utils.files import make_file_stem

_METHOD_FIGURE_SUFFIXES = ("-partition", "-memberships", "-members")


def build_paper_figures(results: Results) -> Iterator[CaptionedFigure]:
    yield from _build_train_test_figures(results)
    yield from build_sweep_figures(results)
    for dataset in results.manifest["datasets"]:
        yield from _build_loss_figures(results, dataset)
        yield from _build_growth_figures(results, dataset)
        yield from _build_fitted_curve_figures(results, dataset)
        for figure in build_dataset_figures(results, dataset):
            if figure.name.endswith(_METHOD_FIGURE_SUFFIXES):
                yield figure


def _build_train_test_figures(results: Results) -> Iterator[CaptionedFigure]:
    """Yield a figure for the `reference` model, if its trials store a training accuracy."""
    reference = results.manifest["config"]["reference"]
    accuracies = {
        dataset: [(trial["training_accuracy"], trial["accuracy"]) for trial in trials]
        for (dataset, model), trials in results.finished_trials.items()
        if model == reference and "training_accuracy" in trials[0]
    }
    if accuracies:
        yield CaptionedFigure(
            f"{make_file_stem(reference)}-training-and-test",
            f"Training and test accuracy of {reference}, by split.",
            plot_train_test_accuracy(accuracies),
        )


def _build_loss_figures(results: Results, dataset: str) -> Iterator[CaptionedFigure]:
    """Yield the training curves of each grid of fuzzy networks."""
    for family, models in results.grids.items():
        losses_by_model = {
            model: trials[0]["curves"][0]
            for model in models
            if (trials := results.finished_trials.get((dataset, model)))
            and {"bells", "curves"} <= trials[0].keys()
        }
        if losses_by_model:
            yield CaptionedFigure(
                f"{make_file_stem(dataset)}-{make_file_stem(family)}-losses",
                f"{family} on {dataset}: validation loss by epoch, on the first split.",
                plot_validation_losses(losses_by_model),
            )


def _build_growth_figures(results: Results, dataset: str) -> Iterator[CaptionedFigure]:
    """Yield a figure for the first dynamic DBN outside a grid, whatever its rank."""
    for model in results.compared_models:
        trials = results.finished_trials.get((dataset, model))
        if trials and "growth" in trials[0]:
            yield CaptionedFigure(
                f"{make_file_stem(dataset)}-growth",
                f"Growth and pruning of {model} on {dataset}, on the first split.",
                plot_growth_and_pruning(trials[0]["growth"]),
            )
            return


def _build_fitted_curve_figures(results: Results, dataset: str) -> Iterator[CaptionedFigure]:
    """Yield the predictions of each untrained rule base, then those of the `reference` model."""
    reference = results.manifest["config"]["reference"]
    if results.is_classification or not reference:
        return
    params_by_model = results.manifest["params"][dataset]
    untrained = [model for model, params in params_by_model.items() if params.get("max_iter") == 0]
    for model in [*untrained, reference]:
        if trials := results.finished_trials.get((dataset, model)):
            yield CaptionedFigure(
                f"{make_file_stem(dataset)}-{make_file_stem(model)}-curve",
                f"{model} on {dataset}: predictions and errors by row, on the first split.",
                plot_fitted_curve(pd.read_csv(results.get_predictions_path(trials[0]))),
            )


def plot_validation_losses(losses_by_model: Mapping[str, Sequence[float]]) -> Figure:
    figure, axes = create_subplots()
    for losses in losses_by_model.values():
        axes.plot(range(1, len(losses) + 1), losses)
    axes.set(xlabel="Epoch", ylabel="Validation loss", ylim=0)
    add_legend(axes, axes.get_lines(), list(losses_by_model))
    return figure


def plot_fitted_curve(predictions: pd.DataFrame) -> Figure:
    """Plot the columns `truth` and `prediction`, and their difference, against the column `row`."""
    rows, y_true, y_pred = predictions.sort_values("row")[["row", "truth", "prediction"]].T.values
    figure, (curve_axes, error_axes) = create_subplots(2, width=4.2)
    curve_axes.plot(rows, y_true, color=GRAY, lw=3, label="True")
    curve_axes.plot(rows, y_pred, lw=0.8, label="Predicted")
    curve_axes.set(xlabel="Row", ylabel="Target")
    curve_axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    error_axes.plot(rows, y_pred - y_true, lw=0.8)
    error_axes.set(xlabel="Row", ylabel="Prediction error")
    return figure
