"""The figures of an experiment report: which are drawn, from which trials, with which caption."""

from collections.abc import Iterator, Mapping
from itertools import chain, cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dbcascade.experiment.ranking import build_complete_scores, rank_across_datasets
from dbcascade.experiment.results import Results, TrialRecord
from dbcascade.report import comparison_plots, evaluation_plots, inspection_plots
from dbcascade.report.plot_style import MODEL_COLORS, set_color_cycle
from dbcascade.report.ranking import NORMALIZED_SCORE
from dbcascade.utils.files import make_file_stem

MAX_MODELS_PER_FIGURE = 8

type _TrialsByModel = dict[str, list[TrialRecord]]  # best model first, trials in split order


class CaptionedFigure(NamedTuple):
    name: str  # the file stem under figures/
    caption: str
    figure: Figure


def assign_model_colors(results: Results) -> dict[str, str]:
    """Map each model to a color. The compared models get the most distinguishable ones."""
    models = dict.fromkeys(results.compared_models + results.models)
    return dict(zip(models, cycle(MODEL_COLORS)))


def build_time_figures(results: Results) -> Iterator[CaptionedFigure]:
    """Yield a figure of each ranked model's score against its fit time, if there are several."""
    complete_scores = build_complete_scores(results)
    if complete_scores is not None:
        table, column = rank_across_datasets(results, complete_scores), "normalized_score"
        metric = NORMALIZED_SCORE
    elif len(datasets := list(results.manifest["datasets"])) == 1:
        table, column = results.rank_models(datasets[0]).query("compared"), results.metric
        metric = results.get_metric()
    else:
        return
    table = table.dropna(subset=column)
    if len(table) < 2:
        return
    caption = "Score against the mean fit time. The line joins the models that no faster one beats."
    if results.grids:
        caption += " The time of a model by validation excludes the other variants of its grid."
    figure = comparison_plots.plot_score_against_time(
        table[column], table["fit_seconds"], metric, assign_model_colors(results)
    )
    yield CaptionedFigure("score-against-time", caption, figure)


def build_dataset_figures(results: Results, dataset: str) -> Iterator[CaptionedFigure]:
    """Yield each figure of `dataset` for the best models whose trials store the required data."""
    trials = {
        model: results.get_finished_trials(dataset, model)
        for model in results.rank_models(dataset).index
    }
    colors = assign_model_colors(results)
    for suffix, caption, figure in chain(
        _build_evaluation_figures(results, dataset, trials, colors),
        _build_network_figures(trials, colors),
        _build_image_figures(trials),
        _build_method_figures(trials, colors),
    ):
        yield CaptionedFigure(f"{make_file_stem(dataset)}-{suffix}", caption, figure)


def _find_models(trials: _TrialsByModel, key: str) -> list[str]:
    """Return the best `MAX_MODELS_PER_FIGURE` models whose trials store `key`."""
    return [model for model in trials if key in trials[model][0]][:MAX_MODELS_PER_FIGURE]


def _find_best_model(trials: _TrialsByModel, key: str) -> str | None:
    return next(iter(_find_models(trials, key)), None)


def _build_evaluation_figures(
    results: Results, dataset: str, trials: _TrialsByModel, colors: Mapping[str, str]
) -> Iterator[CaptionedFigure]:
    if model := _find_best_model(trials, "confusion"):
        counts = results.compute_confusion_matrix(dataset, model)
        yield CaptionedFigure(
            "confusion",
            f"Confusion matrix of {model}, over all splits.",
            evaluation_plots.plot_confusion_matrix(counts, results.get_classes(dataset)),
        )
    if model := _find_best_model(trials, "rmse"):
        y_true, predictions, _ = results.read_test_predictions(trials[model][0])
        yield CaptionedFigure(
            "fit",
            f"Predicted against true values, and residuals, of {model} on the first split.",
            evaluation_plots.plot_prediction_error(y_true, predictions.values, colors[model]),
        )
    if models := _find_models(trials, "calibration"):
        bins_by_model = {
            model: np.sum([trial["calibration"] for trial in trials[model]], axis=0)
            for model in models
        }
        min_rows = evaluation_plots.MIN_ROWS_PER_CALIBRATION_BIN
        yield CaptionedFigure(
            "calibration",
            f"Calibration curves, from bins of at least {min_rows} test rows.",
            evaluation_plots.plot_calibration_curves(bins_by_model, colors),
        )


