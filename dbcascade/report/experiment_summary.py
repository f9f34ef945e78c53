"""The text summary of an experiment: each dataset's best model, significance and caveats."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from dbcascade.experiment.comparisons import (
    Comparison,
    Comparisons,
    count_outcomes,
    get_reference_model,
)
from dbcascade.experiment.grids import format_validated_name
from dbcascade.experiment.results import Results
from dbcascade.metrics.definitions import METRICS, MISSING_PLACEHOLDER, Metric
from dbcascade.model_selection import caveats
from dbcascade.model_selection.protocols import Protocol
from dbcascade.utils.errors import format_count, format_items

MAX_LISTED_RECALLS = 12
_BASELINE_RELATIVE_TOLERANCE = 1e-12


def format_p_value(p_value: float) -> str:
    if np.isnan(p_value):
        return MISSING_PLACEHOLDER
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_p_relation(p_value: float) -> str:
    """Return a phrase such as "p = 0.042" or "p < 0.001"."""
    text = format_p_value(p_value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def format_interval(comparison: Comparison, metric: Metric) -> str:
    if np.isnan(comparison.p_value):
        return MISSING_PLACEHOLDER
    low, high = (metric.format_value(bound + 0.0) for bound in comparison.interval)  # never -0.0
    return f"{low} to {high}"


def join_names(names: Sequence[str]) -> str:
    """Return a phrase such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def describe_dataset_result(
    results: Results, dataset: str, comparisons: list[Comparison]
) -> list[str]:
    """Return every sentence about `dataset`: its conclusion, the details and the caveats."""
    return [
        describe_conclusion(results, dataset, comparisons),
        *describe_details(results, dataset, comparisons),
        *describe_caveats(results, dataset),
    ]


def describe_conclusion(results: Results, dataset: str, comparisons: list[Comparison]) -> str:
    """Return one sentence on the best or reference model on `dataset`."""
    if results.get_compared_scores(dataset).empty:
        return f"{dataset}: {_describe_missing_scores(results, dataset)}."
    return f"{dataset}: {_describe_ranking(results, dataset, comparisons)}."


def describe_details(results: Results, dataset: str, comparisons: list[Comparison]) -> list[str]:
    """Describe the baseline's score, and the recalls of the best or reference model."""
    sentences = describe_baseline(results, dataset)
    scores = results.get_compared_scores(dataset)
    if results.is_classification and not scores.empty:
        model = comparisons[0].model if comparisons else scores.index[0]
        sentences.append(_describe_recalls(results, dataset, model))
    return sentences


def describe_caveats(results: Results, dataset: str) -> list[str]:
    """Return the reasons why the scores on `dataset` may mislead."""
    scores = results.get_compared_scores(dataset)
    if scores.empty:
        return []
    sentences = []
    if unranked := [name for name in results.compared_models if name not in scores.index]:
        metric = results.get_metric()
        sentences.append(f"Not ranked, with no complete {metric.name}: {', '.join(unranked)}.")
    if results.is_classification:
        sentences += _describe_missed_constraints(results, dataset)
        sentences += _describe_class_caveats(results, dataset)
    sentences += _describe_train_test_overlap(results, dataset, scores.index[0])
    sentences += _describe_ignored_columns(results, dataset)
    return sentences + results.manifest["datasets"][dataset]["giveaways"]


def _describe_missing_scores(results: Results, dataset: str) -> str:
    if not results.compared_models:
        return "all models are grid variants, which are not ranked"
    if results.rank_models(dataset)["compared"].any():
        return f"no model's {results.get_metric().name} is defined on these test rows"
    return "no model finished every split"


