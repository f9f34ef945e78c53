import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from dbcascade.metrics import functions


def test_label_scores_match_sklearn_for_each_weighting():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.integers(3, size=(2, 60))
    weightings = rng.exponential(size=(3, 60))
    scores = functions.compute_label_scores(y_true, y_pred, 3, weightings)
    for index, weights in enumerate(weightings):
        inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weights}
        expected = {
            "accuracy": metrics.accuracy_score(**inputs),
            "macro_f1": metrics.f1_score(**inputs, average="macro"),
            "weighted_f1": metrics.f1_score(**inputs, average="weighted"),
            "balanced_accuracy": metrics.balanced_accuracy_score(**inputs),
        }
        assert {name: values[index] for name, values in scores.items()} == pytest.approx(expected)


def test_weighted_regression_scores_match_sklearn_on_repeated_rows():
    rng = np.random.default_rng(0)
    y_true = rng.normal(size=40)
    y_pred, counts = y_true + rng.normal(size=40), rng.integers(1, 4, size=40)
    repeated = y_true.repeat(counts), y_pred.repeat(counts)
    expected = {
        "rmse": metrics.root_mean_squared_error(*repeated),
        "mse": metrics.mean_squared_error(*repeated),
        "mae": metrics.mean_absolute_error(*repeated),
        "r2": metrics.r2_score(*repeated),
        "pearson": stats.pearsonr(*repeated).statistic,
    }
    assert functions.compute_regression_scores(y_true, y_pred, counts) == pytest.approx(expected)


def test_regression_scores_are_nan_where_undefined():
    constant_target = functions.compute_regression_scores(np.ones(5), np.arange(5.0))
    assert np.isnan([constant_target["r2"], constant_target["pearson"]]).all()
    constant_prediction = functions.compute_regression_scores(np.arange(5.0), np.full(5, 2.0))
    assert constant_prediction["r2"] == 0
    assert np.isnan(constant_prediction["pearson"])


def test_calibration_bins_match_sklearn_calibration_curve():
    rng = np.random.default_rng(0)
    y_true, probabilities = rng.integers(3, size=200), rng.dirichlet(np.ones(3), 200)
    counts, confidence_sums, correct_counts = np.array(
        functions.compute_calibration_bins(y_true, probabilities)
    )
    accuracy, confidence = calibration_curve(
        probabilities.argmax(axis=1) == y_true,
        probabilities.max(axis=1),
        n_bins=10,
        strategy="uniform",
    )
    is_nonempty = counts > 0
    np.testing.assert_allclose(correct_counts[is_nonempty], accuracy * counts[is_nonempty])
    np.testing.assert_allclose(confidence_sums[is_nonempty], confidence * counts[is_nonempty])
