"""Default hyperparameters of a network, by task, recipe and the size of its inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dbcascade.neural_network.config import PretrainingConfig, TrainingConfig

VALIDATION_DIVISOR = 12  # a model that trains once validates on one row in this many
MAX_PIECEWISE_LINEAR_ROWS = 100_000  # with more rows, a network learns the breakpoints itself
SEARCH_SPACE: dict[str, list[Any]] = {"width": [32, 64, 128, 256, 512], "depth": [1, 2, 3]}


@dataclass(frozen=True, kw_only=True)
class InputProperties:
    """The properties of a network's inputs that its defaults depend on."""

    n_rows: int
    n_inputs: int
    n_outputs: int = 2
    is_pixels: bool = False  # many columns with a common range
    is_augmented: bool = False  # whether each batch of pixels is warped
    n_versions: int = 1  # of each image's patch features
    estimate_class_margin: Callable[[], float] = float  # called only if needed, as it is slow


def configure_table_network(inputs: InputProperties) -> TrainingConfig:
    batch_size = int(np.clip(inputs.n_rows // 16, 16, 256))
    epochs = int(np.clip(1000 * batch_size / inputs.n_rows, 20, 60))
    return TrainingConfig(
        widths=(128,),
        pretraining=PretrainingConfig(epochs=2, learning_rate=0.05, batch_size=batch_size),
        epochs=epochs,
        learning_rate=0.025,
        batch_size=batch_size,
        dropout=0.2,
        weight_decay=0.2,
        n_iter_no_change=epochs // 4,
    )


def configure_pixel_network(inputs: InputProperties) -> TrainingConfig:
    """Use adversarial training, because distances between pixel vectors are meaningful."""
    batch_size = int(np.clip(inputs.n_rows // 32, 16, 128))
    return TrainingConfig(
        widths=(int(np.clip(inputs.n_inputs, 128, 300)),),
        pretraining=PretrainingConfig(epochs=1, learning_rate=0.05, batch_size=batch_size),
        epochs=50 if inputs.is_augmented else 30,
        learning_rate=0.002 * (784 / inputs.n_inputs) ** 0.5,
        batch_size=batch_size,
        weight_decay=0.05,
        adversarial_epsilon=0 if inputs.is_augmented else 0.8 * inputs.estimate_class_margin(),
        n_iter_no_change=10,
    )


def configure_classification_network(inputs: InputProperties) -> TrainingConfig:
    return configure_pixel_network(inputs) if inputs.is_pixels else configure_table_network(inputs)


def configure_regression_network(inputs: InputProperties) -> TrainingConfig:
    """Use a narrow network without dropout, whose noise would pass straight into the output."""
    if inputs.is_pixels:
        return configure_pixel_network(inputs)
    batch_size = int(np.clip(inputs.n_rows // 8, 16, 512))
    epochs = int(np.clip(500 * batch_size / inputs.n_rows, 10, 70))
    return TrainingConfig(
        widths=(48,),
        pretraining=PretrainingConfig(epochs=1, learning_rate=0.05, batch_size=batch_size),
        epochs=epochs,
        learning_rate=0.025,
        batch_size=batch_size,
        weight_decay=0.05,
        n_iter_no_change=max(4, epochs // 4),
    )


def configure_patch_network(inputs: InputProperties) -> TrainingConfig:
    """Configure the network that reads pooled patch features."""
    batch_size = int(np.clip(inputs.n_rows // 32, 16, 256))
    min_epochs = min(14 + inputs.n_versions, 20)
    return TrainingConfig(
        widths=(200,),
        pretraining=PretrainingConfig(
            epochs=1, learning_rate=0.05, batch_size=batch_size, max_rows=5000
        ),
        epochs=int(np.clip(480 * batch_size / inputs.n_rows, min_epochs, 60)),
        learning_rate=0.15 / inputs.n_inputs**0.5,
        batch_size=batch_size,
        dropout=0.1,
        weight_decay=max(0.3, 1 / inputs.n_versions),
    )


def configure_paper_network(inputs: InputProperties) -> TrainingConfig:
    """Follow the cascade's paper. It gives no batch size; this one suits small tables too."""
    return TrainingConfig(
        widths=(100,),
        activation="sigmoid",
        optimizer="momentum",
        init_std=0.01,
        pretraining=PretrainingConfig(epochs=50, learning_rate=1, batch_size=100, momentum=0.9),
        epochs=50,
        learning_rate=0.2,
        batch_size=int(np.clip(inputs.n_rows // 100, 10, 100)),
    )


def configure_paper_regression_network(inputs: InputProperties) -> TrainingConfig:
    """Cap the learning rate: with squared error, plain descent diverges above about 8 / width."""
    return replace(configure_paper_network(inputs), max_output_learning_rate=2)


@dataclass(frozen=True, kw_only=True)
class NetworkRecipe:
    """The defaults that one value of the parameter `recipe` selects. Other methods add fields."""

    configure_network: Callable[[InputProperties], TrainingConfig]
    scaling: str = "auto"  # the `style` of `fit_scaler`
    n_bins: int = 0  # for each column, in the piecewise-linear encoding; 0 turns it off
    validation_divisor: int | None = VALIDATION_DIVISOR  # None trains without a validation set
    min_rows_for_validation: int = 200


# Without dropout only early stopping prevents overfitting, so small tables are validated too.
_MIN_REGRESSION_ROWS = 48

# By task and `NetworkOverrides.recipe_variant`.
RECIPES = {
    ("classification", "modern"): NetworkRecipe(configure_network=configure_classification_network),
    ("classification", "patches"): NetworkRecipe(configure_network=configure_patch_network),
    ("classification", "paper"): NetworkRecipe(
        configure_network=configure_paper_network, scaling="min-max", validation_divisor=None
    ),
    ("regression", "modern"): NetworkRecipe(
        configure_network=configure_regression_network,
        n_bins=16,
        min_rows_for_validation=_MIN_REGRESSION_ROWS,
    ),
    ("regression", "patches"): NetworkRecipe(
        configure_network=configure_patch_network, min_rows_for_validation=_MIN_REGRESSION_ROWS
    ),
    ("regression", "paper"): NetworkRecipe(
        configure_network=configure_paper_regression_network,
        scaling="min-max",
        validation_divisor=None,
    ),
}