def _describe_ranking(results: Results, dataset: str, comparisons: list[Comparison]) -> str:
    scores = results.get_compared_scores(dataset)
    metric = results.get_metric()
    if not comparisons:
        score = metric.format_phrase(scores.iloc[0])
        return f"{scores.index[0]} reached {score}; there is no other result to compare"
    top = comparisons[0]
    score = metric.format_phrase(scores[top.model])
    if top.model == get_reference_model(results):
        return f"{top.model} reached {score}, which is {_describe_reference_outcomes(comparisons)}"
    if top.sign == 0:
        tied_models = [comparison.other_model for comparison in comparisons if comparison.sign == 0]
        return f"{join_names([top.model, *tied_models])} tie at {score}"

    difference = metric.format_value(top.difference) + (" points" if metric.is_percentage else "")
    lead = f"{difference} ahead of {top.other_model}"
    if np.isnan(top.p_value):
        return f"{top.model} ranks first with {score}, {lead}, but {top.test}"
    p_relation = format_p_relation(top.adjusted_p_value)
    if len(comparisons) > 1:
        p_relation = f"Holm's {p_relation}"
    has_equal_goals = len(results.group_models_by_goal(dataset)) == 1
    has_won = (
        top.is_significant and has_equal_goals and not _is_degenerate(results, dataset, top.model)
    )
    outcome = "significant" if top.is_significant else "not significant"
    verb = "won" if has_won else "ranks first"
    return f"{top.model} {verb} with {score}, {lead}, which is {outcome} ({p_relation})"


def _describe_reference_outcomes(comparisons: list[Comparison]) -> str:
    models_by_phrase: dict[str, list[str]] = {}
    for comparison in comparisons:
        if comparison.is_significant:
            phrase = f"significantly {'better' if comparison.sign > 0 else 'worse'} than"
        elif np.isnan(comparison.p_value):
            phrase = "not tested against"
        else:
            phrase = "not significantly different from"
        models_by_phrase.setdefault(phrase, []).append(comparison.other_model)
    clauses = [f"{phrase} {join_names(models)}" for phrase, models in models_by_phrase.items()]
    reasons = [comparison.test for comparison in comparisons if np.isnan(comparison.p_value)]
    return ", and ".join(clauses) + (f" ({reasons[0]})" if reasons else "")


def _is_no_better_than_baseline(results: Results, dataset: str, model: str) -> bool:
    """Compare `model` with the baseline. The result is False if the baseline score is NaN."""
    score = results.get_compared_scores(dataset)[model]
    baseline_score = results.compute_baseline_score(dataset, results.metric)
    improvement = results.sign * (score - baseline_score)
    return bool(improvement <= _BASELINE_RELATIVE_TOLERANCE * abs(baseline_score))


def _is_degenerate(results: Results, dataset: str, model: str) -> bool:
    """Return whether `model` never predicts some class, or is no better than the baseline."""
    if results.is_classification:
        is_predicted = results.compute_confusion_matrix(dataset, model).any(axis=0)
        if not is_predicted.all():
            return True
    return _is_no_better_than_baseline(results, dataset, model)


def is_baseline_unbeaten(results: Results, dataset: str) -> bool:
    scores = results.get_compared_scores(dataset)
    return not scores.empty and _is_no_better_than_baseline(results, dataset, scores.index[0])


def describe_baseline(results: Results, dataset: str) -> list[str]:
    baseline_score = results.compute_baseline_score(dataset, results.metric)
    if np.isnan(baseline_score):
        return []
    phrase = results.get_metric().format_phrase(baseline_score)
    sentence = f"The {results.manifest['baseline']} gives {phrase}"
    if is_baseline_unbeaten(results, dataset):
        sentence += ", which no model beats"
    return [f"{sentence}."]


def _describe_recalls(results: Results, dataset: str, model: str) -> str:
    classes = results.get_classes(dataset)
    confusion = results.compute_confusion_matrix(dataset, model, weighted=True)
    recalls = caveats.compute_recalls(confusion)
    class_indices = sorted(np.argsort(recalls, kind="stable")[:MAX_LISTED_RECALLS].tolist())
    phrases = []
    for index in class_indices:
        recall = "untested" if np.isnan(recalls[index]) else f"{recalls[index]:.1%}"
        phrases.append(f"{recall} for {str(classes[index])!r}")
    roc_auc = results.rank_models(dataset).loc[model, "roc_auc"]
    auc_phrase = "no ROC AUC" if np.isnan(roc_auc) else METRICS["roc_auc"].format_phrase(roc_auc)
    subject = "a recall" if len(class_indices) == len(classes) else "lowest recalls"
    return f"{model} has {auc_phrase}, and {subject} of {', '.join(phrases)}."


def _describe_missed_constraints(results: Results, dataset: str) -> list[str]:
    """Name the models whose rank benefits from missing `min_recall` or `min_precision`."""
    sentences = []
    for name, index, minimum in results.manifest["datasets"][dataset].get("constraints", []):
        scores = {
            model: results.compute_class_scores(dataset, model)[name].get(index, np.nan)
            for model in results.get_compared_scores(dataset).index
        }
        if misses := [
            f"{model} ({score:.1%})" for model, score in scores.items() if score < minimum
        ]:
            sentences.append(f"The test {name} is below min_{name} for {join_names(misses)}.")
    return sentences


