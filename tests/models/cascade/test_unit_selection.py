import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dbcascade.models.cascade.unit_selection import compute_euclidean_distinctness


@given(st.integers(0, 2**31))
def test_euclidean_distinctness_matches_definition(seed):
    activations = np.random.default_rng(seed).gamma(2, size=(30, 6))
    activations[:, 2] = 0.1
    columns = [(column - column.min()) / (np.ptp(column) or 1) for column in activations.T]
    expected = [sum(np.linalg.norm(column - other) for other in columns) / 5 for column in columns]
    np.testing.assert_allclose(compute_euclidean_distinctness(activations), expected, atol=1e-6)