def _build_network_figures(
    trials: _TrialsByModel, colors: Mapping[str, str]
) -> Iterator[CaptionedFigure]:
    if model := _find_best_model(trials, "layers"):
        layers = pd.concat(
            pd.DataFrame(trial["layers"] | {"split": trial["split"]}) for trial in trials[model]
        )
        yield CaptionedFigure(
            "layers",
            f"Layer scores of {model}, one line per split. These validation scores are used only "
            "to select the depth.",
            inspection_plots.plot_layer_scores(layers, colors[model]),
        )
    if model := _find_best_model(trials, "features"):
        units = pd.DataFrame(trials[model][0]["features"])
        yield CaptionedFigure(
            "selection",
            f"ED against CV for the hidden units of {model}, in the first split and fold.",
            inspection_plots.plot_unit_selection(units[units["fold"] == 1], colors[model]),
        )
    if model := _find_best_model(trials, "curves"):
        yield CaptionedFigure(
            "training",
            f"Training curves of {model} on the first split.",
            inspection_plots.plot_loss_curves(trials[model][0]["curves"], colors[model]),
        )


def _build_image_figures(trials: _TrialsByModel) -> Iterator[CaptionedFigure]:
    if model := _find_best_model(trials, "filters"):
        yield CaptionedFigure(
            "filters",
            f"A sample of the filters of the first RBM of {model}, before fine-tuning.",
            inspection_plots.plot_filters(np.array(trials[model][0]["filters"])),
        )
    if model := _find_best_model(trials, "mistakes"):
        yield CaptionedFigure(
            "mistakes",
            f"The test images that {model} misclassified most confidently, on the first split.",
            evaluation_plots.plot_misclassified_images(trials[model][0]["mistakes"]),
        )


def _build_method_figures(
    trials: _TrialsByModel, colors: Mapping[str, str]
) -> Iterator[CaptionedFigure]:
    """Yield the figures of the fuzzy models, the dynamic DBN and the rule base ensembles."""
    multi_box_trials = {
        model: model_trials
        for model, model_trials in trials.items()
        if len(model_trials[0].get("local_models", [])) > 1
    }
    if model := _find_best_model(multi_box_trials, "partition"):
        yield CaptionedFigure(
            "partition",
            f"The boxes of {model}; each test row has the color of its highest-weight box.",
            inspection_plots.plot_fuzzy_partition(trials[model][0]["partition"]),
        )
    if model := _find_best_model(trials, "growth"):
        yield CaptionedFigure(
            "growth",
            f"Growth and pruning of {model} on the first split.",
            inspection_plots.plot_growth_and_pruning(trials[model][0]["growth"]),
        )
    if model := _find_best_model(trials, "bells"):
        trial = trials[model][0]
        yield CaptionedFigure(
            "memberships",
            f"Membership functions of the first features in {model}.",
            inspection_plots.plot_membership_functions(trial["bells"], trial["bell_classes"]),
        )
    if models := _find_models(trials, "stages"):
        first_trials = {model: trials[model][0] for model in models}
        with set_color_cycle([colors[model] for model in models]):
            figure = inspection_plots.plot_staged_scores(first_trials)
        caption = "Test scores against ensemble size, on the first split."
        yield CaptionedFigure("members", caption, figure)


def build_sweep_figures(results: Results) -> Iterator[CaptionedFigure]:
    """Yield a figure of the primary metric against each hyperparameter of each grid."""
    metric = results.get_metric()
    sweeps: dict[tuple[str, str], dict[str, object]] = {}
    for model, metadata in results.manifest["models"].items():
        for parameter, value in metadata["swept"].items():
            sweeps.setdefault((metadata["family"], parameter), {})[model] = value
    for (family, parameter), values_by_model in sweeps.items():
        scores_by_dataset = _aggregate_sweep_scores(results, values_by_model)
        if not scores_by_dataset:
            continue
        caption = (
            f"{family}: {metric.name} against {parameter}, with the standard deviation over splits."
        )
        if sum(sweep_family == family for sweep_family, _ in sweeps) > 1:
            caption += " Each point is the mean over the grid's other parameters."
        yield CaptionedFigure(
            f"sweep-{make_file_stem(family)}-{make_file_stem(parameter)}",
            caption,
            comparison_plots.plot_parameter_sweep(parameter, scores_by_dataset, metric),
        )


def _aggregate_sweep_scores(
    results: Results, values_by_model: Mapping[str, object]
) -> dict[str, pd.DataFrame]:
    """Average the scores of the variants that share a hyperparameter value, for each dataset."""
    summary = results.summary
    summary = summary[summary["model"].isin(values_by_model) & summary["complete"]]
    values = [values_by_model[model] for model in summary["model"]]
    summary = summary.assign(value=pd.Series(values, summary.index, dtype=object))
    scores_by_dataset = {}
    for dataset, scores in summary.groupby("dataset", sort=False):
        group_keys = scores["value"].map(repr).to_numpy()  # a list value is not hashable
        scores_by_dataset[str(dataset)] = scores.groupby(group_keys, sort=False).agg(
            value=("value", "first"),
            mean=(results.metric, "mean"),
            std=(f"{results.metric}_std", "mean"),
        )
    return scores_by_dataset
