"""The lookup of category inputs in a graph."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import to_onnx
from dbcascade.models.registry import build_estimator
from tests.persistence.onnx_export.helpers import assert_same_predictions, run_graph

pytestmark = pytest.mark.filterwarnings("ignore::dbcascade.ShiftWarning")


def test_padded_categories_get_the_predictions_of_the_model():
    cities = ["  Besançon", "Oslo      ", "Rio  de Janeiro", "a b", "a  b", "", "x\ty"]
    X = pd.DataFrame({"city": cities * 30})
    y = np.tile(np.arange(len(cities)) + 0.5, 30)
    model = build_estimator("xgboost", {"n_estimators": 10}, "regression").fit(X, y)
    assert len(set(model.predict(X))) == len(cities)
    graph = to_onnx(model)
    variants = ["   OSLO  ", "Rio de   Janeiro ", "Rio de", "Rio de Janeiro Norte", "Oslo a b c d"]
    for values in (cities + variants + ["  a b  ", "   "], [""], ["  "], ["Oslo  "]):
        assert_same_predictions(graph, model, pd.DataFrame({"city": values}))
    assert run_graph(graph, {"city": np.array([], object)})[0].shape == (0,)
