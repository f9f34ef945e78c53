"""The default hyperparameters of each named learner, and which learners make up each layer."""

from dataclasses import dataclass
from typing import Any, Literal

from dbcascade.boosting.base import BoostingLibrary

# Target means of single categories, those and of category combinations, or arithmetic features.
EngineeredFeatureName = Literal["target_means", "combinations", "arithmetic"]


@dataclass(frozen=True, kw_only=True)
class LearnerDefaults:
    """A learner's hyperparameters before they are adapted to the size of the data."""

    library: BoostingLibrary
    params: dict[str, Any]
    warm_start: bool = False
    max_column_fraction: float = 0.5  # that one tree samples
    engineered_features: EngineeredFeatureName | None = None
    max_rounds: int = 400
    n_iter_no_change: int = 8
    # If set, a small table gets fewer leaves and bins than `params` say, which saves time.
    rows_per_leaf: int | None = None


def _make_xgboost_params(**params: Any) -> dict[str, Any]:
    return {"subsample": 0.8} | params


def _make_lightgbm_params(**params: Any) -> dict[str, Any]:
    return {"lambda_l2": 1, "min_data_in_bin": 1} | params


LEARNERS = {
    "xgboost_deep": LearnerDefaults(
        library="xgboost",
        params=_make_xgboost_params(
            learning_rate=0.15,
            max_depth=8,
            max_bin=128,
            min_child_weight=0.3,
            colsample_bynode=0.35,
        ),
        engineered_features="target_means",
        rows_per_leaf=2,
    ),
    "xgboost_shallow": LearnerDefaults(
        library="xgboost",
        params=_make_xgboost_params(
            learning_rate=0.3, max_depth=4, max_bin=256, colsample_bynode=0.6
        ),
    ),
    "xgboost_combinations": LearnerDefaults(
        library="xgboost",
        params=_make_xgboost_params(
            learning_rate=0.22, max_depth=3, max_bin=256, colsample_bynode=0.6, reg_lambda=5
        ),
        engineered_features="combinations",
    ),
    # Greedy splits locate discontinuities; random splits (extra trees) are faster and smoother.
    "lightgbm_greedy": LearnerDefaults(
        library="lightgbm",
        params=_make_lightgbm_params(
            learning_rate=0.1, num_leaves=31, max_bin=255, min_data_in_leaf=20
        ),
    ),
    "lightgbm_extra_trees": LearnerDefaults(
        library="lightgbm",
        params=_make_lightgbm_params(
            learning_rate=0.15, num_leaves=48, max_bin=127, min_data_in_leaf=3, extra_trees=True
        ),
    ),
    # Path smoothing shrinks a small leaf toward its parent, so the trees can be large.
    "lightgbm_arithmetic": LearnerDefaults(
        library="lightgbm",
        params=_make_lightgbm_params(
            learning_rate=0.18,
            num_leaves=127,
            max_bin=255,
            min_data_in_leaf=3,
            path_smooth=10,
            lambda_l2=2,
            feature_fraction_bynode=0.5,
            cat_smooth=30,
            cat_l2=30,
        ),
        max_column_fraction=0.7,
        engineered_features="arithmetic",
        rows_per_leaf=50,
    ),
    "lightgbm_combinations": LearnerDefaults(
        library="lightgbm",
        params=_make_lightgbm_params(
            learning_rate=0.15, num_leaves=48, max_bin=127, min_data_in_leaf=4, extra_trees=True
        ),
        max_column_fraction=0.6,
        engineered_features="combinations",
        n_iter_no_change=10,
        rows_per_leaf=200,
    ),
    # A warm-started learner fits only the residuals of the blend, so its trees are small.
    "xgboost_warm": LearnerDefaults(
        library="xgboost",
        params=_make_xgboost_params(learning_rate=0.1, max_depth=3, max_bin=32, min_child_weight=3),
        warm_start=True,
        max_column_fraction=0.3,
        n_iter_no_change=4,
    ),
    "lightgbm_warm": LearnerDefaults(
        library="lightgbm",
        params=_make_lightgbm_params(
            learning_rate=0.1, num_leaves=8, max_bin=31, min_data_in_leaf=20
        ),
        warm_start=True,
        max_column_fraction=0.3,
        n_iter_no_change=4,
    ),
}

LearnerNames = tuple[str, str, str, str]

_COLD = ("xgboost_deep", "xgboost_shallow", "lightgbm_greedy", "lightgbm_extra_trees")
_HIGH_COST_COLD = (
    "xgboost_deep",
    "xgboost_shallow",
    "lightgbm_extra_trees",
    "lightgbm_extra_trees",
)
_WARM = ("xgboost_warm", "xgboost_warm", "lightgbm_warm", "lightgbm_warm")
# XGBoost bins every column however few it samples, so both of its learners are warm-started.
_HIGH_COST_MIXED = ("xgboost_warm", "xgboost_warm", "lightgbm_extra_trees", "lightgbm_warm")
_WITH_FEATURE_SEARCH = (
    "xgboost_deep",
    "xgboost_combinations",
    "lightgbm_arithmetic",
    "lightgbm_combinations",
)


@dataclass(frozen=True, kw_only=True)
class LayerDefaults:
    """The learners of the first layer in each situation, and of the later layers."""

    with_networks: LearnerNames  # must blend them in, since no other layer may follow
    without_networks: LearnerNames  # also if the networks join the blend only in layer 2
    # For long and wide data, where training from the prior is slow.
    high_cost_with_networks: LearnerNames
    high_cost_without_networks: LearnerNames
    with_feature_search: LearnerNames | None = None
    later: LearnerNames | None = None  # None repeats the first layer
    always_defers_blend: bool = False  # whether the networks join in layer 2, if there is one


CLASSIFICATION_LAYERS = LayerDefaults(
    with_networks=("xgboost_deep", "xgboost_warm", "lightgbm_greedy", "lightgbm_warm"),
    without_networks=_COLD,
    high_cost_with_networks=_HIGH_COST_MIXED,
    high_cost_without_networks=_HIGH_COST_COLD,
    with_feature_search=_WITH_FEATURE_SEARCH,
    later=_WARM,
)
REGRESSION_LAYERS = LayerDefaults(
    with_networks=("xgboost_deep", "xgboost_warm", "lightgbm_arithmetic", "lightgbm_warm"),
    without_networks=_WITH_FEATURE_SEARCH,
    high_cost_with_networks=_HIGH_COST_MIXED,
    high_cost_without_networks=_HIGH_COST_COLD,
    with_feature_search=_WITH_FEATURE_SEARCH,
    always_defers_blend=True,
    later=_WARM,
)
PATCH_LAYERS = LayerDefaults(
    with_networks=_WARM,
    without_networks=_WARM,
    high_cost_with_networks=_WARM,
    high_cost_without_networks=_WARM,
)
PAPER_LAYERS = LayerDefaults(
    with_networks=_COLD,
    without_networks=_COLD,
    high_cost_with_networks=_HIGH_COST_COLD,
    high_cost_without_networks=_HIGH_COST_COLD,
)
