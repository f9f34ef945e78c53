"""The HTML report on one fitted model, for readers who do not run dbcascade."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from dbcascade.base.decision import ThresholdRule
from dbcascade.base.estimator import TableEstimator
from dbcascade.inspection.shapley import compute_shapley_values
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.functions import compute_calibration_bins
from dbcascade.model_selection.estimates import Estimate
from dbcascade.report import evaluation_plots, inspection_plots
from dbcascade.report.dataset_summary import build_dataset_blocks
from dbcascade.report.document import Block, Heading, Image
from dbcascade.report.estimate_summary import build_estimate_blocks, build_recall_blocks
from dbcascade.report.html import render_html
from dbcascade.report.plot_style import COLORS, apply_plot_style, render_figure
from dbcascade.utils.arrays import Array, subsample_indices

SHAPLEY_VALUE_BUDGET = 8000  # rows times columns
MIN_EXPLAINED_ROWS = 20
MAX_EXPLAINED_ROWS = 400
MAX_IMPORTANCE_BARS = 15
MAX_DEPENDENCE_PLOTS = 6
MAX_CLASS_CURVES = 6
MAX_INLINE_CLASSES = 15  # with more classes, the recall table moves to a collapsed section


def render_model_report(
    dataset: Dataset, model: TableEstimator, estimates: list[Estimate], warnings: list[str]
) -> str:
    """Return an HTML page of the model's performance, feature importance and training data."""
    estimate = estimates[0]
    has_many_classes = len(estimate.class_recalls) > MAX_INLINE_CLASSES
    blocks: list[Block] = [Heading("Performance")]
    blocks += build_estimate_blocks(estimates, include_recalls=not has_many_classes)
    if warnings:
        blocks.append(warnings)
    if estimate.weight_column:
        blocks.append("The plots count each row once, whatever its weight.")
    with apply_plot_style():
        if estimate.class_recalls:
            blocks += _build_classification_images(model, estimate)
        else:
            blocks.append(_build_regression_image(estimate))
        if model.predictor_.background and not model.get_params().get("image_shape"):
            blocks += [Heading("Feature importance"), *_build_importance_blocks(dataset, model)]
    if has_many_classes:
        blocks += [Heading("Recall by class", collapsed=True), *build_recall_blocks(estimate)]
    blocks += [Heading("Training data"), *build_dataset_blocks(dataset)]
    if dataset.messages:
        blocks.append(dataset.messages)
    return render_html(f"A model of {dataset.schema.target.name}", blocks)


def _render_image(caption: str, figure: Figure) -> Image:
    return Image("", caption, render_figure(figure, "svg"))


def _build_regression_image(estimate: Estimate) -> Image:
    y_pred = estimate.predictions.values
    figure = evaluation_plots.plot_prediction_error(estimate.y_true, y_pred, COLORS[0])
    test_rows = estimate.scope or "held-out rows"
    return _render_image(f"Predicted against true values, and residuals, on {test_rows}.", figure)


def _build_classification_images(model: TableEstimator, estimate: Estimate) -> Iterator[Image]:
    labels = [entry.label for entry in estimate.class_recalls]
    probabilities = estimate.predictions.probabilities
    assert probabilities is not None
    class_index = pd.Index(estimate.predictions.classes)
    y_true = class_index.get_indexer(estimate.y_true)
    y_pred = class_index.get_indexer(estimate.predictions.values)

    predictions_by_class = {
        labels[index]: (y_true == index, probabilities[:, index], y_pred == index)
        for index in _select_curve_classes(estimate, y_true)
    }
    if predictions_by_class:
        yield _render_image(
            _format_curve_caption(model, list(predictions_by_class)),
            evaluation_plots.plot_roc_and_precision_recall(predictions_by_class),
        )
    counts = confusion_matrix(y_true, y_pred, labels=np.arange(len(labels)))
    yield _render_image("Confusion matrix.", evaluation_plots.plot_confusion_matrix(counts, labels))
    bins = np.array(compute_calibration_bins(y_true, probabilities))
    yield _render_image(
        "Calibration curve. On the gray line, the model's accuracy equals its confidence.",
        evaluation_plots.plot_calibration_curves({"model": bins}, {"model": COLORS[0]}),
    )


def _select_curve_classes(estimate: Estimate, y_true: Array) -> list[int]:
    """Return the index of the positive class, or else those of the most frequent classes."""
    class_counts = np.bincount(y_true, minlength=len(estimate.class_recalls))
    if estimate.operating_points:
        indices = [estimate.operating_points.positive]
    elif len(estimate.class_recalls) == 2:
        indices = [1]
    else:
        indices = np.argsort(-class_counts, kind="stable")[:MAX_CLASS_CURVES].tolist()
    # A curve needs both positive and negative rows.
    return [index for index in indices if 0 < class_counts[index] < len(y_true)]


def _format_curve_caption(model: TableEstimator, labels: list[str]) -> str:
    subject = "the most frequent classes" if len(labels) > 1 else repr(labels[0])
    caption = f"ROC and precision-recall curves for {subject}. A dot marks the operating point"
    decision_rule = model.predictor_.decision
    if isinstance(decision_rule, ThresholdRule):
        caption += f"; the saved model's threshold is {decision_rule.threshold:.3g}"
    return f"{caption}."


def _build_importance_blocks(dataset: Dataset, model: TableEstimator) -> Iterator[Block]:
    sample = _sample_explained_rows(dataset)
    predictor = model.predictor_
    output_name = predictor.describe_explained_output(model.schema_)
    shapley_values, _ = compute_shapley_values(predictor, sample.to_typed_table(), None)
    importances = pd.Series(abs(shapley_values).mean(axis=0), sample.table.columns)
    importances = importances.nlargest(MAX_IMPORTANCE_BARS)
    yield (
        f"A Shapley value is a column's contribution to {output_name}, relative to the column's "
        f"typical values. These are from {len(shapley_values):,} training rows. They describe the "
        "model, and are not causal effects."
    )
    yield _render_image(
        "The most important columns.", inspection_plots.plot_feature_importances(importances)
    )

    if len(dataset.classes) > 2:
        # A dependence plot is meaningful only if all rows explain the same class.
        class_index = predictor.positive
        if class_index is None:
            class_index = dataset.classes.tolist().index(pd.Series(dataset.labels).mode()[0])
        shapley_values, _ = compute_shapley_values(
            predictor, sample.to_typed_table(), None, class_index
        )
        output_name = f"the probability of {str(dataset.classes[class_index])!r}"
    names = [name for name in importances.index if dataset.column_types[name] != "text"]
    for name in names[:MAX_DEPENDENCE_PLOTS]:
        figure = inspection_plots.plot_shapley_dependence(
            sample.table[name],
            dataset.column_types[name],
            shapley_values[:, sample.table.columns.get_loc(name)],
        )
        yield _render_image(f"The mean contribution of {name} to {output_name}.", figure)


def _sample_explained_rows(dataset: Dataset) -> Dataset:
    budgeted_rows = SHAPLEY_VALUE_BUDGET // dataset.table.shape[1]
    n_rows = int(np.clip(budgeted_rows, MIN_EXPLAINED_ROWS, MAX_EXPLAINED_ROWS))
    rng = np.random.default_rng(0)
    return dataset.take(subsample_indices(np.arange(len(dataset.labels)), n_rows, rng))
