"""The benchmark's datasets and models, and the number of fits for each pair."""

from dataclasses import dataclass, field
from typing import Any

from dbcascade.datasets.catalog import ARENA, CATALOG

CLASSIC_DATASETS = [
    *("breast_cancer", "dermatology", "chess", "arrhythmia", "waveform", "pendigits", "magic"),
    *("german", "spambase", "vehicle", "satimage", "contraceptive", "hypothyroid", "phoneme"),
]
# The half of the TabArena datasets on which the defaults were tuned.
DEVELOPMENT_DATASETS = [
    "airfoil_self_noise",
    "amazon_employee_access",
    "bank_customer_churn",
    "churn",
    "coil2000_insurance_policies",
    "credit_g",
    "diamonds",
    "healthcare_insurance_expenses",
    "heloc",
    "houses",
    "hr_analytics_job_change_of_data_scientists",
    "is_this_a_good_customer",
    "maternal_health_risk",
    "polish_companies_bankruptcy",
    "seismic_bumps",
    "students_dropout_and_academic_success",
    "website_phishing",
    "wine_quality",
]
EVALUATION_DATASETS = [name for name in ARENA if name not in DEVELOPMENT_DATASETS]
ARENA_DATASETS = DEVELOPMENT_DATASETS + EVALUATION_DATASETS
SHIFTED_DIGITS = "shifted_digits"
IMAGE_DATASETS = ["mnist", "fashion_mnist", "usps", "cifar10", SHIFTED_DIGITS]
# The shape of the training rows of each generated dataset, on which only fit time is compared.
GENERATED_SHAPES = {"generated_500": (500, 20), "generated_20000": (20_000, 20)}
# With its many classes and categories, one CatBoost fit on mic takes longer than all others.
CATBOOST_DATASETS = [name for name in ARENA_DATASETS if name != "mic"]

ARENA_TEST_SIZE = 1 / 3
CLASSIC_TEST_SIZE = 0.3
# Datasets with at least this many rows get fewer splits.
LARGE_ARENA_ROWS = 10_000
LARGE_CLASSIC_ROWS = 2000
N_SEEDS = 3  # for the datasets with a fixed split


@dataclass(frozen=True)
class ModelSpec:
    """A model's title in the tables, and the `kind` and `params` from which worker.py builds it."""

    title: str
    kind: str
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def uses_dbcascade(self) -> bool:
        return self.kind in ("cascade", "dbns_only", "linear", "mlp")


CASCADE = ModelSpec("dbcascade", "cascade")
XGBOOST = ModelSpec("XGBoost", "xgboost")
LIGHTGBM = ModelSpec("LightGBM", "lightgbm")
CATBOOST = ModelSpec("CatBoost", "catboost")
DEEP_FOREST = ModelSpec("Deep Forest", "deep_forest")
REALMLP = ModelSpec("RealMLP", "realmlp")
# Stacking, and the trial fit that decides on it, would use most of a limit of seconds or minutes.
AUTOGLUON = ModelSpec(
    "AutoGluon",
    "autogluon",
    {"presets": "best_quality", "num_stack_levels": 0, "dynamic_stacking": False},
)
AUTOGLUON_TIME_FACTOR = 10  # its time limit, over the default cascade's fit time
# TabArena's default CatBoost is AutoGluon's CatBoost model, bagged over 8 folds.
BAGGED_CATBOOST = ModelSpec(
    "Bagged CatBoost",
    "autogluon",
    {
        "hyperparameters": {"CAT": {}},
        "num_bag_folds": 8,
        "fit_weighted_ensemble": False,
        "calibrate": False,
    },
)
REFERENCE = ModelSpec("Bagged LightGBM", "bagged_lightgbm")
SIMPLE_BASELINES = [ModelSpec("Linear model", "linear"), ModelSpec("MLP", "mlp")]
ARENA_BASELINES = [REFERENCE, XGBOOST, CATBOOST, *SIMPLE_BASELINES]
SLOW_PEERS = [BAGGED_CATBOOST, REALMLP, AUTOGLUON]
CLASSIC_MODELS = [CASCADE, XGBOOST, LIGHTGBM, CATBOOST, DEEP_FOREST, *SIMPLE_BASELINES]
ABLATIONS = [
    ModelSpec("No pre-training", "cascade", {"pretrain_epochs": 0}),
    ModelSpec("No feature selection", "cascade", {"share_kept": 1}),
    ModelSpec("Network features only", "cascade", {"original_columns": False}),
    ModelSpec("One layer", "cascade", {"n_layers": 1}),
    ModelSpec("No networks", "cascade", {"without": ["networks"]}),
    ModelSpec("DBNs only", "dbns_only"),
    ModelSpec("No piecewise-linear encoding", "cascade", {"without": ["piecewise_linear"]}),
    ModelSpec("No feature-cross model", "cascade", {"without": ["feature_crosses"]}),
    ModelSpec("No fallback models", "cascade", {"without": ["linear_model", "plain_booster"]}),
    ModelSpec("No pairwise differences", "cascade", {"without": ["pairwise_differences"]}),
    ModelSpec("No trees for duplicate rows", "cascade", {"without": ["tree_blend"]}),
    ModelSpec("No final fit", "cascade", {"without": ["final_fit"]}),
    ModelSpec("With keep_rows", "cascade", {"keep_rows": True}),
    ModelSpec("No engineered-feature search", "cascade", {"without": ["feature_search"]}),
]
IMAGE_ABLATIONS = [
    ModelSpec("dbcascade, no augmentation", "cascade", {"augment": False}),
    ModelSpec("dbcascade, random filters", "cascade", {"pretrain_epochs": 0}),
    ModelSpec("dbcascade, raw pixels", "cascade", {"scan": False}),
]
BEST_CASCADE = ModelSpec("dbcascade, best", "cascade", {"preset": "best"})
PRESETS = [ModelSpec("dbcascade, fast", "cascade", {"preset": "fast"}), BEST_CASCADE]

type FitPlan = list[tuple[ModelSpec, int]]


def count_splits(dataset_name: str) -> int:
    """Return the number of random train/test splits of a tabular dataset."""
    n_rows = CATALOG[dataset_name].shape[0]
    if dataset_name in ARENA:
        return 3 if n_rows < LARGE_ARENA_ROWS else 1
    return 10 if n_rows < LARGE_CLASSIC_ROWS else 3


def plan_fits(dataset_name: str) -> FitPlan:
    """List each model with its number of splits, or of seeds for a fixed split."""
    if dataset_name in GENERATED_SHAPES:
        return [(CASCADE, N_SEEDS), (CATBOOST, N_SEEDS)]
    if dataset_name in IMAGE_DATASETS:
        single_seed_models = [*IMAGE_ABLATIONS, XGBOOST, LIGHTGBM, DEEP_FOREST]
        return [(CASCADE, N_SEEDS)] + [(model, 1) for model in single_seed_models]

    n_splits = count_splits(dataset_name)
    if dataset_name not in ARENA:
        return [(model, n_splits) for model in CLASSIC_MODELS]

    models = [CASCADE, *ARENA_BASELINES]
    if dataset_name not in CATBOOST_DATASETS:
        models.remove(CATBOOST)
    if dataset_name in DEVELOPMENT_DATASETS:
        models += ABLATIONS
    return [(model, n_splits) for model in models] + [(preset, 1) for preset in PRESETS]
