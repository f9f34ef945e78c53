"""Losses, monotonic constraints and wrong targets. Run with `python -m benchmarks.regression`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import gmean
from sklearn.metrics import mean_pinball_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.pages import RESULTS_PAGE
from benchmarks.suite import ARENA_TEST_SIZE
from dbcascade import DeepBeliefCascadeClassifier, DeepBeliefCascadeRegressor
from dbcascade.datasets.catalog import ARENA, find_local_file
from dbcascade.report.document import Block, Table

QUANTILE = 0.9
MONOTONIC_DATASETS = ["heloc", "houses"]
MIN_CONSTRAINED_CORRELATION = 0.1
WRONG_TARGET_DATASETS = ["airfoil_self_noise", "healthcare_insurance_expenses"]
WRONG_TARGET_FACTORS = [10, 100, 1e6]


def split_dataset(name: str) -> list[Any]:
    """Return `X_train, X_test, y_train, y_test`, with categories and names that LightGBM reads."""
    X = pd.read_csv(find_local_file(name))
    y = X.pop("class")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X.columns = X.columns.str.replace(r"\W", "_", regex=True)
    return train_test_split(X, y, test_size=ARENA_TEST_SIZE, random_state=0)


def _measure_loss_row(name: str) -> list[float]:
    X_train, X_test, y_train, y_test = split_dataset(name)
    ratios = []
    for quantile, objective in [(0.5, "l1"), (QUANTILE, "quantile")]:
        cascade = DeepBeliefCascadeRegressor(loss="quantile", quantile=quantile, random_state=0)
        peer = LGBMRegressor(objective=objective, alpha=quantile, verbose=-1)
        y_pred, y_peer = (model.fit(X_train, y_train).predict(X_test) for model in (cascade, peer))
        peer_loss = mean_pinball_loss(y_test, y_peer, alpha=quantile)
        ratios.append(mean_pinball_loss(y_test, y_pred, alpha=quantile) / peer_loss)
    return [*ratios, np.mean(y_test <= y_pred)]


def measure_losses() -> Iterator[Block]:
    names = [name for name in ARENA if ARENA[name].task == "regression" and find_local_file(name)]
    results = {name: _measure_loss_row(name) for name in names}
    results["Geometric mean"] = gmean(list(results.values()))
    yield (
        "The cascade's test loss over that of default LightGBM with the same objective, on one "
        "split of each TabArena regression dataset."
    )
    header = ["Dataset", "MAE", f"Pinball loss at {QUANTILE}", "Targets below that prediction"]
    rows = [[name, *(f"{value:.3f}" for value in values)] for name, values in results.items()]
    yield Table("", header, rows)


def _measure_monotonic_row(name: str) -> list[str]:
    X_train, X_test, y_train, y_test = split_dataset(name)
    is_regression = ARENA[name].task == "regression"
    if not is_regression:
        y_train, y_test = y_train == y_train.max(), y_test == y_train.max()
    correlations = X_train.select_dtypes("number").corrwith(y_train, method="spearman")
    signs = np.sign(correlations[abs(correlations) >= MIN_CONSTRAINED_CORRELATION]).astype(int)
    cascade_class = DeepBeliefCascadeRegressor if is_regression else DeepBeliefCascadeClassifier
    peer_class = LGBMRegressor if is_regression else LGBMClassifier
    cascade = cascade_class(monotonic_cst=signs.to_dict(), random_state=0)
    peer = peer_class(monotone_constraints=[signs.get(column, 0) for column in X_train], verbose=-1)

    def measure_score(model: Any) -> float:
        model.fit(X_train, y_train)
        if is_regression:
            return root_mean_squared_error(y_test, model.predict(X_test))
        return 1 - roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])

    ratio = measure_score(cascade) / measure_score(peer)
    return [name, f"{len(signs)} of {X_train.shape[1]}", f"{ratio:.3f}"]


def measure_monotonic_constraints() -> Iterator[Block]:
    yield (
        "The cascade's score over that of default LightGBM with the same monotonic constraints: "
        "on each column whose rank correlation with the training target is at least "
        f"{MIN_CONSTRAINED_CORRELATION}, in that direction."
    )
    rows = [_measure_monotonic_row(name) for name in MONOTONIC_DATASETS if find_local_file(name)]
    yield Table("", ["Dataset", "Constrained columns", "Score ratio"], rows)


def _measure_wrong_target_row(name: str) -> list[str]:
    X_train, X_test, y_train, y_test = split_dataset(name)
    errors = []
    for factor in [1, *WRONG_TARGET_FACTORS]:
        targets = y_train.to_numpy(float, copy=True)
        targets[targets.argsort()[len(targets) // 2]] *= factor
        model = DeepBeliefCascadeRegressor(random_state=0).fit(X_train, targets)
        errors.append(root_mean_squared_error(y_test, model.predict(X_test)))
    return [name, *(f"{error / errors[0]:.3f}" for error in errors[1:])]


def measure_wrong_targets() -> Iterator[Block]:
    yield "Test RMSE after multiplying one training target, the median, over the RMSE before."
    rows = [
        _measure_wrong_target_row(name) for name in WRONG_TARGET_DATASETS if find_local_file(name)
    ]
    yield Table("", ["Dataset", *(f"Times {factor:,.0f}" for factor in WRONG_TARGET_FACTORS)], rows)


def main() -> None:
    blocks = [*measure_losses(), *measure_monotonic_constraints(), *measure_wrong_targets()]
    RESULTS_PAGE.write_section("regression", "python -m benchmarks.regression", blocks)


if __name__ == "__main__":
    main()
