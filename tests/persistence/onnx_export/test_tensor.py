"""A traced function computes what NumPy computes, in the same dtype."""

import numpy as np
import pytest

from dbcascade.persistence.onnx_export.operations import select_rows
from tests.persistence.onnx_export.helpers import run_traced

MATRIX = np.random.default_rng(0).normal(size=(20, 4)).astype(np.float32)
MATRIX[::5, 1] = np.nan
MATRIX[1, 0] = 0.5
WEIGHTS = np.random.default_rng(1).normal(size=(3, 4, 200))
KNOTS = np.array([-1, 0.5, 2])


def assign_parts(x):
    x = x.copy()
    x[:, [3, 0]] = 7
    x[:, 1:3] = x[:, 2:] * 2
    view = x[:, :2]
    view *= 3
    return x


FUNCTIONS = {
    "python_scalar": lambda x: x * 0.1 + 1,
    "float64_array": lambda x: x * np.full(4, 0.1),
    "clip_keeps_nan": lambda x: x.clip(0, 1),
    "maximum_keeps_nan": lambda x: np.maximum(x, 0),
    "float64_maximum_keeps_nan": lambda x: np.maximum(x.astype(float), 0),
    "remainder": lambda x: x % 0.7,
    "large_weights": lambda x: x.astype(float) @ WEIGHTS,
    "constant_column": lambda x: np.column_stack([np.ones(len(x)), x[:, 0], x > 0]),
    "indexing": lambda x: np.stack([x, -x])[-1, :, None, ::-2],
    "assignment": assign_parts,
    "interp": lambda x: np.interp(x[:, 1], KNOTS, np.arange(3)),
    "searchsorted": lambda x: np.searchsorted(KNOTS, x[:, 0]),
    "isin": lambda x: np.isin(x, np.r_[KNOTS, np.nan]),
    "isin_empty": lambda x: np.isin(x, KNOTS[:0]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_traced_function_matches_numpy(name):
    function = FUNCTIONS[name]
    np.testing.assert_allclose(run_traced(function, MATRIX), function(MATRIX), 1e-6, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.array([x, x]),
        lambda x: x if x.sum(axis=1) > 0 else -x,
        lambda x: np.sort(x),
        lambda x: x[1:],
        lambda x: np.vstack([x, x]),
    ],
)
def test_untraceable_function_raises_an_error(function):
    with pytest.raises((TypeError, NotImplementedError)):
        run_traced(function, MATRIX)


@pytest.mark.parametrize("threshold", [0, 100])
def test_select_rows_with_and_without_selected_rows(threshold):
    actual = run_traced(lambda x: select_rows(x[:, 0] > threshold, x * 2, x), MATRIX)
    np.testing.assert_array_equal(actual, np.where(MATRIX[:, :1] > threshold, MATRIX * 2, MATRIX))
