"""The last step of a fit: training the networks and the first layer on all rows.

The folds select the numbers of epochs and rounds, and the blend weights. A model of all rows is
more accurate than the mean of a few fold models, and a single booster predicts faster.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.model_selection.splits import Split
from dbcascade.models.cascade.engineered_features import EngineeredFeatures
from dbcascade.models.cascade.learner_training import FoldData, refit_learner
from dbcascade.models.cascade.learners import LearnerConfig
from dbcascade.models.cascade.model import Cascade, FoldLearner
from dbcascade.models.dbn.inputs import NetworkPlan, build_network_inputs
from dbcascade.neural_network.mlp import Network
from dbcascade.neural_network.training import TrainingHistory, fine_tune
from dbcascade.utils.deadlines import get_remaining_seconds, has_timed_out, is_deadline_exceeded
from dbcascade.utils.threads import map_in_threads

EPOCH_FRACTION = 0.4  # of the epochs that the folds selected
LEARNING_RATE_FRACTION = 0.5
ROUND_EXPONENT = 0.6  # the best number of rounds grows with this power of the number of rows
# A booster is refitted with up to this many times more rounds, at a learning rate as many times
# lower. Smaller steps reduce its variance, as the mean over the folds did.
MAX_ROUND_FACTOR = 2.5


def refit_networks(
    cascade: Cascade,
    plan: NetworkPlan,
    histories: list[TrainingHistory],
    data: TrainingData,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Cascade:
    """Continue to train every member of each network that has blend weight, now on all rows."""
    extractor = cascade.extractor
    assert extractor is not None
    _, inputs, config = build_network_inputs(data, plan, rng)
    splits = [_make_split_of_all_rows(data)] * len(extractor.selected_indices[0])
    config = replace(config, learning_rate=LEARNING_RATE_FRACTION * config.learning_rate)
    child_rngs = rng.spawn(len(histories))

    def refit_network(index: int) -> Network:
        network = extractor.networks[index]
        if not cascade.has_blend_weight(index) or is_deadline_exceeded():
            return network
        n_selected_epochs = np.argmin(histories[index].losses) + 1
        refit_config = replace(config, epochs=ceil(EPOCH_FRACTION * n_selected_epochs))
        name = f"DBN {index + 1} final"
        network, _ = fine_tune(
            network, inputs, data.targets, splits, refit_config, child_rngs[index], name
        )
        return network

    networks = map_in_threads(refit_network, range(len(histories)), n_jobs)
    return replace(cascade, extractor=replace(extractor, networks=networks))


def refit_first_layer(
    cascade: Cascade,
    configs: list[LearnerConfig],
    fold_data: FoldData,
    data: TrainingData,
    device: str,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Cascade:
    """Replace the folds of each learner of a pruned `cascade` that has trees and starts cold."""
    first_layer, *later_layers = cascade.layers
    row_ratio = len(data.matrix) / len(fold_data.splits[0].train)
    child_rngs = rng.spawn(len(configs))

    def refit_folds(index: int) -> list[FoldLearner]:
        config, folds, child_rng = configs[index], first_layer.learners[index], child_rngs[index]
        n_rounds = _count_rounds(folds) * row_ratio**ROUND_EXPONENT
        if config.warm_start or not n_rounds or has_timed_out() or is_deadline_exceeded():
            return folds
        all_rows = _join_splits(fold_data, data, config, child_rng)
        learner = refit_learner(_set_final_rounds(config, n_rounds), all_rows, device, child_rng)
        is_complete = learner.model is not None and get_remaining_seconds() > 0
        return [learner] if is_complete else folds

    learners = map_in_threads(refit_folds, range(len(configs)), n_jobs)
    return replace(cascade, layers=[replace(first_layer, learners=learners), *later_layers])


def _make_split_of_all_rows(data: TrainingData) -> Split:
    return Split.from_test_mask(np.zeros(len(data.matrix), bool))


def _count_rounds(folds: list[FoldLearner]) -> int:
    models = [fold.model for fold in folds if isinstance(fold.model, TreeArrays)]
    return max((len(model.roots) // model.n_margins for model in models), default=0)


def _set_final_rounds(config: LearnerConfig, n_rounds: float) -> LearnerConfig:
    """Return `config` with the equivalent of `n_rounds` rounds, in smaller steps if they fit."""
    boosting = config.method
    round_factor = float(np.clip(boosting.max_rounds / n_rounds, 1, MAX_ROUND_FACTOR))
    params = boosting.params | {"learning_rate": boosting.params["learning_rate"] / round_factor}
    max_rounds = round(n_rounds * round_factor)
    return replace(config, method=replace(boosting, params=params, max_rounds=max_rounds))


def _join_splits(
    fold_data: FoldData, data: TrainingData, config: LearnerConfig, rng: np.random.Generator
) -> FoldData:
    """Return `fold_data` with one split of all rows, and the first fold's engineered features."""
    engineered_features: list[dict[str, EngineeredFeatures]] = [
        {
            name: features.refit(data, rng)
            for name, features in fold.items()
            if name == config.engineered_features
        }
        for fold in fold_data.engineered_features[:1]
    ]
    splits = [_make_split_of_all_rows(data)]
    joined = replace(fold_data, splits=splits, engineered_features=engineered_features)
    if n_columns := config.n_selected_columns:
        return joined.select_columns(n_columns, data.encoding.redundant_indices, rng)
    return joined
