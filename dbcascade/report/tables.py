"""The tables of an experiment report: scores, model sizes and datasets."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from dbcascade.experiment.results import Results
from dbcascade.metrics.definitions import METRICS, MISSING_PLACEHOLDER
from dbcascade.report.document import Bold, Table
from dbcascade.utils.files import make_file_stem

MAX_MODEL_COLUMNS = 4
_CLASSIFICATION_OVERVIEW_METRICS = ["accuracy", "macro_f1", "roc_auc"]
_REGRESSION_OVERVIEW_METRICS = ["rmse", "mae", "r2"]

_format_percentage = METRICS["accuracy"].format_value


def build_overview_table(results: Results) -> Table:
    """Return the main metrics, with a row for each dataset and model and for each baseline."""
    if results.is_classification:
        candidates = _CLASSIFICATION_OVERVIEW_METRICS
    else:
        candidates = _REGRESSION_OVERVIEW_METRICS
    defined_metrics = [name for name in candidates if results.summary[name].notna().any()]
    metric_names = list(dict.fromkeys([results.metric, *defined_metrics, "fit_seconds"]))
    rows = []
    for dataset, scores in results.extended_summary.groupby("dataset", sort=False):
        columns = [format_scores(results, scores, name) for name in metric_names]
        rows += [[dataset, *row] for row in zip(scores["model"], *columns, strict=True)]
        baseline_scores = [
            results.get_metric(name).format_value(
                results.compute_baseline_score(str(dataset), name)
            )
            for name in metric_names
        ]
        rows.append([dataset, results.manifest["baseline"], *baseline_scores])
    header = ["Dataset", "Model", *(results.get_metric(name).title for name in metric_names)]
    return Table("overview", header, rows, n_label_columns=2)


def build_metric_table(results: Results, metric_name: str) -> Table:
    """Return a table of datasets by models, transposed if there are more models than fit."""
    datasets, models = list(results.manifest["datasets"]), results.models
    scores = results.extended_summary.groupby("dataset", sort=False)
    rows = [format_scores(results, scores.get_group(dataset), metric_name) for dataset in datasets]
    if len(models) > max(len(datasets), MAX_MODEL_COLUMNS):
        transposed_rows = zip(*rows, strict=True)
        return Table(metric_name, ["Model", *datasets], _prepend_labels(models, transposed_rows))
    return Table(metric_name, ["Dataset", *models], _prepend_labels(datasets, rows))


def _prepend_labels(labels: Sequence[str], rows: Iterable[Sequence[str]]) -> list[list[str]]:
    return [[label, *row] for label, row in zip(labels, rows, strict=True)]


def format_scores(results: Results, scores: pd.DataFrame, metric_name: str) -> list[str]:
    """Format each row of a summary as "mean ± std", with the best compared model in bold."""
    metric = results.get_metric(metric_name)
    means = scores[metric_name].where(scores["complete"])
    compared_means = means[scores["compared"]]
    best_mean = compared_means.max() if metric.greater_is_better else compared_means.min()
    std_column = f"{metric_name}_std"
    cells: list[str] = []
    for mean, row in zip(means, scores.to_dict("records"), strict=True):
        if np.isnan(mean):
            cells.append(MISSING_PLACEHOLDER if row["complete"] else "incomplete")
            continue
        text = metric.format_value(mean)
        is_best = row["compared"] and text == metric.format_value(best_mean)
        if row["splits"] > 1 and std_column in row:
            text += f" ± {metric.format_value(row[std_column])}"
        cells.append(Bold(text) if is_best and len(compared_means) > 1 else text)
    return cells


def build_class_table(
    results: Results, dataset: str, models: Sequence[str], metric_name: str
) -> Table:
    """Return the per-class scores of `models`. `metric_name` is "recall" or "f1"."""
    class_scores = {model: results.compute_class_scores(dataset, model) for model in models}
    # Rounding to the displayed precision makes every displayed tie bold.
    scores = pd.DataFrame({model: class_scores[model][metric_name] for model in models}).round(4)
    compared_models = [model for model in models if model in results.compared_models]
    classes = results.get_classes(dataset)
    support = class_scores[models[0]]["support"]
    rows = []
    for class_index, model_scores in scores.iterrows():
        best_score = model_scores[compared_models].max() if len(compared_models) > 1 else 0
        row = [str(classes[class_index]), str(support.get(class_index, 0))]
        for model, score in model_scores.items():
            is_best = model in compared_models and score == best_score and score > 0
            text = _format_percentage(score)
            row.append(Bold(text) if is_best else text)
        rows.append(row)
    return Table(f"{metric_name}-{make_file_stem(dataset)}", ["Class", "Test rows", *models], rows)


def build_network_table(results: Results) -> Table:
    rows = []
    for (dataset, model), trials in results.finished_trials.items():
        if "widths" in trials[0]:
            n_parameters = np.mean([trial["parameters"] for trial in trials])
            widths = _format_widths(trials[0]["widths"])
            rows.append([dataset, model, widths, f"{n_parameters:,.0f}"])
    header = ["Dataset", "Model", "Widths, first split", "Parameters"]
    return Table("networks", header, rows, n_label_columns=3)


def _format_widths(layer_widths: Iterable[int]) -> str:
    return "-".join(map(str, layer_widths))


def build_local_models_table(results: Results, *, include_times: bool = True) -> Table:
    """Return a row for each box of each fuzzy ensemble, aggregated over the splits.

    An ensemble with a single box is omitted, because that box is the whole model.
    """
    header = [
        "Dataset",
        "Model",
        "Box",
        "Widths",
        "Training rows",
        "Accuracy, all test rows (%)",
        "Accuracy, highest-weight rows (%)",
        "Time (s)",
    ]
    rows = []
    for (dataset, model), trials in results.finished_trials.items():
        boxes = pd.DataFrame(
            box | {"number": number}
            for trial in trials
            for number, box in enumerate(trial.get("local_models", []), start=1)
        )
        if len(boxes) > len(trials):
            for number, splits in boxes.groupby("number"):
                rows.append([dataset, model, str(number), *_format_local_model(splits)])
    if not include_times:
        header = header[:-1]
        rows = [row[:-1] for row in rows]
    return Table("local-models", header, rows, n_label_columns=4)


def _format_local_model(splits: pd.DataFrame) -> list[str]:
    """Format the statistics of one box. A test row is assigned to its highest-weight box."""
    n_assigned, n_correct = splits["own_rows"].sum(), splits["own_right"].sum()
    return [
        _format_widths(splits["widths"].iloc[0]),
        f"{splits['rows'].mean():,.0f}",
        _format_percentage(splits["accuracy"].mean()),
        f"{100 * n_correct / n_assigned:.2f}" if n_assigned else MISSING_PLACEHOLDER,
        f"{splits['seconds'].mean():.2f}",
    ]


def build_dataset_table(results: Results) -> Table:
    rows = []
    for dataset, metadata in results.manifest["datasets"].items():
        # All models share the splits, so the trials of any one give the overlap.
        trials = next(
            (trials for key, trials in results.finished_trials.items() if key[0] == dataset), []
        )
        n_overlapping = sum(trial["test_rows_in_training"] for trial in trials)
        n_test_rows = sum(trial["test_rows"] for trial in trials)
        sizes = [
            f"{count:,}" if count else MISSING_PLACEHOLDER
            for count in (metadata["rows"], metadata["columns"], len(metadata["classes"]))
        ]
        rows.append([dataset, metadata["method"], *sizes, f"{n_overlapping:,} of {n_test_rows:,}"])
    header = ["Dataset", "Protocol", "Rows", "Columns", "Classes", "Test rows also in training"]
    return Table("data", header, rows, n_label_columns=2)
