import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.models.cascade.tree_blend_training import (
    compute_duplicate_means,
    select_group_weight,
)
from tests.models.cascade.helpers import make_classifier
from tests.models.temporal.helpers import make_regressor, make_visits


@pytest.mark.parametrize(("tree_noise", "expected"), [(1, 0.4), (30, 0)])
def test_trees_get_weight_unless_they_are_clearly_worse(tree_noise, expected):
    rng = np.random.default_rng(0)
    targets = Targets(SquaredErrorObjective(), np.zeros(400), np.ones(400, np.float32))
    cascade_predictions, tree_predictions = rng.normal(size=(2, 400, 1))
    group_ids = np.arange(400) // 10
    weight = select_group_weight(
        cascade_predictions, tree_noise * tree_predictions, targets, group_ids
    )
    assert weight == expected


def test_groups_turn_on_the_blend():
    X, y = make_visits()
    groups = X.pop("patient_id")
    assert make_regressor().fit(X, y, groups=groups).predictor_.model.tree_blend
    assert make_regressor().fit(X, y).predictor_.model.tree_blend is None


def test_duplicate_means_leave_out_the_row_itself():
    rng = np.random.default_rng(0)
    y, duplicate_ids = pd.Series(rng.normal(size=50)), pd.factorize(rng.integers(30, size=50))[0]
    targets = Targets(SquaredErrorObjective(), y.to_numpy(), np.ones(50))
    expected = [y[duplicate_ids == duplicate_ids[row]].drop(row).mean() for row in range(50)]
    np.testing.assert_allclose(compute_duplicate_means(targets, duplicate_ids)[:, 0], expected)


def make_noisy_rows(n_rows, rng):
    X = rng.normal(size=(n_rows, 6))
    return X, (X[:, :4] > 0).sum(axis=1) + 0.3 * rng.normal(size=n_rows) > 2


def test_recurring_rows_are_predicted_better_at_a_small_cost_for_new_rows():
    rng = np.random.default_rng(0)
    X, y = make_noisy_rows(500, rng)
    X_new, y_new = make_noisy_rows(3000, rng)
    X_train, y_train = np.vstack([X, X[:300]]), np.append(y, y[:300])

    def compute_losses(**parameters):
        model = make_classifier(**parameters).fit(X_train, y_train)
        return np.array(
            [log_loss(y, model.predict_proba(X)), log_loss(y_new, model.predict_proba(X_new))]
        )

    recurring_ratio, new_ratio = compute_losses() / compute_losses(without=["tree_blend"])
    assert recurring_ratio < 0.9 and new_ratio < 1.04


def test_duplicates_with_independent_targets_are_not_blended():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)).repeat(3, axis=0), rng.integers(2, size=600)
    assert make_classifier().fit(X, y).predictor_.model.tree_blend is None
