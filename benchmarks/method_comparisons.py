"""Belief rule bases against desdeo-brb, and the dynamic DBN against a grid of fixed-size DBNs."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from benchmarks.pages import NOT_RUN
from benchmarks.timing import time_call
from dbcascade import BRBAdaBoostRegressor, BRBBaggingRegressor, BRBRegressor, run_experiment
from dbcascade.commands.reproduce import PAPERS_DIRECTORY
from dbcascade.datasets.catalog import find_local_file
from dbcascade.datasets.loading import load_dataset
from dbcascade.experiment.results import TrialRecord
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.report.document import Block, Table
from dbcascade.utils.yaml_loader import read_yaml

BRB_PAPER_DIRECTORY = PAPERS_DIRECTORY / "brb"
REPRODUCTIONS_DIRECTORY = Path("results/reproduce").resolve()
DESDEO_TIMEOUT_SECONDS = 30


def _build_desdeo_model(rule_base: RuleBase) -> Any:
    """Build a desdeo-brb model whose initial rules are `rule_base`."""
    from desdeo_brb import BRBModel, models

    n_rules = len(rule_base.rule_weights)
    rules = models.RuleBase(
        precedent_referential_values=rule_base.reference_values,
        consequent_referential_values=rule_base.utilities,
        belief_degrees=rule_base.beliefs,
        rule_weights=rule_base.rule_weights / rule_base.rule_weights.sum(),
        attribute_weights=np.tile(rule_base.attribute_weights, (n_rules, 1)),
        rule_antecedent_indices=np.array(list(np.ndindex(rule_base.shape))),
    )
    return BRBModel(rule_base.reference_values, rule_base.utilities, rules)


def _fit_desdeo_model(model: Any, X: np.ndarray, y: np.ndarray) -> None:
    deadline = monotonic() + DESDEO_TIMEOUT_SECONDS

    def check_deadline(*_: object) -> None:
        if monotonic() > deadline:
            raise StopIteration

    model.fit(X, y, callback=check_deadline)


def _compare_rule_bases(
    dataset_name: str, params: dict[str, Any], ensemble_class: type, train_stride: int
) -> list[list[str]]:
    """Train each model on every `train_stride`-th row, and score it on all rows."""
    dataset = load_dataset(dataset_name)
    X, y = dataset.table, dataset.labels

    def measure_model(
        title: str, fit: Callable[..., object], predict: Callable[..., Any], X: Any
    ) -> list[str]:
        fit_seconds = time_call(partial(fit, X[::train_stride], y[::train_stride]))
        mse = np.mean((predict(X) - y) ** 2)
        return [dataset_name, title, f"{mse:.4g}", f"{mse**0.5:.4g}", f"{fit_seconds:.2f}"]

    rows = []
    for estimator_class in (BRBRegressor, ensemble_class):
        model = estimator_class(**params, random_state=0)
        rows.append(measure_model(estimator_class.__name__, model.fit, model.predict, X))
    if not find_spec("desdeo_brb"):
        return [*rows, [dataset_name, "desdeo-brb", NOT_RUN, "", ""]]

    model = _build_desdeo_model(BRBRegressor(**params).first_base(X, y))
    fit = partial(_fit_desdeo_model, model)
    return [*rows, measure_model("desdeo-brb", fit, model.predict_values, X.to_numpy(float))]


def _measure_rule_inference(params: dict[str, Any]) -> str:
    dataset = load_dataset("oil_pipeline")
    model = BRBRegressor(**params, max_iter=0).fit(dataset.table, dataset.labels)
    X = dataset.table.sample(10**6, replace=True, random_state=0)
    seconds = time_call(partial(model.predict, X), repeats=2)
    return f"Inference for 1,000,000 rows with the 56-rule base takes {seconds:.2f} s."


def measure_rule_bases() -> Iterator[Block]:
    BRBRegressor(max_iter=1).fit([[0], [1]], [0, 1])  # warm-up, to exclude imports from the timings
    params = {"rules": BRB_PAPER_DIRECTORY / "rules/multimodal.yaml"}
    rows = _compare_rule_bases("multimodal", params, BRBAdaBoostRegressor, train_stride=10)
    expert_rules_path = find_local_file("oil_expert_rules")
    if expert_rules_path:
        experiment = read_yaml(BRB_PAPER_DIRECTORY / "2-pipeline.yaml")
        params = experiment["models"][1]["params"] | {"rules": expert_rules_path}
        rows += _compare_rule_bases("oil_pipeline", params, BRBBaggingRegressor, train_stride=1)
    yield (
        "All models start from the same rule base. On multimodal they are trained on every tenth "
        "point and scored on all 10,000. On oil_pipeline they are trained and scored on all rows, "
        "as in the paper. desdeo-brb is stopped at its first iteration after "
        f"{DESDEO_TIMEOUT_SECONDS} s."
    )
    yield Table("", ["Dataset", "Model", "MSE", "RMSE", "Fit (s)"], rows, n_label_columns=2)
    if expert_rules_path:
        yield _measure_rule_inference(params)


def _format_dynamic_dbn_row(dataset_name: str, trials: dict[str, TrialRecord]) -> list[str]:
    """Compare the dynamic DBN with the most accurate fixed-size DBN in `trials`, keyed by model."""
    dynamic_trial = trials["dynamic_dbn"]
    grid_trials = [trial for model, trial in trials.items() if model.startswith("dbn")]
    best_grid_trial = max(grid_trials, key=lambda trial: trial["accuracy"])

    # The paired accuracy difference of each test row, in percentage points.
    differences = np.zeros(dynamic_trial["test_rows"])
    differences[best_grid_trial["wrong"]] += 100
    differences[dynamic_trial["wrong"]] -= 100
    standard_error = differences.std(ddof=1) / len(differences) ** 0.5

    grid_seconds = sum(trial["fit_seconds"] for trial in grid_trials)
    overhead_seconds = sum(layer["bookkeeping_seconds"] for layer in dynamic_trial["growth"])
    training_seconds = sum(layer["training_seconds"] for layer in dynamic_trial["growth"])
    row = [dataset_name]
    for trial in (dynamic_trial, best_grid_trial):
        row += ["-".join(map(str, trial["widths"])), f"{trial['accuracy']:.2%}"]
    return [
        *row,
        f"{differences.mean():+.2f} ± {standard_error:.2f}",
        f"{dynamic_trial['fit_seconds'] / grid_seconds:.2f}",
        f"{overhead_seconds / training_seconds:.0%}",
    ]


def measure_dynamic_dbn() -> Iterator[Block]:
    """Run or resume the paper's comparison experiment, and summarize its first split."""
    experiment_name = "dynamic_dbn/1-comparison"
    results = run_experiment(
        PAPERS_DIRECTORY / f"{experiment_name}.yaml", out=REPRODUCTIONS_DIRECTORY / experiment_name
    )
    first_trials: dict[str, dict[str, TrialRecord]] = {}
    for (dataset_name, model_name), trials in results.finished_trials.items():
        first_trials.setdefault(dataset_name, {})[model_name] = trials[0]
    rows = [
        _format_dynamic_dbn_row(name, first_trials[name]) for name in results.manifest["datasets"]
    ]
    yield (
        "The datasets are those of the reproduction, with 10,000 training rows of MNIST and 5,000 "
        "of CIFAR-10. The best of the grid's six fixed-size DBNs is selected by test score, which "
        "favors it. The difference is in percentage points, with its paired standard error. Each "
        "fit uses one core. Growth overhead is the time that growth adds to the RBM epochs."
    )
    header = ["Dataset", "Dynamic widths", "Accuracy", "Best fixed widths", "Accuracy"]
    yield Table("", [*header, "Difference", "Time / grid time", "Growth overhead"], rows)
