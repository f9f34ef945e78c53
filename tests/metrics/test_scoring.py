import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from dbcascade.metrics.predictions import Predictions
from dbcascade.metrics.scoring import SCORERS, RegressionScorer

CLASSES = np.array(["a", "b", "c"])
CLASSIFICATION_SCORER = SCORERS["classification"]


def make_predictions(classes, n_rows, rng):
    probabilities = rng.dirichlet(np.ones(len(classes)), n_rows)
    return Predictions(classes[probabilities.argmax(axis=1)], classes, probabilities)


def test_multiclass_record_matches_sklearn():
    rng = np.random.default_rng(0)
    y_true, predictions = rng.choice(CLASSES, 80), make_predictions(CLASSES, 80, rng)
    y_pred, probabilities = predictions.values, predictions.probabilities
    record = CLASSIFICATION_SCORER.build_record(y_true, predictions)
    expected = {
        "accuracy": metrics.accuracy_score(y_true, y_pred),
        "macro_f1": metrics.f1_score(y_true, y_pred, average="macro"),
        "mcc": metrics.matthews_corrcoef(y_true, y_pred),
        "log_loss": metrics.log_loss(y_true, probabilities),
        "roc_auc": metrics.roc_auc_score(y_true, probabilities, multi_class="ovr"),
        "pr_auc": metrics.average_precision_score(y_true[:, None] == CLASSES, probabilities),
    }
    assert {name: record[name] for name in expected} == pytest.approx(expected)
    confusion = metrics.confusion_matrix(y_true, y_pred)
    assert record["confusion"] == [[*entry, count] for entry, count in np.ndenumerate(confusion)]


@pytest.mark.parametrize(("class_counts", "minority"), [([10, 40], 0), ([40, 10], 1)])
def test_binary_scores_match_sklearn_with_minority_class_positive(class_counts, minority):
    y_true = np.repeat(CLASSES[:2], class_counts)
    predictions = make_predictions(CLASSES[:2], 50, np.random.default_rng(0))
    scores = CLASSIFICATION_SCORER.compute_scores(y_true, predictions)
    expected_pr_auc = metrics.average_precision_score(
        y_true == CLASSES[minority], predictions.probabilities[:, minority]
    )
    assert scores["pr_auc"] == pytest.approx(expected_pr_auc)
    assert scores["mcc"] == pytest.approx(metrics.matthews_corrcoef(y_true, predictions.values))


def test_single_class_test_set_gives_nan_for_two_class_metrics():
    predictions = make_predictions(CLASSES, 20, np.random.default_rng(0))
    scores = CLASSIFICATION_SCORER.compute_scores(np.full(20, "a"), predictions)
    undefined = {name for name, score in scores.items() if np.isnan(score)}
    assert undefined == {"macro_f1", "balanced_accuracy", "mcc", "roc_auc", "pr_auc"}


def test_classification_baseline_matches_dummy_classifier():
    y, X = np.repeat(CLASSES, [2, 5, 3]), np.zeros((10, 1))
    baseline, dummy = CLASSIFICATION_SCORER.predict_baseline(y, 10), DummyClassifier().fit(X, y)
    np.testing.assert_array_equal(baseline.values, dummy.predict(X))
    np.testing.assert_allclose(baseline.probabilities, dummy.predict_proba(X))


def test_bootstrap_accuracy_matches_jeffreys_interval():
    y_true = np.arange(20) % 2
    draws = CLASSIFICATION_SCORER.bootstrap_scores(
        y_true, y_true, np.arange(20), 2000, np.random.default_rng(0)
    )
    # The 2.5% quantile of Beta(20.5, 0.5), the posterior after 20 correct rows of 20.
    assert draws["accuracy"].quantile(0.025) == pytest.approx(0.8834, abs=0.015)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_weighted_scores_with_tied_probabilities_match_sklearn(n_classes):
    rng = np.random.default_rng(0)
    y_true, weights = rng.integers(n_classes, size=90), rng.integers(4, size=90) / 3
    probabilities = rng.dirichlet(np.ones(n_classes), 8)[rng.integers(8, size=90)]
    y_pred, is_class = probabilities.argmax(axis=1), y_true[:, None] == np.arange(n_classes)
    positive = 1 if n_classes == 2 else None
    columns = slice(None) if positive is None else positive
    predictions = Predictions(y_pred, np.arange(n_classes), probabilities)
    scores = CLASSIFICATION_SCORER.build_record(y_true, predictions, positive, weights)
    for name, function, *inputs in [
        ("accuracy", metrics.accuracy_score, y_true, y_pred),
        ("balanced_accuracy", metrics.balanced_accuracy_score, y_true, y_pred),
        ("mcc", metrics.matthews_corrcoef, y_true, y_pred),
        ("log_loss", metrics.log_loss, y_true, probabilities),
        ("roc_auc", metrics.roc_auc_score, is_class, probabilities),
        (
            "pr_auc",
            metrics.average_precision_score,
            is_class[:, columns],
            probabilities[:, columns],
        ),
    ]:
        assert scores[name] == pytest.approx(function(*inputs, sample_weight=weights)), name


@pytest.mark.parametrize(
    ("scorer", "function", "options"),
    [
        (RegressionScorer(), metrics.root_mean_squared_error, {}),
        (RegressionScorer("absolute_error"), metrics.mean_absolute_error, {}),
        (RegressionScorer("poisson"), metrics.mean_poisson_deviance, {}),
        (RegressionScorer("quantile", 0.9), metrics.mean_pinball_loss, {"alpha": 0.9}),
    ],
)
def test_main_metric_matches_loss_and_baseline_minimizes_it(scorer, function, options):
    rng = np.random.default_rng(0)
    y, weights = rng.geometric(0.2, 50) - 1.0, rng.exponential(size=50)
    baseline = scorer.predict_baseline(y, 50, weights)
    score = scorer.compute_scores(y, baseline, sample_weight=weights)[scorer.metric_names[0]]
    lower, expected, higher = (
        function(y, baseline.values + offset, sample_weight=weights, **options)
        for offset in (-0.01, 0, 0.01)
    )
    assert score == pytest.approx(expected)
    assert expected < min(lower, higher)


@pytest.mark.parametrize(
    ("task", "metric"), [("classification", "accuracy"), ("regression", "mae")]
)
def test_bootstrap_is_centered_on_weighted_score(task, metric):
    y_true, y_pred = np.arange(400) % 2, np.zeros(400, int)
    weights, rng = 1e-3 * (1 + 3 * y_true), np.random.default_rng(0)
    draws = SCORERS[task].bootstrap_scores(y_true, y_pred, np.arange(400), 50, rng, weights)
    assert draws[metric].mean() == pytest.approx(0.2 if metric == "accuracy" else 0.8, abs=0.01)
