"""The container for an estimator's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dbcascade.utils.arrays import Array


@dataclass(frozen=True)
class Predictions:
    """The predictions of any estimator, in the form that is scored or written to a file."""

    values: Array  # (n_rows,): class labels or numeric predictions
    classes: Array | None = None
    probabilities: Array | None = None  # (n_rows, n_classes), if the estimator provides them
    votes: Array | None = None  # (n_rows, n_learners): the class predicted by each cascade learner

    @classmethod
    def concatenate(cls, batches: Sequence[Predictions]) -> Predictions:
        """Concatenate the rows of `batches`, which must have the same classes."""
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([batch.values for batch in batches]),
            batches[0].classes,
            _concatenate_optional([batch.probabilities for batch in batches]),
            _concatenate_optional([batch.votes for batch in batches]),
        )

    def take(self, indices: Array) -> Predictions:
        probabilities = None if self.probabilities is None else self.probabilities[indices]
        votes = None if self.votes is None else self.votes[indices]
        return Predictions(self.values[indices], self.classes, probabilities, votes)

    def assign(self, indices: Array, source: Predictions) -> None:
        """Overwrite the rows at `indices` with the rows of `source`."""
        self.values[indices] = source.values
        if self.probabilities is not None:
            self.probabilities[indices] = source.probabilities
        if self.votes is not None:
            self.votes[indices] = source.votes

    def decode_labels(self, classes: Array) -> Predictions:
        """Replace the class indices in `values` and `votes` with the labels in `classes`."""
        votes = None if self.votes is None else classes[self.votes]
        return Predictions(classes[self.values], classes, self.probabilities, votes)

    def align_classes(self, classes: Array) -> Predictions:
        """Reindex the probabilities to `classes`, with 0 for a class unseen in training."""
        probabilities = None
        if self.classes is not None and self.probabilities is not None:
            indices = {label: index for index, label in enumerate(classes)}
            probabilities = np.zeros((len(self.values), len(classes)))
            probabilities[:, [indices[label] for label in self.classes]] = self.probabilities
        return Predictions(self.values, classes, probabilities, self.votes)

    def to_columns(self) -> dict[str, Array]:
        """Return the columns `prediction`, `vote_<number>` and `p_<label>`, where available."""
        columns = {"prediction": self.values}
        if self.votes is not None:
            for number, votes in enumerate(self.votes.T, start=1):
                columns[f"vote_{number}"] = votes
        if self.classes is not None and self.probabilities is not None:
            for label, probabilities in zip(self.classes, self.probabilities.T, strict=True):
                columns[f"p_{label}"] = probabilities
        return columns

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.to_columns())


class ScoredRows(NamedTuple):
    """Everything from which the score of a test set is computed."""

    y_true: Array
    predictions: Predictions
    sample_weight: Array | None = None

    def take(self, indices: Array) -> ScoredRows:
        weights = None if self.sample_weight is None else self.sample_weight[indices]
        return ScoredRows(self.y_true[indices], self.predictions.take(indices), weights)


def _concatenate_optional(batches: list[Array | None]) -> Array | None:
    arrays = [batch for batch in batches if batch is not None]
    return np.concatenate(arrays) if arrays else None
