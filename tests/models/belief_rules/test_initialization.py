"""The initial rule bases that are estimated from the data."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dbcascade import BRBRegressor


def test_rule_base_is_constant_if_only_a_category_code_varies():
    """Excluding rows after the encoding can leave only categories without an indicator column."""
    X = pd.DataFrame({"city": [f"city {index:02}" for index in range(34)] * 2})
    estimator = BRBRegressor()
    data = estimator._build_training_data(X, np.arange(68.0), None, None)
    data = replace(data, matrix=data.matrix[[32, 33] * 34])
    base = estimator._make_initializer(data).create_rule_base(0, np.random.default_rng(0))
    assert base.shape == (1,)
