"""Training of one booster for a fixed number of rounds, without validation rows."""

from typing import Any

import numpy as np

from dbcascade.boosting.base import BoosterData, BoostingLibrary, get_trainer_class
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.utils.arrays import Array
from dbcascade.utils.deadlines import is_deadline_exceeded


def fit_trees(
    params: dict[str, Any],
    n_rounds: int,
    data: BoosterData,
    categorical_indices: list[int],
    *,
    library: BoostingLibrary = "lightgbm",
    device: str = "cpu",
) -> TreeArrays | None:
    """Return the trees that add to `data.initial_predictions`, or None if there is no split."""
    if not np.ptp(data.targets.values) or not data.matrix.shape[1]:
        return None
    trainer = get_trainer_class(library)(params, data, None, categorical_indices, device=device)
    has_split = False
    for round_index in range(n_rounds):
        has_split |= trainer.update()
        if is_deadline_exceeded():
            n_rounds = round_index + 1
            break
    return trainer.to_tree_arrays(n_rounds) if has_split else None


def predict_raw(trees: TreeArrays | None, data: BoosterData) -> Array:
    """Return the raw predictions for `data`: its initial predictions plus those of any `trees`."""
    assert data.initial_predictions is not None
    if trees is None:
        return data.initial_predictions
    margins = trees.predict_margins(data.matrix)
    return data.initial_predictions + data.targets.objective.from_margins(margins)
