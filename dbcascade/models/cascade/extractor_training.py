"""Training the cascade's three networks, and selecting hidden units from them as features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split
from dbcascade.models.cascade.defaults import NETWORK_WIDTH_FACTORS
from dbcascade.models.cascade.extractor import FeatureExtractor
from dbcascade.models.cascade.unit_selection import MAX_SELECTION_ROWS, UnitScores
from dbcascade.models.dbn.defaults import NetworkRecipe
from dbcascade.models.dbn.inputs import NetworkPlan, build_network_inputs, plan_network
from dbcascade.models.dbn.overrides import NetworkOverrides
from dbcascade.neural_network.batches import gather_batch
from dbcascade.neural_network.mlp import Network, forward
from dbcascade.neural_network.training import TrainingHistory, fit_network
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.devices import copy_to_host, get_namespace
from dbcascade.utils.threads import map_in_threads


@dataclass(frozen=True, kw_only=True)
class ExtractorPlan:
    """The networks of a feature extractor. They differ from `network` only in their widths."""

    network: NetworkPlan
    widths: list[tuple[int, ...]]  # for each network
    n_selected_units: list[int]

    @property
    def n_features(self) -> int:
        return sum(self.n_selected_units)


@dataclass(frozen=True)
class ExtractorDiagnostics:
    histories: list[TrainingHistory]  # by network
    unit_scores: list[list[UnitScores]]  # by network, then fold


def plan_extractor(
    data: TrainingData,
    recipe: NetworkRecipe,
    overrides: NetworkOverrides,
    selected_fraction: float,
    rng: np.random.Generator,
) -> ExtractorPlan:
    network = plan_network(data, recipe, overrides, rng)
    widths = [
        tuple(max(1, int(factor * width)) for width in network.config.widths)
        for factor in NETWORK_WIDTH_FACTORS
    ]
    n_selected_units = [max(1, int(selected_fraction * sum(layers))) for layers in widths]
    return ExtractorPlan(network=network, widths=widths, n_selected_units=n_selected_units)


def fit_extractor(
    data: TrainingData,
    splits: Sequence[Split],
    plan: ExtractorPlan,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> tuple[FeatureExtractor, ExtractorDiagnostics]:
    """Train each network of `plan` with one member for each of `splits`, and select its units."""
    preprocessor, inputs, config = build_network_inputs(data, plan.network, rng)
    child_rngs = rng.spawn(len(plan.widths))

    def fit_and_score(index: int) -> tuple[Network, TrainingHistory, list[UnitScores]]:
        child_rng = child_rngs[index]
        network_config = replace(config, widths=plan.widths[index])
        network, history = fit_network(
            inputs, data.targets, splits, network_config, child_rng, f"DBN {index + 1}"
        )
        scores = [
            _score_units(network.get_member(fold), inputs, data, split.train, child_rng)
            for fold, split in enumerate(splits)
        ]
        return network, history, scores

    # Widest first: on two cores it occupies one, while the other two networks share the second.
    order = np.argsort(NETWORK_WIDTH_FACTORS)[::-1].tolist()
    results = dict(zip(order, map_in_threads(fit_and_score, order, n_jobs), strict=True))
    networks, histories, unit_scores = zip(*(results[i] for i in sorted(results)), strict=True)
    selected_indices = [
        np.array([scores.select_units(n_units) for scores in fold_scores])
        for fold_scores, n_units in zip(unit_scores, plan.n_selected_units, strict=True)
    ]
    return (
        FeatureExtractor(preprocessor, list(networks), selected_indices),
        ExtractorDiagnostics(list(histories), list(unit_scores)),
    )


def _score_units(
    network: Network, inputs: Array, data: TrainingData, indices: Array, rng: np.random.Generator
) -> UnitScores:
    """Score the hidden units of `network` on a sample of the training rows at `indices`."""
    indices = subsample_indices(indices, MAX_SELECTION_ROWS, rng)
    batch = copy_to_host(gather_batch(inputs, get_namespace(inputs).asarray(indices)))
    activations = np.hstack(forward(network, batch)[1:-1])
    return UnitScores.from_activations(activations, data.targets.take(indices).strata)


def build_feature_table(
    extractor: FeatureExtractor, diagnostics: ExtractorDiagnostics
) -> pd.DataFrame:
    """Return one row for each hidden unit. Folds, networks, layers and units count from 1."""
    tables = []
    for index, network in enumerate(extractor.networks):
        for fold, scores in enumerate(diagnostics.unit_scores[index]):
            selected_indices = extractor.selected_indices[index][fold]
            columns = {
                "fold": fold + 1,
                "network": index + 1,
                "layer": np.repeat(np.arange(len(network.widths)) + 1, network.widths),
                "unit": np.concatenate([np.arange(width) + 1 for width in network.widths]),
                "ed": scores.ed,
                "cv": scores.cv,
                "selected": np.isin(np.arange(len(scores.ed)), selected_indices),
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
