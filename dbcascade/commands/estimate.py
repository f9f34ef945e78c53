"""The test scores that `fit` estimates on held-out rows, with bootstrap intervals."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import confusion_matrix

from dbcascade.base.classifier import compute_class_weights
from dbcascade.base.constraints import DEFAULT_DECISION_PARAMS, DecisionGoal
from dbcascade.base.goal_scorers import build_scorer, describe_goal, get_metrics
from dbcascade.commands.estimate_intervals import ScoreBootstrap, select_targets
from dbcascade.commands.estimate_plan import EstimatePlan
from dbcascade.commands.structure import can_extrapolate
from dbcascade.io.dataset import Dataset
from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS, Scorer
from dbcascade.model_selection import caveats
from dbcascade.model_selection.estimates import (
    ClassRecall,
    Estimate,
    OperatingPoints,
    ScoreInterval,
)
from dbcascade.model_selection.protocols import count_test_rows_in_training
from dbcascade.models.fitting import fit_and_predict
from dbcascade.utils.arrays import Array
from dbcascade.utils.errors import GoalWarning, InputError
from dbcascade.utils.progress import iter_with_progress

IMBALANCE_THRESHOLD = 0.35  # on the minority class's fraction of the rows
# The number of bootstrap resamples falls toward the minimum as the test set grows.
MIN_RESAMPLES = 100
EXTRA_RESAMPLES = 500
ROWS_PER_RESAMPLE_STEP = 20_000
SECONDARY_RESAMPLE_DIVISOR = 3
_PROGRESS_STAGES = {
    "time": "estimate for later rows, split",
    "group": "estimate for unseen groups, fold",
    "random": "estimate, fold",
}


def estimate_scores(
    estimators: Mapping[str, Any], plan: EstimatePlan, seed: int, n_jobs: int | None
) -> Estimate:
    """Score `estimators` and the baselines on the splits of `plan`.

    The first estimator is the user's model. `seed` is for the fits and the bootstrap.
    """
    dataset, splits = plan.dataset, plan.splits
    model_name, estimator = next(iter(estimators.items()))
    scorer = build_scorer(estimator, dataset.classes)
    with warnings.catch_warnings(action="ignore", category=GoalWarning):  # the final fit warns
        fold_predictions = _predict_folds(estimators, scorer, plan, seed, n_jobs)

    test_indices = np.concatenate([split.test for split in splits])
    predictions = {name: Predictions.concatenate(folds) for name, folds in fold_predictions.items()}
    baselines = plan.forecaster.predict_splits(dataset.labels, splits) if plan.forecaster else {}
    baselines[scorer.baseline_name] = predictions[scorer.baseline_name].values
    y_preds = {name: predictions[name].values for name in estimators} | baselines
    n_resamples = _choose_resample_count(plan, len(test_indices))
    bootstrap = ScoreBootstrap(scorer, plan, test_indices, y_preds, n_resamples, seed)
    scores = {name: bootstrap.compute_intervals(name) for name in estimators}
    for name in baselines:
        # No interval: the bootstrap's prior allows for predictions that a constant cannot make.
        values = bootstrap.compute_scores(name)
        scores[name] = {key: ScoreInterval(values[key]) for key in scores[model_name]}

    messages = []
    if plan.split == "time":
        n_overlapping = sum(count_test_rows_in_training(dataset, split) for split in splits)
        messages += caveats.describe_overlap(n_overlapping, len(test_indices))
    y_true, sample_weight = select_targets(plan, test_indices)
    estimate = Estimate(
        split=plan.split,
        scope=plan.scope,
        method=plan.method,
        goal=describe_goal(scorer),
        metrics=get_metrics(scorer),
        scores=scores,
        caveats=messages,
        y_true=y_true,
        predictions=predictions[model_name],
        sample_weight=sample_weight,
        weight_column=dataset.schema.weight_column,
    )
    if plan.is_headline:
        verdict = bootstrap.describe_no_improvement(list(estimators), list(baselines))
        estimate = replace(estimate, verdict=verdict)
    if dataset.task == "regression":
        return estimate

    roc_auc = {name: _compute_mean_roc_auc(plan, folds) for name, folds in fold_predictions.items()}
    estimate = _add_class_recalls(
        replace(estimate, roc_auc=roc_auc), dataset, test_indices, y_preds
    )
    return _add_operating_points(estimate, dataset, estimator._get_decision_goal(dataset.classes))


def _predict_folds(
    estimators: Mapping[str, Any], scorer: Scorer, plan: EstimatePlan, seed: int, n_jobs: int | None
) -> dict[str, list[Predictions]]:
    """Return the test predictions of each split by model name, with the constant baseline last."""
    dataset = plan.dataset
    names = [*estimators, scorer.baseline_name]
    fold_predictions: dict[str, list[Predictions]] = {name: [] for name in names}
    for split_index in iter_with_progress(_PROGRESS_STAGES[plan.split], len(plan.splits)):
        split = plan.splits[split_index]
        for name, folds in fold_predictions.items():
            if name in estimators:
                train, test = map(_select_dataset(estimators[name], plan).take, split)
                estimator = _configure_for_fold(estimators[name], train, dataset)
                predictions = fit_and_predict(estimator, train, test, seed, n_jobs)
            else:
                y_train, sample_weight = select_targets(plan, split.train)
                predictions = scorer.predict_baseline(y_train, len(split.test), sample_weight)
            folds.append(replace(predictions, votes=None).align_classes(dataset.classes))
    return fold_predictions


def _select_dataset(estimator: Any, plan: EstimatePlan) -> Dataset:
    """Return the dataset on which to cross-validate `estimator`.

    An estimator that extrapolates predicts unseen groups with a second model that lacks the
    identifier. Fitting only that model halves the time.
    """
    if plan.grouped_dataset is not None and can_extrapolate(estimator):
        return plan.grouped_dataset
    return plan.dataset


def _configure_for_fold(estimator: Any, train: Dataset, dataset: Dataset) -> Any:
    """Return a clone of `estimator` without the settings that the rows of `train` cannot support.

    The earliest rows of `dataset` may lack a class that a parameter names, or have one time.
    """
    params: dict[str, Any] = {"time_column": dataset.time_column}
    if dataset.time_column in train.table and train.table[dataset.time_column].nunique() < 2:
        params["time_column"] = None
    elif dataset.time_column and not can_extrapolate(estimator):
        del params["time_column"]  # a name would turn extrapolation on, unlike in the final fit
    if len(train.classes) < len(dataset.classes) and _has_unknown_label(estimator, train.classes):
        params |= DEFAULT_DECISION_PARAMS | {"class_weight": None}
    supported_names = params.keys() & estimator.get_params().keys()
    return clone(estimator).set_params(**{name: params[name] for name in supported_names})


def _has_unknown_label(estimator: Any, classes: Array) -> bool:
    """Return whether a parameter of the classifier `estimator` has a label outside `classes`."""
    class_indices = np.arange(len(classes))
    try:
        estimator._get_decision_goal(classes)
        compute_class_weights(estimator.class_weight, classes, class_indices, np.ones(len(classes)))
    except InputError:
        return True
    return False


def _choose_resample_count(plan: EstimatePlan, n_test_rows: int) -> int:
    """Return the number of bootstrap resamples for each clustering of `plan`."""
    n_resamples = MIN_RESAMPLES + EXTRA_RESAMPLES // (1 + n_test_rows // ROWS_PER_RESAMPLE_STEP)
    divisor = len(plan.cluster_ids) if plan.is_headline else SECONDARY_RESAMPLE_DIVISOR
    return max(MIN_RESAMPLES, n_resamples // divisor)


def _compute_mean_roc_auc(plan: EstimatePlan, folds: list[Predictions]) -> float:
    """Average over the folds instead of pooling, as their models may be calibrated differently."""
    scorer = SCORERS["classification"]
    fold_scores = []
    for split, predictions in zip(plan.splits, folds, strict=True):
        y_true, sample_weight = select_targets(plan, split.test)
        scores = scorer.compute_scores(y_true, predictions, ["roc_auc"], None, sample_weight)
        fold_scores.append(scores["roc_auc"])
    return float(pd.Series(fold_scores).mean())  # skips a fold whose AUC is NaN


def _add_class_recalls(
    estimate: Estimate, dataset: Dataset, test_indices: Array, y_preds: dict[str, Array]
) -> Estimate:
    """Add each class's recall by model, and caveats on rare and never-predicted classes."""
    labels = dataset.classes.tolist()
    encode_labels = pd.Index(dataset.classes).get_indexer
    y_true = encode_labels(dataset.labels[test_indices])
    matrices = {
        name: confusion_matrix(
            y_true,
            encode_labels(y_pred),
            labels=np.arange(len(labels)),
            sample_weight=estimate.sample_weight,
        )
        for name, y_pred in y_preds.items()
    }
    recalls = pd.DataFrame(
        {name: caveats.compute_recalls(matrix) for name, matrix in matrices.items()}
    )
    row_counts = np.bincount(y_true, minlength=len(labels)).tolist()
    class_recalls = [
        ClassRecall(str(label), row_count, by_model)
        for label, row_count, by_model in zip(
            labels, row_counts, recalls.to_dict("records"), strict=True
        )
    ]
    messages = []
    for name in list(matrices)[:-1]:  # without the baseline, which predicts one class
        messages += caveats.describe_unpredicted_classes(name, labels, matrices[name])
    test_counts = caveats.count_test_rows(dataset, test_indices).tolist()
    messages += caveats.describe_rare_classes(labels, test_counts)
    return replace(estimate, class_recalls=class_recalls, caveats=messages + estimate.caveats)


def _add_operating_points(estimate: Estimate, dataset: Dataset, goal: DecisionGoal) -> Estimate:
    """Add the operating points of the positive class, and a caveat for a missed minimum.

    On imbalanced binary data, the positive class defaults to the minority class.
    """
    encode_labels = pd.Index(dataset.classes).get_indexer
    class_fractions = np.bincount(encode_labels(dataset.labels)) / len(dataset.labels)
    is_imbalanced = len(class_fractions) == 2 and class_fractions.min() < IMBALANCE_THRESHOLD
    positive = goal.positive
    if positive is None and is_imbalanced:
        positive = int(class_fractions.argmin())
    if positive is None:
        return estimate
    model_name, scores = next(iter(estimate.scores.items()))
    minima = {"recall": goal.min_recall, "precision": goal.min_precision}
    messages = [
        f"On held-out rows, {model_name} has a {name} of {scores[name].value:.2f}, which is "
        f"clearly below min_{name}={minimum:g}."
        for name, minimum in minima.items()
        if minimum and scores[name].high < minimum
    ]
    points = OperatingPoints.from_predictions(
        estimate.y_true, estimate.predictions, positive, estimate.sample_weight
    )
    return replace(estimate, operating_points=points, caveats=messages + estimate.caveats)
