import numpy as np
import pytest

from dbcascade import BRBClassifier


def test_stacking_favors_members_with_informative_attribute():
    X = np.random.default_rng(0).random((400, 12))
    model = BRBClassifier(max_attributes=2, random_state=0).fit(X, X[:, 0] > 0.5)
    is_informative = np.array([0 in base.columns for base in model.bases_])
    weights = model.predictor_.model.weights
    assert weights.sum() == pytest.approx(1)
    # Half of the total weight is uniform, and least squares assigns the other half.
    assert weights[is_informative].sum() > is_informative.mean() / 2 + 0.45
