import numpy as np
import pandas as pd
import pytest

from dbcascade.model_selection.protocols import Protocol
from dbcascade.model_selection.trends import find_drifting_columns

N_ROWS = 400


@pytest.mark.parametrize(
    ("protocol", "expected_columns"),
    [
        (Protocol(kind="rolling"), ["trend", "era"]),
        (Protocol(time_order=True), ["trend", "era", "peak", "y"]),
    ],
)
def test_drift_is_found_in_order_of_time(protocol, expected_columns):
    rng = np.random.default_rng(0)
    times = rng.uniform(-1, 1, N_ROWS)
    features = pd.DataFrame(
        {
            "noise": rng.normal(size=N_ROWS),
            "constant": 1.0,
            "trend": np.where(rng.random(N_ROWS) < 0.1, np.nan, times + rng.normal(size=N_ROWS)),
            "era": pd.Categorical(np.where(times < 0, "old", "new")),
            "peak": -abs(times),
        }
    )
    target, order = pd.Series(times, name="y"), np.argsort(times)
    assert find_drifting_columns(features, target, order, protocol) == expected_columns
    assert find_drifting_columns(features[[]], target * 0, order, protocol) == []
