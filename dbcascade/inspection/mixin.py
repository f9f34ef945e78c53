"""The public methods that explain a fitted classifier or regressor."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dbcascade.base.estimator import FitResult, TableEstimator, TableLike
from dbcascade.base.predictor import Predictor
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.drift_reference import DriftReference, build_drift_reference
from dbcascade.inspection.shapley import ShapleyExplainer, get_outputs
from dbcascade.inspection.words import find_influential_words
from dbcascade.schema.column_names import ColumnLookup
from dbcascade.schema.identifiers import resolve_time_column
from dbcascade.utils.arrays import subsample_indices
from dbcascade.utils.errors import InputError

MAX_IN_SAMPLE_ROWS = 1000  # predicted for the drift reference, if none are out of fold


class InspectionMixin(TableEstimator):
    """Adds Shapley values, feature importance, the out-of-fold summary and a drift reference."""

    def explain(self, X: TableLike) -> pd.DataFrame:
        """Compute the Shapley value of each column for each row of `X`, through the whole model.

        Returns
        -------
        data frame
            One column for each input column, and `base`. A row sums to the predicted target, or
            to the probability of the class `positive`. With two classes, that defaults to the
            class that is costlier to miss under `costs`, or else to the second in `classes_`. With
            more classes, it defaults to the predicted class.
        """
        table = self._read_input(X)
        predictions = self.predictor_(table, self._get_n_jobs())
        values, base_values = self._get_explainer().explain(table, predictions)
        index = X.index if isinstance(X, pd.DataFrame) else None
        # An input column of numbers and tokens has two columns in the schema.
        by_column = pd.DataFrame(values.T, self.schema_.source_names, index)
        explanations = by_column.groupby(level=0, sort=False).sum().T
        explanations = explanations.reindex(columns=self.schema_.input_names, fill_value=0.0)
        return explanations.rename(columns={"base": "base_input"}).assign(base=base_values)

    def explain_words(self, X: TableLike) -> pd.DataFrame:
        """Find the words that account for the Shapley value of each text column in each row of `X`.

        Returns
        -------
        data frame
            One column for each text column. A cell lists up to three words, most influential first.
        """
        table = self._read_input(X)
        explainer = self._get_explainer()
        predictions = self.predictor_(table, self._get_n_jobs())
        values, _ = explainer.explain(table, predictions)
        words = {
            column.name: find_influential_words(explainer, table, predictions, column.name, effects)
            for column, effects in zip(self.schema_.columns, values.T, strict=True)
            if column.column_type == "text"
        }
        return pd.DataFrame(words, X.index if isinstance(X, pd.DataFrame) else range(len(table)))

    def column_importances(self) -> pd.Series:
        """Compute feature importance as each column's mean absolute Shapley value, largest first.

        No table is needed: the values are computed on synthetic rows from the stored histogram of
        each column. A model stores no text, so the importance of a text column is NaN.
        """
        check_is_fitted(self)
        return self._get_explainer().compute_importances()

    def out_of_fold_summary(self) -> pd.DataFrame:
        """Summarize the out-of-fold predictions for the training rows.

        Early stopping and stacking used those rows, so the figures are slightly optimistic.

        Returns
        -------
        data frame
            For a classifier, each class's `recall`, `precision` and fraction of rows `flagged` at
            each probability `threshold`. For a regressor, the `residual` (true minus predicted
            target) at each `quantile`.
        """
        check_is_fitted(self)
        if self.predictor_.out_of_fold is None:
            raise InputError(
                f"this {type(self).__name__} has no out-of-fold predictions. Only cascades and "
                "networks with a validation set store them; refit a model from a format-1 file"
            )
        return self.predictor_.out_of_fold.to_frame(self.schema_.target.classes)

    def _build_training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
        self._has_main_predictor = False  # `fit` works on a copy
        return super()._build_training_data(X, y, sample_weight, groups)

    def _build_predictor(self, result: FitResult[Any, Any], data: TrainingData) -> Predictor[Any]:
        """Add a drift reference to the first predictor. Later ones are its extrapolations."""
        predictor = super()._build_predictor(result, data)
        if getattr(self, "_has_main_predictor", True):
            return predictor
        self._has_main_predictor = True
        reference = self._build_drift_reference(predictor, result, data)
        return replace(predictor, drift_reference=reference)

    def _build_drift_reference(
        self, predictor: Predictor[Any], result: FitResult[Any, Any], data: TrainingData
    ) -> DriftReference:
        if result.out_of_fold and predictor.out_of_fold:
            indices = result.out_of_fold.indices
            predictions = predictor.objective.decide(result.out_of_fold.predictions, None)
        else:
            rng = np.random.default_rng(0)
            indices = subsample_indices(np.arange(len(data.matrix)), MAX_IN_SAMPLE_ROWS, rng)
            predictions = predictor(data.table.take(data.row_indices[indices]), self._get_n_jobs())
        lookup = ColumnLookup(data.schema.names)
        time_columns = resolve_time_column(getattr(self, "time_column", None), lookup)
        return build_drift_reference(
            data,
            get_outputs(predictions),
            indices,
            time_columns,
            is_out_of_fold=predictor.out_of_fold is not None,
        )

    def _get_explainer(self) -> ShapleyExplainer:
        """Return an explainer, which is reused until the predictor or `n_jobs` changes."""
        explainer = vars(self).get("_explainer")
        n_jobs = self._get_n_jobs()
        if (
            not explainer
            or explainer.predictor is not self.predictor_
            or explainer.n_jobs != n_jobs
        ):
            explainer = self._explainer = ShapleyExplainer(self.predictor_, self.schema_, n_jobs)
        return explainer
