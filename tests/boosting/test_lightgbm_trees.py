import numpy as np

from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.boosting.lightgbm_trees import compute_feature_gains
from tests.boosting.helpers import make_matrix, train_booster


def test_update_reports_whether_round_found_split():
    X, signal = make_matrix(300, np.random.default_rng(0))
    objective = SquaredErrorObjective()
    assert train_booster("lightgbm", objective, X, signal, n_rounds=1).update()
    assert not train_booster("lightgbm without splits", objective, X, signal, n_rounds=1).update()


def test_feature_gains_rank_informative_column_first():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    targets = Targets(SquaredErrorObjective(), X[:, 3].copy(), np.ones(300, np.float32))
    assert compute_feature_gains(X, targets, rng).argmax() == 3
