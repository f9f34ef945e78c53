import lightgbm
import numpy as np

from dbcascade.boosting.lightgbm_text import parse_lightgbm_text


def test_linear_model_with_constant_trees_matches_lightgbm():
    X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    labels = np.where(X[:, 0] > 0, 2, 0)  # the absent class 1 gets constant trees
    params = {"objective": "multiclass", "num_class": 3, "linear_tree": True, "verbose": -1}
    booster = lightgbm.train(params | {"num_threads": 1}, lightgbm.Dataset(X, labels), 3)
    text = booster.model_to_string()
    assert "is_linear=0" in text
    margins = parse_lightgbm_text(text).predict_margins(X)
    np.testing.assert_allclose(margins, booster.predict(X, raw_score=True), atol=1e-5)
