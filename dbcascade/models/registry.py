"""The registry of model kinds, which experiments and commands refer to by name."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal, NamedTuple

from dbcascade.utils.errors import InputError, format_items, format_unknown_name


class ModelKind(NamedTuple):
    """One entry of the registry. Classes are given by name, so listing the kinds imports none."""

    description: str
    module: str  # relative to this package; its top-level package defines `STORED_TYPES`
    classifier: str | None = None
    regressor: str | None = None
    optional_dependency: str | None = None  # a package, and the extra of that name

    @property
    def class_names(self) -> dict[str, str]:
        """The name of the estimator class for each supported task."""
        names = {"classification": self.classifier, "regression": self.regressor}
        return {task: name for task, name in names.items() if name}


MODEL_KINDS = {
    "cascade": ModelKind(
        "three DBNs, feature selection, a boosting cascade and a vote",
        "cascade.estimators",
        "DeepBeliefCascadeClassifier",
        "DeepBeliefCascadeRegressor",
    ),
    "dbn": ModelKind("one deep belief network", "dbn.estimators", "DBNClassifier", "DBNRegressor"),
    "dbn_xgboost": ModelKind(
        "XGBoost on one DBN's last hidden layer",
        "baselines.boosters",
        "DBNXGBoostBaseline",
        "DBNXGBoostRegressionBaseline",
    ),
    "fuzzy_ensemble": ModelKind(
        "local DBNs on a fuzzy partition", "fuzzy.ensemble", "FuzzyEnsembleDBNClassifier"
    ),
    "dynamic_dbn": ModelKind(
        "a DBN that selects its own width and depth",
        "dynamic_dbn.estimator",
        "DynamicDBNClassifier",
    ),
    "denoising_autoencoder": ModelKind(
        "a stacked denoising autoencoder", "dbn.autoencoder", "DenoisingAutoencoderClassifier"
    ),
    "fuzzy_network": ModelKind(
        "a small network on bell membership functions", "fuzzy.network", "FuzzyNeuralClassifier"
    ),
    "brb": ModelKind(
        "a belief rule base", "belief_rules.estimators", "BRBClassifier", "BRBRegressor"
    ),
    "brb_bagging": ModelKind(
        "bagged rule bases", "belief_rules.ensembles", regressor="BRBBaggingRegressor"
    ),
    "brb_adaboost": ModelKind(
        "boosted rule bases", "belief_rules.ensembles", regressor="BRBAdaBoostRegressor"
    ),
    "xgboost": ModelKind(
        "XGBoost with its default hyperparameters",
        "baselines.boosters",
        "XGBoostBaseline",
        "XGBoostRegressionBaseline",
    ),
    "gbdt": ModelKind(
        "LightGBM with its default hyperparameters",
        "baselines.boosters",
        "GBDTBaseline",
        "GBDTRegressionBaseline",
    ),
    "catboost": ModelKind(
        "CatBoost with its default hyperparameters; needs the catboost extra",
        "baselines.catboost_baseline",
        "CatBoostBaseline",
        "CatBoostRegressionBaseline",
        optional_dependency="catboost",
    ),
    "random_forest": ModelKind(
        "scikit-learn's random forest",
        "baselines.sklearn_baselines",
        "RandomForestBaseline",
        "RandomForestRegressionBaseline",
    ),
    "mlp": ModelKind(
        "scikit-learn's multi-layer perceptron",
        "baselines.sklearn_baselines",
        "MLPBaseline",
        "MLPRegressionBaseline",
    ),
    "logistic": ModelKind(
        "scikit-learn's logistic regression", "baselines.sklearn_baselines", "LogisticBaseline"
    ),
    "ridge": ModelKind(
        "scikit-learn's ridge regression", "baselines.sklearn_baselines", regressor="RidgeBaseline"
    ),
}
_OTHER_TASK = {"classification": "regression", "regression": "classification"}


def collect_stored_types() -> dict[str, str]:
    """Return the `module:Class` of each model file tag that a model package defines."""
    locations = {}
    for name in {kind.module.partition(".")[0] for kind in MODEL_KINDS.values()}:
        package = import_module(f"{__package__}.{name}")
        for tag, location in getattr(package, "STORED_TYPES", {}).items():
            locations[tag] = f"{package.__name__}.{location}"
    return locations


def get_estimator_classes(kind: str) -> dict[str, Any]:
    """Import and return the estimator class of `kind` for each supported task."""
    if kind not in MODEL_KINDS:
        raise InputError(format_unknown_name("model kind", kind, MODEL_KINDS))
    module = import_module(f"{__package__}.{MODEL_KINDS[kind].module}")
    return {task: getattr(module, name) for task, name in MODEL_KINDS[kind].class_names.items()}


def get_optional_versions(kinds: Iterable[str]) -> dict[str, str]:
    """Return the installed version of each optional package that `kinds` need."""
    versions = {}
    for package in filter(None, (MODEL_KINDS[kind].optional_dependency for kind in kinds)):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            raise InputError(
                f"{package} is not installed; install it, or dbcascade's {package} extra"
            ) from None
    return versions


def _get_class_parameters(estimator_class: Any) -> set[str]:
    return {parameter.name for parameter in fields(estimator_class)}


def get_parameter_names(kind: str) -> set[str]:
    """Return the parameters that `kind` accepts for either task."""
    return set().union(*map(_get_class_parameters, get_estimator_classes(kind).values()))


def infer_implied_task(
    models: Iterable[tuple[str, Iterable[str]]],
) -> Literal["classification", "regression"] | None:
    """Return the task that supports all (kind, parameter names) in `models`, if only one does."""
    tasks = set(_OTHER_TASK)
    for kind, names in models:
        classes = get_estimator_classes(kind)
        tasks &= {task for task, cls in classes.items() if _get_class_parameters(cls) >= set(names)}
    if len(tasks) != 1:
        return None
    return "regression" if "regression" in tasks else "classification"


def check_kind_parameters(kind: str, params: Mapping[str, Any]) -> None:
    """Raise `InputError`, before any data is read, if `params` are invalid for both tasks."""
    first_task = next(iter(get_estimator_classes(kind)))
    get_optional_versions([kind])
    build_estimator(kind, params, infer_implied_task([(kind, params)]) or first_task)


def build_estimator(kind: str, params: Mapping[str, Any], task: str) -> Any:
    """Return an unfitted estimator, after validating the name and value of each of `params`."""
    from dbcascade.base.parameters import parse_parameters  # loads NumPy, which `list` avoids

    classes = get_estimator_classes(kind)
    other_task = _OTHER_TASK[task]
    if task not in classes:
        alternatives = [name for name, entry in MODEL_KINDS.items() if task in entry.class_names]
        raise InputError(
            f"the task is {task}, but {kind} supports only {other_task}; use a kind such as "
            f"{format_items(alternatives, 4)}, or set task to {other_task}"
        )
    other_task_parameters = get_parameter_names(kind) - _get_class_parameters(classes[task])
    if names := sorted(other_task_parameters.intersection(params)):
        raise InputError(
            f"the task is {task}, but {names[0]} is only for {other_task}; remove that parameter, "
            f"or set task to {other_task}"
        )
    return classes[task](**parse_parameters(classes[task], params))


def sample_hyperparameters(
    kind: str, count: int, fixed: Collection[str], seed: int
) -> list[dict[str, Any]]:
    """Return up to `count` candidates for `tune`, the defaults first, leaving `fixed` alone."""
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    search_space = next(iter(get_estimator_classes(kind).values()))._search_space
    if not search_space:
        raise InputError(
            f"{kind} has no built-in search space for tune; give it a grid with select: validation"
        )
    space = {name: values for name, values in search_space.items() if name not in fixed}
    if not space or count == 1:
        return [{}]
    n_samples = min(count - 1, len(ParameterGrid(space)))
    samples = ParameterSampler(space, n_samples, random_state=seed)
    return [{}, *({name: sample[name] for name in space} for sample in samples)]


def set_unset_params(estimator: Any, **values: Any) -> Any:
    """Set each parameter in `values` that `estimator`, or a nested estimator, leaves at None."""
    updates = {}
    for path, current_value in estimator.get_params().items():
        name = path.rsplit("__", 1)[-1]
        if current_value is None and name in values:
            updates[path] = values[name]
    return estimator.set_params(**updates)
