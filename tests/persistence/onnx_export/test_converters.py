"""Each converter computes what its record computes."""

import numpy as np
import pandas as pd
import pytest

from dbcascade.base.decision import MinimumCostRule, ThresholdRule, WeightedVote
from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.base.targets import Targets
from dbcascade.boosting.base import BoosterData, get_trainer_class
from dbcascade.boosting.tree_arrays import BoosterGroup
from dbcascade.persistence import names
from dbcascade.persistence.onnx_export import registry
from dbcascade.persistence.onnx_export.registry import convert_records
from dbcascade.preprocessing.datetime_encoding import DatetimeEncoding
from dbcascade.preprocessing.pairwise_features import ArithmeticFeatures
from dbcascade.preprocessing.target_encoding import TargetMeanEncoder
from dbcascade.utils.arrays import convert_to_epoch_days
from tests.persistence.onnx_export.helpers import run_traced


def test_every_record_type_is_traced_converted_ignored_or_refused():
    record_tags = [tag for tag in names.STORED_TYPES if not names.is_estimator_tag(tag)]
    listed_tags = [
        *registry.TRACED_TAGS,
        *registry.CONVERTERS,
        *registry.IGNORED_TAGS,
        *registry.REFUSED_TAGS,
    ]
    assert len(listed_tags) == len(set(listed_tags))
    assert set(listed_tags) == set(record_tags), "update onnx_export/registry.py"


def test_date_parts_match_pandas():
    dates = pd.date_range("1899-12-01", "2101-04-01", freq="23h").insert(0, pd.NaT).to_numpy()
    encoding = DatetimeEncoding(origin=100.0)
    actual = run_traced(convert_records(encoding), convert_to_epoch_days(dates))
    np.testing.assert_array_equal(actual, encoding(dates))


def test_lookup_table_matches_missing_and_unknown_values_and_negative_zero():
    rng = np.random.default_rng(0)
    matrix = rng.choice(np.array([0, -0.0, 1, 2.5, np.nan], np.float32), (200, 3))
    table = TargetMeanEncoder([[0], [1, 2]]).fit(matrix, rng.random((200, 1))).encoding_
    matrix[:5, 1] = 9
    np.testing.assert_array_equal(run_traced(convert_records(table), matrix), table(matrix))


def test_arithmetic_features_match_with_division_by_zero():
    matrix = np.array([[1, 0, 3], [0, 0, np.nan], [-2, 0.1, 7]], np.float32)
    features = ArithmeticFeatures(np.array([[0, 1, 1], [0, 2, 2], [1, 2, 0], [2, 1, 1]]))
    np.testing.assert_array_equal(run_traced(convert_records(features), matrix), features(matrix))


@pytest.mark.parametrize(
    "rule",
    [
        None,
        WeightedVote(np.arange(1.0, 6)),
        ThresholdRule(2, 0.15),
        MinimumCostRule(np.subtract.outer(range(5), range(5)) ** 2, 0.8, 0.1),
    ],
)
def test_vote_and_decision_match(rule):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(5), (500, 4))
    objective = SoftmaxObjective(5)

    def decide(objective, rows):
        predictions = objective.decide(np.transpose(rows, (1, 0, 2)), rule)
        return np.column_stack([predictions.values, predictions.probabilities])

    actual = run_traced(lambda rows: decide(convert_records(objective), rows), probabilities)
    np.testing.assert_allclose(actual, decide(objective, probabilities), atol=1e-12)


def fit_trees(library, params, matrix, targets):
    train = BoosterData(matrix, targets, np.zeros((len(matrix), targets.objective.n_outputs)))
    trainer = get_trainer_class(library)(params, train, None, [0])
    for _ in range(4):
        trainer.update()
    return trainer.to_tree_arrays(4)


@pytest.mark.parametrize("objective", [SquaredErrorObjective(), SoftmaxObjective(3)])
def test_merged_trees_match_on_their_thresholds(objective):
    rng = np.random.default_rng(0)
    matrix = np.c_[rng.integers(12, size=600), rng.normal(size=(600, 2))].astype(np.float32)
    y = (matrix[:, 0].astype(int) + (matrix[:, 1] > 0) + (matrix[:, 2] > 1)) % 3
    targets = Targets(objective, y, np.ones(600))
    boosters = [
        fit_trees("xgboost", {}, matrix, targets),
        fit_trees("lightgbm", {"linear_tree": True, "min_data_per_group": 5}, matrix, targets),
        fit_trees("lightgbm", {"min_data_per_group": 5}, matrix, targets),
        fit_trees("xgboost", {"gamma": 1e9}, matrix, targets),  # trees without a split
        fit_trees("lightgbm", {"linear_tree": True, "num_leaves": 2}, matrix, targets),
    ]
    assert len(boosters[0].category_bitsets) and len(boosters[1].coefficients)
    thresholds = boosters[0].thresholds[boosters[0].columns == 1]
    matrix[: len(thresholds), 1] = thresholds
    matrix[-20:, 0] = [np.nan, 500] * 10

    matrix = np.hstack([matrix, np.nan_to_num(matrix)])  # linear leaves need the second half
    group = BoosterGroup(
        [b.remap_columns(np.arange(3, 6)) if len(b.coefficients) else b for b in boosters]
    )
    traced = convert_records(group)
    actual = run_traced(lambda rows: np.transpose(traced.predict_margins(rows), (1, 0, 2)), matrix)
    np.testing.assert_allclose(actual.swapaxes(0, 1), group.predict_margins(matrix), atol=1e-12)
