"""The sentences of an experiment report on which goal each model was fitted for."""

from dbcascade.experiment.results import Results
from dbcascade.report.experiment_summary import join_names

_GOAL_PLACEHOLDERS = {"": "none", None: "not recorded"}


def describe_goals(results: Results) -> list[str]:
    """Return a sentence on the models' goals for each set of datasets on which they agree."""
    datasets_by_sentence: dict[str, list[str]] = {}
    for dataset in results.manifest["datasets"]:
        sentence = _describe_dataset_goals(results, dataset)
        datasets_by_sentence.setdefault(sentence, []).append(dataset)
    has_one_sentence = len(datasets_by_sentence) == 1
    return [
        sentence if has_one_sentence else f"{join_names(datasets)}: {sentence}"
        for sentence, datasets in datasets_by_sentence.items()
        if sentence
    ]


def _describe_dataset_goals(results: Results, dataset: str) -> str:
    models_by_goal = results.group_models_by_goal(dataset)
    if not any(models_by_goal):
        return ""
    if len(models_by_goal) == 1:
        return f"The goal of every model is {next(iter(models_by_goal))}."
    clauses = [
        f"for {join_names(models)}, {_GOAL_PLACEHOLDERS.get(goal, goal)}"
        for goal, models in models_by_goal.items()
    ]
    verb = "may be" if None in models_by_goal else "is"
    return f"The comparison {verb} unequal, because the models' goals differ: {'; '.join(clauses)}."
