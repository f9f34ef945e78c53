import numpy as np

from dbcascade import BRBRegressor


def test_n_iter_counts_completed_iterations():
    X = np.linspace(0, 1, 50)[:, None]
    assert BRBRegressor(max_iter=3, random_state=0).fit(X, np.sin(9 * X[:, 0])).n_iter_ == 3
    assert BRBRegressor(max_iter=5000, random_state=0).fit(X, X[:, 0]).n_iter_ < 1000
