"""Piecewise-linear encoding of numeric columns, with one feature for each quantile bin.

A network then has a weight for each bin, and learns sharp changes within a column as easily as a
tree does (Gorishniy, Rubachev and Babenko, 2022).
"""

from dataclasses import dataclass

import numpy as np

from dbcascade.utils.arrays import Array

MAX_FEATURES = 300  # in total, so a wide table gets fewer bins per column and a very wide one none
MIN_BIN_WIDTH = 1e-6


@dataclass(frozen=True)
class PiecewiseLinearEncoding:
    """Each feature rises from -0.5 to 0.5 as its column goes from its start to its end."""

    columns: Array
    starts: Array
    ends: Array

    def __call__(self, inputs: Array) -> Array:
        fractions = (inputs[:, self.columns] - self.starts) / (self.ends - self.starts)
        return np.clip(fractions, 0, 1) - 0.5


def fit_piecewise_linear(sample: Array, max_bins: int) -> PiecewiseLinearEncoding | None:
    """Fit at most `max_bins` quantile bins per column, or return None if fewer than 2 are possible.

    Columns with at most two values are skipped, because binning them adds no information.
    """
    is_multivalued = ((sample > sample.min(axis=0)) & (sample < sample.max(axis=0))).any(axis=0)
    columns = np.flatnonzero(is_multivalued)
    if len(columns) == 0:
        return None
    n_bins = min(max_bins, MAX_FEATURES // len(columns))
    if n_bins < 2:
        return None
    edges = np.quantile(sample[:, is_multivalued], np.linspace(0, 1, n_bins + 1), axis=0).T
    column_indices, bin_indices = np.nonzero(np.diff(edges, axis=1) > MIN_BIN_WIDTH)
    return PiecewiseLinearEncoding(
        columns=columns[column_indices],
        starts=edges[column_indices, bin_indices],
        ends=edges[column_indices, bin_indices + 1],
    )
