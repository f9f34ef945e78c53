"""The Bayesian bootstrap of scores over groups of rows."""

import numpy as np
import pandas as pd

from dbcascade.metrics import functions
from dbcascade.utils.arrays import Array


def draw_bootstrap_weights(
    group_ids: Array, sample_weight: Array | None, rng: np.random.Generator
) -> Array:
    """Multiply each row's weight by an exponential draw for its group. Group ids start at 0."""
    weights = rng.exponential(size=group_ids.max() + 1)[group_ids]
    return weights if sample_weight is None else weights * sample_weight


def bootstrap_label_scores(
    y_true: Array,
    y_pred: Array,
    group_ids: Array,
    n_draws: int,
    rng: np.random.Generator,
    sample_weight: Array | None,
) -> pd.DataFrame:
    """Bootstrap with the Jeffreys prior: half a correct and half an incorrect row per draw.

    The prior keeps a few error-free rows from giving an interval of 100% to 100%. Its class is
    drawn uniformly, because the recall of a rare class is the most uncertain.
    """
    codes, classes = pd.factorize(np.concatenate([y_true, y_pred]))
    y_true, y_pred = np.split(codes, 2)
    n_classes = max(2, len(classes))
    entry_true, entry_pred, entry_indices = functions.find_confusion_entries(
        y_true, y_pred, n_classes
    )
    entry_weights = [
        np.bincount(entry_indices, draw_bootstrap_weights(group_ids, sample_weight, rng))
        for _ in range(n_draws)
    ]
    prior_true = rng.choice(np.unique(y_true), (n_draws, 1))
    prior_incorrect = (prior_true + rng.integers(1, n_classes, (n_draws, 1))) % n_classes
    prior_weights = rng.gamma(0.5, size=(n_draws, 2))
    if sample_weight is not None:  # the weight of one row of Kish's effective sample
        prior_weights *= np.average(sample_weight, weights=sample_weight)
    scores = functions.compute_label_scores(
        np.hstack([np.tile(entry_true, (n_draws, 1)), prior_true, prior_true]),
        np.hstack([np.tile(entry_pred, (n_draws, 1)), prior_true, prior_incorrect]),
        n_classes,
        np.hstack([entry_weights, prior_weights]),
    )
    return pd.DataFrame(scores)
