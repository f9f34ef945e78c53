"""Leakage through the auxiliary models and the engineered features, which read the target."""

import numpy as np
import pandas as pd
import pytest

from dbcascade.models.cascade.fallbacks import LinearModel
from dbcascade.models.cascade.feature_crosses import FeatureCrossModel
from dbcascade.models.cascade.text import TextModel
from tests.models.cascade.helpers import disable_pruning, make_classifier, make_documents


@pytest.mark.parametrize("case", ["distinct_rows", "unique_category", "duplicate_rows"])
def test_out_of_fold_loss_on_random_labels_is_at_chance_level(monkeypatch, case):
    disable_pruning(monkeypatch)
    rng = np.random.default_rng(0)
    n_rows = 300 if case == "duplicate_rows" else 540
    X = pd.DataFrame(rng.random((n_rows, 4)), columns=list("abcd"))
    X["document"] = make_documents(n_rows, rng)
    for name in "efg":
        X[name] = [f"{code}x" for code in rng.integers(60, size=n_rows)]
    y = rng.integers(2, size=n_rows)
    if case == "unique_category":
        X["e"] = pd.Categorical(np.arange(n_rows))
    if case == "duplicate_rows":
        X, y = pd.concat([X] * 2), np.tile(y, 2)
    model = make_classifier(keep="e", n_layers=2).fit(X, y)
    auxiliary_classes = list(map(type, model.predictor_.model.auxiliary_models))
    assert auxiliary_classes == [TextModel, LinearModel, FeatureCrossModel]
    assert model.layers_["log_loss"].min() > 0.675  # chance level is log(2) = 0.693
