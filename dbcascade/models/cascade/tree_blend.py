"""A booster with fixed hyperparameters, which is averaged with a cascade's predictions.

It serves where early stopping misleads: a few dozen groups make the validation loss noisy, and
folds that keep duplicate rows together give no credit for fitting a row that recurs.
"""

from dataclasses import dataclass

from dbcascade.base.objective import Objective
from dbcascade.boosting.tree_arrays import TreeArrays
from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class TreeBlend:
    trees: TreeArrays
    prior: Array  # the raw predictions that the trees add to, of shape (n_outputs,)
    weight: float  # of the trees, beside the cascade

    def __call__(self, predictions: Array, matrix: Array, objective: Objective) -> Array:
        """Average the trees into the cascade's `predictions` (n_learners, n_rows, n_outputs)."""
        return (1 - self.weight) * predictions + self.weight * self.predict(matrix, objective)

    def predict(self, matrix: Array, objective: Objective) -> Array:
        """Return the predictions of the trees alone, of shape (n_rows, n_outputs)."""
        margins = self.trees.predict_margins(matrix)
        return objective.apply_inverse_link(self.prior + objective.from_margins(margins))
