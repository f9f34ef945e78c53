"""The vote of a cascade classifier, and the out-of-fold predictions for its decision rule."""

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.estimator import TableLike
from dbcascade.utils.arrays import Array


class DecisionMixin(TableClassifier):
    """Mixin for classifiers whose learners vote, and are trained on inner folds."""

    def predict_with_votes(self, X: TableLike) -> tuple[Array, Array]:
        """Return `predict_proba(X)`, and each learner's label, of shape (n_rows, n_learners)."""
        predictions = self._compute_predictions(X)
        assert predictions.probabilities is not None
        votes = predictions.values[:, None] if predictions.votes is None else predictions.votes
        return predictions.probabilities, votes

    def _needs_cross_validation(self, classes: Array) -> bool:
        """Return False, because the inner folds give calibrated out-of-fold predictions."""
        return False
