"""The parameters and fitted attributes of the estimators that contain the three networks."""

from typing import Any

import pandas as pd

from dbcascade.base.estimator import TableEstimator
from dbcascade.base.parameters import (
    Auto,
    Depth,
    Device,
    Fraction,
    ImageShape,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    estimator_dataclass,
)
from dbcascade.io.dataset import Dataset
from dbcascade.models.cascade.extractor import FeatureExtractor
from dbcascade.models.cascade.extractor_training import ExtractorDiagnostics, build_feature_table
from dbcascade.models.dbn.base import get_first_layer_filters
from dbcascade.models.dbn.defaults import SEARCH_SPACE
from dbcascade.neural_network.training import TrainingHistory
from dbcascade.utils.arrays import Array

EXTRACTOR_DOCS: dict[str, str] = {
    "share_kept": """
        share_kept : float
            The fraction of each network's hidden units that are selected as features.
        """,
    "extractor_attributes": """
        features_ : data frame
            Each hidden unit's Euclidean distinctness (ED) and between-class variance (CV), and
            whether it was selected.
        histories_ : list of TrainingHistory
            For each network, its first RBM's `filters` and each epoch's validation `losses`.
        """,
}


@estimator_dataclass
class ExtractorMixin(TableEstimator):
    """Mixin for estimators whose fitted model contains a `FeatureExtractor`."""

    _search_space = SEARCH_SPACE

    share_kept: Fraction = 0.5
    width: PositiveInt | Auto = "auto"
    depth: Depth = 2
    epochs: PositiveInt | Auto = "auto"
    pretrain_epochs: NonNegativeInt | Auto = "auto"
    learning_rate: PositiveFloat | Auto = "auto"
    augment: bool | Auto = "auto"
    image_shape: ImageShape = None
    scan: bool | Auto = "auto"
    device: Device = "cpu"

    @property
    def features_(self) -> pd.DataFrame:
        return build_feature_table(*self._get_extractor())

    @property
    def histories_(self) -> list[TrainingHistory]:
        _, diagnostics = self._get_extractor()
        return diagnostics.histories

    def _lacks_networks(self) -> bool:
        return "networks" in getattr(self, "without", ())

    def _get_extractor(self) -> tuple[FeatureExtractor, ExtractorDiagnostics]:
        if self._lacks_networks():
            raise AttributeError("the model has no networks, because `without` lists them")
        return self.predictor_.model.extractor, self.diagnostics_.method.extractor

    def _describe_model(self) -> dict[str, str]:
        if self._lacks_networks():
            return super()._describe_model()
        is_selected = self.features_.query("fold == 1")["selected"]
        features = f"{is_selected.sum()} of {len(is_selected)} hidden units"
        return {"Features": features} | super()._describe_model()

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        diagnostics = super()._collect_diagnostics(test, is_first_split)
        if self._lacks_networks():
            return diagnostics
        diagnostics["features"] = self.features_.round(6).to_dict("list")
        if self.histories_[0].losses:
            diagnostics["curves"] = [history.losses for history in self.histories_]
        return diagnostics

    def _get_filters(self) -> Array | None:
        if self._lacks_networks():
            return None
        extractor, diagnostics = self._get_extractor()
        return get_first_layer_filters(extractor.preprocessor, diagnostics.histories[0])
