"""The jackknife of a score over blocks of the test rows of one split."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dbcascade.model_selection.protocols import Protocol
from dbcascade.utils.arrays import Array

MIN_BLOCKS = 5
MAX_BLOCKS = 20
MIN_CONSECUTIVE_ROWS = 25  # per block of ordered rows, so that blocks are nearly independent


def assign_blocks(
    y_true: Array, group_ids: Array, protocol: Protocol, task: str, metric: str
) -> Array:
    """Return the block index of each row, keeping each group in one block.

    `group_ids` are numbered from 0 in order of first appearance.
    """
    n_groups = group_ids.max() + 1
    if protocol.time_order or (task == "regression" and not protocol.is_random):
        n_blocks = np.clip(len(y_true) // MIN_CONSECUTIVE_ROWS, MIN_BLOCKS, MAX_BLOCKS)
        return group_ids * min(n_blocks, n_groups) // n_groups
    if task == "regression":
        return group_ids % MAX_BLOCKS
    first_indices = np.unique(group_ids, return_index=True)[1]
    group_classes = pd.factorize(y_true[first_indices])[0]
    class_sizes = np.sort(np.bincount(group_classes))
    n_blocks = MAX_BLOCKS
    if metric not in ("accuracy", "log_loss") and len(class_sizes) > 1:
        # For a metric that weights classes equally, the second largest class limits the
        # effective sample size.
        n_blocks = min(n_blocks, class_sizes[-2])
    # Assign the groups round-robin in class order, which stratifies the blocks.
    group_ranks = np.argsort(np.argsort(group_classes, kind="stable"))
    return group_ranks[group_ids] % n_blocks


def compute_pseudovalues(score_rows: Callable[[Array], float], blocks: Array) -> Array:
    """Compute one pseudovalue per block, centered on the score of all the rows.

    `score_rows` takes row indices. The result is empty if there is only one block.
    """
    n_blocks = blocks.max() + 1
    if n_blocks < 2:
        return np.empty(0)
    full_score = score_rows(np.arange(len(blocks)))
    leave_one_out = np.array(
        [score_rows(np.flatnonzero(blocks != block)) for block in range(n_blocks)]
    )
    return full_score + (n_blocks - 1) * (leave_one_out.mean() - leave_one_out)
