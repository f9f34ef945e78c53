"""The cascade's presets, recipes and data-size thresholds. `plan.py` applies them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from dbcascade.models.cascade.learner_defaults import (
    CLASSIFICATION_LAYERS,
    PAPER_LAYERS,
    PATCH_LAYERS,
    REGRESSION_LAYERS,
    LayerDefaults,
)
from dbcascade.models.dbn.defaults import RECIPES as DBN_RECIPES
from dbcascade.models.dbn.defaults import (
    InputProperties,
    NetworkRecipe,
    configure_classification_network,
)
from dbcascade.neural_network.config import PretrainingConfig, TrainingConfig

Component = Literal[
    "networks",
    "piecewise_linear",
    "feature_search",
    "text_model",
    "feature_crosses",
    "linear_model",
    "plain_booster",
    "pairwise_differences",
    "tree_blend",
    "final_fit",
]
# The cascades without networks keep only the feature search and the fallbacks.
DEEP_COMPONENTS: tuple[Component, ...] = (
    "networks",
    "text_model",
    "feature_crosses",
)

NETWORK_WIDTH_FACTORS = (1.0, 0.5, 1.5)
MAX_WIDE_NETWORK_ROWS = 100_000  # for a table with many classes

MAX_SMALL_TABLE_ROWS = 400  # a fold of two thirds of such a table gives noisy blend weights
# One holdout split replaces the folds on a table with `min_holdout_rows`, or with both of these.
MIN_DENSE_ROWS = 6000
MIN_DENSE_CELLS = 4e6
# The holdout set has about this many rows, but at most a fifth and at least a twelfth of all.
TARGET_HOLDOUT_ROWS = 4000
MIN_HOLDOUT_DIVISOR = 5
MIN_HOLDOUT_CLASS_ROWS = 1200  # in each of two classes, to set a threshold on the holdout set
# In rows / kurtosis. With fewer, a holdout set can miss the rows that hold most of the variance.
MIN_HOLDOUT_EFFECTIVE_ROWS = 150
MAX_SEPARATED_ROWS = 50  # the most extreme targets, which are spread evenly over the folds
MAX_HOLDOUT_STACKING_FOLDS = 4
# A holdout set with fewer groups calibrates nothing, so a few folds replace it.
MIN_HOLDOUT_GROUPS = 20
N_FOLDS_FOR_FEW_GROUPS = 3
MAX_REFIT_ROWS = 100_000  # with more, the held-out twelfth does not repay a second fit

# Learners
COMPUTE_BUDGET = 3e9  # cells that one learner may read, which limits its rounds on large data
MIN_ROUNDS = 60
# On a small table, a learner with `rows_per_leaf` gets fewer leaves and bins, down to these.
MIN_LEAVES = 16
MIN_BINS = 48
ROWS_PER_BIN = 12
WIDE_COLUMNS = 200  # a table with more columns is wide
MAX_UNSELECTED_COLUMNS = 1000  # with more, a tree's column sample rarely holds an informative one
N_SELECTED_COLUMNS = 250
MANY_MARGINS = 8  # more margins than this turn off the feature search and the feature crosses
MIN_AFFORDABLE_ROUNDS = 200  # a wide table whose compute budget allows fewer gets cheaper learners
# On a table of at least the first size, learners are first tried on a subsample of the second.
MIN_ROWS_FOR_LEARNER_SELECTION = 300_000
LEARNER_SELECTION_ROWS = 60_000

# The search for engineered features finds only noise on fewer rows, and is too slow on more.
MIN_SEARCH_ROWS = 280  # in one fold
MAX_SEARCH_ROWS = 250_000  # summed over the folds
MAX_SEARCH_COLUMNS = 400
N_PAIRWISE_DIFFERENCES = 8

# Auxiliary models
MAX_LINEAR_COLUMNS = 400
MAX_PLAIN_BOOSTER_CELLS = 5_000_000
MIN_HEAVY_TAIL_KURTOSIS = 4  # below it, the first layer's XGBoost learners serve as plain boosters
MAX_CROSS_ROWS = 250_000
MAX_CROSS_CELLS = 3_000_000  # rows times crosses
MAX_CROSS_CONTINUOUS_COLUMNS = 50


@dataclass(frozen=True, kw_only=True)
class PresetConfig:
    """The amount of computation that one value of the parameter `preset` selects."""

    n_folds: int
    min_holdout_rows: int
    n_small_table_folds: int | None = None  # replaces `n_folds` up to `MAX_SMALL_TABLE_ROWS`
    # Multipliers of the defaults. Boosting divides its learning rate by `round_factor`.
    width_factor: float = 1
    epoch_factor: float = 1
    round_factor: float = 1


_FAST = PresetConfig(
    n_folds=3, min_holdout_rows=4000, width_factor=0.5, epoch_factor=0.5, round_factor=0.5
)
TABLE_PRESETS = {
    "fast": _FAST,
    "default": PresetConfig(n_folds=3, min_holdout_rows=12_000, n_small_table_folds=6),
    "best": PresetConfig(
        n_folds=6, min_holdout_rows=100_000, width_factor=1.5, epoch_factor=3, round_factor=1.5
    ),
}
# Even small images have thousands of patch features, so they count as dense.
PATCH_PRESETS = {
    "fast": replace(_FAST, min_holdout_rows=MIN_DENSE_ROWS),
    "default": PresetConfig(n_folds=4, min_holdout_rows=MIN_DENSE_ROWS),
    "best": PresetConfig(n_folds=8, min_holdout_rows=50_000, round_factor=2),
}
PAPER_PRESETS = {
    "fast": replace(_FAST, min_holdout_rows=30_000),
    "default": PresetConfig(n_folds=4, min_holdout_rows=30_000),
    "best": PresetConfig(n_folds=8, min_holdout_rows=30_000, round_factor=2),
}


def configure_cascade_network(inputs: InputProperties) -> TrainingConfig:
    """Use small networks, which suffice beside the trees, except for pixels or many classes."""
    has_many_classes = inputs.n_outputs > MANY_MARGINS and inputs.n_rows < MAX_WIDE_NETWORK_ROWS
    if inputs.is_pixels or has_many_classes:
        return configure_classification_network(inputs)
    is_regression = inputs.n_outputs == 1
    n_steps = 800 if is_regression else 400
    batch_size = int(np.clip(inputs.n_rows // 8, 16, 512 if inputs.n_rows > 50_000 else 256))
    epochs = int(np.clip(n_steps * batch_size / inputs.n_rows, 10, 70))
    return TrainingConfig(
        widths=(48 if is_regression else 64,),
        pretraining=PretrainingConfig(epochs=1, learning_rate=0.05, batch_size=batch_size),
        epochs=epochs,
        learning_rate=0.02,
        batch_size=batch_size,
        dropout=0 if is_regression else 0.1,  # its noise would pass straight into a regression
        weight_decay=0.4,
        n_iter_no_change=max(3, epochs // 5),
    )


@dataclass(frozen=True, kw_only=True)
class CascadeRecipe:
    """The defaults that one task and one value of the parameter `recipe` select."""

    network: NetworkRecipe
    layers: LayerDefaults
    presets: dict[str, PresetConfig] = field(repr=False)
    reads_columns: bool = True  # whether the learners read the input columns beside the features
    uses_networks: bool = True
    uses_feature_search: bool = True  # for arithmetic features and category combinations
    uses_text_model: bool = True
    uses_feature_crosses: bool = True
    uses_linear_model: bool = True
    uses_plain_booster: bool = False
    uses_pairwise_differences: bool = True
    uses_tree_blend: bool = True  # for groups and for duplicate rows
    uses_final_fit: bool = True  # on all rows, after the folds

    def remove_components(self, components: Collection[Component]) -> CascadeRecipe:
        """Return the recipe without `components`."""
        network = self.network
        if "piecewise_linear" in components:
            network = replace(network, n_bins=0)
        flags: dict[str, Any] = {
            f"uses_{component}": False for component in set(components) - {"piecewise_linear"}
        }
        return replace(self, network=network, **flags)


# By task and `NetworkOverrides.recipe_variant`.
RECIPES = {
    ("classification", "modern"): CascadeRecipe(
        network=NetworkRecipe(configure_network=configure_cascade_network, n_bins=8),
        layers=CLASSIFICATION_LAYERS,
        presets=TABLE_PRESETS,
    ),
    ("regression", "modern"): CascadeRecipe(
        network=NetworkRecipe(configure_network=configure_cascade_network, n_bins=16),
        layers=REGRESSION_LAYERS,
        presets=TABLE_PRESETS,
        uses_plain_booster=True,
    ),
}
for _task in ("classification", "regression"):
    # Single pixels add little to the patch features, so the trees only correct the networks.
    RECIPES[_task, "patches"] = CascadeRecipe(
        network=DBN_RECIPES[_task, "patches"],
        layers=PATCH_LAYERS,
        presets=PATCH_PRESETS,
        reads_columns=False,
        uses_linear_model=False,
        uses_pairwise_differences=False,
    )
    RECIPES[_task, "paper"] = CascadeRecipe(
        network=DBN_RECIPES[_task, "paper"],
        layers=PAPER_LAYERS,
        presets=PAPER_PRESETS,
        reads_columns=False,
        uses_text_model=False,
        uses_feature_crosses=False,
        uses_linear_model=False,
        uses_pairwise_differences=False,
        uses_tree_blend=False,
        uses_final_fit=False,
    )
