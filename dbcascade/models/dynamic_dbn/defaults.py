"""Default hyperparameters of the dynamic DBN."""

from dataclasses import dataclass, replace

from dbcascade.models.dbn.defaults import (
    InputProperties,
    NetworkRecipe,
    configure_classification_network,
    configure_paper_network,
)
from dbcascade.neural_network.config import PretrainingConfig, TrainingConfig

# The width of a layer
INITIAL_WIDTH = 10  # also the minimum width after pruning
UNIT_PENALTY = 7e-4  # subtracted from the probe's `r2_logit` for each unit of the first layer
UPPER_LAYER_PENALTY_FACTOR = 2  # a unit of an upper layer adds no information about the inputs
MAX_GROWTH_FRACTION = 0.2  # of the width, in one epoch
MIN_ROWS_PER_UNIT = 4
PROBE_INTERVAL = 3  # epochs
# Below this width a probe is noisy and cheap, so growth ends only after `N_PROBES_NO_CHANGE`
# probes without improvement, instead of one. Only `max_units` caps a layer at a lower width.
SMALL_LAYER_WIDTH = 100
N_PROBES_NO_CHANGE = 2
N_PRUNING_ROUNDS = 2

# Subsample sizes
MAX_GROWTH_ROWS = 20_000
MIN_PROBE_ROWS = 500
MAX_PROBE_ROWS = 5000
N_PROBE_FOLDS = 4  # the probe is scored on one of them
MIN_TRACKED_ROWS = 50
MAX_TRACKED_ROWS = 500
TRACKED_ROWS_DIVISOR = 20

# The depth. A short fine-tuning run, the trial, evaluates each new layer.
MAX_TRIAL_STEPS = 800
TRIAL_EPOCHS_DIVISOR = 8  # of the epochs of the full fine-tuning
MIN_ENERGY_FRACTION = 0.1  # of the total energy, in the top layer, for another layer to be tried
# Fractions of the validation loss. Depth speeds up early training, so a trial overrates it.
MIN_LAYER_IMPROVEMENT = 0.25
SECOND_LAYER_TOLERANCE = 0.05  # the second layer is kept unless the loss rises by more than this


def configure_paper_dynamic_network(inputs: InputProperties) -> TrainingConfig:
    return replace(
        configure_paper_network(inputs),
        widths=(10,),
        pretraining=PretrainingConfig(epochs=100, learning_rate=0.1, batch_size=100, momentum=0),
        epochs=100,
        learning_rate=0.1,
        batch_size=100,
    )


@dataclass(frozen=True, kw_only=True)
class DynamicRecipe(NetworkRecipe):
    # If None, validation scores decide whether to add units and layers.
    growth_exponent: float | None = None
    layer_threshold: float | None = None
    growth_epochs: int = 40
    retrain_epochs: int = 2


RECIPES = {
    ("classification", "modern"): DynamicRecipe(configure_network=configure_classification_network),
    ("classification", "paper"): DynamicRecipe(
        configure_network=configure_paper_dynamic_network,
        scaling="min-max",
        validation_divisor=None,
        growth_exponent=3.9,
        layer_threshold=-1500,
        growth_epochs=100,
        retrain_epochs=50,
    ),
}
