"""Significance tests of each dataset's best model, or of the reference model, against the rest."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dbcascade.experiment.grids import format_validated_name
from dbcascade.experiment.results import Results
from dbcascade.model_selection.paired_tests import PairedTest
from dbcascade.model_selection.protocols import Protocol
from dbcascade.model_selection.significance import ALPHA, adjust_holm

TIE_RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Comparison:
    """The result of a paired test of two models on one dataset."""

    model: str
    other_model: str
    difference: float  # in the metric; negative if `model` is worse
    interval: tuple[float, float]  # the 95% confidence interval of `difference`, not adjusted
    test: str  # the name of the test, or the reason why none applies
    p_value: float  # NaN if no test applies
    adjusted_p_value: float  # by Holm's method

    @property
    def sign(self) -> int:
        return int(np.sign(self.difference))

    @property
    def is_significant(self) -> bool:
        return self.sign != 0 and self.adjusted_p_value < ALPHA


Comparisons = dict[str, list[Comparison]]  # by dataset, in the rank order of the other models


def get_reference_model(results: Results) -> str | None:
    """Return the reference model's name in the tables, or None if there is none to compare."""
    family = results.manifest["config"]["reference"]
    models = results.manifest["models"]
    names = [name for name, metadata in models.items() if metadata["family"] == family]
    names.append(format_validated_name(family))
    return next((name for name in names if name in results.compared_models), None)


def compare_models(results: Results) -> Comparisons:
    """Test the reference model, or else the best model, against the others on each dataset."""
    datasets = results.manifest["datasets"]
    return {dataset: _compare_on_dataset(results, dataset) for dataset in datasets}


def _compare_on_dataset(results: Results, dataset: str) -> list[Comparison]:
    scores = results.sign * results.get_compared_scores(dataset)
    if len(scores) < 2:
        return []
    reference = get_reference_model(results)
    model = str(reference if reference in scores.index else scores.index[0])
    other_models = list(scores.index.drop(model))
    pairs = [(model, other_model) for other_model in other_models]
    if model != reference:
        # The best model is chosen post hoc, so the adjustment must cover every pair of models.
        pairs += combinations(other_models, 2)

    metadata = results.manifest["datasets"][dataset]
    paired_test = PairedTest(
        Protocol(**metadata["protocol"]),
        results.manifest["task"],
        results.metric,
        results.read_test_predictions,
        metadata["positive"],
        metadata.get("drifting_columns", []),  # formats 1 and 2 lack the key
    )
    trials = {name: results.get_finished_trials(dataset, name) for name in scores.index}
    test_results = [paired_test(trials[first], trials[second]) for first, second in pairs]
    adjusted_p_values = adjust_holm([result.p_value for result in test_results])

    comparisons = []
    for index, other_model in enumerate(other_models):
        test_name, p_value, low, high = test_results[index]
        interval = (low, high) if results.sign > 0 else (-high, -low)
        difference = _compute_difference(scores[model], scores[other_model])
        adjusted_p_value = float(adjusted_p_values[index])
        comparisons.append(
            Comparison(
                model, other_model, difference, interval, test_name, p_value, adjusted_p_value
            )
        )
    return comparisons


def _compute_difference(score: float, other_score: float) -> float:
    """Return `score - other_score`, or 0 if they differ only by rounding error."""
    is_tie = np.isclose(score, other_score, rtol=TIE_RELATIVE_TOLERANCE, atol=0)
    return 0.0 if is_tie else score - other_score


def count_outcomes(comparisons: list[Comparison], *, significant: bool) -> tuple[int, int, int]:
    """Count wins, ties and losses. With `significant`, a nonsignificant difference is a tie."""
    sign_counts = Counter(
        0 if significant and not comparison.is_significant else comparison.sign
        for comparison in comparisons
    )
    return sign_counts[1], sign_counts[0], sign_counts[-1]