def _describe_class_caveats(results: Results, dataset: str) -> list[str]:
    classes = results.get_classes(dataset)
    sentences = []
    for model in results.get_compared_scores(dataset).index:
        counts = results.compute_confusion_matrix(dataset, model)
        sentences += caveats.describe_unpredicted_classes(model, classes, counts)
    test_row_counts = results.manifest["datasets"][dataset]["tested"]
    return sentences + caveats.describe_rare_classes(classes, test_row_counts)


def _describe_train_test_overlap(results: Results, dataset: str, model: str) -> list[str]:
    protocol = Protocol(**results.manifest["datasets"][dataset]["protocol"])
    if protocol.kind == "in_sample":
        return ["These scores are on the training rows, which is optimistic."]
    if protocol.is_random and protocol.copies == "together":
        return []  # the split kept duplicate rows together, so any overlap is coincidental
    trials = results.get_finished_trials(dataset, model)[: protocol.splits_per_repeat]
    n_overlapping = sum(trial["test_rows_in_training"] for trial in trials)
    n_test_rows = sum(trial["test_rows"] for trial in trials)
    return caveats.describe_overlap(n_overlapping, n_test_rows)


def _describe_ignored_columns(results: Results, dataset: str) -> list[str]:
    metadata = results.manifest["datasets"][dataset]
    columns = metadata.get("ignored_columns", {})  # formats 1 and 2 lack the key
    sentences = []
    if "time" in columns:
        sentences.append(
            f"Random splits ignore the time column {columns['time']!r}, so these scores are "
            "optimistic for later rows; to score later rows, set protocol to rolling."
        )
    if "group" in columns:
        remedy = f"set the dataset's group to {columns['group']!r}"
        if not Protocol(**metadata["protocol"]).is_random:
            remedy += " and use a random protocol"
        sentences.append(
            f"The groups in the column {columns['group']!r} occur in both training and test rows, "
            f"so these scores are optimistic for new groups; to score new groups, {remedy}."
        )
    return sentences


def describe_reference_comparisons(results: Results, comparisons: Comparisons) -> list[str]:
    """Describe the reference model's wins and losses over several datasets."""
    if len(comparisons) < 2:
        return []
    sentences = []
    for model, model_comparisons in group_reference_comparisons(results, comparisons).items():
        wins, _, losses = count_outcomes(model_comparisons, significant=False)
        significant_wins, _, significant_losses = count_outcomes(
            model_comparisons, significant=True
        )
        sentences.append(
            f"{model_comparisons[0].model} beats {model} on {wins} of "
            f"{format_count(len(model_comparisons), 'dataset')} ({significant_wins} "
            f"significantly), and loses on {losses} ({significant_losses} significantly)."
        )
    return sentences


def group_reference_comparisons(
    results: Results, comparisons: Comparisons
) -> dict[str, list[Comparison]]:
    """Group the reference model's comparisons by the other model; empty with no reference."""
    reference = get_reference_model(results)
    groups: dict[str, list[Comparison]] = {model: [] for model in results.compared_models}
    for comparison in chain.from_iterable(comparisons.values()):
        if comparison.model == reference:
            groups[comparison.other_model].append(comparison)
    return {model: group for model, group in groups.items() if group}


def describe_grids(results: Results) -> list[str]:
    """Return a paragraph on how hyperparameter grids are ranked, if the experiment has any."""
    if not results.grids:
        return []
    unranked_grids = [
        family for family in results.grids if format_validated_name(family) not in results.models
    ]
    sentences = []
    if len(unranked_grids) < len(results.grids):
        sentences.append(
            "A grid is ranked and tested as one model, by validation: in each split, the variant "
            "with the best validation score on the training rows."
        )
    if unranked_grids:
        sentences.append(
            f"The variants of {format_items(unranked_grids)} have no validation scores, and are "
            "not ranked or tested."
        )
    sentences.append("The best test score among variants is optimistic.")
    return [" ".join(sentences)]


def describe_missing_trials(results: Results) -> list[str]:
    return [f"Not run: {reason}." for reason in results.manifest["unavailable"].values()]
