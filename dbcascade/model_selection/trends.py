"""The detection of columns whose drift would mislead a significance test on forward splits."""

import numpy as np
import pandas as pd

from dbcascade.model_selection.protocols import Protocol, encode_ordinal
from dbcascade.utils.arrays import Array

MAX_ROWS = 2000
MIN_EXPLAINED_VARIANCE = 0.1  # of a column's ranks, by a polynomial in time
SINGLE_SPLIT_DEGREE = 5


def find_drifting_columns(
    features: pd.DataFrame, target: pd.Series, order: Array, protocol: Protocol
) -> list[str]:
    """Return the names of the columns that drift over the row indices in `order`.

    Several test periods reveal any drift except a lasting trend in a feature. A single period
    reveals none, so every slow change counts, including one in the target.
    """
    indices = order[:: 1 + len(order) // MAX_ROWS]
    table, degree = features.iloc[indices], 1
    if protocol.is_fixed:
        table, degree = (
            table.assign(**{str(target.name): target.array[indices]}),
            SINGLE_SPLIT_DEGREE,
        )
    if table.empty:  # the time column was the only feature
        return []
    ranks = pd.DataFrame(encode_ordinal(table)).rank()
    deviations = (ranks - ranks.mean()).fillna(0).to_numpy()
    basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, len(indices)), degree + 1))
    explained = np.square(basis.T @ deviations).sum(axis=0)
    is_drifting = explained > MIN_EXPLAINED_VARIANCE * np.square(deviations).sum(axis=0)
    return [str(name) for name in table.columns[is_drifting]]
