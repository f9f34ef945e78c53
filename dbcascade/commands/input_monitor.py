"""The comparisons of new rows with the training data that `predict` and `inspect` share."""

from dbcascade.base.horizon import HorizonChecker
from dbcascade.inspection.drift import Drift, DriftDetector
from dbcascade.metrics.predictions import Predictions
from dbcascade.persistence.loading import ModelFile
from dbcascade.schema.schema import TypedTable
from dbcascade.schema.shift import ShiftDetector


class InputMonitor:
    """Passes each batch to the detectors of shift, of drift and of rows beyond the horizon."""

    def __init__(self, model_file: ModelFile) -> None:
        schema, predictor = model_file.schema, model_file.predictor
        structure_columns = predictor.extrapolated_columns
        if model_file.training and model_file.training.time_column:
            structure_columns = [*structure_columns, model_file.training.time_column]
        self.n_rows = 0
        self.shift_detector = ShiftDetector(schema, structure_columns)
        self._horizon_checker = HorizonChecker(predictor)
        self._reference = predictor.drift_reference
        self._drift_detector = None
        if self._reference:
            importances = model_file.description.importances if model_file.description else None
            self._drift_detector = DriftDetector(
                self._reference, schema, importances, structure_columns
            )

    def update(self, table: TypedTable, predictions: Predictions) -> None:
        self.n_rows += len(table)
        self.shift_detector.update(table)
        self._horizon_checker.update(table)
        if self._drift_detector:
            self._drift_detector.update(table, predictions)

    def compute_drift(self) -> Drift | None:
        return self._drift_detector.compute_drift() if self._drift_detector else None

    def format_shift_messages(self) -> list[str]:
        """Report values that training did not have, and rows beyond the horizon."""
        has_drift_test = bool(self._reference and self._reference.columns)
        messages = self.shift_detector.format_messages(only_new_missing=has_drift_test)
        return messages + self._horizon_checker.format_messages()
