"""Default hyperparameters of the fuzzy ensemble and the fuzzy network."""

from dataclasses import dataclass, replace

from dbcascade.models.dbn.defaults import (
    InputProperties,
    NetworkRecipe,
    configure_classification_network,
    configure_paper_network,
)
from dbcascade.neural_network.config import PretrainingConfig, TrainingConfig

# The fuzzy ensemble
MAX_CLUSTERING_ROWS = 10_000
GAUSSIAN_SHARPNESS = 4.5  # puts a box's boundary at three standard deviations of its Gaussian
MIN_LOCAL_SPLIT_ROWS = 20  # on each side of a local network's validation split
LOCAL_DEPTH = 3
LOCAL_WIDTH_FACTORS = (0.75, 0.5)  # of the default width, for the first and the last local network

# The fuzzy network
MIN_RELATIVE_BELL_WIDTH = 0.1  # as a fraction of the feature's standard deviation
BELL_SLOPE = 2


def configure_paper_local_network(inputs: InputProperties) -> TrainingConfig:
    """Follow the paper for the RBMs, and Hinton's code, which it cites, for the rest.

    That code initializes weights with a standard deviation of 0.1, and fine-tunes by conjugate
    gradients, which need no learning rate.
    """
    return replace(
        configure_paper_network(inputs),
        widths=(50,),
        optimizer="conjugate",
        init_std=0.1,
        pretraining=PretrainingConfig(epochs=20, learning_rate=0.05, batch_size=100),
        epochs=20,
        learning_rate=0.05,
        batch_size=100,
        momentum=0.9,
        weight_decay=2e-4,
    )


def configure_paper_fuzzy_network(inputs: InputProperties) -> TrainingConfig:
    return replace(
        configure_paper_network(inputs),
        widths=(4,),
        epochs=100,
        learning_rate=0.01,
        batch_size=1,
        n_iter_no_change=10,
        target_loss=1e-4,
    )


@dataclass(frozen=True, kw_only=True)
class EnsembleRecipe(NetworkRecipe):
    partition_dimensions: int | None = 3  # principal components to cluster; None uses all columns


@dataclass(frozen=True, kw_only=True)
class FuzzyNetworkRecipe(NetworkRecipe):
    centers_memberships: bool = True


ENSEMBLE_RECIPES = {
    "modern": EnsembleRecipe(configure_network=configure_classification_network),
    "paper": EnsembleRecipe(
        configure_network=configure_paper_local_network,
        scaling="min-max",
        validation_divisor=None,
        partition_dimensions=None,
    ),
}
FUZZY_NETWORK_RECIPES = {
    "modern": FuzzyNetworkRecipe(configure_network=configure_classification_network),
    "paper": FuzzyNetworkRecipe(
        configure_network=configure_paper_fuzzy_network,
        validation_divisor=3,
        min_rows_for_validation=0,
        centers_memberships=False,
    ),
}
